"""Atomic writes, and the backups that let them be undone. Everything here blocks."""

import hashlib
import os
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import overload

from dagtui import posix

# Steps and undo hold this from the moment that they read a file until they have replaced it.
WRITE_LOCK = threading.Lock()


@overload
def digest(data: bytes) -> str: ...
@overload
def digest(data: bytes | None) -> str | None: ...
def digest(data: bytes | None) -> str | None:
    return None if data is None else hashlib.sha256(data).hexdigest()


def replace_file(path: Path, data: bytes, last_check: Callable[[], None] = lambda: None) -> None:
    """Write all of `data` or nothing, keeping the file's mode. `last_check` may raise to call it off."""
    draft = path.with_name(f".dagtui-{os.urandom(6).hex()}.tmp")
    try:
        with draft.open("xb") as file:
            if path.exists():
                posix.copy_access(path, draft)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        last_check()
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


class Backups:
    """The earlier contents of the files that a conversation changed, each in a file named by its digest.

    An empty marker file stands for each folder that the conversation made, so that undo can remove it.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def keep(self, data: bytes) -> None:
        replace_file(self._private(digest(data)), data)

    def contents(self, wanted: str) -> bytes | None:
        with suppress(FileNotFoundError):
            if digest(data := (self._folder / wanted).read_bytes()) == wanted:
                return data
        return None

    def make_folders_for(self, path: Path) -> None:
        for folder in reversed(path.parents):
            if not folder.exists():
                self._private(_mark(folder))
                folder.mkdir(exist_ok=True)

    def made_folder(self, folder: Path) -> bool:
        return (self._folder / _mark(folder)).exists()

    def note_folder(self, folder: Path, *, made: bool) -> None:
        """Note that undo has removed a folder, or that redo has made it again."""
        if made:
            self._private(_mark(folder))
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

    def _private(self, name: str) -> Path:
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        (self._folder / name).touch(mode=0o600)
        return self._folder / name


def _mark(folder: Path) -> str:
    return f"folder-{digest(bytes(folder))}"
