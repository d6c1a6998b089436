"""Take a snapshot. Only the files whose signatures differ from those in an earlier snapshot are read."""

import os
import threading
import time
from collections.abc import Container, Iterator
from contextlib import contextmanager, suppress
from operator import attrgetter

from dagtui.errors import DagtuiError
from dagtui.workspace.snapshots import coverage as limits
from dagtui.workspace.snapshots.blobs import Blobs
from dagtui.workspace.snapshots.changes import Entry
from dagtui.workspace.snapshots.coverage import Coverage, Ignores
from dagtui.workspace.snapshots.disk import can_cover, read_path
from dagtui.workspace.snapshots.snapshot import CLOCK_LAG, Listing, Signature, Snapshot, joined

_signature = attrgetter("st_mode", "st_size", "st_ino", "st_mtime_ns", "st_ctime_ns")
_OPEN_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
_DEEPEST = 100
_SECOND = 10**9
_UNREAD = Entry(0)
_SMALLER_FOLDER = "Start dagtui in a smaller folder, or name its data and dependencies in .gitignore."


class Stopped(Exception):
    """The snapshot is no longer wanted."""


def take_snapshot(
    coverage: Coverage, blobs: Blobs, earlier: Snapshot, stop: threading.Event | None = None
) -> Snapshot:
    """Store the contents of every covered file. Raises DagtuiError if the folder is past a limit."""
    return _Scan(coverage, blobs, earlier, stop or threading.Event()).run()


def count_covered(coverage: Coverage, blobs: Blobs, earlier: Snapshot) -> int:
    """Count the files that a snapshot would cover, and read none. Raises as `take_snapshot` does."""
    return _Scan(coverage, blobs, earlier, threading.Event()).list_all()


