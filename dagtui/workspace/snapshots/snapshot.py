"""A folder as it was at one moment, and what differs between two such moments."""

import json
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec import Struct

from dagtui.workspace.snapshots.changes import Change, Entry, by_path, parents

# The mode, size, inode, modification time and change time. While these stay the same, so do the contents.
Signature = tuple[int, ...]
# File systems take their times from a clock that ticks only every few milliseconds.
CLOCK_LAG = 20_000_000  # nanoseconds


class Listing(NamedTuple):
    """What one folder holds. A listing that has not changed is shared by one snapshot and the next.

    `files` has the covered files and links, and `signatures` has theirs in the same order. `uncovered` has
    the inode of each other name. `ignores` identifies the rules that told the two apart.
    """

    mode: int
    signature: Signature
    ignores: tuple[int, bool]
    files: dict[str, Entry]
    signatures: list[Signature]
    folders: list[str]
    uncovered: dict[str, int]


class Snapshot(Struct, frozen=True):
    """`listings` are by the path of their folder, which is "" for the top. `taken` is in nanoseconds."""

    listings: dict[str, Listing]
    taken: int = 0

    def entry(self, path: str) -> Entry | None:
        if listing := self.listings.get(path):
            return Entry(listing.mode)
        folder, _, name = path.rpartition("/")
        return self.listings[folder].files.get(name) if folder in self.listings else None

    def covers(self, path: str) -> bool:
        """Say whether the snapshot knows what is at `path`, even if that is nothing."""
        for each in (path, *parents(path)):
            folder, _, name = each.rpartition("/")
            if folder in self.listings:
                return name not in self.listings[folder].uncovered
        return True

    def entries(self) -> dict[str, Entry]:
        """Give every covered file, link and folder, by path."""
        found = {folder: Entry(listing.mode) for folder, listing in self.listings.items() if folder}
        for folder, listing in self.listings.items():
            prefix = joined(folder, "")
            found.update({prefix + name: entry for name, entry in listing.files.items()})
        return found

    def uncovered(self) -> set[str]:
        return {joined(folder, name) for folder, each in self.listings.items() for name in each.uncovered}

    def blobs(self) -> set[str]:
        return {entry.blob for listing in self.listings.values() for entry in listing.files.values()}

    def encode(self) -> bytes:
        return json.dumps(self.listings, separators=(",", ":")).encode()

    @classmethod
    def decode(cls, data: bytes) -> "Snapshot":
        listings = {}
        for path, (mode, signature, ignores, files, signatures, *rest) in json.loads(data).items():
            entries = {name: Entry(*entry) for name, entry in files.items()}
            of_files = list(map(tuple, signatures))
            listings[path] = Listing(mode, tuple(signature), tuple(ignores), entries, of_files, *rest)
        return cls(listings)


class Difference(NamedTuple):
    """`uncovered` are paths that stopped being covered, or that were moved here from such a path."""

    changes: list[Change]
    uncovered: list[str]


def compare(old: Snapshot, new: Snapshot, accounted: Sequence[Change] = ()) -> Difference:
    """Give what changed between two snapshots of one folder, in the order of the paths.

    Only a path that both snapshots cover can have changed. `accounted` are changes that dagtui itself made
    between the two, in order. They are left out, and what else happened to their paths is kept.
    """
    own = by_path(accounted)
    moved = _moved_from_uncovered(old, new)
    changes, uncovered = [], sorted(moved)
    for path in sorted({*_differing(old, new), *own}):
        before, after = old.entry(path), new.entry(path)
        if not new.covers(path):
            if before and new.covers(path.rpartition("/")[0]):
                uncovered.append(path)
        elif old.covers(path) and not (moved and moved.intersection((path, *parents(path)))):
            for change in own.get(path, ()):
                if before != change.before:
                    changes.append(Change(path, before, change.before))
                before = change.after
            if before != after and not _is_cache_folder(path, old, new):
                changes.append(Change(path, before, after))
    return Difference(changes, uncovered)


def _changed_listings(old: Snapshot, new: Snapshot) -> Iterator[tuple[str, Listing | None, Listing | None]]:
    for folder in old.listings.keys() | new.listings.keys():
        before, after = old.listings.get(folder), new.listings.get(folder)
        if before is not after:
            yield folder, before, after


def _differing(old: Snapshot, new: Snapshot) -> Iterator[str]:
    for folder, before, after in _changed_listings(old, new):
        if folder and old.entry(folder) != new.entry(folder):
            yield folder
        earlier, later = (listing.files if listing else {} for listing in (before, after))
        yield from (joined(folder, name) for name, _ in earlier.items() ^ later.items())


def _is_cache_folder(path: str, old: Snapshot, new: Snapshot) -> bool:
    """A folder such as `.pytest_cache` ignores all that it holds, so its coming and going is no change."""
    before, after = old.listings.get(path), new.listings.get(path)
    listing = before or after
    if listing is None or (old.entry(path) and new.entry(path)):
        return False
    return bool(listing.uncovered) and not listing.files and not listing.folders


def _moved_from_uncovered(old: Snapshot, new: Snapshot) -> set[str]:
    """Find what only looks new, as after `mv .env .env.old`. To delete it would lose the only copy.

    It has the inode of something uncovered that is gone. Inodes are reused, so it must also be older than
    the earlier snapshot, by more than the file system's clock may lag.
    """
    changed = list(_changed_listings(old, new))
    gone = {
        inode
        for _, before, after in changed
        for name, inode in (before.uncovered.items() if before else ())
        if not (after and after.uncovered.get(name) == inode)
    }
    moved, cutoff = set(), old.taken - CLOCK_LAG
    for folder, _, after in changed if gone else ():
        if after:
            paths = [folder, *(joined(folder, name) for name in after.files)]
            for path, signature in zip(paths, [after.signature, *after.signatures], strict=True):
                _, _, inode, modified, _ = signature
                if inode in gone and modified < cutoff and not old.entry(path) and old.covers(path):
                    moved.add(path)
    return moved


def joined(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder else name
