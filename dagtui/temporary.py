"""Temporary folders that the next start clears if their process was killed. Everything here blocks."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from dagtui import posix

_NAME = re.compile(r"dagtui-[0-9a-f]{12}\.tmp")


@contextmanager
def temporary_folder(parent: Path | None = None) -> Iterator[Path]:
    """Give a private folder, by default among the system's temporary files. It is locked while in use."""
    lock = None
    while lock is None:  # Another process may clear the folder before it is locked.
        folder = Path(parent or tempfile.gettempdir(), f"dagtui-{os.urandom(6).hex()}.tmp").absolute()
        folder.mkdir(mode=0o700)
        with suppress(FileNotFoundError):
            lock = posix.lock_folder(folder, shared=True)
        if lock is not None and not folder.exists():
            os.close(lock)
            lock = None
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        os.close(lock)


def clear_abandoned(parent: Path | None = None) -> None:
    """Remove this user's temporary folders that no process has locked."""
    with suppress(OSError), os.scandir(parent or tempfile.gettempdir()) as entries:
        for entry in entries:
            with suppress(OSError):
                ours = _NAME.fullmatch(entry.name) and entry.stat(follow_symlinks=False).st_uid == os.getuid()
                if ours and (lock := posix.lock_folder(Path(entry))) is not None:
                    shutil.rmtree(entry, ignore_errors=True)
                    os.close(lock)
