"""The stored runs and conversations, shared by every dagtui process of one user."""

import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from msgspec import Struct

from dagtui.errors import DagtuiError, UsageError
from dagtui.events import Event, RunFinished, RunResumed, RunStarted, RunStatus, without_keys
from dagtui.figures import counted
from dagtui.history import database, event_log
from dagtui.history.errors import damaged, explaining_errors
from dagtui.history.run_locks import RunLocks
from dagtui.history.search_index import matching_runs
from dagtui.history.stores import STORES, sizes
from dagtui.history.writer import Writer
from dagtui.settings.folders import Folders
from dagtui.state import RunState, fold
from dagtui.text import encodable

_SEE_THE_LIST = "`dagtui history` lists the stored runs."
_NEWEST_FIRST = "ORDER BY time DESC, key DESC"


class RunSummary(Struct, frozen=True):
    """A run as a list shows it. `time` is its start, and `status` is INTERRUPTED if its process died."""

    run: str
    conversation: str
    goal: str
    status: RunStatus
    time: float
    workspace: str


class ConversationSummary(Struct, frozen=True):
    """A conversation as a list shows it. `time` is that of its latest activity."""

    id: str
    title: str
    workspace: str
    time: float
    runs: int


class Turn(Struct, frozen=True):
    """What was asked and answered in one run.

    Where it is known, `changed` names the files that it changed, and `undone` those whose changes the user
    has since taken back. `held` names those whose changes never landed. Past the first few, each only counts
    the others. `questions` pairs what its agents asked with the user's answers, which are None if none came.
    """

    run: str
    goal: str
    follow_ups: tuple[str, ...]
    answer: str
    status: RunStatus
    changed: str = ""
    undone: str = ""
    held: str = ""
    questions: tuple[tuple[str, str | None], ...] = ()


