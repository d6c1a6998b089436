"""Atomic writes, and the backups that let them be undone. Everything here blocks."""

import errno
import hashlib
import os
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import overload

from dagtui import posix
from dagtui.errors import DagtuiError
from dagtui.workspace.deltas import Delta
from dagtui.workspace.paths import draft_beside

# Steps and undo hold this from the moment that they read a file until they have replaced it.
WRITE_LOCK = threading.Lock()
_LONGEST_CHAIN = 100
_MOST_SECONDS_AHEAD = 60


@overload
def digest(data: bytes) -> str: ...
@overload
def digest(data: bytes | None) -> str | None: ...
def digest(data: bytes | None) -> str | None:
    return None if data is None else hashlib.sha256(data).hexdigest()


def replace_file(path: Path, data: bytes, last_check: Callable[[], None] = lambda: None) -> None:
    """Write all of `data` or nothing, keeping the file's mode. `last_check` may raise to call it off."""
    draft = draft_beside(path)
    try:
        with draft.open("xb") as file:
            if path.exists():
                posix.copy_access(path, draft)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            make_newer(draft, path.name, path.stat().st_mtime)
        last_check()
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def make_newer(file: Path, name: str, replaced: float) -> None:
    """Give a Python file a later modification time than `replaced`, the time of the file that it replaces.

    Python would otherwise keep the old bytecode if the two have the same size and the same whole second.
    """
    if name.endswith(".py") and 0 <= int(replaced) - int(file.stat().st_mtime) < _MOST_SECONDS_AHEAD:
        os.utime(file, (int(replaced) + 1,) * 2)


class Backups:
    """The earlier contents of the files that a conversation changed, each in a file named by its digest.

    A file ending in `.delta` is compressed, and may be a difference from another. Release 0.1 stored whole
    contents under the bare digest.
    An empty marker file stands for each folder that the conversation made, so that undo can remove it.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def keep(self, *versions: bytes | None) -> None:
        """Store the versions of a file, each as its difference from the one before. None is no file."""
        previous, depth = None, 0
        for data in (each for each in versions if each is not None):
            if chain := self._chain(name := digest(data)):
                depth = chain[1]
            elif previous and depth < _LONGEST_CHAIN:
                self._write(f"{name}.delta", Delta.between(previous[1], data, previous[0]).encode())
                depth += 1
            else:
                self._write(f"{name}.delta", Delta(data).encode())
                depth = 1
            previous = name, data

    def contents(self, wanted: str) -> bytes | None:
        chain = self._chain(wanted)
        return bytes(chain[0]) if chain else None

    def make_folders_for(self, path: Path) -> None:
        for folder in reversed(path.parents):
            if not folder.exists():
                self._write(_mark(folder))
                folder.mkdir(exist_ok=True)

    def made_folder(self, folder: Path) -> bool:
        return (self._folder / _mark(folder)).exists()

    def note_folder(self, folder: Path, *, made: bool) -> None:
        """Note that undo has removed a folder, or that redo has made it again."""
        if made:
            self._write(_mark(folder))
        else:
            (self._folder / _mark(folder)).unlink(missing_ok=True)

    def remove_folders_of(self, path: Path) -> None:
        """Remove the folders above `path` that were made here and are now empty."""
        with suppress(OSError):
            for folder in path.parents:
                if not (mark := self._folder / _mark(folder)).exists():
                    break
                folder.rmdir()
                mark.unlink()

    def _chain(self, wanted: str) -> tuple[bytearray, int] | None:
        """Give the contents and the number of files that they took, or None if one is missing or damaged."""
        deltas: list[Delta] = []
        name: str | None = wanted
        with suppress(FileNotFoundError, ValueError):
            while name and len(deltas) <= _LONGEST_CHAIN:
                if (stored := self._folder / f"{name}.delta").exists():
                    deltas.append(Delta.decode(stored.read_bytes()))
                else:
                    deltas.append(Delta((self._folder / name).read_bytes()))
                name = deltas[-1].base
            contents = bytearray()
            for delta in reversed(deltas):
                delta.apply(contents)
            if hashlib.sha256(contents).hexdigest() == wanted:
                return contents, len(deltas)
        return None

    def _write(self, name: str, data: bytes = b"") -> None:
        try:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            (self._folder / name).touch(mode=0o600)
            if data:
                replace_file(self._folder / name, data)
        except OSError as error:
            full = error.errno in (errno.ENOSPC, errno.EDQUOT)
            fault = "its disk is full" if full else (error.strerror or str(error)).lower()
            cure = "Free some space, as with `dagtui history --prune DAYS`" if full else "Check that folder"
            raise DagtuiError(
                f"Nothing was changed, because the copy that undo needs cannot be kept in "
                f"{self._folder.parent}: {fault}.",
                f"{cure}, or set DAGTUI_HOME to another folder.",
            ) from error


def _mark(folder: Path) -> str:
    return f"folder-{digest(bytes(folder))}"
