"""One run's view of a folder: a snapshot that moves forward, and the changes that it passes."""

import threading
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO, TypeVar

from dagtui.figures import counted
from dagtui.settings.folders import Folders
from dagtui.workspace.snapshots.changes import Change, Entry
from dagtui.workspace.snapshots.coverage import Coverage
from dagtui.workspace.snapshots.disk import entries_now
from dagtui.workspace.snapshots.repository import Repository
from dagtui.workspace.snapshots.scan import Stopped, count_covered, take_snapshot
from dagtui.workspace.snapshots.snapshot import Difference, Snapshot, compare

T = TypeVar("T")


class Watch:
    """Each method takes the folder's lock for as long as it works."""

    def __init__(self, repository: Repository, coverage: Coverage, conversation: str) -> None:
        self.repository = repository
        self.conversation = conversation
        self._coverage = coverage
        self._snapshot = self._remembered = Snapshot({})
        self._position = 0
        self._announcement: BinaryIO | None = None
        self._stop = threading.Event()

    @classmethod
    def of(cls, folders: Folders, repository: Repository, conversation: str) -> "Watch":
        """Watch all of the repository's folder but dagtui's own files, which a home folder holds."""
        return cls(repository, _coverage_of(folders, repository), conversation)

    def begin(self) -> None:
        """Take the first snapshot. In a folder that dagtui has not seen before, this reads every file."""
        repository = self.repository
        self._coverage.require_git()
        with repository.locked():
            if self._stop.is_set():
                raise Stopped
            repository.join(self.conversation)
            self._announcement = repository.watch()
            self._remembered = repository.latest()
            self._snapshot = take_snapshot(self._coverage, repository.blobs, self._remembered, self._stop)
            _, self._position = repository.accounted_since(0)

    def advance(self, use: Callable[[Difference], T]) -> T:
        """Take another snapshot, and `use` what has changed since the last, with the lock still held."""
        with self.repository.locked():
            old = self._snapshot
            self._snapshot = take_snapshot(self._coverage, self.repository.blobs, old)
            accounted, self._position = self.repository.accounted_since(self._position)
            return use(compare(old, self._snapshot, accounted))

    def look_at(self, path: str) -> dict[str, Entry | None]:
        """Give what a path and its folders hold, before dagtui itself writes there."""
        with self.repository.locked():
            return self._entries(path)

    def account_for(self, path: str, before: dict[str, Entry | None]) -> None:
        """Note that dagtui itself has changed what `look_at` gave."""
        with self.repository.locked():
            after = self._entries(path)
            changes = [Change(each, before[each], after[each]) for each in before if each in after]
            self.repository.account_for([change for change in changes if change.before != change.after])

    def stop(self) -> None:
        """Call off the first snapshot, from any thread."""
        self._stop.set()

    def close(self) -> None:
        """Leave the last snapshot for whoever begins next. This watch can also begin again."""
        self._stop.clear()
        announcement, self._announcement = self._announcement, None
        snapshot, self._snapshot = self._snapshot, Snapshot({})
        if announcement:
            with announcement, self.repository.locked():
                if snapshot.listings and snapshot.listings != self._remembered.listings:
                    self.repository.remember(snapshot)
                self._remembered = self._snapshot
                announcement.close()
                self.repository.tidy()

    def _entries(self, path: str) -> dict[str, Entry | None]:
        if path.startswith("/") or not self._snapshot.covers(path):
            return {}
        return entries_now(self.repository.folder, [path], self.repository.blobs)


def check_snapshots(folders: Folders, folder: Path) -> str:
    """Describe the snapshots of a folder, and store nothing. Raises DagtuiError if none could be taken."""
    repository = Repository(folders, folder)
    coverage = _coverage_of(folders, repository)
    coverage.require_git()
    files = count_covered(coverage, repository.blobs, repository.latest())
    size = sum(path.lstat().st_size for path in repository.home.rglob("*"))
    return (
        f"{counted(files, 'file')} covered, {size / 1e6:.1f} MB kept for this folder in {folders.snapshots}"
    )


def own_paths(folders: Folders) -> list[Path]:
    """Give dagtui's own files and folders, which no snapshot takes in."""
    history = [Path(f"{folders.history_file}{suffix}") for suffix in ("", "-wal", "-shm")]
    stores = [folders.snapshots, folders.data / "backups", folders.data / "live", folders.log_file, *history]
    return [folders.config, folders.data, folders.cache, *stores]


def _coverage_of(folders: Folders, repository: Repository) -> Coverage:
    return Coverage(repository.folder, repository.git, own_paths(folders))
