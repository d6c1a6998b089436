"""`--attach`, and the warning for data on stdin that a run was not told to read."""

import asyncio
import os
import stat
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from dagtui.errors import DagtuiError, UsageError
from dagtui.events import Attachment, Event, PhaseEntered, RunStarted, Warned
from dagtui.posix import bytes_waiting
from dagtui.session.session import Session

STDIN_IGNORED = Warned(
    "STDIN_IGNORED",
    "There is data on stdin, which this run does not read. To give it to the run, add --attach -",
)


def read_attachments(workspace: Path, paths: Sequence[str]) -> tuple[Attachment, ...]:
    """Read each file that `--attach` names, where `-` is stdin."""
    if not paths:
        return ()
    from dagtui.session.attachments import read_attachment, read_piped

    def read(path: str) -> Attachment:
        if path == "-":
            return read_piped(sys.stdin.buffer, "stdin")
        if (pipe := workspace / path).is_fifo():  # The shell's <(...) gives one.
            with pipe.open("rb") as stream:
                return read_piped(stream, path)
        return read_attachment(workspace, path)

    try:
        return tuple(map(read, dict.fromkeys(paths)))
    except DagtuiError as error:
        raise UsageError(error.cause, error.cure) from None
    except OSError as error:
        raise UsageError(f"An attachment cannot be read: {error.strerror}.") from None


def warn_if_stdin_has_data(session: Session) -> None:
    """Look at each phase, since the program before a pipe may be slow to write. Nothing is read."""
    warned = False

    def look() -> None:
        nonlocal warned
        if not warned and _data_waits():
            warned = True
            session.warn(STDIN_IGNORED)

    def on_event(event: Event) -> None:
        if isinstance(event, RunStarted | PhaseEntered):
            asyncio.get_running_loop().call_soon(look)

    session.listen(on_event)


def _data_waits() -> bool:
    with suppress(OSError, ValueError):
        status = os.fstat(descriptor := sys.stdin.fileno())
        if stat.S_ISREG(status.st_mode):
            return status.st_size > os.lseek(descriptor, 0, os.SEEK_CUR)
        return not os.isatty(descriptor) and bytes_waiting(descriptor) > 0
    return False
