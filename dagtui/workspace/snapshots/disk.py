"""Read what single paths hold now, whether or not a snapshot would cover them."""

import os
import stat
import unicodedata
from collections import Counter
from collections.abc import Collection
from pathlib import Path

from dagtui.workspace.snapshots import coverage as limits
from dagtui.workspace.snapshots.blobs import Blobs, blob_name
from dagtui.workspace.snapshots.changes import LINK_MODE, Entry, parents

# The `blob` of a file that is too large or may not be read, or of a pipe, a socket or a device.
UNREAD = "unread"


def can_cover(status: os.stat_result) -> bool:
    is_small_file = stat.S_ISREG(status.st_mode) and status.st_size <= limits.LARGEST_FILE
    return is_small_file or stat.S_ISLNK(status.st_mode)


def read_path(path: str | Path, folder: int | None = None) -> tuple[int, bytes | None]:
    """Give a path's mode, and its contents or its target as a link, if those can be covered."""
    status = os.stat(path, dir_fd=folder, follow_symlinks=False)
    if stat.S_ISLNK(status.st_mode):
        return LINK_MODE, os.fsencode(os.readlink(path, dir_fd=folder))
    if not can_cover(status):
        return status.st_mode, None
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
    except PermissionError:
        return status.st_mode, None
    with os.fdopen(descriptor, "rb", buffering=0) as file:
        return status.st_mode, file.readall()


def entry_at(path: Path, blobs: Blobs | None = None, stored: Collection[str] = ()) -> Entry | None:
    """Give what is at `path`. With `blobs` its contents are also stored, unless they are among `stored`."""
    try:
        mode, data = read_path(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except PermissionError:  # Its folder may not be entered.
        return Entry(0, UNREAD)
    if data is None:
        return Entry(mode, "" if stat.S_ISDIR(mode) else UNREAD)
    return Entry(mode, blobs.add(data, stored) if blobs else blob_name(data))


def entries_now(
    folder: Path, paths: Collection[str], blobs: Blobs, stored: Collection[str] = ()
) -> dict[str, Entry | None]:
    """Give what these paths and the folders that lead to them hold. Nothing is found through a link."""
    wanted = set(paths).union(*(parents(path) for path in paths))
    spellings = Counter(map(_folded, wanted))
    found: dict[str, Entry | None] = {}
    for path in sorted(wanted):  # A folder sorts before all that it holds.
        parent = path.rpartition("/")[0]
        is_reachable = not parent or ((above := found[parent]) is not None and above.is_folder)
        entry = entry_at(folder / path, blobs, stored) if is_reachable else None
        # Where letter case is ignored, as on a Mac, both names of a renamed file would find it.
        if entry and spellings[_folded(path)] > 1 and not _is_spelt_so(folder / path):
            entry = None
        found[path] = entry
    return found


def usual_entries(scratch: Path) -> tuple[Entry, Entry]:
    """Give a folder and a file with the modes that new ones get. The umask cannot be read in a thread."""
    probe = scratch / f"tmp_{os.urandom(6).hex()}"
    probe.mkdir()
    allowed = probe.stat().st_mode & 0o777
    probe.rmdir()
    return Entry(stat.S_IFDIR | allowed), Entry(stat.S_IFREG | allowed & 0o666)


def _folded(path: str) -> str:
    return unicodedata.normalize("NFC", path.casefold())


def _is_spelt_so(path: Path) -> bool:
    return any(other.name == path.name for other in path.parent.iterdir())
