"""The history's SQLite file: its schema, and how it is opened. A file that we cannot read is left intact."""

import errno
import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from dagtui import posix
from dagtui.errors import DagtuiError
from dagtui.history.errors import MOVE_ASIDE, OR_USE_ANOTHER_FOLDER, primary_code

APPLICATION_ID = int.from_bytes(b"DAGT")
BUSY_SECONDS = 5.0
_SECONDS_BEHIND_OTHERS = 60.0

# MIGRATIONS[n] takes a history from version n to n + 1. Append one; never edit one that was released.
MIGRATIONS: tuple[tuple[str, ...], ...] = (
    (
        f"PRAGMA application_id = {APPLICATION_ID}",
        """CREATE TABLE conversations (
            id TEXT PRIMARY KEY, workspace TEXT NOT NULL, time REAL NOT NULL, title TEXT NOT NULL,
            words BLOB NOT NULL)""",
        "CREATE INDEX conversations_by_time ON conversations (time)",
        """CREATE TABLE runs (
            key INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE,
            conversation TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
            workspace TEXT NOT NULL, time REAL NOT NULL, status TEXT NOT NULL, goal TEXT NOT NULL)""",
        "CREATE INDEX runs_by_time ON runs (time)",
        "CREATE INDEX runs_by_conversation ON runs (conversation)",
        # This is kept apart from `runs`, so that listing the runs does not read every answer.
        """CREATE TABLE turns (
            key INTEGER PRIMARY KEY REFERENCES runs ON DELETE CASCADE,
            follow_ups TEXT NOT NULL DEFAULT '[]', answer TEXT NOT NULL DEFAULT '')""",
        """CREATE TABLE events (
            key INTEGER PRIMARY KEY, run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
            packed INTEGER NOT NULL, lines BLOB NOT NULL)""",
        "CREATE INDEX events_by_run ON events (run, packed)",
        """CREATE TABLE words (
            key INTEGER PRIMARY KEY, run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
            in_index INTEGER NOT NULL, words BLOB NOT NULL)""",
        "CREATE INDEX words_by_run ON words (run, in_index)",
        """CREATE VIRTUAL TABLE pieces USING fts5 (
            hex, content = '', detail = none, columnsize = 0, tokenize = ascii)""",
    ),
)


def open_to_read(path: Path) -> sqlite3.Connection | None:
    """Open the history for reading, or give None if nothing has been stored yet."""
    if not path.exists():
        return None
    db, version = _inspect(path)
    if version == len(MIGRATIONS):
        return db
    db.close()
    return open_to_write(path) if version else None


def open_to_write(path: Path) -> sqlite3.Connection:
    """Open the history for writing, first creating or migrating it if need be."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        path.touch(mode=0o600, exist_ok=False)  # SQLite gives the -wal and -shm files the same mode.
    except FileExistsError:
        _inspect(path)[0].close()
        if not _is_writable(path):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES)) from None
    db = _connect(path, "mode=rw")
    with ExitStack() as on_error:
        on_error.callback(db.close)
        _use_wal(db)
        db.execute("PRAGMA synchronous = NORMAL")
        db.execute("PRAGMA foreign_keys = ON")
        with transaction(db, path) as version:
            for number, statements in enumerate(MIGRATIONS[version:], version + 1):
                for statement in statements:
                    db.execute(statement)
                db.execute(f"PRAGMA user_version = {number}")
        for file in (path, Path(f"{path}-wal"), Path(f"{path}-shm")):
            with suppress(FileNotFoundError):
                if file.stat().st_mode & 0o077:
                    file.chmod(0o600)  # A file that was restored from a backup may be readable by others.
        on_error.pop_all()
    return db


@contextmanager
def transaction(db: sqlite3.Connection, path: Path) -> Iterator[int]:
    """Write all or nothing, and give the format's version, which a newer dagtui may raise at any moment."""
    _begin(db, path)
    with _announced(path), db:
        yield _version(db, path)


