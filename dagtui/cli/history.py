"""The commands that read the history: `history`, `export` and `undo`."""

import sys
import time
from pathlib import Path

import msgspec

from dagtui.cli.console import say, tell
from dagtui.cli.options import current_folder
from dagtui.errors import UsageError
from dagtui.events import FileChanged, RunStatus
from dagtui.figures import counted
from dagtui.history.export import Format, export
from dagtui.history.store import History, RunSummary
from dagtui.settings.folders import Folders
from dagtui.state import RunState
from dagtui.text import one_line

_JSON_FIELDS = ("run", "conversation", "goal", "status", "time")


def list_runs(query: str, limit: int | None, *, json: bool) -> int:
    runs = History(Folders.locate()).search(query, limit=limit and min(limit, sys.maxsize))
    if json:
        rows = [{name: getattr(run, name) for name in _JSON_FIELDS} for run in runs]
        say(msgspec.json.encode(rows).decode() + "\n")
    elif runs:
        say("".join(map(_row, runs)))
    else:
        tell(f"No run holds {query!r}." if query else "No run is stored yet.")
    return 0


def _row(run: RunSummary) -> str:
    when = time.strftime("%Y-%m-%d %H:%M", time.localtime(run.time))
    return f"{run.run}  {when}  {run.status:<12}  {one_line(run.goal, 100)}\n"


def delete_conversation(reference: str) -> int:
    history = History(Folders.locate())
    conversation = history.find(reference, current_folder()).conversation
    count = len(history.runs(conversation))
    history.delete(conversation)
    tell(f"Deleted conversation {conversation}, with its {counted(count, 'run')}.")
    return 0


def export_run(reference: str, format: Format) -> int:
    history = History(Folders.locate())
    summary = history.find(reference, current_folder())
    say(export(history.events(summary.run), format, interrupted=summary.status is RunStatus.INTERRUPTED))
    return 0


def undo_changes(reference: str, step: str | None) -> int:
    from dagtui.workspace.undo import undo

    folders = Folders.locate()
    history = History(folders)
    summary = history.find(reference, current_folder())
    history.claim(summary.run)
    try:
        run = history.load(summary.run)
        changes = run.changes if step is None else _changes_of(run, step)
        undone = undo(changes, Path(summary.workspace), folders.backups(summary.conversation))
    finally:
        history.close()
    say(undone.report + "\n")
    return 1 if undone.refused else 0


def _changes_of(run: RunState, name: str) -> list[FileChanged]:
    """An id that several rounds used means the latest of them."""
    for round_ in reversed(run.rounds):
        if step := round_.find(name):
            return step.all_changes()
    changed = ", ".join(dict.fromkeys(change.step for change in run.changes))
    cure = f"These steps changed files: {changed}." if changed else "None of its steps changed a file."
    raise UsageError(f"Run {run.id} has no step {name!r}.", cure)