class History:
    """The stored runs. Only `record` may be called on the event loop; the rest block, and are thread-safe.

    A read sees everything that this process has saved, or raises DagtuiError to say why it cannot. The
    writer thread calls `on_fault` when saving stops working, and again for each run that starts or resumes
    before saving works again.
    """

    def __init__(self, folders: Folders) -> None:
        self.on_fault: Callable[[DagtuiError], None] = lambda fault: None
        self._folders = folders
        self._path = folders.history_file
        self._locks = RunLocks(folders.data / "live")
        self._writer = Writer(self._path, self._locks, lambda fault: self.on_fault(fault))
        self._running_here: set[str] = set()

    def record(self, run: str, event: Event) -> None:
        """Queue an event for the writer thread, which holds the run's lock from its start to its end."""
        if isinstance(event, RunStarted | RunResumed):
            self._running_here.add(run)
        elif isinstance(event, RunFinished):
            self._running_here.discard(run)
        self._writer.add(run, event)

    def flush(self) -> None:
        """Wait until what was recorded is committed, or has failed to be."""
        self._writer.flush()

    def catch_up(self) -> None:
        """Flush, unless saving is known to fail: trying again could wait seconds for a lock."""
        if not self._writer.failing:
            self._writer.flush()

    def claim(self, run: str) -> None:
        """Keep other processes from resuming or deleting a run. Claim it first, then load it."""
        self.flush()
        # If no lock can be made, nothing can be saved either. The run goes on, and `on_fault` reports it.
        with suppress(OSError, sqlite3.Error):
            self._locks.take(run)

    def release(self, run: str) -> None:
        self.flush()
        self._running_here.discard(run)
        self._locks.drop(run)

    def close(self) -> None:
        self._writer.close()
        self._running_here.clear()
        self._locks.drop_all()

    def find(self, reference: str, workspace: Path) -> RunSummary:
        """Give the run with this id or unique prefix of one, or the `last` of the workspace."""
        wanted = encodable(reference).strip().lower()
        if wanted == "last":
            if found := self._summaries(f"workspace = ? {_NEWEST_FIRST} LIMIT 1", encodable(str(workspace))):
                return found[0]
            raise UsageError(f"No run has been stored for {workspace}.", _SEE_THE_LIST)
        found = self._summaries("instr(lower(id), ?) = 1 ORDER BY length(id), id LIMIT 5", wanted)
        if not wanted or not found:
            raise UsageError(f"No stored run has an id that starts with {reference!r}.", _SEE_THE_LIST)
        if len(found) > 1 and found[0].run.lower() != wanted:
            ids = ", ".join(summary.run for summary in found)
            raise UsageError(f"Several runs start with {reference!r}, such as {ids}.", "Give more of the id.")
        return found[0]

    def search(self, query: str = "", *, limit: int | None = None) -> list[RunSummary]:
        """Give the runs that contain every word of the query, newest first."""
        holds, terms = matching_runs(query)
        return self._summaries(f"{holds} {_NEWEST_FIRST} LIMIT ?", *terms, -1 if limit is None else limit)

    def conversations(
        self, query: str = "", *, workspace: Path | None = None, limit: int | None = None
    ) -> list[ConversationSummary]:
        """Give the conversations in which `search` would find a run, the most recently active first."""
        holds, terms = matching_runs(query)
        here = [] if workspace is None else [encodable(str(workspace))]
        rows = self._select(
            "SELECT id, title, workspace, time, (SELECT count(*) FROM runs WHERE conversation = c.id)"
            f" FROM conversations c WHERE {'workspace = ? AND' * len(here)}"
            f" EXISTS (SELECT 1 FROM runs WHERE conversation = c.id AND {holds})"
            " ORDER BY time DESC, rowid DESC LIMIT ?",
            (*here, *terms, -1 if limit is None else limit),
        )
        return [ConversationSummary(*row) for row in rows]

    def runs(self, conversation: str) -> list[RunSummary]:
        """Give a conversation's runs, oldest first."""
        return self._summaries("conversation = ? ORDER BY key", conversation)

    def turns(self, conversation: str) -> list[Turn]:
        """Give what was said in a conversation, oldest first."""
        with self._reading() as db:
            if db is None:
                return []
            sql = (
                "SELECT id, goal, follow_ups, answer, status FROM runs JOIN turns USING (key)"
                " WHERE conversation = ? ORDER BY key"
            )
            return [
                Turn(
                    run,
                    goal,
                    event_log.standing_follow_ups(db, run, sent),
                    answer,
                    self._status(db, run, status),
                )
                for run, goal, sent, answer, status in db.execute(sql, (conversation,)).fetchall()
            ]

    def undone_runs(self, conversation: str, most: int | None = None) -> list[RunState]:
        """Give the latest runs of a conversation in which something was undone or redone after they ended.

        An attempt's events are packed when it ends, so only the few that came later have to be searched.
        """
        rows = self._select(
            "SELECT id FROM runs WHERE conversation = ? AND EXISTS (SELECT 1 FROM events"
            " WHERE run = runs.key AND packed = 0 AND (instr(lines, ?) OR instr(lines, ?)))"
            " ORDER BY key DESC LIMIT ?",
            (conversation, b'"type":"changes_undone"', b'"type":"changes_redone"', most or -1),
        )
        return [self.load(run) for (run,) in reversed(rows)]

    def events(self, run: str, *, with_keys: bool = False) -> list[Event]:
        """Give a run's events, including any that could not be saved, so that it can still be exported."""
        unsaved = self._writer.unsaved(run) if self._writer.failing else []
        unsaved = [event if with_keys else without_keys(event)[0] for event in unsaved]
        if unsaved and isinstance(unsaved[0], RunStarted):
            return unsaved
        with self._reading() as db:
            stored = list(event_log.read(db, run, with_keys=with_keys)) if db else []
        return stored + [event for event in unsaved if stored and event.seq > stored[-1].seq]

    def load(self, run: str) -> RunState:
        """Give a run's state as the engine had it, with each hidden key that this process has filled in."""
        was_live = self._is_live(run)  # A run that ends while it is being read was not interrupted.
        events = self.events(run, with_keys=True)
        if not events:
            raise UsageError(f"Run {run} is not in the history.", _SEE_THE_LIST)
        state = fold(events)
        if state.running and not was_live and not self._is_live(run):
            state.mark_interrupted()
        return state

    def rename(self, conversation: str, title: str) -> None:
        with self._changing(conversation) as db, database.transaction(db, self._path):
            if self._run_ids(db, conversation):
                event_log.rename(db, conversation, title)

    def delete(self, conversation: str) -> None:
        """Remove a conversation, every trace of its text, and all that the other stores keep for it."""
        with self._changing(conversation) as db:
            with database.transaction(db, self._path):
                if live := self._live_run(db, conversation):
                    raise DagtuiError(f"Run {live} of this conversation is live.", "Stop it first.")
                self._delete(db, conversation)
            self._erase_deleted_text(db)

    def prune(self, before: float, announce: Callable[[str], None] = lambda conversation: None) -> int:
        """Delete each conversation that has been idle since `before`, and what the stores keep as long.

        `announce` is called just before each goes. One with a live run stays. Give how many went.
        """
        deleted = 0
        with explaining_errors(self._path):
            if old := self._select("SELECT id FROM conversations WHERE time < ? ORDER BY time", (before,)):
                with closing(database.open_to_write(self._path)) as db:
                    for (conversation,) in old:
                        with database.transaction(db, self._path):
                            idle = "SELECT 1 FROM conversations WHERE id = ? AND time < ?"
                            still_old = db.execute(idle, (conversation, before)).fetchall()
                            if still_old and not self._live_run(db, conversation):
                                announce(conversation)
                                self._delete(db, conversation)
                                deleted += 1
                    self._erase_deleted_text(db)
            for store in STORES:
                store.prune(self._folders, before)
        return deleted

    def sizes(self) -> dict[str, int]:
        return sizes(self._folders)

    def _live_run(self, db: sqlite3.Connection, conversation: str) -> str | None:
        return next(filter(self._locks.is_held, self._run_ids(db, conversation)), None)

    def _delete(self, db: sqlite3.Connection, conversation: str) -> None:
        for run in self._run_ids(db, conversation):
            self._locks.clear(run)
        event_log.delete(db, conversation)
        for store in STORES:
            store.forget(self._folders, conversation)

    def _erase_deleted_text(self, db: sqlite3.Connection) -> None:
        try:
            with explaining_errors(self._path):
                database.erase_deleted_text(db, self._path)
        except DagtuiError as fault:
            cause = f"The conversation is deleted, but its text may remain on the disk. {fault.cause}"
            raise DagtuiError(cause, fault.cure) from fault

    def check(self) -> str:
        """Describe a history that can be read whole and written to. Raises DagtuiError for any other."""
        with self._reading() as db:
            for (finding,) in db.execute("PRAGMA integrity_check(1)").fetchall() if db else ():
                if finding != "ok":
                    raise damaged(self._path, finding.splitlines()[-1])
        with explaining_errors(self._path), closing(database.open_to_write(self._path)) as db:
            [(runs, conversations)] = db.execute("SELECT count(*), count(DISTINCT conversation) FROM runs")
            size = self._path.stat().st_size
        return (
            f"{counted(runs, 'run')} in {counted(conversations, 'conversation')}, "
            f"{size / 1e6:.1f} MB, at {self._path}"
        )

    @contextmanager
    def _reading(self) -> Iterator[sqlite3.Connection | None]:
        self.catch_up()
        with explaining_errors(self._path):
            db = database.open_to_read(self._path)
            try:
                if db:
                    is_refused = partial(event_log.is_only_in_refused_follow_up, db)
                    db.create_function("is_only_in_refused_follow_up", 3, is_refused)
                yield db
            except ValueError as error:
                raise DagtuiError(
                    f"The history {self._path} holds a run that this dagtui cannot read ({error}).",
                    "If a newer dagtui wrote it, upgrade. Otherwise that run is damaged.",
                ) from error
            finally:
                if db:
                    db.close()

    @contextmanager
    def _changing(self, conversation: str) -> Iterator[sqlite3.Connection]:
        self.flush()
        with explaining_errors(self._path), closing(database.open_to_write(self._path)) as db:
            if not self._run_ids(db, conversation):
                raise UsageError(f"Conversation {conversation} is not in the history.", _SEE_THE_LIST)
            yield db

    @staticmethod
    def _run_ids(db: sqlite3.Connection, conversation: str) -> list[str]:
        return [run for (run,) in db.execute("SELECT id FROM runs WHERE conversation = ?", (conversation,))]

    def _select(self, sql: str, parameters: Sequence[object]) -> list[Any]:
        with self._reading() as db:
            return db.execute(sql, parameters).fetchall() if db else []

    def _summaries(self, condition: str, *parameters: object) -> list[RunSummary]:
        sql = f"SELECT id, conversation, goal, status, time, workspace FROM runs WHERE {condition}"
        with self._reading() as db:
            if db is None:
                return []
            return [
                RunSummary(run, conversation, goal, self._status(db, run, status), time, workspace)
                for run, conversation, goal, status, time, workspace in db.execute(sql, parameters).fetchall()
            ]

    def _status(self, db: sqlite3.Connection, run: str, stored: str) -> RunStatus:
        if stored != "running" or self._is_live(run):
            return RunStatus(stored)
        # The run may have ended, and released its lock, since its row was read.
        ended = db.execute("SELECT status FROM runs WHERE id = ? AND status != 'running'", (run,)).fetchone()
        return RunStatus(ended[0]) if ended else RunStatus.INTERRUPTED

    def _is_live(self, run: str) -> bool:
        """A run that this process has claimed but not yet resumed is still an interrupted one."""
        return run in self._running_here or (not self._locks.is_mine(run) and self._locks.is_held(run))
