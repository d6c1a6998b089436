"""The net change of a run or a step as a patch, and notes on what the patch lacks."""

import shlex
from pathlib import Path

from dagtui.events import ChangesRecorded, CopyChanged
from dagtui.figures import counted
from dagtui.session.undo import changes_of_step, find_step, store_of
from dagtui.session.undo_report import commands_were_unrecorded
from dagtui.settings.folders import Folders
from dagtui.state import RunState
from dagtui.text import one_line
from dagtui.workspace.net_diff import FilePatch, NetDiff, net_diff
from dagtui.workspace.recorded_changes import sources_among
from dagtui.workspace.snapshots.repository import landed_name

__all__ = ["FilePatch", "NetDiff", "diff_notes", "diff_of", "held_arguments"]


def diff_of(run: RunState, step: str | None, folders: Folders, round_number: int | None = None) -> NetDiff:
    """Give the net change of a run or of one step, whether or not it has been undone. This blocks.

    That of a step takes in the changes that it holds in a private copy.
    """
    store = store_of(run, Path(run.start.workspace), folders, must_exist=False)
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
