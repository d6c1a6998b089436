"""Find the paths that must be kept from a confined command. Everything here may block.

A mount guards one path and not a pattern, so the folders have to be gone through when a step starts.
"""

import os
import re
import stat
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple, Protocol

from msgspec import Struct

from dagtui.workspace.paths import as_stored, real_path
from dagtui.workspace.sandbox.programs import absolute, is_within
from dagtui.workspace.sandbox.repositories import TrackedFiles, git_folders

# The workspace is gone through to any depth. Other trees can be huge, so they are only to this one.
DEPTH_ELSEWHERE = 3
_READ_ONLY_NAMES = frozenset({".git", ".dagtui.toml", ".mcp.json"})
_SKILLS = ("/.agents/skills", "/.claude/skills")
_DEPENDENCY_FOLDERS = frozenset({".venv", "node_modules", "site-packages", "dist-packages", "vendor"})
_MARKS_OF_AN_ENVIRONMENT = frozenset({"pyvenv.cfg", "conda-meta"})
# Toolchains and caches at home are full of sample keys. macOS asks the user before it opens Library.
_INSTALLED_AT_HOME = frozenset({".cache", ".cargo", ".npm", ".nvm", ".pyenv", ".rustup", "Library"})
# A rule that fits this made-up path below a folder fits all that the folder could hold.
_ANYTHING = "/\1/\1"
# Some file systems keep times in steps of 2 s, so a folder that changed so lately may change again unseen.
_SETTLED_AFTER_NS = 2_000_000_000


class PathRules(Protocol):
    """What the permissions say about paths. Two that are equal give the same answers."""

    @property
    def writable(self) -> tuple[str, ...]:
        """The setting `tools.writable`."""

    @property
    def pass_env(self) -> tuple[str, ...]:
        """The setting `tools.pass_env`."""

    @property
    def denied_globs(self) -> tuple[str, ...]:
        """The globs of the rules that deny reading or writing."""

    def is_secret(self, path: str) -> bool: ...

    def denies_reading(self, path: str) -> bool: ...

    def denies_writing(self, path: str) -> bool: ...


class _Kind(Enum):
    SECRET = auto()  # hidden, unless git tracks it
    HIDDEN = auto()
    READ_ONLY = auto()
    SOCKET = auto()


class Guarded(Struct, frozen=True):
    read_only: tuple[Path, ...]
    hidden: tuple[Path, ...]
    sockets: tuple[Path, ...]


class _Folder(NamedTuple):
    """A folder to go through. Nothing that is `installed`, as dependencies are, counts as a secret."""

    path: str
    writable: bool
    installed: bool = False


class _Listing(Struct, frozen=True):
    changed_ns: int
    found: tuple[tuple[str, _Kind], ...]
    below: tuple[_Folder, ...]


