"""What SQLite and the file system report about the history, as a cause and a cure."""

import errno
import shutil
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from dagtui.errors import DagtuiError

ELSEWHERE = "or set DAGTUI_HOME to another folder."
MOVE_ASIDE = "It was left as it is. Move it away, with its -wal file if it has one, to start a new history."
_LEAST_ROOM = 1 << 20


def primary_code(error: Exception) -> int:
    """Give SQLite's result code without its extension, or 0 for an error from elsewhere."""
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF


def damaged(path: Path, detail: object) -> DagtuiError:
    return DagtuiError(f"The history {path} is damaged ({detail}).", MOVE_ASIDE)


@contextmanager
def naming_faults(path: Path) -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, OSError, zlib.error) as error:
        raise _name(error, path) from error


def _name(error: Exception, path: Path) -> DagtuiError:
    code, number = primary_code(error), getattr(error, "errno", None)
    if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB) or isinstance(error, zlib.error):
        return damaged(path, error)
    if code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
        return DagtuiError(f"The history {path} is locked by another program.", "Close that program.")
    if code == sqlite3.SQLITE_FULL or number in (errno.ENOSPC, errno.EDQUOT) or _out_of_room(code, path):
        return DagtuiError(
            f"The disk that holds the history {path} is full.", f"Free some space, {ELSEWHERE}"
        )
    if code == sqlite3.SQLITE_READONLY or number in (errno.EACCES, errno.EPERM, errno.EROFS):
        return DagtuiError(
            f"The history {path} or its folder is read-only.", f"Give yourself write permission, {ELSEWHERE}"
        )
    return DagtuiError(
        f"The history {path} cannot be used ({error}).", f"Check the file and its folder, {ELSEWHERE}"
    )


def _out_of_room(code: int, path: Path) -> bool:
    """SQLite reports a full disk as a plain I/O error when it is a side file that cannot grow."""
    with suppress(OSError):
        return code == sqlite3.SQLITE_IOERR and shutil.disk_usage(path.parent).free < _LEAST_ROOM
    return False
