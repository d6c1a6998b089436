"""Resolving paths, and telling when two names are the same. What looks at the disk blocks."""

import os
import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from functools import reduce
from pathlib import Path

from dagtui.errors import DagtuiError

MOST_LINKS = 40  # Linux follows this many.
# The names of the files that dagtui writes before it renames them into place. No snapshot or copy has them.
DRAFT_PATTERN = r"\.dagtui-\w+\.tmp"

_UNUSUAL_SPACE = re.compile("[\u00a0\u2000-\u200a\u202f\u205f]")


class WorkspaceGone(DagtuiError):
    """It ends the whole run, since any write would make the folder again, empty."""


def require_workspace(root: Path) -> None:
    """This is one look at the disk, which is quick enough for the event loop."""
    if not os.path.isdir(root):  # noqa: PTH112 (Path raises for a folder that may not be entered)
        raise WorkspaceGone(
            f"The workspace {root} no longer exists: it was renamed, moved or deleted.",
            "Put it back and resume the run, or start dagtui in its new place.",
        )


def real_path(path: Path) -> Path:
    """Resolve symbolic links. Unlike `Path.resolve` in some versions of Python, it never raises on a loop."""
    return Path(os.path.realpath(path))


def display_name(path: Path, root: Path) -> str:
    """Give a path as events and models know it: relative to the workspace, or absolute if outside it."""
    return name_below(path, root) or str(path)


def name_below(path: Path | str, folder: Path) -> str | None:
    """Give a path relative to a folder, or None if it is outside. It is many times faster than pathlib."""
    whole, start = str(path), str(folder).rstrip("/") + "/"
    return "." if whole == str(folder) else whole.removeprefix(start) if whole.startswith(start) else None


def repository_of(folder: Path) -> Path | None:
    """Give the top of the user's git repository that holds `folder`."""
    return next((top for top in (folder, *folder.parents) if os.path.lexists(top / ".git")), None)


def draft_beside(path: Path) -> Path:
    """Give an unused path in the same folder, to write and then rename to `path`."""
    return path.with_name(f".dagtui-{os.urandom(6).hex()}.tmp")


def comparable(name: str) -> str:
    """Give one spelling for names that look the same.

    macOS stores Hangul and accented letters decomposed, and puts a no-break space in a screenshot's name.
    """
    return name if name.isascii() else _UNUSUAL_SPACE.sub(" ", unicodedata.normalize("NFC", name))


def as_stored(path: Path) -> Path:
    """Spell each part of a path as its folder does, if only a name that looks the same is there."""
    return path if os.path.lexists(path) else reduce(_entry, path.parts, Path())


def _entry(folder: Path, name: str) -> Path:
    if (" " in name or not name.isascii()) and not os.path.lexists(folder / name):
        with suppress(OSError, ValueError):
            alike = (entry for entry in folder.iterdir() if comparable(entry.name) == comparable(name))
            return min(alike, default=folder / name)
    return folder / name


def resolve_through(path: Path, source: Callable[[Path], Path]) -> Path:
    """Resolve symbolic links in a tree whose bytes are elsewhere: each path's are at `source(path)`."""
    reached, ahead, followed = Path("/"), list(reversed(path.parts)), 0
    while ahead:
        step = Path(os.path.normpath(reached / ahead.pop()))
        if followed < MOST_LINKS and os.path.islink(on_disk := source(step)):  # noqa: PTH114 (never raises)
            followed += 1
            ahead += reversed(on_disk.readlink().parts)
        else:
            reached = step
    return reached


def remove(path: Path) -> None:
    """Remove whatever is at a path of dagtui's own, read-only folders included. No link is followed."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    path.chmod(0o700)
    for child in path.iterdir():
        remove(child)
    path.rmdir()
