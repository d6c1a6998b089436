"""Locks that tell which runs are live. A live run's process locks an empty file named after the run.

The system releases the lock however the process dies, and child processes do not inherit it. The lock is
taken through SQLite, because its shared locks let any number of processes test a lock without appearing to
hold it.
"""

import sqlite3
import threading
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from dagtui.errors import DagtuiError
from dagtui.history.errors import primary_code

_WAIT_FOR_READERS = 0.25


class LiveElsewhere(DagtuiError):
    def __init__(self, run: str) -> None:
        super().__init__(f"Run {run} is live in another dagtui.", "Let it finish there, or stop it first.")


class RunLocks:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._mine: dict[str, sqlite3.Connection] = {}
        self._changing = threading.Lock()

    def is_mine(self, run: str) -> bool:
        return run in self._mine

    def is_held(self, run: str) -> bool:
        """Say whether any process, this one included, holds the run."""
        try:
            with closing(sqlite3.connect(f"{self._file(run).as_uri()}?mode=ro", uri=True, timeout=0)) as db:
                db.execute("PRAGMA schema_version")
        except sqlite3.Error as error:
            return primary_code(error) == sqlite3.SQLITE_BUSY
        return False

    def take(self, run: str) -> None:
        with self._changing:
            while run not in self._mine:
                # The last owner may remove the file meanwhile, and a lock on a removed file guards nothing.
                for folder in (self._folder.parent, self._folder):
                    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                with suppress(FileExistsError):
                    self._file(run).touch(mode=0o600, exist_ok=False)
                with suppress(FileNotFoundError):
                    self._lock(run)

    def drop(self, run: str) -> None:
        with self._changing:
            if lock := self._mine.pop(run, None):
                with suppress(OSError):
                    self._file(run).unlink()
                lock.close()

    def clear(self, run: str) -> None:
        """Remove the file that a process left when it died."""
        if self._file(run).exists():
            self.take(run)
            self.drop(run)

    def drop_all(self) -> None:
        for run in list(self._mine):
            self.drop(run)

    def _lock(self, run: str) -> None:
        file = self._file(run)
        inode = file.stat().st_ino
        lock = sqlite3.connect(file, timeout=_WAIT_FOR_READERS, isolation_level=None, check_same_thread=False)
        with ExitStack() as unless_kept:
            unless_kept.callback(lock.close)
            try:
                lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
            except sqlite3.OperationalError as error:
                if primary_code(error) == sqlite3.SQLITE_BUSY:
                    raise LiveElsewhere(run) from None
                raise
            if file.stat().st_ino == inode:
                self._mine[run] = lock
                unless_kept.pop_all()

    def _file(self, run: str) -> Path:
        return self._folder.absolute() / f"{run}.lock"
