"""Taking back the file changes of a run or a step, and the event that records it."""

from pathlib import Path

from dagtui.commands import UndoChanges
from dagtui.errors import UsageError
from dagtui.events import ChangesUndone, FileChanged
from dagtui.settings.folders import Folders
from dagtui.state import RunState, StepState
from dagtui.workspace.undo import undo


def changes_to_undo(run: RunState, command: UndoChanges) -> list[FileChanged]:
    """Give the changes that a command names and that still stand. Raises if their author is still at work."""
    if command.step is None:
        if run.running:
            raise UsageError("The run may still change files.", "Let it finish or cancel it, then undo.")
        return list(run.changes)
    step = _find_step(run, command.step, command.round)
    if run.running and not step.finished:
        raise UsageError(f"Step {step.id} may still change files.", "Let it finish or stop it, then undo.")
    return step.all_changes()


def take_back(run: RunState, changes: list[FileChanged], workspace: Path, folders: Folders) -> ChangesUndone:
    """Restore the files, and give the event to record. This blocks.

    A change also counts as undone if its file was already back as it had been.
    """
    outcome = undo(changes, workspace, folders.backups(run.start.conversation))
    undone = tuple(change.seq for change in changes if change.path not in outcome.refused)
    return ChangesUndone(run.id, undone, outcome.restored, outcome.refused, outcome.report)


def _find_step(run: RunState, name: str, round_number: int | None) -> StepState:
    for round_ in reversed(run.rounds):
        if round_number in (None, round_.number) and (step := round_.find(name)):
            return step
    changed = ", ".join(dict.fromkeys(change.step for change in run.changes))
    cure = f"These steps changed files: {changed}." if changed else "None of its steps has a change to undo."
    raise UsageError(f"Run {run.id} has no step {name!r}.", cure)
