"""Put a conflict before the agent in its copy, and tell whether it has been resolved."""

import re
import stat
from collections.abc import Mapping

from msgspec import Struct

from dagtui.workspace.snapshots.blobs import Blobs
from dagtui.workspace.snapshots.changes import Change, Entry, parents
from dagtui.workspace.snapshots.disk import UNREAD
from dagtui.workspace.snapshots.merge import merge_text

_LABELS = ("this step", "before", "the folder")
_OUR_MARKER = re.compile(rb"^(<{7} this step|>{7} the folder)\r?$", re.MULTILINE)
_ANY_MARKER = re.compile(rb"^(?:[<>]{7}(?: .*)?|={7})\r?$", re.MULTILINE)
_FOLDER = Entry(stat.S_IFDIR | 0o755)


class OpenConflict(Struct, frozen=True):
    """`change` is the step's own. Where it cannot be shown by markers, its outcome is in the file `beside`.

    `usual_markers` counts the lines of both versions that only look like markers, as a heading's rule may.
    """

    change: Change
    beside: str | None = None
    usual_markers: int = 0

    def is_resolved(self, contents: Mapping[str, Entry], blobs: Blobs) -> bool:
        if self.beside:
            return self.beside not in contents
        data = _bytes_of(contents.get(self.change.path), blobs)
        return len(_ANY_MARKER.findall(data)) <= self.usual_markers and not adds_marker_to(b"", data)

    def __str__(self) -> str:
        if self.beside:
            return f"{self.change.path} is as the folder has it, and your version is {self.beside}"
        return f"{self.change.path} has conflict markers"


def present(change: Change, wanted: dict[str, Entry], blobs: Blobs, *, is_shared: bool) -> OpenConflict:
    """Add a conflict to `wanted`, which is what the copy is about to hold, with the folder's version."""
    path, versions = change.path, (change.after, change.before, wanted.get(change.path))
    fits = not is_shared and all(wanted.get(parent, _FOLDER).is_folder for parent in parents(path))
    if fits and all(entry is None or (entry.is_file and entry.blob != UNREAD) for entry in versions):
        ours, base, theirs = (_bytes_of(entry, blobs) for entry in versions)
        if adds_marker_to(b"", marked := merge_text(blobs, ours, base, theirs, _LABELS)[0]):
            mode = next(entry.mode for entry in (versions[2], *versions) if entry)
            wanted |= {parent: _FOLDER for parent in parents(path) if parent not in wanted}
            wanted[path] = Entry(mode, blobs.add(marked))
            return OpenConflict(change, usual_markers=len(_ANY_MARKER.findall(ours + b"\n" + theirs)))
    folder = path.rpartition("/")[0]
    has_folder = not is_shared and wanted.get(folder, Entry(0)).is_folder
    beside = f"{path if has_folder else path.replace('/', '-')}.this-step"
    while beside in wanted:
        beside += "_"
    if change.after and not change.after.is_folder:
        wanted[beside] = change.after
    else:
        note = f"This step {'made a folder at' if change.after else 'deleted'} {path}.\n"
        wanted[beside] = Entry(stat.S_IFREG | 0o644, blobs.add(note.encode(errors="replace")))
    return OpenConflict(change, beside)


def adds_marker(change: Change, blobs: Blobs) -> bool:
    """Say whether a change brings one of dagtui's own conflict markers, as a copy of a marked file would."""
    after = _bytes_of(change.after, blobs)
    return adds_marker_to(b"", after) and adds_marker_to(_bytes_of(change.before, blobs), after)


def adds_marker_to(before: bytes, after: bytes) -> bool:
    return len(_OUR_MARKER.findall(after)) > len(_OUR_MARKER.findall(before))


def _bytes_of(entry: Entry | None, blobs: Blobs) -> bytes:
    return blobs.read(entry.blob) if entry and entry.is_file else b""
