"""What can be done with the files that a run changed: see the changes, undo them, redo them."""

import asyncio
from collections.abc import Callable
from functools import partial

from msgspec.structs import replace

from dagtui.commands import LandChanges, RedoChanges, UndoChanges
from dagtui.errors import UsageError
from dagtui.events import ChangesRecorded
from dagtui.figures import counted
from dagtui.session.diff import NetDiff, diff_notes
from dagtui.session.undo import Reversal, changes_to_reverse
from dagtui.state import RunState, StepState
from dagtui.state.changes import summarise
from dagtui.text import one_line
from dagtui.ui.changes.listing import Author
from dagtui.ui.changes.screen import ChangesScreen
from dagtui.ui.controller.controller import Controller
from dagtui.ui.dialogs.dialog import Choice, Picker, confirm
from dagtui.ui.flows import sending

_PATHS_LISTED = 20
_WORDS = {
    UndoChanges: ("Undo", "Take the changes back", "Take back what is possible"),
    RedoChanges: ("Redo", "Make the changes again", "Redo what is possible"),
}


async def undo_run(controller: Controller) -> None:
    if controller.session.running:
        raise UsageError("The run may still change files.", "Let it finish or cancel it, then undo.")
    run, who = await _latest_where(controller, lambda run: run.can_undo)
    if run.can_undo:
        await _confirm(controller, who, run, UndoChanges(run.id))
    elif run.can_redo:
        controller.screen.say("This run's changes have already been undone.")
    else:
        controller.screen.say("This run changed no file that undo covers.")


async def undo_step(controller: Controller, step: StepState, round_number: int) -> None:
    run = controller.session.run
    assert run
    await _confirm(controller, step.spec.label, run, UndoChanges(run.id, step.id, round_number))


async def redo_run(controller: Controller) -> None:
    if controller.session.running:
        raise UsageError("The run may still change files.", "Let it finish or cancel it, then redo.")
    # A run's changes may build on an earlier run's, so what was undone last has to come back first.
    session, latest = controller.session, controller.require_run()
    undone = (*await asyncio.to_thread(session.stored.undone_runs, session.conversation), latest)
    last = max((run for run in undone if run.can_redo), key=lambda run: run.last_undo_time, default=None)
    run, who = await _latest_where(controller, lambda run: run.id == last.id if last else run.can_redo)
    if not run.can_redo:
        controller.screen.say("Nothing has been undone, so there is nothing to redo.")
    else:
        await _confirm(controller, who, run, RedoChanges(run.id))


async def show_diff(controller: Controller, run_id: str = "", path: str = "") -> None:
    """Show the changes of the run with this id, or of the run on show, or of the last that made any."""
    session, screen = controller.session, controller.screen
    if run_id:
        run = await _load(controller, run_id)
    else:
        run = screen.earlier or (await _latest_where(controller, _has_changes))[0]
    if not _has_changes(run):
        screen.say(" ".join(diff_notes(run, None, NetDiff([], {}))))
        return
    is_earlier = session.run is None or run.id != session.run.id
    change = partial(_change_from_diff, controller)
    await ChangesScreen(run, session.sources.folders, change, screen.copy, is_earlier).open_at(path)


def _has_changes(run: RunState) -> bool:
    return bool(summarise(run.made()).count or run.held)


async def _load(controller: Controller, run_id: str) -> RunState:
    run = controller.session.run
    return (
        run if run and run.id == run_id else await asyncio.to_thread(controller.session.stored.load, run_id)
    )


async def _change_from_diff(
    controller: Controller, verb: str, run: RunState, author: Author, path: str | None
) -> RunState:
    step, who = author.step, f"“{author.label}”" if author.step else "This run"
    kind = RedoChanges if verb == "redo" else UndoChanges
    command = kind(run.id, author.step_id, author.round_number, path=path)
    if verb == "land" and step:
        about = f"{who} did not complete, and holds changes to {counted(author.files, 'file')}."
        if await confirm("Land", about, "Merge them into the folder"):
            await sending.send_command(controller, LandChanges(step.id, run.id, author.round_number))
    elif path:
        title, whole, _ = _WORDS[kind]
        about = f"{who} changed {one_line(path, 500)}.\nEvery other file stays as it is."
        if await confirm(title, about, whole, safe=True):
            await sending.send_command(controller, command)
    else:
        await _confirm(controller, who, run, command)
    return await _load(controller, run.id)


async def _latest_where(controller: Controller, wanted: Callable[[RunState], bool]) -> tuple[RunState, str]:
    """Look back through the conversation, so that a question asked since does not hide the changes."""
    session, latest = controller.session, controller.require_run()
    if not wanted(latest) and (
        earlier := await asyncio.to_thread(session.stored.latest_where, session.conversation, wanted)
    ):
        return earlier, f"The earlier run “{one_line(earlier.goal, 40)}”"
    return latest, "This run"


async def _confirm(controller: Controller, who: str, run: RunState, command: Reversal) -> None:
    """List the files, and send the command if the user agrees. What commands changed may go in part."""
    title, whole, part = _WORDS[type(command)]
    # Without `partial`, a step whose commands ran together with others' would be refused, and not listed.
    changes = changes_to_reverse(run, replace(command, partial=True))
    summary = summarise(changes)
    listed = [one_line(path) for path in list(summary.paths)[:_PATHS_LISTED]]
    if summary.count > len(listed):
        listed.append(f"and {counted(summary.count - len(listed), 'other')}")
    did = "had changed" if isinstance(command, RedoChanges) else "changed"
    about = f"{who} {did} {counted(summary.count, 'file')}:\n" + "".join(f"\n  {path}" for path in listed)
    if any(isinstance(change, ChangesRecorded) for change in changes):
        choices = [
            Choice("whole", whole, "all, or none if one conflicts"),
            Choice("part", part, "skips the files that conflict"),
            Choice("no", "Not now"),
        ]
        answer = await Picker(title, choices, about=about).ask()
    else:
        answer = "whole" if await confirm(title, about, whole, safe=True) else "no"
    if answer in ("whole", "part"):
        await sending.send_command(controller, replace(command, partial=answer == "part"))
