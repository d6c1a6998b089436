"""Buffered output that a thread writes, so that a slow reader never blocks the event loop."""

import os
import select
import threading
from collections.abc import Callable
from concurrent.futures import Future
from itertools import groupby
from operator import itemgetter

_GATHER_SECONDS = 0.01  # Lines come in bursts, and writing each alone would compete with the run.


class Spool:
    """Writes in order, and holds in memory what the reader has not yet taken.

    `failed` is called in the thread, with the descriptor. The thread bypasses `sys.stdout`, because it would
    hold that stream's lock while it waits, and the process could not flush and exit.
    """

    def __init__(self, failed: Callable[[int, OSError], None]) -> None:
        self._failed = failed
        self._changed = threading.Condition()
        self._waiting: list[tuple[int, bytes]] = []
        self._waits: set[Callable[[], None]] = set()
        self._closed = False
        self._written: Future[None] = Future()
        self._written.set_running_or_notify_cancel()
        threading.Thread(target=self._work, name="output", daemon=True).start()

    def add(self, descriptor: int, data: bytes, wait: Callable[[], None] | None = None) -> None:
        """Queue data. The thread calls `wait` before it writes this, or anything that follows."""
        with self._changed:
            if wait:
                self._waits.add(wait)
            self._waiting.append((descriptor, data))
            if len(self._waiting) == 1:
                self._changed.notify()

    def close(self) -> Future[None]:
        """Give a future that is done once everything is written."""
        with self._changed:
            self._closed = True
            self._changed.notify()
        return self._written

    def _work(self) -> None:
        while batch := self._take():
            for descriptor, pieces in groupby(batch, key=itemgetter(0)):
                try:
                    _write(descriptor, b"".join(data for _, data in pieces))
                except OSError as error:
                    self._failed(descriptor, error)
        self._written.set_result(None)

    def _take(self) -> list[tuple[int, bytes]]:
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._closed)
            self._changed.wait_for(lambda: self._closed, _GATHER_SECONDS)
            batch, self._waiting = self._waiting, []
            waits, self._waits = self._waits, set()
        for wait in waits:
            wait()
        return batch


def _write(descriptor: int, data: bytes) -> None:
    rest = memoryview(data)
    while rest:
        try:
            rest = rest[os.write(descriptor, rest) :]
        except BlockingIOError:  # Whoever shares the pipe has made it non-blocking.
            select.select([], [descriptor], [])
