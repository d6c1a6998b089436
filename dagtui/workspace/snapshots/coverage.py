"""Which paths a snapshot covers: those that git would not ignore, whether or not the folder uses git."""

import os
import re
import stat
import zlib
from collections.abc import Collection
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from dagtui.workspace.listing.ignore_rules import Rules, ignores_everything
from dagtui.workspace.paths import DRAFT_PATTERN, real_path, repository_of
from dagtui.workspace.snapshots.changes import parents
from dagtui.workspace.snapshots.git import Git, GitFailed
from dagtui.workspace.snapshots.snapshot import joined

LARGEST_FILE = 20 * 1024 * 1024
MOST_FILES = 200_000
MOST_NEW_BYTES = 2 * 1024**3

# A repository's own data, Python's bytecode, and the drafts of dagtui's atomic writes.
_NEVER_COVERED = re.compile(rf"\.git|__pycache__|{DRAFT_PATTERN}")


class Ignores(Struct, frozen=True):
    """The rules that hold in one folder. `prefix` is that folder's path from the top of its repository.

    `tracked` has the paths in that repository's index, and their folders: git ignores none of them. Where
    `only_tracked` is set, the folder itself is ignored. `key` changes whenever any of the rules does.
    """

    prefix: str = ""
    rules: tuple[Rules, ...] = ()
    tracked: frozenset[str] = frozenset()
    only_tracked: bool = False
    key: int = 0

    def covers(self, name: str, is_folder: bool) -> bool:
        if _NEVER_COVERED.fullmatch(name):
            return False
        return self.prefix + name in self.tracked or not self.matches(name, is_folder)

    def matches(self, name: str, is_folder: bool) -> bool:
        if self.only_tracked:
            return True
        for rules in self.rules:
            if (ignored := rules.ignore(self.prefix + name, name, is_folder)) is not None:
                return ignored
        return False

    def inside(self, name: str) -> "Ignores":
        prefix = f"{self.prefix}{name}/"
        return Ignores(prefix, self.rules, self.tracked, self.matches(name, is_folder=True), self.key)

    def with_file(self, path: Path) -> "Ignores":
        """Add the rules of an ignore file that applies from this folder down."""
        with suppress(OSError):
            if path.is_file():
                data = path.read_bytes()
                key = zlib.crc32(os.fsencode(self.prefix) + b"\0" + data, self.key)
                return replace(self, rules=(_parsed(self.prefix, data), *self.rules), key=key)
        return self


class Coverage:
    """What is covered in `folder`. `private` are dagtui's own files and folders, which may lie inside it."""

    def __init__(self, folder: Path, git: Git, private: Collection[Path] = ()) -> None:
        self.folder = folder
        self._git = git
        self._private = private
        self._indexes: dict[Path, tuple[object, Ignores]] = {}

    @cached_property
    def private(self) -> set[str]:
        inside = (path for path in map(real_path, self._private) if path.is_relative_to(self.folder))
        return {str(path.relative_to(self.folder)) for path in inside}

    @cached_property
    def own_output(self) -> set[tuple[int, int]]:
        """The device and inode of each file to which dagtui's output is redirected. No command wrote it."""
        found = set()
        for descriptor in (1, 2):
            with suppress(OSError):
                if stat.S_ISREG((status := os.fstat(descriptor)).st_mode):
                    found.add((status.st_dev, status.st_ino))
        return found

    def covers(self, folder: str, name: str, is_folder: bool, ignores: Ignores) -> bool:
        """Say whether a snapshot takes in what has this name in `folder`, where `ignores` hold."""
        return ignores.covers(name, is_folder) and joined(folder, name) not in self.private

    def require_git(self) -> None:
        """Raise GitFailed unless git works. The test is a question that a snapshot must ask git anyway."""
        _ = self._users_ignore_file

    def at_top(self) -> Ignores:
        """Give the rules that the folder inherits from the repository around it."""
        top = repository_of(self.folder)
        if top and top != self.folder and not ignores_everything(top, self.folder):
            ignores = self.of_repository(top)
            for name in self.folder.relative_to(top).parts:
                ignores = ignores.with_file(top / ignores.prefix / ".gitignore").inside(name)
            if not ignores.only_tracked:  # A folder that its repository ignores is a project of its own.
                return ignores
        return Ignores().with_file(self._users_ignore_file)

    def of_repository(self, top: Path) -> Ignores:
        """Give the rules at the top of a repository. Those of a repository around it do not reach in."""
        data = _git_folder(top)
        tracked = self._tracked(top, data / "index")
        return tracked.with_file(self._users_ignore_file).with_file(data / "info/exclude")

    @cached_property
    def _users_ignore_file(self) -> Path:
        return self._git.users_ignore_file()

    def _tracked(self, top: Path, index: Path) -> Ignores:
        try:
            status = index.stat()
            version = (status.st_ctime_ns, status.st_ino, status.st_size)
            if top not in self._indexes or self._indexes[top][0] != version:
                listed = self._git.tracked(top)
                files = os.fsdecode(listed).split("\0")
                nearest = {path.rpartition("/")[0] for path in files}
                tracked = frozenset(files).union(nearest, *map(parents, nearest))
                self._indexes[top] = version, Ignores(tracked=tracked, key=zlib.crc32(listed))
        except (OSError, GitFailed):  # A repository that is new or broken tracks nothing.
            return Ignores()
        return self._indexes[top][1]


def _git_folder(top: Path) -> Path:
    """In a submodule or a linked work tree, `.git` is a file that names the real folder."""
    with suppress(OSError, ValueError):
        if (top / ".git").is_file():
            return (top / os.fsdecode((top / ".git").read_bytes()).removeprefix("gitdir:").strip()).resolve()
    return top / ".git"


@lru_cache(maxsize=1024)
def _parsed(prefix: str, data: bytes) -> Rules:
    return Rules(prefix, data.decode("utf-8-sig", "surrogateescape"))
