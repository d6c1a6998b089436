"""Undo and redo, which are one merge in two directions. Everything here blocks."""

from collections.abc import Callable, Sequence

from msgspec import Struct, field

from dagtui.events import ChangesRecorded
from dagtui.workspace.backups import WRITE_LOCK
from dagtui.workspace.recorded_changes import ConversationStore, Made, Source
from dagtui.workspace.snapshots.apply import NotApplied
from dagtui.workspace.snapshots.changes import Change, inverse, parents, without_implied_folders
from dagtui.workspace.snapshots.merge import merge_into


class Outcome(Struct, frozen=True):
    """`written` are the paths that were changed, and `refused` says why others were left.

    `handled` has, by the `seq` of each source, the paths that are now as was asked, whether or not they had
    to be written. `left` has the others. If it was `called_off`, nothing was written.
    """

    written: tuple[str, ...] = ()
    refused: dict[str, str] = field(default_factory=dict)
    handled: dict[int, set[str]] = field(default_factory=dict)
    left: dict[int, set[str]] = field(default_factory=dict)
    called_off: bool = False


def reverse_changes(
    store: ConversationStore,
    sources: Sequence[Source],
    *,
    redo: bool = False,
    partial: bool = False,
    is_wanted: Callable[[Source, str], bool] = lambda source, path: True,
    only: str | None = None,
) -> Outcome:
    """Undo the changes of `sources`, or `redo` them, and keep whatever else has happened to their files.

    The changes of a step whose commands changed files are merged by lines, and go whole or not at all unless
    `partial`. Those of a step that used only file tools go file by file, where nothing else touched the file.
    If such a step landed them from a private copy, they are merged by lines, as the landing was.
    With `only`, all other files are left.
    """
    repository = store.repository
    with WRITE_LOCK, store.locked():
        wanted = [each for each in store.load(sources, redo=redo) if is_wanted(each.source, each.change.path)]
        made = [each for each in wanted if only is None or _goes_with(each.change, only)]
        changes = [each.change for each in made]
        records = [source for source in sources if isinstance(source, ChangesRecorded)]
        by_lines = _paths_of_steps(wanted, records)
        whole = _paths_of_steps(made, [record for record in records if record.by == "command"])
        merged = merge_into(
            repository.folder, changes if redo else inverse(changes), repository.blobs, by_lines.__contains__
        )
        if not partial and (
            blocking := {path: why for path, why in merged.conflicts.items() if path in whole}
        ):
            return Outcome(refused=blocking, called_off=True)
        try:
            left = repository.apply(merged.changes, optional=lambda path: partial or path not in whole)
        except NotApplied as failure:
            return Outcome(refused={failure.path: failure.why}, called_off=True)
        applied = [change for change in merged.changes if change.path not in left]
        if redo:
            _mark_folders(store, made)
        else:
            _note_folders(store, made, applied)
    refused = merged.conflicts | left
    written = tuple(change.path for change in without_implied_folders(applied))
    # One file's folder may still hold others, and then it goes with the last of them.
    done = {change.path for change in changes} if only is None else {only, *(each.path for each in applied)}
    done -= refused.keys()
    handled = _by_source([each for each in wanted if each.change.path in done])
    return Outcome(
        written, refused, handled, _by_source([each for each in wanted if each.change.path not in done])
    )


def _goes_with(change: Change, path: str) -> bool:
    """Say whether a change is to this file, or makes or removes a folder that it lies in."""
    makes_or_removes = change.only_folder and None in (change.before, change.after)
    return change.path == path or (makes_or_removes and path.startswith(f"{change.path}/"))


def _paths_of_steps(made: Sequence[Made], records: Sequence[ChangesRecorded]) -> set[str]:
    """Give every path that was changed by a step which has a share in one of the records."""
    wanted = {source.seq for source, _ in made}
    steps = {step for record in records if record.seq in wanted for step in (record.step, *record.candidates)}
    return {change.path for source, change in made if source.step in steps}


def _by_source(made: Sequence[Made]) -> dict[int, set[str]]:
    paths: dict[int, set[str]] = {}
    for source, change in made:
        if isinstance(source, ChangesRecorded) or change.path == source.path:
            paths.setdefault(source.seq, set()).add(change.path)
    return paths


def _mark_folders(store: ConversationStore, made: Sequence[Made]) -> None:
    """Mark the folders that file tools made, as the tools did, even if a later command removed them."""
    for source, change in made:
        if not isinstance(source, ChangesRecorded) and change.only_folder:
            store.backups.note_folder(store.repository.folder / change.path, made=True)


def _note_folders(store: ConversationStore, made: Sequence[Made], applied: Sequence[Change]) -> None:
    """After an undo, make the marks of the folders that file tools made agree with the disk."""
    created = (
        change.path
        for source, change in made
        if not isinstance(source, ChangesRecorded) and not change.before
    )
    above = {parent for path in created for parent in parents(path)}
    for change in applied:
        # A command may have put a file in such a folder's place, and its undo brings the folder back.
        if change.path in above and None in (change.before, change.after):
            store.backups.note_folder(store.repository.folder / change.path, made=change.after is not None)