def _begin(db: sqlite3.Connection, path: Path) -> None:
    """Take the write lock. On a busy machine another dagtui may keep it long, and that is no fault."""
    deadline = time.monotonic() + _SECONDS_BEHIND_OTHERS
    while True:
        commits = db.execute("PRAGMA data_version").fetchall()
        try:
            db.execute("BEGIN IMMEDIATE")
            return
        except sqlite3.OperationalError as error:
            if primary_code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            if not _is_announced(path) and commits == db.execute("PRAGMA data_version").fetchall():
                break
    db.execute("PRAGMA busy_timeout = 0")  # A dagtui may have let go since the wait ended.
    try:
        db.execute("BEGIN IMMEDIATE")
    finally:
        db.execute(f"PRAGMA busy_timeout = {round(BUSY_SECONDS * 1000)}")


@contextmanager
def _announced(path: Path) -> Iterator[None]:
    """Let those who wait for the write lock know that a dagtui has it, by a lock on the history's folder."""
    lock = posix.lock_folder(path.parent, shared=True)
    try:
        yield
    finally:
        if lock is not None:
            os.close(lock)


def _is_announced(path: Path) -> bool:
    if (lock := posix.lock_folder(path.parent)) is not None:
        os.close(lock)
    return lock is None


def erase_deleted_text(db: sqlite3.Connection, path: Path) -> None:
    """Rewrite the file and empty its log, where deleted rows would otherwise stay readable."""
    with _announced(path):
        db.execute("VACUUM")
    with closing(db.execute("PRAGMA wal_checkpoint(TRUNCATE)")) as result:
        if result.fetchone()[0]:
            raise DagtuiError(f"Another program is reading {path}.", "Close it, and every dagtui.")


def _connect(path: Path, options: str) -> sqlite3.Connection:
    uri = f"{path.absolute().as_uri()}?{options}"
    return sqlite3.connect(uri, uri=True, timeout=BUSY_SECONDS, isolation_level=None)


def _inspect(path: Path) -> tuple[sqlite3.Connection, int]:
    """Open the file and read its version, leaving its bytes and its log's as they are."""
    # A read-write connection merges an existing log into the file when it closes, and a read-only one leaves
    # a new log behind. So the mode depends on whether there is a log already.
    log = Path(f"{path}-wal")
    try:
        if log.exists():
            return _with_version(_connect(path, "mode=ro"), path)
        if _is_writable(path):
            return _with_version(_connect(path, "mode=rw"), path)
    except sqlite3.OperationalError as error:
        if primary_code(error) == sqlite3.SQLITE_BUSY or (log.exists() and log.stat().st_size):
            raise
    # The -wal and -shm files cannot be made, for lack of space or permission. No log holds any rows, so the
    # main file can be read alone.
    return _with_version(_connect(path, "mode=ro&immutable=1"), path)


def _is_writable(path: Path) -> bool:
    """Ask the system, since SQLite opens a read-only file with no error.

    It would also create read-only -wal and -shm files, which would still be in the way once the user had
    corrected the main file's permissions.
    """
    return os.access(path, os.W_OK, effective_ids=True)


def _with_version(db: sqlite3.Connection, path: Path) -> tuple[sqlite3.Connection, int]:
    try:
        return db, _version(db, path)
    except Exception:
        db.close()
        raise


def _version(db: sqlite3.Connection, path: Path) -> int:
    [(version, application, tables)] = db.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_user_version, pragma_application_id"
    ).fetchall()
    if version > len(MIGRATIONS):
        raise DagtuiError(
            f"The history {path} was written by a newer dagtui "
            f"(its format is {version}; this one reads up to {len(MIGRATIONS)}).",
            f"It was left as it is. Upgrade dagtui, {OR_USE_ANOTHER_FOLDER}",
        )
    if (version or tables) and application != APPLICATION_ID:
        raise DagtuiError(f"The database {path} is not a dagtui history.", MOVE_ASIDE)
    return int(version)


def _use_wal(db: sqlite3.Connection) -> None:
    """Switch to write-ahead logging. If two processes do so at once, SQLite refuses one, which retries."""
    deadline = time.monotonic() + BUSY_SECONDS
    while True:
        try:
            db.execute("PRAGMA journal_mode = WAL").fetchall()
            return
        except sqlite3.OperationalError as error:
            if primary_code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.005)
