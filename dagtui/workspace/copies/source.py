"""The real folder, as what copies are made from."""

import stat
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import BinaryIO

from msgspec import Struct

from dagtui.errors import DagtuiError
from dagtui.workspace.copies.coverage import FolderCoverage
from dagtui.workspace.snapshots.changes import LINK_MODE, Entry, parents
from dagtui.workspace.snapshots.repository import Repository
from dagtui.workspace.snapshots.scan import take_snapshot
from dagtui.workspace.snapshots.snapshot import Snapshot

# Each shared path is a mount for each command, and bubblewrap takes at most 9,000 arguments.
MOST_SHARED = 500


class Base(Struct, frozen=True, dict=True):
    """What a fresh copy holds. At each `shared` path that is only a stand-in for the real file or folder.

    It has nothing of the folder's `generated` paths, which are builds and caches.
    """

    entries: dict[str, Entry]
    shared: frozenset[str]
    ignored: frozenset[str]
    generated: frozenset[str]
    snapshot: Snapshot

    @cached_property
    def blobs(self) -> frozenset[str]:
        return frozenset(entry.blob for entry in self.entries.values())

    def is_shared(self, path: str) -> bool:
        return not self.shared.isdisjoint((path, *parents(path)))

    def is_generated(self, path: str) -> bool:
        return not self.generated.isdisjoint((path, *parents(path)))

    def must_not_overwrite(self, path: str) -> bool:
        return (path in self.ignored and path in self.entries) or not self.snapshot.covers(path)

    def changed_since(self, earlier: "Base") -> list[str]:
        """Name what differs. Ignored files do not count, since a log may never stop changing."""
        paths = {path for path, _ in self.entries.items() ^ earlier.entries.items()}
        return sorted(paths - self.ignored - earlier.ignored - self.shared - earlier.shared)


class Source:
    """Where shared paths cannot be mounted, a copy has links to them, and that is `linked`."""

    def __init__(self, repository: Repository, coverage: FolderCoverage, *, linked: bool) -> None:
        self.repository = repository
        self.coverage = coverage
        self._linked = linked
        self._announcement: BinaryIO | None = None
        self._base: Base | None = None
        self._looked_at = 0.0

    @contextmanager
    def now(self, stop: threading.Event | None = None) -> Iterator[Base]:
        """Take the folder's lock, and give the folder as it is. Callers that wait together share one look."""
        asked = time.monotonic()
        self.coverage.require_git()
        with self.repository.locked():
            self._announcement = self._announcement or self.repository.watch()
            if self._base is None or self._looked_at < asked:
                started = time.monotonic()
                earlier = self._base.snapshot if self._base else self.repository.latest()
                snapshot = take_snapshot(self.coverage, self.repository.blobs, earlier, stop)
                self._base, self._looked_at = self._base_of(snapshot), started
            yield self._base

    def forget_last_look(self) -> None:
        """Call this under the lock after writing to the folder."""
        self._looked_at = 0.0

    def close(self) -> None:
        """Leave the last snapshot for whoever begins next, and let unused contents be removed."""
        announcement, base, self._announcement, self._base = self._announcement, self._base, None, None
        if announcement:
            with announcement, self.repository.locked():
                if base:
                    self.repository.remember(base.snapshot)
                announcement.close()
                self.repository.tidy()

    def _base_of(self, snapshot: Snapshot) -> Base:
        entries, uncovered, shared = snapshot.entries(), snapshot.uncovered(), set()
        generated = frozenset(uncovered & self.coverage.generated)
        for path in uncovered - generated:
            with suppress(OSError):
                mode = (self.coverage.folder / path).lstat().st_mode
                if stat.S_ISDIR(mode) or stat.S_ISREG(mode):
                    shared.add(path)
                    entries[path] = self._stand_in(path, is_folder=stat.S_ISDIR(mode))
        if len(shared) > MOST_SHARED:
            raise DagtuiError(
                f"{len(shared):,} paths are too large to copy, and at most {MOST_SHARED} can be shared.",
                "Name the folders that hold them in run.shared.",
            )
        return Base(entries, frozenset(shared), frozenset(self.coverage.ignored), generated, snapshot)

    def _stand_in(self, path: str, *, is_folder: bool) -> Entry:
        """A link gives no protection from writing, so the user's repository never gets one."""
        known = self._base.blobs if self._base else ()
        if self._linked and path.rpartition("/")[2] != ".git":
            return Entry(LINK_MODE, self.repository.blobs.add(bytes(self.coverage.folder / path), known))
        if is_folder:
            return Entry(stat.S_IFDIR | 0o755)
        return Entry(stat.S_IFREG | 0o644, self.repository.blobs.add(b"", known))
