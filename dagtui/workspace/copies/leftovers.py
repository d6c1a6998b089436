"""What lies in a copy and is in no snapshot, so that no merge takes it to the folder."""

import os
import shutil
import stat
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from dagtui.workspace.copies.coverage import is_build_folder
from dagtui.workspace.copies.directory import Directory
from dagtui.workspace.copies.source import Base
from dagtui.workspace.paths import draft_beside, real_path
from dagtui.workspace.snapshots.changes import Change
from dagtui.workspace.snapshots.disk import entry_at


class Leftovers(Struct, frozen=True):
    """Those of `directory`, as of its last scan. It was made from `base`, a look at the real `folder`."""

    directory: Directory
    base: Base
    folder: Path

    def strays(self) -> set[str]:
        """Give what the step made that no snapshot holds: large files, repositories and dependencies."""
        strays = (path for path in self.directory.strays if not self.base.is_shared(path))
        return {path for path in strays if (self.directory.path / path).is_dir() or self._is_file(path)}

    def large_files(self) -> set[str]:
        return set(filter(self._is_file, self.strays()))

    def folders_that_stay(self) -> set[str]:
        """Give the folders of builds, installs and repositories. Unlike a cache, they may be wanted."""
        return self._build_folders() | (self.strays() - self.large_files())

    def folders_built_in(self) -> set[str]:
        """Give the build folders in which this step's commands left something."""
        walk, landing = self.directory.walk, self.directory.contents
        return {
            folder
            for folder in filter(self.directory.was_written, self._build_folders())
            if any(name not in landing and not stat.S_ISDIR(status.st_mode) for name, status in walk(folder))
        }

    def moved_here(self, changes: Sequence[Change], left_out: set[str]) -> dict[str, str]:
        """Find the deleted files whose contents are at a place that does not land, and give those places.

        After `mv notes.md out/`, the deletion would land alone.
        """
        directory, folder = self.directory, self.folder
        kept = {change.after.blob for change in changes if change.after}
        deleted: dict[int, dict[str, str]] = {}  # by size, so that few files have to be read
        for path, before, after in changes:
            if before and before.is_file and not after and before.blob not in kept:
                with suppress(OSError):
                    if size := (folder / path).lstat().st_size:
                        deleted.setdefault(size, {})[before.blob] = path
        found = {}
        places = sorted(directory.snapshot.uncovered() | left_out) if deleted else ()
        for place in filter(directory.was_written, places):
            for name, status in directory.walk(place):
                entry = entry_at(directory.path / name) if status.st_size in deleted else None
                if entry and entry.blob in deleted[status.st_size] and entry_at(folder / name) != entry:
                    found[deleted[status.st_size][entry.blob]] = name
        return found

    def deliver_large_files(self) -> set[str]:
        """Copy the step's new files over 20 MB to the folder, and give those that got there."""
        delivered = set()
        for path in self.large_files():
            target = self.folder / path
            draft = draft_beside(target)
            if real_path(target) == target and not os.path.lexists(target):
                with suppress(OSError):
                    try:
                        shutil.copy(self.directory.path / path, draft, follow_symlinks=False)
                        draft.rename(target)
                        delivered.add(path)
                    finally:
                        draft.unlink(missing_ok=True)
        return delivered

    def _build_folders(self) -> set[str]:
        return set(filter(is_build_folder, self.directory.snapshot.uncovered() - self.directory.strays))

    def _is_file(self, path: str) -> bool:
        on_disk: Path = self.directory.path / path
        with suppress(OSError):
            return real_path(on_disk) == on_disk and stat.S_ISREG(on_disk.lstat().st_mode)
        return False
