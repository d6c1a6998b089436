"""Turn what commands changed into events. The record holds every change, and the events only the first."""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from itertools import islice

from msgspec.structs import replace

from dagtui.events import ChangeKind, ChangesRecorded, CopyChanged, Event, FileChanged, TreeChanged
from dagtui.state.changes import is_test
from dagtui.workspace.backups import digest
from dagtui.workspace.diffs import Diff, diff
from dagtui.workspace.snapshots.blobs import Blobs, MissingBlob
from dagtui.workspace.snapshots.changes import Change, Entry, without_implied_folders
from dagtui.workspace.snapshots.repository import Repository
from dagtui.workspace.snapshots.snapshot import Difference

MOST_EVENTS = 100
_MOST_UNCOVERED = 20
_PLACES_FOR_TESTS = 20
_LARGEST_COMPARED = 1_000_000  # bytes
_DIFF_CHARACTERS = 200_000  # for all the files of one record
_SHORTEST_DIFF = 1_000


class Describer:
    """Describes one attempt's changes. `may_show` says whether a model may see a file's contents."""

    def __init__(self, repository: Repository, conversation: str, may_show: Callable[[str], bool]) -> None:
        self._repository = repository
        self._conversation = conversation
        self._may_show = may_show
        self._listed: set[str] = set()
        self._unlisted: set[str] = set()

    def note_listed(self, path: str) -> None:
        """Note that a file tool has given an event for `path`, so that it is not counted twice."""
        self._listed.add(path)

    def record(self, difference: Difference, steps: Collection[tuple[int, str]]) -> list[Event]:
        """Store what changed while these steps' commands ran, and give its events. Call it under the lock."""
        if not steps or not (difference.changes or difference.uncovered):
            return []
        round_, names = max(number for number, _ in steps), sorted(name for _, name in steps)
        step = (names[0] or None) if len(names) == 1 else None  # A run's check has "" for its step.
        recorded = ChangesRecorded(
            round=round_,
            step=step,
            record=self._repository.keep(self._conversation, difference.changes),
            files=0,
            candidates=() if step else tuple(filter(None, names)),
            uncovered=tuple(difference.uncovered[:_MOST_UNCOVERED]),
        )
        return self._events(recorded, difference.changes)

    def landed(self, record: str, changes: Sequence[Change], held: CopyChanged) -> list[Event]:
        """Give the events of what the landing of `held` did to the folder. Call it under the lock."""
        recorded = ChangesRecorded(held.round, held.step, record, 0)
        if held.paths == held.written:
            recorded = replace(recorded, by="tool")
        return self._events(recorded, changes, held.written)

    def diff_of(self, change: Change, blobs: Blobs) -> Diff:
        before, after = _contents(change.before, blobs), _contents(change.after, blobs)
        if before == after:
            return Diff("", 0, 0)
        return self._diff(change.path, before, after or b"", _DIFF_CHARACTERS)

    def _events(
        self, recorded: ChangesRecorded, every: Sequence[Change], by_tools: Collection[str] = ()
    ) -> list[Event]:
        changes = without_implied_folders(every)
        listed, others = _split(changes)
        unlisted, repeated = self._count(listed, others)
        files = len({change.path for change in changes})
        events: list[Event] = [replace(recorded, files=files, unlisted=unlisted, repeated=repeated)]
        room = _DIFF_CHARACTERS
        for change in listed:
            event = self._event(change, recorded, max(room, _SHORTEST_DIFF))
            is_tools = change.path in by_tools and isinstance(event, FileChanged)
            events.append(replace(event, by="tool") if is_tools else event)
            room -= len(event.diff)
        return events

    def _count(self, listed: Sequence[Change], others: Sequence[Change]) -> tuple[int, int]:
        named = {change.path for change in listed}
        unnamed = {change.path for change in others} - named
        repeated = len(named & self._unlisted) + len(unnamed & self._listed) + len(unnamed & self._unlisted)
        self._listed |= named
        self._unlisted = (self._unlisted | unnamed) - self._listed
        return len(unnamed), repeated

    def _event(self, change: Change, recorded: ChangesRecorded, room: int) -> FileChanged | TreeChanged:
        round_, step, kind, path = recorded.round, recorded.step, kind_of(change), change.path
        if kind in (ChangeKind.LINK, ChangeKind.MODE, ChangeKind.FOLDER):
            return TreeChanged(round_, step, path, kind, recorded.record)
        before, after = (_contents(entry, self._repository.blobs) for entry in change[1:])
        shown = self._diff(path, before, after or b"", room)
        if step is None or after is None:
            return TreeChanged(
                round_, step, path, kind, recorded.record, shown.text, shown.added, shown.removed
            )
        return FileChanged(
            round_,
            step,
            path,
            shown.text,
            shown.added,
            shown.removed,
            digest(before),
            digest(after),
            "command",
            recorded.record,
        )

    def _diff(self, path: str, before: bytes | None, after: bytes, room: int) -> Diff:
        if not self._may_show(path):
            return Diff("[The contents of this file are private, and are not shown.]\n", 0, 0)
        if any(b"\0" in data or len(data) > _LARGEST_COMPARED for data in (before or b"", after)):
            return Diff("[This file is binary or over 1 MB, so its lines are not shown.]\n", 0, 0)
        whole = diff(path, before, after)
        if len(whole.text) <= room:
            return whole
        kept = whole.text[:room].rpartition("\n")[0]
        return Diff(f"{kept}\n[… The rest is shown by dagtui diff.]\n", whole.added, whole.removed)


def _split(changes: Sequence[Change]) -> tuple[list[Change], list[Change]]:
    """Give the changes that get an event, and the others.

    Some places go to tests that were there before, since a change to one must be shown however late it sorts.
    """
    tests = (place for place, (path, before, _) in enumerate(changes) if before and is_test(path))
    chosen = set(islice(tests, _PLACES_FOR_TESTS))
    chosen.update(
        list(islice((n for n in range(len(changes)) if n not in chosen), MOST_EVENTS - len(chosen)))
    )
    others = [change for place, change in enumerate(changes) if place not in chosen]
    return [changes[place] for place in sorted(chosen)], others


def _contents(entry: Entry | None, blobs: Blobs) -> bytes | None:
    if entry is None or not entry.is_file:
        return None
    with suppress(MissingBlob):
        return blobs.read(entry.blob)
    return b"\0"  # A damaged copy is described as a binary file, and undo names the fault.


def kind_of(change: Change) -> ChangeKind:
    before, after = change.before, change.after
    if after is None:
        return ChangeKind.DELETED
    if after.is_link:
        return ChangeKind.LINK
    if before and (before.is_file, before.is_folder, before.blob) == (
        after.is_file,
        after.is_folder,
        after.blob,
    ):
        return ChangeKind.MODE
    if after.is_folder:
        return ChangeKind.FOLDER
    return ChangeKind.EDITED if before and before.is_file else ChangeKind.CREATED
