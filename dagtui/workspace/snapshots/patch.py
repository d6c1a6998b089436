"""Changes as a patch that `git apply` takes."""

import os
import re
import stat
from collections.abc import Iterable, Sequence
from itertools import groupby
from pathlib import Path

from dagtui.temporary import temporary_folder
from dagtui.workspace.snapshots.blobs import Blobs
from dagtui.workspace.snapshots.changes import Change, Entry


def patch_of(changes: Sequence[Change], blobs: Blobs, prefix: str = "") -> dict[str, bytes]:
    """Give git's own diff of each path, binary files included. In the diffs, `prefix` goes before the path.

    A patch cannot hold an empty folder, or any part of a mode but whether a file is executable.
    """
    blobs.flush()
    before = _tree(((change.path, change.before) for change in changes), blobs, prefix)
    after = _tree(((change.path, change.after) for change in changes), blobs, prefix)
    compared = ("diff-tree", "-r", "--no-renames", before, after)
    paths = os.fsdecode(blobs.git.run(*compared, "--name-only", "-z")).split("\0")[:-1]
    parts = re.split(
        rb"^(?=diff --git )", blobs.git.run(*compared, "--patch", "--binary"), flags=re.MULTILINE
    )
    # A file that became a link has two parts, which start with the same line.
    by_heading = groupby(parts[1:], key=lambda part: part.partition(b"\n")[0])
    return {
        path.removeprefix(prefix): b"".join(own) for (_, own), path in zip(by_heading, paths, strict=True)
    }


def _tree(entries: Iterable[tuple[str, Entry | None]], blobs: Blobs, prefix: str) -> str:
    listed = b"".join(
        b"%o %b\t%b\0" % (_git_mode(entry), entry.blob.encode(), os.fsencode(prefix + path))
        for path, entry in entries
        if entry and not entry.is_folder
    )
    with temporary_folder(blobs.git.home) as drafts:
        index = {"GIT_INDEX_FILE": str(Path(drafts, "index"))}
        blobs.git.run("update-index", "--add", "-z", "--index-info", given=listed, variables=index)
        return blobs.git.run("write-tree", variables=index).decode().strip()


def _git_mode(entry: Entry) -> int:
    if entry.is_link:
        return stat.S_IFLNK
    return stat.S_IFREG | (0o755 if entry.mode & stat.S_IXUSR else 0o644)
