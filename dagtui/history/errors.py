"""Turning the errors of SQLite and of the file system into messages with a cause and a cure."""

import errno
import shutil
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from dagtui.errors import DagtuiError

OR_USE_ANOTHER_FOLDER = "or set DAGTUI_HOME to another folder."
MOVE_ASIDE = "It was left as it is. Move it away, with its -wal file if it has one, to start a new history."
_NEARLY_FULL_BYTES = 1 << 20


def primary_code(error: Exception) -> int:
    """Give SQLite's result code without its extension, or 0 for an error from elsewhere."""
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF


def damaged(path: Path, detail: object) -> DagtuiError:
    return DagtuiError(f"The history {path} is damaged ({detail}).", MOVE_ASIDE)


@contextmanager
def explaining_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, OSError, zlib.error) as error:
        raise _explain(error, path) from error


def _explain(error: Exception, path: Path) -> DagtuiError:
    code, number = primary_code(error), getattr(error, "errno", None)
    if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB) or isinstance(error, zlib.error):
        return damaged(path, error)
    if code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
        return DagtuiError(f"The history {path} is locked by another program.", "Close that program.")
    if code == sqlite3.SQLITE_FULL or number in (errno.ENOSPC, errno.EDQUOT) or _is_disk_full(code, path):
        return DagtuiError(
            f"The disk that holds the history {path} is full.", f"Free some space, {OR_USE_ANOTHER_FOLDER}"
        )
    if code == sqlite3.SQLITE_READONLY or number in (errno.EACCES, errno.EPERM, errno.EROFS):
        return DagtuiError(
            f"The history {path} or its folder is read-only.",
            f"Give yourself write permission, {OR_USE_ANOTHER_FOLDER}",
        )
    return DagtuiError(
        f"The history {path} cannot be used ({error}).",
        f"Check the file and its folder, {OR_USE_ANOTHER_FOLDER}",
    )


def _is_disk_full(code: int, path: Path) -> bool:
    """SQLite reports a full disk as a plain I/O error when it is the -wal or -shm file that cannot grow."""
    with suppress(OSError):
        return code == sqlite3.SQLITE_IOERR and shutil.disk_usage(path.parent).free < _NEARLY_FULL_BYTES
    return False