class Survey:
    """Remembers each folder's listing, so that a later step reads only the folders that have changed."""

    def __init__(self, workspace: Path, rules: PathRules, tracked: TrackedFiles) -> None:
        self.rules = rules
        self._workspace = workspace
        self._home = real_path(Path.home())
        self._tracked = tracked
        self._listings: dict[_Folder, _Listing] = {}

    def guarded(self, writable: Sequence[Path], skipped: Sequence[Path]) -> Guarded:
        """Go through the `writable` folders, the home folder, and the folders that deny rules name."""
        depths: dict[Path, int | None] = dict.fromkeys((self._home, *writable), DEPTH_ELSEWHERE)
        depths |= dict.fromkeys(self._denied_folders(), DEPTH_ELSEWHERE) | {self._workspace: None}
        stops = {str(path) for path in (*skipped, *depths)}
        found: dict[_Kind, set[Path]] = {kind: set() for kind in _Kind}
        for top, depth in depths.items():
            for path, kind in self._walk(_Folder(str(top), is_within(top, writable)), depth, stops):
                found[kind].add(real_path(Path(path)))
        for guarded in list(found[_Kind.READ_ONLY]):
            found[_Kind.READ_ONLY].update(_parts_kept_elsewhere(guarded))
        hidden = found[_Kind.HIDDEN] | self._tracked.untracked(found[_Kind.SECRET], writable)
        return Guarded(tuple(found[_Kind.READ_ONLY]), tuple(hidden), tuple(found[_Kind.SOCKET]))

    def _denied_folders(self) -> Iterator[Path]:
        """Give what each deny rule names outside the workspace, up to its first wildcard."""
        for glob in self.rules.denied_globs:
            path = as_stored(absolute(re.sub(r"[^/]*[*?\[].*", "", glob), self._workspace))
            if not real_path(path).is_relative_to(self._workspace):
                yield real_path(path)

    def _walk(self, top: _Folder, depth: int | None, stops: set[str]) -> Iterator[tuple[str, _Kind]]:
        is_folder = os.path.isdir(top.path)  # noqa: PTH112 (Path raises for a folder that may not be entered)
        if denial := self._denial(top.path + _ANYTHING * is_folder, top):
            yield top.path, denial
        level = [_Folder(top.path, top.writable and not denial)] if denial is not _Kind.HIDDEN else []
        while level and (depth is None or depth >= 0):
            listings = [self._listing(folder) for folder in level]
            yield from (each for listing in listings for each in listing.found)
            level = [folder for listing in listings for folder in listing.below if folder.path not in stops]
            depth = None if depth is None else depth - 1

    def _listing(self, folder: _Folder) -> _Listing:
        try:
            changed_ns = os.stat(folder.path).st_ctime_ns  # noqa: PTH116 (several times faster)
            if (known := self._listings.get(folder)) and known.changed_ns == changed_ns:
                return known
            settled = time.time_ns() - changed_ns > _SETTLED_AFTER_NS
            listing = self._read(folder, changed_ns)
        except PermissionError:
            # A command could shut a folder to keep it from the survey, and open it again in the next step.
            return _Listing(0, ((folder.path, _Kind.HIDDEN),) if folder.writable else (), ())
        except OSError:
            return _Listing(0, (), ())
        if settled:
            self._listings[folder] = listing
        return listing

    def _read(self, folder: _Folder, changed_ns: int) -> _Listing:
        with os.scandir(folder.path) as listed:
            entries = list(listed)
        is_environment = any(entry.name in _MARKS_OF_AN_ENVIRONMENT for entry in entries)
        is_project = folder.path in (str(self._workspace), str(self._home))
        installed = folder.installed or (is_environment and not is_project)
        found, below = [], []
        for entry in entries:
            if kind := self._kind(entry, folder, installed):
                found.append((entry.path, kind))
            if kind in (None, _Kind.READ_ONLY) and entry.is_dir(follow_symlinks=False):
                holds_dependencies = installed or self._holds_dependencies(entry.name, folder)
                if entry.name != ".git" and (not holds_dependencies or self.rules.denied_globs):
                    below.append(_Folder(entry.path, folder.writable and not kind, holds_dependencies))
        return _Listing(changed_ns, tuple(found), tuple(below))

    def _kind(self, entry: os.DirEntry[str], folder: _Folder, installed: bool) -> _Kind | None:
        try:
            is_folder = entry.is_dir()
            if not (is_folder or entry.is_file()):
                return _Kind.SOCKET if stat.S_ISSOCK(entry.stat().st_mode) else None
        except OSError:  # a link that leads nowhere
            return None
        path = entry.path + _ANYTHING * is_folder
        if (denial := self._denial(path, folder)) is _Kind.HIDDEN:
            return denial
        if not installed and self.rules.is_secret(path.removeprefix(f"{self._workspace}/")):
            # A project's own `.aws` is judged file by file, since git may track some of it.
            if not is_folder:
                return _Kind.SECRET
            if not folder.writable or entry.is_symlink():
                return _Kind.HIDDEN
        if folder.writable and (entry.name.lower() in _READ_ONLY_NAMES or entry.path.endswith(_SKILLS)):
            return _Kind.READ_ONLY
        return denial

    def _denial(self, path: str, folder: _Folder) -> _Kind | None:
        if not self.rules.denied_globs:
            return None
        if self.rules.denies_reading(path):
            return _Kind.HIDDEN
        return _Kind.READ_ONLY if folder.writable and self.rules.denies_writing(path) else None

    def _holds_dependencies(self, name: str, folder: _Folder) -> bool:
        return name in _DEPENDENCY_FOLDERS or (name in _INSTALLED_AT_HOME and folder.path == str(self._home))


def _parts_kept_elsewhere(path: Path) -> list[Path]:
    """A `.git` file names the folders of its repository, and a skill may be a link to another folder."""
    if path.name == ".git":
        return git_folders(path)
    if str(path).endswith(_SKILLS):
        with suppress(OSError):
            return [real_path(skill) for skill in path.iterdir() if skill.is_symlink()]
    return []
