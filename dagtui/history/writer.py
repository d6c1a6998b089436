"""The thread that commits events, so that a run never waits for the disk."""

import sqlite3
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from dagtui.errors import DagtuiError
from dagtui.events import Event, RunFinished, RunResumed, RunStarted
from dagtui.history import event_log
from dagtui.history.database import open_to_write, transaction
from dagtui.history.errors import explaining_errors
from dagtui.history.run_locks import RunLocks

RETRY_SECONDS = 2.0
# Events come in bursts, and a commit for each would compete with the run. A flush does not wait for this.
GATHER_SECONDS = 0.02


class Writer:
    """Saves events in order. Those that fail stay queued, so a stored run may lag but never has a gap."""

    def __init__(self, path: Path, locks: RunLocks, report: Callable[[DagtuiError], None]) -> None:
        self._path, self._locks, self._report = path, locks, report
        self._changed = threading.Condition()
        self._thread: threading.Thread | None = None
        self._unsaved: list[tuple[str, Event]] = []
        self._flushes_asked = self._flushes_done = 0
        self._closing = False
        self._db: sqlite3.Connection | None = None
        self._inode = 0
        self._warned: set[tuple[str, int]] = set()
        self._lost: set[str] = set()
        self.failing = False

    def add(self, run: str, event: Event) -> None:
        with self._changed:
            self._unsaved.append((run, event))
            if isinstance(event, RunStarted | RunResumed):
                # If saving is failing, try now, so that the new run is warned without waiting for a retry.
                self._flushes_asked += 1
            if self._thread is None:
                self._thread = threading.Thread(target=self._work, name="history", daemon=True)
                self._thread.start()
            if len(self._unsaved) == 1 or self._is_awaited():
                self._changed.notify_all()

    def unsaved(self, run: str) -> list[Event]:
        with self._changed:
            return [event for owner, event in self._unsaved if owner == run]

    def flush(self) -> None:
        with self._changed:
            if self._unsaved and threading.current_thread() is not self._thread:
                ticket = self._flushes_asked = self._flushes_asked + 1
                self._changed.notify_all()
                self._changed.wait_for(lambda: self._flushes_done >= ticket or self._thread is None)

    def close(self) -> None:
        with self._changed:
            thread = self._thread
            self._closing = thread is not None
            self._changed.notify_all()
        if thread:
            thread.join()

    def _is_awaited(self) -> bool:
        return self._closing or self._flushes_asked > self._flushes_done

    def _has_work(self) -> bool:
        return self._is_awaited() or (bool(self._unsaved) and not self.failing)

    def _work(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(self._has_work, RETRY_SECONDS if self.failing else None)
                self._changed.wait_for(self._is_awaited, GATHER_SECONDS)
                batch, ticket, last = self._unsaved[:], self._flushes_asked, self._closing
            saved = not batch or self._try_to_save(batch)
            if last:
                self._disconnect()
            with self._changed:
                if saved:
                    del self._unsaved[: len(batch)]
                self._flushes_done = ticket
                self._changed.notify_all()
                if last and not (saved and self._unsaved):
                    self._thread, self._closing = None, False
                    return

    def _try_to_save(self, batch: list[tuple[str, Event]]) -> bool:
        try:
            with explaining_errors(self._path):
                self._save(batch)
        except Exception as error:  # If this thread died, every flush would wait for ever.
            self._disconnect()
            attempts = {(run, e.seq) for run, e in batch if isinstance(e, RunStarted | RunResumed)}
            if not self.failing or attempts != self._warned:
                unforeseen = DagtuiError(f"The history cannot store an event ({error!r}).")
                self._report_fault(error if isinstance(error, DagtuiError) else unforeseen)
            self.failing, self._warned = True, attempts
            return False
        self.failing = False
        return True

    def _save(self, batch: list[tuple[str, Event]]) -> None:
        by_run: dict[str, list[Event]] = {}
        for run, event in batch:
            by_run.setdefault(run, []).append(event)
        # A run is locked before its start is committed, and unlocked after its end is. Otherwise another
        # process could see it as interrupted.
        for run, events in by_run.items():
            if any(isinstance(event, RunStarted | RunResumed) for event in events):
                self._locks.take(run)
        db = self._connection()
        with transaction(db, self._path):
            lost = {run for run, events in by_run.items() if not event_log.append(db, run, events)}
        for run, events in by_run.items():
            if isinstance(events[-1], RunFinished):
                self._locks.drop(run)
        for run in lost - self._lost:
            self._report_fault(
                DagtuiError(f"Run {run} is no longer in the history.", "Later runs will be saved.")
            )
        self._lost |= lost

    def _connection(self) -> sqlite3.Connection:
        """Give the connection. Reopen it if the file was removed or replaced, as SQLite does not notice."""
        with suppress(FileNotFoundError):
            if self._db and self._path.stat().st_ino == self._inode:
                return self._db
        self._disconnect()
        self._db = open_to_write(self._path)
        self._inode = self._path.stat().st_ino
        return self._db

    def _report_fault(self, fault: DagtuiError) -> None:
        with suppress(RuntimeError):  # The listener's event loop may have closed.
            self._report(fault)

    def _disconnect(self) -> None:
        if self._db:
            self._db.close()
            self._db = None
