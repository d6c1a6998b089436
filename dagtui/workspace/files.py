"""Changing one file safely: checked, backed up and written atomically. Everything here blocks."""

import os
from contextlib import nullcontext
from pathlib import Path

from dagtui.errors import DagtuiError
from dagtui.workspace.backups import WRITE_LOCK, Backups, replace_file
from dagtui.workspace.paths import real_path
from dagtui.workspace.protocol import Revision

LARGEST_EDITABLE = 10_000_000


def require_file(path: Path, name: str) -> None:
    if path.is_dir():
        raise DagtuiError(f"{name} is a folder.", "Use list_files to see what it holds.")
    if not path.is_file():
        raise DagtuiError(f"{name} is not a regular file.")


def changed_since_read(name: str) -> DagtuiError:
    return DagtuiError(f"{name} changed since you read it.", "Read it again, then redo your change.")


def editable_contents(path: Path, name: str) -> bytes | None:
    """Read a file that is about to be changed, or give None if there is none. `path` has no links in it."""
    # A link may have appeared since the path was checked, perhaps while a question waited.
    if real_path(path) != path:
        raise changed_since_read(name)
    if not path.exists():
        return None
    require_file(path, name)
    if path.stat().st_size > LARGEST_EDITABLE:
        raise DagtuiError(f"{name} is larger than 10 MB, the limit for changing a file.", "Use a command.")
    return path.read_bytes()


def revise_file(
    path: Path, name: str, revise: Revision, backups: Backups | None
) -> tuple[bytes | None, bytes]:
    """Apply `revise` to a file, and give its contents before and after. Equal contents are not written.

    A file in a private copy needs no `backups`, and no lock.
    """
    with WRITE_LOCK if backups else nullcontext():
        before = editable_contents(path, name)
        after = revise(before)
        if after == before:
            return before, after
        if len(after) > LARGEST_EDITABLE:
            raise DagtuiError(f"{name} would be larger than 10 MB, the limit for changing a file.")
        if before is not None and not os.access(path, os.W_OK):
            raise DagtuiError(f"{name} is read-only.")

        def require_unchanged() -> None:
            """The user's editor does not take our lock, so the file is read again at the last moment."""
            if editable_contents(path, name) != before:
                raise changed_since_read(name)

        if backups is None:
            path.parent.mkdir(parents=True, exist_ok=True)
            replace_file(path, after, require_unchanged)
            return before, after
        backups.keep(before, after)  # A redo and a diff need the second, once the file has changed again.
        try:
            backups.make_folders_for(path)
            replace_file(path, after, require_unchanged)
        except OSError:
            backups.remove_folders_of(path)
            raise
        return before, after
