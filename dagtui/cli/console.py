"""Writing to stdout and stderr.

Escape sequences are removed from text, so that only ours reach a terminal.
"""

import errno
import io
import os
import re
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from functools import cache
from typing import TextIO

from dagtui.cli.spool import Spool
from dagtui.errors import DagtuiError
from dagtui.text import displayable, inert, printable

_UNESCAPED_CONTROL = re.compile(r"[\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_spools: dict[int, Spool] = {}


class OutputLost(DagtuiError):
    """stdout cannot be written.

    `unread` is true if the only cause is that its reader or terminal has gone.
    """

    def __init__(self, error: OSError) -> None:
        super().__init__(
            f"The output cannot be written: {error.strerror}.",
            "Send it elsewhere. `dagtui export RUN` prints a stored run again.",
        )
        self.unread = error.errno in (errno.EPIPE, errno.EIO)


def set_up_streams() -> None:
    """Make stdout UTF-8. A stream that was closed, as a daemon's may be, becomes the null device."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode, encoding="utf-8"))  # noqa: PTH123, SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")


@contextmanager
def spooled(lost: Callable[[OutputLost], None]) -> Iterator[list[Future[None]]]:
    """Inside, no write waits for its reader. If stdout fails, `lost` is called from another thread.

    On leaving, the list gets the futures that are done once everything is written.
    """
    out, err = sys.stdout.fileno(), sys.stderr.fileno()

    def failed(descriptor: int, error: OSError) -> None:
        if descriptor == out:
            lost(OutputLost(error))

    # Streams that go to the same place share a spool, to keep their order. Others get one each.
    _spools[out] = Spool(failed)
    _spools[err] = _spools[out] if os.path.sameopenfile(out, err) else Spool(failed)
    written: list[Future[None]] = []
    try:
        yield written
    finally:
        written += [spool.close() for spool in set(_spools.values())]
        _spools.clear()


def _write(stream: TextIO, text: str, wait: Callable[[], None] | None = None) -> None:
    if _spools:
        data = text.encode(stream.encoding, stream.errors or "strict")
        _spools[stream.fileno()].add(stream.fileno(), data, wait)
    else:
        if wait:
            wait()
        stream.write(text)
        stream.flush()


def write_stdout(text: str, wait: Callable[[], None] | None = None, *, quoted: bool = False) -> None:
    """Write a command's result, once `wait` has returned.

    A pipe gets no control sequence either, since it may end at a terminal. In JSON and TOML all text is
    `quoted`, so there the controls are escaped and nothing is lost.
    """
    if not quoted:
        text = printable(text) if _is_terminal(sys.stdout) else inert(text)
    elif not text.isascii() or "\x7f" in text:  # This test is much quicker than the search.
        text = _UNESCAPED_CONTROL.sub(lambda control: f"\\u{ord(control[0]):04x}", text)
    try:
        _write(sys.stdout, text, wait)
    except OSError as error:
        raise OutputLost(error) from None


def write_stdout_bytes(data: bytes) -> None:
    """Write a result that need not be text, such as a patch. Only a terminal gets it as text."""
    if sys.stdout.isatty():
        write_stdout(data.decode(errors="replace"))
        return
    try:
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()
    except OSError as error:
        raise OutputLost(error) from None


@cache
def _is_terminal(stream: TextIO) -> bool:
    """Asking the system for each line would hand the interpreter to another thread each time."""
    return stream.isatty()


def print_stderr(text: str, colour: str | None = None) -> None:
    """Write a line to stderr. A failure to write is ignored, so that the work goes on."""
    line = displayable(text)
    if colour and _is_terminal(sys.stderr) and not os.environ.get("NO_COLOR"):
        import click  # The app starts without it.

        line = click.style(line, dim=True) if colour == "dim" else click.style(line, fg=colour)
    with suppress(OSError):
        _write(sys.stderr, line + "\n")


def warn(text: str) -> None:
    print_stderr(f"Warning: {text}", "yellow")


def print_error(text: str) -> None:
    print_stderr(f"Error: {text}", "red")
