"""The copies of one folder. They outlast the run, so that the next one only brings them up to date."""

import threading
from contextlib import suppress
from itertools import count

from dagtui import posix
from dagtui.workspace.copies.directory import Directory
from dagtui.workspace.copies.source import Source
from dagtui.workspace.paths import real_path, remove


class Pool:
    """Each directory has a number and a lock, so that several dagtui processes can share the pool.

    More than `slots` are needed only while steps wait for the user or another process runs, and those extra
    ones are deleted after use.
    """

    def __init__(self, source: Source, slots: int) -> None:
        self.source = source
        self._slots = slots
        self._idle: list[Directory] = []
        self._lock = threading.Lock()

    def take(self) -> Directory:
        with self._lock:
            if self._idle:
                return self._idle.pop()
        repository = self.source.repository
        (home := real_path(repository.copies)).mkdir(mode=0o700, exist_ok=True)
        locks = ((number, posix.try_lock(home / f"{number}.lock")) for number in count())
        number, lock = next((number, lock) for number, lock in locks if lock)
        try:
            return Directory(home / str(number), lock, repository.git, self.source.coverage)
        except BaseException:
            lock.close()
            raise

    def give_back(self, directory: Directory) -> None:
        if int(directory.home.name) < self._slots:
            with self._lock:
                self._idle.append(directory)
        else:
            with directory.lock, suppress(OSError):
                remove(directory.home)

    def close(self) -> None:
        """Let go of every directory. None may be in use. The pool can be used again afterwards."""
        while self._idle:
            directory = self._idle.pop()
            with directory.lock, suppress(OSError):  # Saving only spares the next run some reading.
                directory.save()
        self.source.repository.remove_copies(keep=self._slots)
        self.source.close()
