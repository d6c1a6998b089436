"""The calls that only POSIX systems have, kept in one place."""

import fcntl
import signal
from pathlib import Path
from typing import BinaryIO

CANCELLING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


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