class _Scan:
    """The whole folder is listed before any file is read, so that one past a limit is refused quickly.

    Each folder is opened through its parent, and no link is followed. A command that is running meanwhile
    therefore cannot lead the scan out of the folder.
    """

    def __init__(self, coverage: Coverage, blobs: Blobs, earlier: Snapshot, stop: threading.Event) -> None:
        self._coverage = coverage
        self._blobs = blobs
        self._earlier = earlier.listings
        self._stop = stop
        self._started = time.time_ns()
        self._listings: dict[str, Listing] = {}
        self._to_read: dict[str, list[str]] = {}
        self._files = self._new_bytes = 0

    def list_all(self) -> int:
        with _opened(str(self._coverage.folder)) as top:
            self._walk("", top, self._coverage.at_top())
        return self._files

    def run(self) -> Snapshot:
        self.list_all()
        for folder, names in self._to_read.items():
            self._read(folder, names)
        self._blobs.flush()
        return Snapshot(self._listings, self._started)

    def _walk(self, folder: str, opened: int, ignores: Ignores) -> None:
        listing, ignores = self._list(folder, opened, ignores)
        self._listings[folder] = listing
        self._files += len(listing.files)
        self._check_limits()
        for name in listing.folders:
            path = joined(folder, name)
            try:
                with _opened(name, opened) as child:
                    self._walk(path, child, ignores.inside(name))
            except FileNotFoundError:
                pass  # It was removed after it was listed.
            except OSError:  # It may not be read, or it was replaced after it was listed.
                self._to_read.pop(path, None)
                partial = self._listings[folder]
                self._listings[folder] = partial._replace(
                    signature=_unreliable(partial.signature), uncovered={**partial.uncovered, name: 0}
                )

    def _list(self, folder: str, opened: int, inherited: Ignores) -> tuple[Listing, Ignores]:
        signature, earlier = _signature(os.fstat(opened)), self._earlier.get(folder)
        if earlier and earlier.signature == signature:  # No name was added or removed.
            ignores = self._rules_in(folder, inherited, earlier.files, earlier.uncovered)
            if earlier.ignores == (ignores.key, ignores.only_tracked) and _is_unchanged(earlier, opened):
                return earlier, ignores
        with os.scandir(opened) as scanned:
            entries = {entry.name: entry for entry in scanned}
        ignores = self._rules_in(folder, inherited, entries)
        key = (ignores.key, ignores.only_tracked)
        listing = Listing(signature[0], self._reliable(signature), key, {}, [], [], {})
        known = dict(zip(earlier.files, earlier.signatures, strict=True)) if earlier else {}
        is_complete = True
        for name, entry in entries.items():
            is_folder = entry.is_dir(follow_symlinks=False)
            if not self._is_wanted(folder, name, is_folder, ignores):
                listing.uncovered[name] = entry.inode()
            elif is_folder:
                listing.folders.append(name)
            else:
                with suppress(FileNotFoundError):
                    is_complete &= self._add_file(folder, listing, entry, known.get(name))
        # A file can shrink into coverage with no sign on its folder, so that folder is listed each time.
        return (listing if is_complete else listing._replace(signature=_unreliable(signature))), ignores

    def _is_wanted(self, folder: str, name: str, is_folder: bool, ignores: Ignores) -> bool:
        if is_folder and folder.count("/") >= _DEEPEST:
            return False
        return self._coverage.covers(folder, name, is_folder, ignores)

    def _add_file(
        self, folder: str, listing: Listing, entry: "os.DirEntry[str]", known: Signature | None
    ) -> bool:
        name, status = entry.name, entry.stat(follow_symlinks=False)
        if not can_cover(status) or (status.st_dev, status.st_ino) in self._coverage.own_output:
            listing.uncovered[name] = status.st_ino
            return False
        signature = _signature(status)
        listing.signatures.append(self._reliable(signature))
        if signature == known:
            listing.files[name] = self._earlier[folder].files[name]
        else:
            listing.files[name] = _UNREAD
            self._to_read.setdefault(folder, []).append(name)
            self._new_bytes += status.st_size
        return True

    def _rules_in(self, folder: str, inherited: Ignores, *names: Container[str]) -> Ignores:
        def holds(name: str) -> bool:
            return any(name in each for each in names)

        if holds(".git"):
            inherited = self._coverage.of_repository(self._coverage.folder / folder)
        if holds(".gitignore"):
            return inherited.with_file(self._coverage.folder / folder / ".gitignore")
        return inherited

    def _read(self, folder: str, names: list[str]) -> None:
        listing, earlier = self._listings[folder], self._earlier.get(folder)
        failed: dict[str, bool] = dict.fromkeys(names, False)  # whether each is still there
        path = str(self._coverage.folder / folder)
        with suppress(FileNotFoundError, NotADirectoryError), _opened(path) as opened:
            for name in names if os.fstat(opened).st_ino == listing.signature[2] else ():
                self._check_limits()
                with suppress(FileNotFoundError):
                    mode, data = read_path(name, opened)
                    if data is None:
                        failed[name] = True
                        continue
                    stored = (earlier.files[name].blob,) if earlier and name in earlier.files else ()
                    listing.files[name] = Entry(mode, self._blobs.add(data, stored))
                    del failed[name]
        if failed:
            self._listings[folder] = _without(listing, failed)

    def _reliable(self, signature: Signature) -> Signature:
        """A write in the same tick of the file system's clock would not show, so a new time is not kept."""
        changed = signature[-1]
        tick = CLOCK_LAG if changed % _SECOND else 2 * _SECOND
        return signature if changed < self._started - tick else _unreliable(signature)

    def _check_limits(self) -> None:
        if self._stop.is_set():
            raise Stopped
        if self._files > limits.MOST_FILES:
            cause = f"The folder has more than {limits.MOST_FILES:,} files that are not ignored."
            raise DagtuiError(cause, _SMALLER_FOLDER)
        if self._new_bytes > limits.MOST_NEW_BYTES:
            raise DagtuiError("A snapshot of the folder would have to copy more than 2 GB.", _SMALLER_FOLDER)


def _is_unchanged(listing: Listing, opened: int) -> bool:
    try:
        now = [_signature(os.stat(name, dir_fd=opened, follow_symlinks=False)) for name in listing.files]
    except FileNotFoundError:
        return False
    return now == listing.signatures


def _unreliable(signature: Signature) -> Signature:
    """Give a signature that matches none, so that the next snapshot looks again."""
    return (*signature[:-1], -1)


def _without(listing: Listing, failed: dict[str, bool]) -> Listing:
    """Take out the files that could not be read. Those that are still there become uncovered."""
    signatures = dict(zip(listing.files, listing.signatures, strict=True))
    return listing._replace(
        signature=_unreliable(listing.signature),
        files={name: entry for name, entry in listing.files.items() if name not in failed},
        signatures=[signature for name, signature in signatures.items() if name not in failed],
        uncovered=listing.uncovered | {name: signatures[name][2] for name, there in failed.items() if there},
    )


@contextmanager
def _opened(folder: str, parent: int | None = None) -> Iterator[int]:
    descriptor = os.open(folder, _OPEN_FOLDER, dir_fd=parent)
    try:
        yield descriptor
    finally:
        os.close(descriptor)
