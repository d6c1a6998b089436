"""Carry changes over to files that may have moved on since, by a three-way merge. Nothing is written."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from dagtui.errors import DagtuiError
from dagtui.temporary import temporary_folder
from dagtui.workspace.snapshots.blobs import Blobs
from dagtui.workspace.snapshots.changes import Change, Entry, blobs_of, by_path, parents
from dagtui.workspace.snapshots.disk import UNREAD, entries_now, usual_entries
from dagtui.workspace.snapshots.git import GitFailed


class Conflict(DagtuiError):
    def __init__(self, why: str = "it was changed afterwards") -> None:
        super().__init__(why)


class Merged(Struct, frozen=True):
    """`changes` lead from the folder as it is now. `conflicts` says why other paths were left, by path."""

    changes: list[Change]
    conflicts: dict[str, str]


def merge_into(
    folder: Path,
    changes: Sequence[Change],
    blobs: Blobs,
    by_lines: Callable[[str], bool] = lambda path: True,
) -> Merged:
    """Work out what `changes`, in order, would make of `folder`. `by_lines` says where text may be merged."""
    histories = by_path(changes)
    now = entries_now(folder, histories, blobs, stored=blobs_of(changes))
    wanted: dict[str, Entry | None] = {}
    conflicts = {}
    for path, history in histories.items():
        try:
            wanted[path] = replay(history, now[path], blobs if by_lines(path) else None)
        except DagtuiError as error:
            conflicts[path] = error.cause
    _keep_folders_in_use(folder, now, wanted, conflicts)
    usual = usual_entries(blobs.git.home)[0]

    def folder_at(path: str) -> Entry:
        known = (now[path], histories[path][-1].after if path in histories else None)
        return next((entry for entry in known if entry and entry.is_folder), usual)

    _provide_folders(now, wanted, conflicts, folder_at)
    needed = [Change(path, now[path], entry) for path, entry in sorted(wanted.items()) if entry != now[path]]
    return Merged(needed, conflicts)


def replay(history: Sequence[Change], entry: Entry | None, blobs: Blobs | None) -> Entry | None:
    """Give what one path's changes make of `entry`. Without `blobs`, no text is merged. Raises Conflict.

    Changes that `entry` shows to have been made already are passed over.
    """
    position, was_absent = 0, entry is None
    while position < len(history):
        change = history[position]
        starts = (index for index in range(position, len(history)) if history[index].before == entry)
        if (start := next(starts, None)) is not None:
            position, entry = start, history[start].after
        elif entry == history[-1].after:
            break
        else:
            try:
                entry = merge_entries(change.before, entry, change.after, blobs)
            except Conflict:
                if was_absent and entry:  # The user's own version of a deleted file is brought back as it is.
                    break
                raise
        position += 1
    return entry


def merge_entries(
    base: Entry | None, ours: Entry | None, theirs: Entry | None, blobs: Blobs | None
) -> Entry | None:
    """Give `ours` with the change from `base` to `theirs`. Raises Conflict."""
    if base == theirs or ours == theirs:
        return ours
    if base == ours:
        return theirs
    if all(entry is None or entry.is_folder for entry in (base, ours, theirs)):
        return ours  # A folder that someone has since made, removed or given a mode stays as they left it.
    if ours is None and base and base.is_folder:
        return theirs  # The folder that had to make way is gone already.
    if not (base and ours and theirs and base.is_file and ours.is_file and theirs.is_file):
        raise Conflict
    mode = ours.mode ^ ((base.mode ^ theirs.mode) & ~(base.mode ^ ours.mode))  # each bit by itself
    if theirs.blob in (base.blob, ours.blob) and ours.blob != UNREAD:
        return Entry(mode, ours.blob)
    if base.blob == ours.blob:
        return Entry(mode, theirs.blob)
    if blobs is None or ours.blob == UNREAD:
        raise Conflict
    merged, is_clean = merge_text(
        blobs, blobs.read(ours.blob), blobs.read(base.blob), blobs.read(theirs.blob)
    )
    if not is_clean:
        raise Conflict
    return Entry(mode, blobs.add(merged))


def merge_text(
    blobs: Blobs, ours: bytes, base: bytes, theirs: bytes, labels: Sequence[str] = ()
) -> tuple[bytes, bool]:
    """Give the merge, with markers at its conflicts, and whether it has none. Binary files give no bytes."""
    with temporary_folder(blobs.git.home) as drafts:
        files = [Path(drafts, name) for name in ("ours", "base", "theirs")]
        for file, data in zip(files, (ours, base, theirs), strict=True):
            file.write_bytes(data)
        try:
            git = blobs.git.start("merge-file", "-p", *(f"-L{label}" for label in labels), *map(str, files))
        except GitFailed:
            return b"", False
        return git.communicate()[0], git.returncode == 0


def _keep_folders_in_use(
    folder: Path, now: Mapping[str, Entry | None], wanted: dict[str, Entry | None], conflicts: dict[str, str]
) -> None:
    """A folder is removed only if all that it holds is removed too."""
    for path in sorted(wanted, reverse=True):
        current, entry = now[path], wanted[path]
        if not (current and current.is_folder) or (entry and entry.is_folder):
            continue
        if os.access(folder / path, os.R_OK):
            held = (f"{path}/{child.name}" for child in (folder / path).iterdir())
            if all(wanted.get(child, current) is None for child in held):
                continue
        del wanted[path]
        if entry:
            conflicts[path] = "it is now a folder that holds other files"


def _provide_folders(
    now: Mapping[str, Entry | None],
    wanted: dict[str, Entry | None],
    conflicts: dict[str, str],
    folder_at: Callable[[str], Entry],
) -> None:
    """What is written needs folders to lie in. Missing ones are made, and nothing goes through a link."""
    for path in sorted(wanted):
        if wanted[path] is None or wanted[path] == now[path]:
            continue
        above = {parent: wanted.get(parent, now[parent]) for parent in parents(path)}
        if all(entry is None or entry.is_folder for entry in above.values()):
            wanted.update({parent: folder_at(parent) for parent in above if not above[parent]})
        else:
            del wanted[path]
            conflicts[path] = "its folder was replaced afterwards"
