"""The history as a front end sees it: it can read, export, rename and delete, but never record an event."""

from collections.abc import Callable
from pathlib import Path

from dagtui.engine.reruns import can_resume
from dagtui.events import RunResumed, RunStatus, Usage, Warned
from dagtui.history.export import Format, export
from dagtui.history.store import ConversationSummary, History, RunSummary, Turn
from dagtui.settings.folders import Folders
from dagtui.state import RunState

__all__ = ["ConversationSummary", "Format", "RunSummary", "StoredRuns", "Turn", "can_resume"]


class StoredRuns:
    """Every method blocks, and may be called from any thread."""

    def __init__(self, history: History) -> None:
        self._history = history
        self.find, self.search = history.find, history.search
        self.conversations, self.runs, self.turns = history.conversations, history.runs, history.turns
        self.load, self.events, self.undone_runs = history.load, history.events, history.undone_runs
        self.rename, self.delete = history.rename, history.delete
        self.prune, self.sizes = history.prune, history.sizes

    @classmethod
    def at(cls, folders: Folders) -> "StoredRuns":
        """Open the history for a command that needs no session."""
        return cls(History(folders))

    def export(self, run: str, status: RunStatus, format: Format) -> str:
        """Write a run out. Its `status` is needed because no event says that a run was interrupted."""
        return export(self.events(run), format, interrupted=status is RunStatus.INTERRUPTED)

    def latest_conversation(self, workspace: Path) -> str | None:
        latest = self.conversations(workspace=workspace, limit=1)
        return latest[0].id if latest else None

    def latest_where(self, conversation: str, wanted: Callable[[RunState], bool]) -> RunState | None:
        """Find the latest run that has ended and is `wanted`."""
        states = (self.load(summary.run) for summary in reversed(self.runs(conversation)))
        return next((state for state in states if wanted(state) and not state.running), None)

    def usage_of_other_runs(self, run: RunState) -> list[Usage]:
        """Give what each other run of this run's conversation spent."""
        return [self.load(each.run).usage for each in self.runs(run.start.conversation) if each.run != run.id]

    def was_quit(self, run: RunSummary) -> bool:
        """Say whether a run's latest attempt was cancelled because the app was closed."""
        for event in reversed(self.events(run.run)) if run.status is RunStatus.CANCELLED else ():
            if isinstance(event, RunResumed):
                break
            if isinstance(event, Warned) and event.code == "QUIT":
                return True
        return False

    def wait_until_saved(self) -> None:
        """Wait until the events given out so far are on disk, unless saving is known to be failing."""
        self._history.catch_up()
