"""The one way in which a set of changes reaches a folder: all of them or none, also under `kill -9`.

The changes are noted in a journal before the first is made, and the journal is removed after the last.
Whoever next takes the folder's lock and finds a journal takes back what had been made.
"""

import json
import os
import stat
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import pairwise
from pathlib import Path

from dagtui import posix
from dagtui.errors import DagtuiError
from dagtui.workspace.backups import make_newer
from dagtui.workspace.snapshots.blobs import Blobs, write_whole
from dagtui.workspace.snapshots.changes import Change, Entry, decode, encode, inverse
from dagtui.workspace.snapshots.disk import entry_at
from dagtui.workspace.snapshots.merge import Conflict, merge_into

_JOURNAL = "journal.json"
_UNMENDED = "unmended.json"
# Only the holder of the folder's lock writes one, so a fixed name lets it be found after a kill.
_DRAFT = ".dagtui-applying.tmp"


class NotApplied(DagtuiError):
    """One path could not be written, so the folder was put back as it was."""

    def __init__(self, path: str, why: str) -> None:
        super().__init__(f"{path} could not be changed: {why}.")
        self.path = path
        self.why = why


def apply_changes(
    folder: Path,
    changes: Sequence[Change],
    blobs: Blobs,
    optional: Callable[[str], bool] = lambda _: False,
    record: Path | None = None,
) -> dict[str, str]:
    """Make changes that lead from the folder as it is now, as `merge_into` gives them.

    Raises NotApplied if a path cannot be written, unless it is `optional`. Gives why those were left.
    The journal becomes the file `record`, which therefore exists exactly if the changes were made.
    """
    if not (changes or record):
        return {}
    blobs.flush()  # What is about to be overwritten has to be in the repository first.
    journal, changes = blobs.git.home / _JOURNAL, _with_read_only_folders(folder, changes)
    write_whole(journal, encode(changes))
    try:
        left = _Writer(folder, blobs, optional).write(changes)
    except BaseException:
        recover(folder, blobs)
        raise
    if record:
        journal.replace(record)
    else:
        journal.unlink()
    return left


def was_cut_off(home: Path) -> bool:
    """Say whether the repository at `home` has a journal. Under the lock, its writer must have died."""
    return (home / _JOURNAL).exists()


def recover(folder: Path, blobs: Blobs) -> None:
    """Take back the changes of a journal that was left behind, and keep what the user has edited since."""
    journal = blobs.git.home / _JOURNAL
    changes = decode(journal.read_bytes())
    if folder.is_dir():
        for parent in {(folder / change.path).parent for change in changes}:
            with suppress(OSError):
                (parent / _DRAFT).unlink()
        back = merge_into(folder, inverse([step for each in changes for step in _stages(each)]), blobs)
        blobs.flush()
        left = _Writer(folder, blobs, lambda _: True).write(_with_read_only_folders(folder, back.changes))
        if paths := {*back.conflicts, *left}:
            paths.update(take_unmended(blobs.git.home))
            write_whole(blobs.git.home / _UNMENDED, json.dumps(sorted(paths)).encode())
    journal.unlink()


def take_unmended(home: Path) -> list[str]:
    """Give the paths that `recover` had to leave as they were, and forget them."""
    with suppress(OSError, ValueError):
        paths: list[str] = json.loads((home / _UNMENDED).read_bytes())
        (home / _UNMENDED).unlink()
        return paths
    return []


def _stages(change: Change) -> list[Change]:
    """Split a change at each state in which `_Writer` may leave its path if it is killed."""
    path, before, after = change
    states = [before]
    if before and before.is_folder:
        states.append(_writable(before))
    if before and after and before.is_folder != after.is_folder:
        states.append(None)
    if after and after.is_folder:
        states.append(_writable(after))
    states.append(after)
    return [Change(path, *pair) for pair in pairwise(states)]


def _writable(folder: Entry) -> Entry:
    return Entry(folder.mode | stat.S_IRWXU)


def _with_read_only_folders(folder: Path, changes: Sequence[Change]) -> list[Change]:
    """Add each read-only folder that has to be written in, so that it is opened and then closed again."""
    paths = {change.path for change in changes}
    unlisted = {path.rpartition("/")[0] for path in paths} - paths - {""}
    entries = ((path, entry_at(folder / path)) for path in unlisted)
    closed = [Change(path, e, e) for path, e in entries if e and e.is_folder and e != _writable(e)]
    return sorted([*changes, *closed], key=lambda change: change.path)


class _Writer:
    """Every file is written anew, so that tools which go by modification time see that it changed."""

    def __init__(self, folder: Path, blobs: Blobs, optional: Callable[[str], bool]) -> None:
        self._folder = folder
        self._blobs = blobs
        self._optional = optional
        self._left: dict[str, str] = {}

    def write(self, changes: Sequence[Change]) -> dict[str, str]:
        """`changes` are sorted by path, so a folder comes before all that it holds."""
        for stage, order in (
            (_open_folder, changes),
            (_remove, changes[::-1]),
            (self._put, changes),
            (_close_folder, changes[::-1]),
        ):
            for path, before, after in order:
                if path not in self._left:
                    with self._noting_failure(path):
                        stage(self._folder / path, before, after)
        return self._left

    @contextmanager
    def _noting_failure(self, path: str) -> Iterator[None]:
        try:
            yield
        except (OSError, DagtuiError) as error:
            why = error.cause if isinstance(error, DagtuiError) else (error.strerror or str(error)).lower()
            if not self._optional(path):
                raise NotApplied(path, why) from error
            self._left[path] = why

    def _put(self, path: Path, before: Entry | None, after: Entry | None) -> None:
        if after is None or (after.is_folder and before and before.is_folder):
            return
        if after.is_folder:
            path.mkdir(stat.S_IMODE(_writable(after).mode))
            return
        draft, data = path.with_name(_DRAFT), self._blobs.read(after.blob)
        replaced = None if before and before.is_folder else before
        try:
            if after.is_link:
                draft.symlink_to(os.fsdecode(data))
            else:
                with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                    file.write(data)
                if replaced and replaced.is_file:
                    posix.copy_access(path, draft)
                    make_newer(draft, path.name, path.stat().st_mtime)
                draft.chmod(stat.S_IMODE(after.mode))
            _require(path, replaced)
            draft.replace(path)
        except BaseException:
            with suppress(OSError):
                draft.unlink()
            raise


def _open_folder(path: Path, before: Entry | None, after: Entry | None) -> None:
    if before and before.is_folder and before != _writable(before):
        path.chmod(stat.S_IMODE(_writable(before).mode))


def _remove(path: Path, before: Entry | None, after: Entry | None) -> None:
    if before is None or (after and after.is_folder == before.is_folder):
        return
    if before.is_folder:
        path.rmdir()
    else:
        _require(path, before)
        path.unlink()


def _close_folder(path: Path, before: Entry | None, after: Entry | None) -> None:
    if after and after.is_folder:
        path.chmod(stat.S_IMODE(after.mode))


def _require(path: Path, expected: Entry | None) -> None:
    """Look once more just before a write, since the user's editor does not take the folder's lock."""
    if entry_at(path) != expected:
        raise Conflict
