"""Which paths of the folder a copy holds. Unlike a snapshot for undo, it takes in small ignored files too."""

import fnmatch
import os
import re
import zlib
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from dagtui.workspace.paths import DRAFT_PATTERN
from dagtui.workspace.snapshots.coverage import LARGEST_FILE, Coverage, Ignores
from dagtui.workspace.snapshots.git import Git
from dagtui.workspace.snapshots.snapshot import joined

# An ignored folder with more entries than this, or more bytes than the largest file, is shared, not copied.
MOST_IGNORED_ENTRIES = 1000

_DEPENDENCIES = (".venv", "node_modules")
_CACHES = re.compile(rf"__pycache__|\.(pytest|mypy|ruff)_cache|{DRAFT_PATTERN}")
# A project may keep its own sources under these names, so they count only where they are ignored.
_BUILD_FOLDERS = re.compile(r"_?build|dist|target|out|obj|htmlcov|coverage|cmake-build-.*")
_BUILD_OUTPUT = re.compile(
    rf"{_BUILD_FOLDERS.pattern}|.*[._-]cache|\.eslintcache"
    r"|\.(coverage|gradle|hypothesis|next|nox|nuxt|svelte-kit|tox|turbo)|.*\.(pyc|o|class|tsbuildinfo)"
)


class _ClassifyingCoverage(Coverage):
    """Notes which of the paths that a scan meets are `ignored`, and which are `generated`.

    A scan skips a folder that is unchanged since an earlier snapshot with the same rules, and would then note
    nothing of it. So the key of the rules is salted, and no other coverage's snapshot is reused.
    """

    def __init__(self, folder: Path, git: Git, private: Collection[Path] = ()) -> None:
        super().__init__(folder, git, private)
        self.ignored: set[str] = set()
        self.generated: set[str] = set()
        self._salt = os.urandom(8)

    def at_top(self) -> Ignores:
        return self._salted(super().at_top())

    def of_repository(self, top: Path) -> Ignores:
        return self._salted(super().of_repository(top))

    def covers(self, folder: str, name: str, is_folder: bool, ignores: Ignores) -> bool:
        path, is_ignored = joined(folder, name), not ignores.covers(name, is_folder)
        is_output = is_ignored and not ignores.only_tracked and _BUILD_OUTPUT.fullmatch(name)
        is_generated = bool(is_output or _CACHES.fullmatch(name))
        (self.ignored.add if is_ignored else self.ignored.discard)(path)
        (self.generated.add if is_generated else self.generated.discard)(path)
        return not is_generated

    def _salted(self, ignores: Ignores) -> Ignores:
        return replace(ignores, key=zlib.crc32(self._salt, ignores.key))


class FolderCoverage(_ClassifyingCoverage):
    """What is copied from the real folder. `shared` are the globs of `run.shared`."""

    def __init__(self, folder: Path, git: Git, private: Collection[Path], shared: Sequence[str]) -> None:
        super().__init__(folder, git, private)
        globs = (os.path.normpath(glob).removeprefix(f"{folder}/") for glob in shared)
        self._shared = re.compile("|".join(map(fnmatch.translate, (".git", *globs))))

    def covers(self, folder: str, name: str, is_folder: bool, ignores: Ignores) -> bool:
        path = joined(folder, name)
        if self._shared.match(name) or self._shared.match(path) or path in self.private:
            self.generated.discard(path)
            return (self.folder / path).is_symlink()
        if not super().covers(folder, name, is_folder, ignores):
            return False
        if is_folder and name in _DEPENDENCIES:
            return ignores.prefix + name in ignores.tracked
        is_outermost_ignored = is_folder and path in self.ignored and not ignores.only_tracked
        return not (is_outermost_ignored and _is_large(self.folder / path))


class CopyCoverage(_ClassifyingCoverage):
    """What counts in a copy of `real`'s folder. The copy has no repository, so the real one's rules apply."""

    def __init__(self, copy: Path, git: Git, real: Coverage) -> None:
        super().__init__(copy, git)
        self._real = real

    def at_top(self) -> Ignores:
        return self._salted(self._real.at_top())

    def of_repository(self, top: Path) -> Ignores:
        return self._salted(self._real.of_repository(self._real.folder / top.relative_to(self.folder)))

    def covers(self, folder: str, name: str, is_folder: bool, ignores: Ignores) -> bool:
        if not super().covers(folder, name, is_folder, ignores):
            return False
        is_installed = name in _DEPENDENCIES and joined(folder, name) in self.ignored
        return not (is_folder and (is_installed or name == ".git"))


def is_build_folder(path: str) -> bool:
    return bool(_BUILD_FOLDERS.fullmatch(path.rpartition("/")[2]))


def may_be_generated(path: str) -> bool:
    """Say whether a scan of a copy might pass over `path`, as part of a build or a cache."""
    return any(_BUILD_OUTPUT.fullmatch(name) or _CACHES.fullmatch(name) for name in path.split("/"))


def _is_large(folder: Path) -> bool:
    entries = size = 0
    for parent, folders, files in os.walk(folder):
        entries += len(folders) + len(files)
        with suppress(OSError):
            size += sum(Path(parent, name).lstat().st_size for name in files[:MOST_IGNORED_ENTRIES])
        if entries > MOST_IGNORED_ENTRIES or size > LARGEST_FILE:
            return True
    return False
