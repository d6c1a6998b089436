"""Writing to stdout and stderr. Nothing that reaches a terminal can hold an escape sequence but our own."""

import errno
import io
import os
import sys
from contextlib import suppress

import click

from dagtui.errors import DagtuiError
from dagtui.text import printable


class OutputLost(DagtuiError):
    """stdout cannot be written. `unread` means only that its reader, or its terminal, has gone."""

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


def say(text: str) -> None:
    """Write a command's result. A pipe gets it exactly as it is."""
    try:
        sys.stdout.write(printable(text) if sys.stdout.isatty() else text)
        sys.stdout.flush()
    except OSError as error:
        raise OutputLost(error) from None


def tell(text: str, colour: str | None = None) -> None:
    """Write a line to stderr. If nobody reads that any more, the work still goes on."""
    line = printable(text)
    if colour and not os.environ.get("NO_COLOR"):
        line = click.style(line, dim=True) if colour == "dim" else click.style(line, fg=colour)
    with suppress(OSError):
        click.echo(line, err=True)


def warn(text: str) -> None:
    tell(f"Warning: {text}", "yellow")


def complain(text: str) -> None:
    tell(f"Error: {text}", "red")
