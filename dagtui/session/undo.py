"""Undoing or redoing the changes of a run or a step, and the event that records it."""

import shlex
from collections import Counter
from pathlib import Path

from dagtui.commands import RedoChanges, UndoChanges
from dagtui.errors import DagtuiError, UsageError
from dagtui.events import ChangesRecorded, ChangesRedone, ChangesUndone, CopyChanged, TreeChanged, UndoEvent
from dagtui.figures import counted
from dagtui.session.undo_report import MOST_IN_EVENT, commands_were_unrecorded, report_of
from dagtui.settings.folders import Folders
from dagtui.state import RunState, StepState
from dagtui.state.changes import ChangeEvent, in_order, list_paths
from dagtui.text import one_line
from dagtui.workspace.net_diff import FilePatch, NetDiff, net_diff
from dagtui.workspace.recorded_changes import ConversationStore, Source, sources_among
from dagtui.workspace.snapshots.repository import Repository, landed_name
from dagtui.workspace.undo import Outcome, reverse_changes

__all__ = [
    "FilePatch",
    "NetDiff",
    "Reversal",
    "changes_of_step",
    "changes_to_reverse",
    "diff_notes",
    "diff_of",
    "held_arguments",
    "reverse",
]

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
        store = _store(run, workspace, folders)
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


def diff_of(run: RunState, step: str | None, folders: Folders, round_number: int | None = None) -> NetDiff:
    """Give the net change of a run or of one step, whether or not it has been undone. This blocks.

    That of a step takes in the changes that it holds in a private copy.
    """
    store = _store(run, Path(run.start.workspace), folders, must_exist=False)
    if store.repository.needs_mending:
        store.repository.mend()
    found = None if step is None else find_step(run, step, round_number)
    sources = sources_among(changes_of_step(run, found)[0] if found else run.made())
    recorded = {source.record for source in sources}
    for held in run.held if found is None else filter(None, [found.unlanded]):
        # A kill may have come between a landing and its events.
        has_landed = store.repository.has_record(store.conversation, landed := landed_name(held.record))
        if (has_landed or found) and landed not in recorded:
            sources.append(ChangesRecorded(held.round, held.step, landed if has_landed else held.record, 0))
    return net_diff(store, sources) if sources else NetDiff([], {})


def diff_notes(
    run: RunState, step: str | None, diff: NetDiff, round_number: int | None = None, *, with_held: bool = True
) -> list[str]:
    """Say what a patch lacks."""
    notes = [f"{one_line(path)} is left out: {why}." for path, why in list(diff.left_out.items())[:20]]
    if len(diff.left_out) > len(notes):
        notes.append(f"So are {len(diff.left_out) - len(notes):,} others.")
    if step is not None and changes_of_step(run, find_step(run, step, round_number))[1]:
        notes.append("What changed while other steps' commands also ran is only in the whole run's diff.")
    shown = None if step is None else find_step(run, step, round_number).unlanded
    notes += [
        f"Step {held.step} holds changes to {counted(held.files, 'file')} that have not landed."
        + ("" if held == shown else f" To see them: dagtui diff {held_arguments(run, held)}")
        for held in run.held
        if with_held and step in (None, held.step)
    ]
    if commands_were_unrecorded(run):
        notes.append("What commands changed is left out, since snapshots were off in this run.")
    return (
        notes
        if diff.files
        else [f"{'The run' if step is None else 'The step'} has no change to show.", *notes]
    )


def held_arguments(run: RunState, held: CopyChanged) -> str:
    """Give the words that name held changes to `dagtui diff` and `dagtui land`."""
    is_latest = find_step(run, held.step).unlanded == held
    return f"{run.id} {shlex.quote(held.step)}" + ("" if is_latest else f" --round {held.round}")


def find_step(run: RunState, name: str, round_number: int | None = None) -> StepState:
    for round_ in reversed(run.rounds):
        if round_number in (None, round_.number) and (step := round_.find(name)):
            return step
    steps = dict.fromkeys(change.step for change in run.made() if change.step)
    changed = f"These steps changed files: {list_paths(steps, len(steps), 20)}."
    where = f" in round {round_number}" if round_number else ""
    raise UsageError(
        f"Run {run.id} has no step {name!r}{where}.",
        changed if steps else "None of its steps changed a file.",
    )


def _store(run: RunState, workspace: Path, folders: Folders, *, must_exist: bool = True) -> ConversationStore:
    if must_exist and not workspace.is_dir():
        raise DagtuiError(f"Run {run.id} worked in {workspace}, which is gone.", "Put that folder back.")
    return ConversationStore.of(folders, run.start.conversation, Repository(folders, workspace.resolve()))


def _has_moved(event: ChangeEvent, outcome: Outcome) -> bool:
    if isinstance(event, ChangesRecorded):
        return event.seq in outcome.handled or event.seq not in outcome.left
    return event.path not in outcome.refused
