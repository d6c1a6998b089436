"""Undoing or redoing the changes of a run or a step, and the event that records it."""

from collections import Counter
from pathlib import Path

from dagtui.commands import RedoChanges, UndoChanges
from dagtui.errors import DagtuiError, UsageError
from dagtui.events import ChangesRecorded, ChangesRedone, ChangesUndone, TreeChanged, UndoEvent
from dagtui.session.undo_report import MOST_IN_EVENT, report_of
from dagtui.settings.folders import Folders
from dagtui.state import RunState, StepState
from dagtui.state.changes import ChangeEvent, in_order, list_paths
from dagtui.workspace.recorded_changes import ConversationStore, Source, sources_among
from dagtui.workspace.snapshots.repository import Repository
from dagtui.workspace.undo import Outcome, reverse_changes

Reversal = UndoChanges | RedoChanges


def changes_to_reverse(run: RunState, command: Reversal) -> list[ChangeEvent]:
    """Give the changes that a command names and can act on. Raises if it must not go ahead."""
    redo = isinstance(command, RedoChanges)
    verb, undone = "redo" if redo else "undo", {event.seq for event in run.undone}

    def actionable(events: list[ChangeEvent]) -> list[ChangeEvent]:
        named = (e for e in events if isinstance(e, ChangesRecorded) or command.path in (None, e.path))
        return [event for event in named if (event.seq in undone) == redo or event.seq in run.partly]

    if command.step is None:
        if run.running:
            raise UsageError("The run may still change files.", f"Let it finish or cancel it, then {verb}.")
        return actionable(run.made())
    step = find_step(run, command.step, command.round)
    if run.running and not step.finished:
        raise UsageError(f"Step {step.id} may still change files.", f"Let it finish or stop it, then {verb}.")
    own, shared = changes_of_step(run, step)
    if actionable(shared) and not (command.partial or command.path):
        others = {
            name: None
            for record in shared
            if isinstance(record, ChangesRecorded)
            for name in record.candidates
        }
        others.pop(step.id, None)
        raise DagtuiError(
            f"Nothing was changed. Files changed while commands of step {step.id} ran together with those of "
            f"{list_paths(others, len(others), 5)}, so its own changes cannot be told apart.",
            f"{verb.capitalize()} the whole run, or use --partial for the changes that are surely its own.",
        )
    return actionable(own)


def changes_of_step(run: RunState, step: StepState) -> tuple[list[ChangeEvent], list[ChangeEvent]]:
    """Give all that a step changed, undone or not, and the records that it may have a share in.

    What a fan-out's items changed together is the fan-out's own.
    """
    attempts = list(step.attempts())
    shares = Counter(seq for seq, _ in {(seq, each.id) for each in attempts for seq in each.shared})
    records = [event for event in run.made() if isinstance(event, ChangesRecorded) and event.seq in shares]
    whole = {record.record for record in records if shares[record.seq] >= len(record.candidates)}
    together = [e for e in run.made() if isinstance(e, TreeChanged | ChangesRecorded) and e.record in whole]
    own = [event for attempt in attempts for event in attempt.made()]
    return in_order([*own, *together]), [record for record in records if record.record not in whole]


def reverse(
    run: RunState, command: Reversal, changes: list[ChangeEvent], workspace: Path, folders: Folders
) -> UndoEvent:
    """Change the files, and give the event to record. This blocks.

    A change also counts as undone if its file was already back as it had been.
    """
    redo, is_undone = isinstance(command, RedoChanges), run.undo_test()

    def is_wanted(source: Source, path: str) -> bool:
        return is_undone(source.seq, path) == redo

    outcome = Outcome()
    if sources := sources_among(changes):
        store = store_of(run, workspace, folders)
        in_part = command.partial or command.path is not None
        outcome = reverse_changes(
            store, sources, redo=redo, partial=in_part, is_wanted=is_wanted, only=command.path
        )
    moved = [] if outcome.called_off else [event for event in changes if _has_moved(event, outcome)]
    left = ((e.seq, outcome.left.get(e.seq)) for e in moved if isinstance(e, ChangesRecorded))
    return (ChangesRedone if redo else ChangesUndone)(
        run=run.id,
        changes=tuple(event.seq for event in moved),
        restored=outcome.written[:MOST_IN_EVENT],
        refused=dict(list(outcome.refused.items())[:MOST_IN_EVENT]),
        report=report_of(run, changes, outcome, redo=redo),
        partly=tuple((seq, tuple(sorted(paths))) for seq, paths in left if paths),
    )


def find_step(run: RunState, name: str, round_number: int | None = None) -> StepState:
    for round_ in reversed(run.rounds):
        if round_number in (None, round_.number) and (step := round_.find_holder(name)):
            return step
    steps = dict.fromkeys(name for round_ in run.rounds for name in round_.steps)
    where = f" in round {round_number}" if round_number else ""
    raise UsageError(
        f"Run {run.id} has no step {name!r}{where}.",
        f"Its steps are: {list_paths(steps, len(steps), 20)}." if steps else "It has no steps.",
    )


def store_of(
    run: RunState, workspace: Path, folders: Folders, *, must_exist: bool = True
) -> ConversationStore:
    if must_exist and not workspace.is_dir():
        raise DagtuiError(f"Run {run.id} worked in {workspace}, which is gone.", "Put that folder back.")
    return ConversationStore.of(folders, run.start.conversation, Repository(folders, workspace.resolve()))


def _has_moved(event: ChangeEvent, outcome: Outcome) -> bool:
    if isinstance(event, ChangesRecorded):
        return event.seq in outcome.handled or event.seq not in outcome.left
    return event.path not in outcome.refused
