"""Where a path that a model gave really leads, and which permission it needs. Everything here may block."""

import difflib
import glob
import os
import unicodedata
from functools import cached_property
from itertools import islice
from pathlib import Path

from msgspec import Struct

from dagtui.errors import DagtuiError
from dagtui.settings.folders import Folders
from dagtui.tools.permissions.guards import Guard, guards_by_name
from dagtui.tools.permissions.policy import Access, Permission, exact_rule
from dagtui.tools.permissions.spellings import spellings
from dagtui.workspace.listing.scan import Scan, first_files
from dagtui.workspace.paths import as_stored, comparable, display_name, name_below, real_path
from dagtui.workspace.protocol import Workspace

_NEIGHBOURS_SHOWN = 20
_NEIGHBOURS_COMPARED = 2000
_NAMESAKES_SHOWN = 3
_BYTES_OF_NAMESAKES = 100_000


class ResolvedPath(Struct, frozen=True):
    """`path` has its links resolved. `name` is relative to the workspace, or absolute if outside it.

    To read the file, open `workspace.on_disk(path)`, and never `path` itself.
    """

    path: Path
    name: str
    permission: Permission


class PathResolver:
    """Files in the `readable` folders are read as freely as the workspace's own."""

    def __init__(self, workspace: Workspace, folders: Folders, readable: tuple[Path, ...] = ()) -> None:
        self.workspace = workspace
        self._root = workspace.root
        self._folders = folders
        self._readable = readable

    def find(self, given: str, tool: str, access: Access) -> ResolvedPath:
        """Resolve a path, which need not exist."""
        if "\0" in given:
            raise DagtuiError("A path cannot hold a NUL character.")
        written = self._root / os.path.expanduser(given.strip())  # noqa: PTH111 (Path raises for ~nobody)
        written = self._as_stored(written)
        path = self.workspace.resolve(written)
        name, written_name = self._name(path), self._name(Path(os.path.normpath(written)))
        writing = access is Access.WRITE
        guards = guards_by_name(name, writing=writing) | guards_by_name(written_name, writing=writing)
        if name_below(path, self._root) is None and (
            writing or not any(path.is_relative_to(real_path(folder)) for folder in self._readable)
        ):
            guards.add(Guard.OUTSIDE)
        if writing and any(path.is_relative_to(own) for own in self._own_paths):
            guards.add(Guard.SETTINGS)
        rule = exact_rule(tool, name) if guards else tool
        subjects = spellings(str(path), self._root)
        permission = Permission(tool, access, rule, subjects, (written_name,), frozenset(guards))
        return ResolvedPath(path, name, permission)

    def find_existing(self, given: str, tool: str, access: Access) -> ResolvedPath:
        """Resolve a path that should exist.

        Small models write `/a.py` for `a.py`, or invent a root folder. The first is understood and the second
        is corrected, so that the user is not asked about a file outside the workspace that is not there.
        """
        found = self.find(given, tool, access)
        if Guard.OUTSIDE in found.permission.guards and not self._exists(found.path):
            if given.startswith("/") and self._exists(self._root / given.lstrip("/")):
                return self.find(given.lstrip("/"), tool, access)
            parts = found.path.parts
            for tail in ("/".join(parts[start:]) for start in range(1, len(parts))):
                if self._exists(self._root / tail):
                    raise DagtuiError(f"{found.name} does not exist.", f"Paths are relative. Nearest: {tail}")
        return found

    def not_found(self, missing: ResolvedPath) -> DagtuiError:
        """Give the error for a path at which there is nothing. It suggests what the model may have meant."""
        on_disk = self.workspace.on_disk
        folder = next(parent for parent in missing.path.parents if on_disk(parent).is_dir())
        cause = f"{missing.name} does not exist."
        if not folder.is_relative_to(self._root):
            return DagtuiError(cause, "Paths are relative to the workspace.")
        if namesakes := self._namesakes(missing.path.name):
            return DagtuiError(cause, f"Nearest: {', '.join(namesakes)}")
        wanted = missing.path.relative_to(folder).parts[0]
        entries = {
            comparable(each.name).lower(): each
            for each in islice(on_disk(folder).iterdir(), _NEIGHBOURS_COMPARED)
        }
        entries.pop(".git", None)
        near = difflib.get_close_matches(comparable(wanted).lower(), entries, cutoff=0.75)
        shown = [entries[name] for name in near or sorted(entries)[:_NEIGHBOURS_SHOWN]]
        listed = ", ".join(self._name(folder / each.name) + ("/" if each.is_dir() else "") for each in shown)
        if near:
            return DagtuiError(cause, f"Nearest: {listed}")
        where = "The workspace" if folder == self._root else f"{self._name(folder)}/"
        more = ", …" if len(entries) > len(shown) else ""
        return DagtuiError(cause, f"{where} holds: {listed or 'nothing'}{more}")

    @cached_property
    def _own_paths(self) -> list[Path]:
        """The folders and files of dagtui's own, except a folder that holds the whole workspace."""
        folders = self._folders
        own = (folders.config, folders.data, folders.cache, folders.config_file, folders.saved_file)
        return [path for path in map(real_path, own) if not self._root.is_relative_to(path)]

    def _namesakes(self, name: str) -> list[str]:
        """Find files of this name in other folders, the shallowest first."""
        top = self.workspace.on_disk(self._root)
        forms = {glob.escape(unicodedata.normalize(form, name)) for form in ("NFC", "NFD")}
        paths = first_files(Scan(top, top, tuple(forms)), _BYTES_OF_NAMESAKES)
        return sorted(paths, key=lambda path: (path.count("/"), path))[:_NAMESAKES_SHOWN]

    def _as_stored(self, path: Path) -> Path:
        """Respell a path whose names only look like those on the disk."""
        if not path.is_relative_to(self._root):
            return as_stored(path)
        top = self.workspace.on_disk(self._root)
        return self._root / as_stored(top / path.relative_to(self._root)).relative_to(top)

    def _exists(self, path: Path) -> bool:
        return os.path.lexists(self.workspace.on_disk(path))

    def _name(self, path: Path) -> str:
        return display_name(path, self._root)
