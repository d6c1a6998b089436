"""Where a path really leads, and what it takes to touch it. Everything here may block."""

import difflib
import glob
import os
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from dagtui.errors import DagtuiError
from dagtui.settings.folders import Folders
from dagtui.tools.permissions.guards import Guard, guards_by_name
from dagtui.tools.permissions.policy import Access, Permission, exact_rule
from dagtui.workspace.listing.scan import Scan, first_files
from dagtui.workspace.paths import real_path

_NEIGHBOURS_SHOWN = 20
_NEIGHBOURS_COMPARED = 2000
_NAMESAKES_SHOWN = 3
_BYTES_OF_NAMESAKES = 100_000


@dataclass(frozen=True)
class ResolvedPath:
    """`path` has its links resolved. `name` is relative to the workspace, or absolute if outside it."""

    path: Path
    name: str
    permission: Permission


class PathResolver:
    def __init__(self, workspace: Path, folders: Folders) -> None:
        self.workspace = workspace.resolve()
        own = (folders.config, folders.data, folders.cache, folders.config_file, folders.saved_file)
        self._own = [path for path in map(real_path, own) if not self.workspace.is_relative_to(path)]

    def find(self, given: str, tool: str, access: Access) -> ResolvedPath:
        if "\0" in given:
            raise DagtuiError("A path cannot hold a NUL character.")
        written = self.workspace / os.path.expanduser(given.strip())  # noqa: PTH111 (Path raises for ~nobody)
        path = real_path(written)
        name, written_name = self._name(path), self._name(Path(os.path.normpath(written)))
        writing = access is Access.WRITE
        guards = guards_by_name(name, writing=writing) | guards_by_name(written_name, writing=writing)
        subjects = [name, str(path), f"./{name}"]
        if not path.is_relative_to(self.workspace):
            guards.add(Guard.OUTSIDE)
            subjects[1:] = [os.path.relpath(path, self.workspace)]
            if name.startswith(("/private/tmp/", "/private/var/", "/private/etc/")):
                subjects.append(name.removeprefix("/private"))  # as users of macOS know them
        if path.is_relative_to(home := real_path(Path.home())):
            subjects.append(f"~/{path.relative_to(home)}")
        if writing and any(path.is_relative_to(own) for own in self._own):
            guards.add(Guard.SETTINGS)
        rule = exact_rule(tool, name) if guards else tool
        return ResolvedPath(
            path, name, Permission(tool, access, rule, tuple(subjects), (written_name,), frozenset(guards))
        )

    def find_existing(self, given: str, tool: str, access: Access) -> ResolvedPath:
        """Small models write `/a.py` for `a.py`, or invent a root. The user is not asked about those."""
        target = self.find(given, tool, access)
        if Guard.OUTSIDE in target.permission.guards and not os.path.lexists(target.path):
            if given.startswith("/") and os.path.lexists(self.workspace / given.lstrip("/")):
                return self.find(given.lstrip("/"), tool, access)
            parts = target.path.parts
            for tail in ("/".join(parts[start:]) for start in range(1, len(parts))):
                if os.path.lexists(self.workspace / tail):
                    raise DagtuiError(
                        f"{target.name} does not exist.", f"Paths are relative. Nearest: {tail}"
                    )
        return target

    def missing(self, target: ResolvedPath) -> DagtuiError:
        """Say that nothing is there, and what is near."""
        folder = next(parent for parent in target.path.parents if parent.is_dir())
        cause = f"{target.name} does not exist."
        if not folder.is_relative_to(self.workspace):
            return DagtuiError(cause, "Paths are relative to the workspace.")
        if namesakes := self._namesakes(target.path.name):
            return DagtuiError(cause, f"Nearest: {', '.join(namesakes)}")
        wanted = target.path.relative_to(folder).parts[0]
        entries = {entry.name.lower(): entry for entry in islice(folder.iterdir(), _NEIGHBOURS_COMPARED)}
        entries.pop(".git", None)
        near = difflib.get_close_matches(wanted.lower(), entries, cutoff=0.75)
        shown = [entries[name] for name in near or sorted(entries)[:_NEIGHBOURS_SHOWN]]
        listed = ", ".join(self._name(entry) + ("/" if entry.is_dir() else "") for entry in shown)
        if near:
            return DagtuiError(cause, f"Nearest: {listed}")
        where = "The workspace" if folder == self.workspace else f"{self._name(folder)}/"
        more = ", …" if len(entries) > len(shown) else ""
        return DagtuiError(cause, f"{where} holds: {listed or 'nothing'}{more}")

    def _namesakes(self, name: str) -> list[str]:
        """Find files of this name in other folders, the shallowest first."""
        paths = first_files(Scan(self.workspace, self.workspace, (glob.escape(name),)), _BYTES_OF_NAMESAKES)
        return sorted(paths, key=lambda path: (path.count("/"), path))[:_NAMESAKES_SHOWN]

    def _name(self, path: Path) -> str:
        return str(path.relative_to(self.workspace) if path.is_relative_to(self.workspace) else path)
