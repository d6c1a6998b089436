"""The calls that only POSIX systems have, kept in one place."""

import fcntl
import os
import select
import shutil
import signal
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

CANCELLING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_TIME_TO_READ = 2.0

_TETHER = """
exec 3<&0 </dev/null 2>/dev/null
(trap '' TERM; read -r _; kill -9 0) <&3 >/dev/null &
watcher=$!
(exec "$@" 2>&1 3<&-)
status=$?
kill -9 $watcher; wait $watcher
exit $status
"""


@contextmanager
def cancelling_signals(loop: "AbstractEventLoop", cancel: Callable[[int], None]) -> Iterator[None]:
    """Call `cancel` on the loop at each signal, even if the loop is stuck writing to a full pipe."""

    def start_timer(*_: object) -> None:
        if not signal.getitimer(signal.ITIMER_REAL)[0]:
            signal.signal(signal.SIGALRM, _drop_unread_output)
            signal.setitimer(signal.ITIMER_REAL, _TIME_TO_READ, _TIME_TO_READ)

    for number in CANCELLING_SIGNALS:
        if number == signal.SIGHUP and signal.getsignal(number) == signal.SIG_IGN:  # under nohup
            continue
        loop.add_signal_handler(number, cancel, number)
        # The loop still hears of it, through its wake-up socket. This handler runs inside a blocked write.
        signal.signal(number, start_timer)
    try:
        yield
    finally:
        if signal.getsignal(signal.SIGALRM) is _drop_unread_output:
            signal.setitimer(signal.ITIMER_REAL, 0)


def _drop_unread_output(*_: object) -> None:
    for stream in {1, 2} - set(select.select([], [1, 2], [], 0)[1]):
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), stream)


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


def tethered_shell(command: str) -> list[str]:
    """Give the arguments that run `command` with no input, and its errors joined to its output.

    Start them in a new session, with a pipe as standard input. When that pipe closes, as it does
    however this process dies, the whole group is killed.
    """
    return ["/bin/sh", "-c", _TETHER, "dagtui", shutil.which("bash") or "/bin/sh", "-c", command]


def recording_pid(file: Path, arguments: Sequence[str]) -> list[str]:
    """Give arguments that write their process's id to `file`, and then become `arguments`."""
    return ["/bin/sh", "-c", 'echo $$ >"$0"; exec "$@"', str(file), *arguments]


def end_group(leader: int, *, force: bool) -> bool:
    """Ask a process group to end, or kill it. Says whether any of it was left."""
    try:
        os.killpg(leader, signal.SIGKILL if force else signal.SIGTERM)
    except (ProcessLookupError, PermissionError):  # macOS gives the second for a group of zombies
        return False
    return True


def copy_access(source: Path, target: Path) -> None:
    """Give `target` the mode of `source`, and its owner where the system lets us."""
    status = source.stat()
    with suppress(PermissionError):
        os.chown(target, status.st_uid, status.st_gid)
    shutil.copymode(source, target)
