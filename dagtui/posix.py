"""The calls that only POSIX systems have, kept in one place."""

import fcntl
import os
import shutil
import signal
import sys
import termios
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

CANCELLING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)

_TETHER = """
exec 3<&0 </dev/null 2>/dev/null
(trap '' TERM; read -r _; kill -9 0) <&3 >/dev/null &
watcher=$!
(exec "$@" 2>&1 3<&-)
status=$?
kill -9 $watcher; wait $watcher
exit $status
"""
# Opening the pipe to write as well keeps the shell from waiting for a writer that has already died.
_SERVER_TETHER = """
echo $$ >"$0/group"
exec 4<>"$0/tether" 3<"$0/tether" 4>&-
( (trap '' TERM; read -r _; rm -r "$0"; sleep 0.2; kill -9 -$$) <&3 >/dev/null 2>&1 & )
exec "$@" 3<&-
"""


def on_cancelling_signals(loop: "AbstractEventLoop", cancel: Callable[[int], None]) -> None:
    """Call `cancel` on the loop at each signal, until the loop closes."""
    for number in CANCELLING_SIGNALS:
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup ignores it
            loop.add_signal_handler(number, cancel, number)


def try_lock(path: Path) -> BinaryIO | None:
    """Lock `path` for as long as the returned file is open, or give None if it is held.

    The system drops the lock when its process dies. Two opens in one process exclude each other too.
    """
    file = path.open("ab")
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        return None
    return file


def wait_for_lock(path: Path, *, shared: bool = False) -> BinaryIO:
    """Lock `path` as `try_lock` does, but wait until it is free. A `shared` lock can have many holders."""
    file = path.open("ab")
    fcntl.flock(file, fcntl.LOCK_SH if shared else fcntl.LOCK_EX)
    return file


def lock_folder(folder: Path, *, shared: bool = False) -> int | None:
    """Lock a folder until the returned descriptor is closed, or give None if it is held."""
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        return None
    except OSError:  # Some network file systems cannot lock a folder, so there nobody can have it alone.
        if not shared:
            os.close(descriptor)
            return None
    return descriptor


def shell(script: str) -> list[str]:
    """Give the arguments that run a script with bash, or with sh where there is none."""
    return [shutil.which("bash") or "/bin/sh", "-c", script]


def tethered(arguments: Sequence[str]) -> list[str]:
    """Give the arguments that run a program with no input, and its errors joined to its output.

    Start them in a new session, with a pipe as standard input. When that pipe closes, as it does
    however this process dies, the whole group is killed.
    """
    return ["/bin/sh", "-c", _TETHER, "dagtui", *arguments]


class ServerTether:
    """Ties a program that needs its standard input to this process, by a named pipe.

    When the pipe closes, as it does however this process dies, the program has a moment to leave, and then
    its whole group is killed.
    """

    def __init__(self, empty_folder: Path) -> None:
        self._folder = empty_folder
        os.mkfifo(self._folder / "tether")
        self._pipe = os.open(self._folder / "tether", os.O_RDWR)

    def around(self, arguments: Sequence[str]) -> list[str]:
        """Give the arguments that become `arguments`, tethered. Start them in a new session."""
        return ["/bin/sh", "-c", _SERVER_TETHER, str(self._folder), *arguments]

    def group(self) -> int | None:
        """Give the program's process group, once it has started."""
        with suppress(OSError, ValueError):
            return int((self._folder / "group").read_text())
        return None

    def close(self) -> None:
        os.close(self._pipe)


def end_group(leader: int, *, force: bool) -> bool:
    """Ask a process group to end, or kill it. Says whether any of it was left."""
    try:
        os.killpg(leader, signal.SIGKILL if force else signal.SIGTERM)
    except (ProcessLookupError, PermissionError):  # macOS gives the second for a group of zombies
        return False
    return True


def duplicate(descriptor: int, lowest: int) -> int:
    """Give a copy of a file descriptor whose number is at least `lowest`."""
    return fcntl.fcntl(descriptor, fcntl.F_DUPFD_CLOEXEC, lowest)


def copy_access(source: Path, target: Path) -> None:
    """Give `target` the mode of `source`, and its owner where the system lets us."""
    status = source.stat()
    with suppress(PermissionError):
        os.chown(target, status.st_uid, status.st_gid)
    shutil.copymode(source, target)


def bytes_waiting(descriptor: int) -> int:
    """Say how much could be read from a pipe or a socket at once, without reading it."""
    return int.from_bytes(fcntl.ioctl(descriptor, termios.FIONREAD, bytes(4)), sys.byteorder)
