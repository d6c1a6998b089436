"""What a run or a step changed in the folder, and how much of that still stands."""

import re
from collections.abc import Collection, Iterable

from msgspec import Struct

from dagtui.events import ChangeKind, ChangesRecorded, FileChanged, StepLanded, TreeChanged
from dagtui.figures import counted
from dagtui.text import one_line

ChangeEvent = FileChanged | TreeChanged | ChangesRecorded

_TEST_FILE = re.compile(
    r"(^|/)(tests?|specs?|__tests__|__snapshots__|testdata)/"
    r"|(^|/)(test_[^/]*|tests?\.\w+|conftest\.py|[^/]*[._-](tests?|spec)\.\w+|[^/]*(?-i:Tests?|Spec)\.\w+)$",
    re.IGNORECASE,
)


class ChangeLists(Struct, kw_only=True):
    """The events of changes, each list in the order made. An undo moves them to `undone`, and a redo back."""

    changes: list[FileChanged] = []
    other_changes: list[TreeChanged | ChangesRecorded] = []
    undone: list[ChangeEvent] = []

    def standing(self) -> list[ChangeEvent]:
        return in_order([*self.changes, *self.other_changes])

    def made(self) -> list[ChangeEvent]:
        """Give every change, whether or not it has been undone."""
        return in_order([*self.changes, *self.other_changes, *self.undone])

    def add_change(self, event: ChangeEvent) -> None:
        if isinstance(event, FileChanged):
            self.changes.append(event)
        else:
            self.other_changes.append(event)

    def mark(self, seqs: Collection[int], *, undone: bool) -> None:
        was_undone, made = {event.seq for event in self.undone}, self.made()
        # These are new lists, because a kept step shares its lists with the same step in the round before.
        self.changes, self.other_changes, self.undone = [], [], []
        for event in made:
            is_undone = undone if event.seq in seqs else event.seq in was_undone
            if is_undone:
                self.undone.append(event)
            else:
                self.add_change(event)


class PathSummary(Struct, frozen=True):
    """The lines added to one path and removed from it. `note` names a last change that lines do not show."""

    added: int = 0
    removed: int = 0
    note: str = ""


class ChangeSummary(Struct, frozen=True):
    """`count` is of all the paths that changed. `paths` has only those that an event names."""

    paths: dict[str, PathSummary]
    count: int

    @property
    def added(self) -> int:
        return sum(path.added for path in self.paths.values())

    @property
    def removed(self) -> int:
        return sum(path.removed for path in self.paths.values())

    def names(self, most: int) -> str:
        return list_paths(self.paths, self.count, most)


_NOTES = {
    ChangeKind.DELETED: "deleted",
    ChangeKind.LINK: "link",
    ChangeKind.MODE: "mode changed",
    ChangeKind.FOLDER: "new folder",
}


def note_on(event: FileChanged | TreeChanged) -> str:
    return _NOTES.get(event.kind, "") if isinstance(event, TreeChanged) else ""


def summarise(events: Iterable[ChangeEvent]) -> ChangeSummary:
    paths: dict[str, PathSummary] = {}
    unlisted = largest = 0
    for event in events:
        if isinstance(event, ChangesRecorded):
            unlisted, largest = unlisted + event.unlisted - event.repeated, max(largest, event.files)
        else:
            known = paths.get(event.path, PathSummary())
            paths[event.path] = PathSummary(
                known.added + event.added, known.removed + event.removed, note_on(event)
            )
    # `repeated` may refer to a record that is not among these, so the sum alone could be too low.
    return ChangeSummary(paths, max(len(paths) + unlisted, len(paths), largest))


def by_path(events: Iterable[ChangeEvent]) -> dict[str, list[FileChanged | TreeChanged]]:
    """Give each path's changes, in the order given. A record of changes names no path, and is left out."""
    changes: dict[str, list[FileChanged | TreeChanged]] = {}
    for event in events:
        if not isinstance(event, ChangesRecorded):
            changes.setdefault(event.path, []).append(event)
    return changes


def list_paths(paths: Iterable[str], count: int, most: int) -> str:
    """Name the first few of `count` paths on one line, and say how many others there are."""
    named = [one_line(path) for path, _ in zip(paths, range(most), strict=False)]
    others = [f"and {counted(count - len(named), 'other')}"] if count > len(named) else []
    return ", ".join([*named, *others])


def landing_summary(event: StepLanded) -> str:
    if not event.files:
        return "landed, with no change that the folder lacked"
    return f"landed {counted(event.files, 'file')}: {list_paths(event.paths, event.files, 8)}"


def in_order(events: Iterable[ChangeEvent]) -> list[ChangeEvent]:
    return sorted(events, key=lambda event: event.seq)


def is_test(path: str) -> bool:
    return bool(_TEST_FILE.search(path))
