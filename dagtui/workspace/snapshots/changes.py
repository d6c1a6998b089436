"""What a path can hold, and a change from one such thing to another."""

import json
import stat
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple


class Entry(NamedTuple):
    """A file, a link or a folder, with its whole `st_mode`.

    `blob` is git's name for a file's contents or a link's target. A folder has none.
    """

    mode: int
    blob: str = ""

    @property
    def is_file(self) -> bool:
        return stat.S_ISREG(self.mode)

    @property
    def is_link(self) -> bool:
        return stat.S_ISLNK(self.mode)

    @property
    def is_folder(self) -> bool:
        return stat.S_ISDIR(self.mode)


# Systems disagree on the mode of a link, and none of them uses it.
LINK_MODE = stat.S_IFLNK


class Change(NamedTuple):
    """`path` is relative to the folder. None means that nothing is there."""

    path: str
    before: Entry | None
    after: Entry | None

    @property
    def only_folder(self) -> bool:
        """Whether a folder was made, removed or given another mode, which changes no file."""
        return all(entry is None or entry.is_folder for entry in (self.before, self.after))


def inverse(changes: Sequence[Change]) -> list[Change]:
    """Give the changes that take these back."""
    return [Change(change.path, change.after, change.before) for change in reversed(changes)]


def by_path(changes: Iterable[Change]) -> dict[str, list[Change]]:
    histories: dict[str, list[Change]] = {}
    for change in changes:
        histories.setdefault(change.path, []).append(change)
    return histories


def blobs_of(changes: Iterable[Change]) -> set[str]:
    return {entry.blob for _, before, after in changes for entry in (before, after) if entry and entry.blob}


def parents(path: str) -> Iterator[str]:
    """Give the folders that lead to `path`, the nearest first."""
    while path := path.rpartition("/")[0]:
        yield path


def without_implied_folders(changes: Sequence[Change]) -> list[Change]:
    """Leave out the folders that were made or removed along with what they hold."""
    holding = {change.path.rpartition("/")[0] for change in changes}
    return [
        change
        for change in changes
        if not (change.path in holding and change.only_folder and None in (change.before, change.after))
    ]


def encode(changes: Sequence[Change]) -> bytes:
    """Give one line of JSON. Unlike msgspec, `json` can hold a file name that is not UTF-8."""
    return json.dumps(changes, separators=(",", ":")).encode() + b"\n"


def decode(line: bytes) -> list[Change]:
    return [
        Change(path, before and Entry(*before), after and Entry(*after))
        for path, before, after in json.loads(line)
    ]


def differences(old: Mapping[str, Entry], new: Mapping[str, Entry]) -> list[Change]:
    """Give the changes that lead from one tree to another, in the order of the paths."""
    paths = [path for path, entry in new.items() if old.get(path) != entry]
    return [
        Change(path, old.get(path), new.get(path)) for path in sorted([*paths, *(old.keys() - new.keys())])
    ]
