"""Telling by their contents whether files have changed. Everything here blocks."""

import glob
import hashlib
import os
import stat
from collections.abc import Iterable
from pathlib import Path

from dagtui.workspace.patterns import readings

# These stand in for a digest where there are no contents to read.
MISSING, NOT_A_FILE, UNREADABLE, TOO_LARGE = "missing", "not a file", "unreadable", "too large"


def digest_of_contents(contents: bytes | None) -> str:
    return MISSING if contents is None else hashlib.sha256(contents).hexdigest()


def digest_at(path: Path, largest: int | None = None) -> str:
    try:
        # Opening a named pipe or a device could wait for ever.
        if not stat.S_ISREG((status := path.stat()).st_mode):
            return NOT_A_FILE
        if largest is not None and status.st_size > largest:
            return TOO_LARGE
        with path.open("rb", buffering=0) as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except (FileNotFoundError, NotADirectoryError):
        return MISSING
    except (OSError, ValueError):
        return UNREADABLE


def digests_of_matches(root: Path, pattern: str) -> dict[str, str]:
    """Give the digest of each file that a glob matches. A folder stands for every file below it."""
    pattern = os.path.expanduser(pattern)  # noqa: PTH111 (Path raises for ~nobody)
    names = {name for reading in readings(pattern) for name in _matches(root, reading)}
    if not pattern.endswith("**"):
        for folder in [name for name in names if (root / name).is_dir()]:
            names.update(_matches(root, f"{glob.escape(folder)}/**"))
    digests = {os.path.normpath(name): digest_at(root / name) for name in sorted(names)}
    return {name: digest for name, digest in digests.items() if digest != NOT_A_FILE}


def _matches(root: Path, pattern: str) -> Iterable[str]:
    """Git's own files change whenever it is run, so they count only if the glob names them."""
    found = glob.iglob(pattern, root_dir=root, recursive=True, include_hidden=True)  # noqa: PTH207
    return (name for name in found if ".git" in pattern.split("/") or ".git" not in name.split("/"))
