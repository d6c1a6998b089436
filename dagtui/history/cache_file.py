"""The SQLite file that holds cached results. Everything here blocks."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from msgspec import Struct

from dagtui.errors import DagtuiError
from dagtui.history.database import BUSY_SECONDS

# A step that is asked the same thing keeps this many results, so that a file which changes back is a hit.
KEPT_FOR_A_KEY = 3

# A later format takes a table of another name. What the cache holds can always be made again.
_SCHEMA = """
    PRAGMA synchronous = NORMAL;
    PRAGMA secure_delete = ON;
    CREATE TABLE IF NOT EXISTS results (
        id INTEGER PRIMARY KEY AUTOINCREMENT, conversation TEXT NOT NULL, workspace BLOB NOT NULL,
        step TEXT NOT NULL, work TEXT NOT NULL, key TEXT NOT NULL, entry BLOB NOT NULL, files BLOB NOT NULL);
    CREATE INDEX IF NOT EXISTS results_by_workspace ON results (workspace, step, work);
    CREATE INDEX IF NOT EXISTS results_by_key ON results (key);
"""


class Group(Struct, frozen=True):
    """The results of one step of a plan, or of all its items.

    They are found by the `step`'s id or by the digest of its `work`, so that either may change.
    """

    step: str
    work: str


class Row(Struct, frozen=True):
    """An encoded `entry`, with the contents of the `files` that its step wrote."""

    group: Group
    key: str
    entry: bytes
    files: bytes = b""


class CacheFile:
    """The cached results of one workspace. Any fault is raised as a `DagtuiError`."""

    def __init__(self, path: Path, workspace: Path) -> None:
        self._path, self._workspace = path, bytes(workspace)

    def entries(self, group: Group) -> list[tuple[int, str, bytes]]:
        """Give each entry after its row's id and its step's, the newest first."""
        if not self._path.exists():
            return []
        with _opened(self._path) as db:
            return db.execute(
                "SELECT id, step, entry FROM results WHERE workspace = ? AND (step = ? OR work = ?)"
                " ORDER BY id DESC",
                (self._workspace, group.step, group.work),
            ).fetchall()

    def files(self, row: int) -> bytes | None:
        with _opened(self._path) as db:
            found = db.execute("SELECT files FROM results WHERE id = ?", (row,)).fetchone()
        return found[0] if found else None

    def add(self, conversation: str, rows: Sequence[Row]) -> None:
        with _opened(self._path) as db:
            for row in rows:
                place = (conversation, self._workspace, row.group.step, row.group.work, row.key)
                db.execute(
                    "INSERT INTO results VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", (*place, row.entry, row.files)
                )
                db.execute(
                    "DELETE FROM results WHERE id IN (SELECT id FROM results INDEXED BY results_by_key"
                    " WHERE key = ? AND workspace = ? AND step = ? ORDER BY id DESC LIMIT -1 OFFSET ?)",
                    (row.key, self._workspace, row.group.step, KEPT_FOR_A_KEY),
                )


def delete_cached_results(path: Path, conversation: str) -> None:
    """Erase the results that a conversation paid for."""
    if path.exists():
        with _opened(path) as db:
            db.execute("DELETE FROM results WHERE conversation = ?", (conversation,))


@contextmanager
def _opened(path: Path) -> Iterator[sqlite3.Connection]:
    """Open the file for one transaction."""
    try:
        if not path.exists():
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            path.touch(mode=0o600)
        with closing(sqlite3.connect(path, timeout=BUSY_SECONDS)) as db, db:
            if not path.stat().st_size:
                db.execute("PRAGMA auto_vacuum = FULL")  # The file shrinks when results are deleted.
            db.executescript(_SCHEMA)
            yield db
    except (sqlite3.Error, OSError) as error:
        cure = "If it is damaged, delete it: it holds nothing that cannot be made again."
        raise DagtuiError(f"The cache {path} cannot be used ({error}).", cure) from error
