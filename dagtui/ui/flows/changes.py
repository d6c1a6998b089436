"""What can be done with the files that a run changed: see the changes, undo them, redo them."""

import asyncio
from collections.abc import Callable, Sequence

from textual.content import Content

from dagtui.commands import RedoChanges, UndoChanges
from dagtui.encoding import decode
from dagtui.errors import UsageError
from dagtui.events import ChangesRecorded
from dagtui.figures import counted
from dagtui.session.undo import NetDiff, changes_of_step, diff_notes, diff_of
from dagtui.state import RunState, StepState
from dagtui.state.changes import ChangeEvent, summarise
from dagtui.text import one_line
from dagtui.ui.appearance.diff import render_diff
from dagtui.ui.controller.controller import Controller
from dagtui.ui.dialogs.dialog import Choice, Picker, Sheet, confirm
from dagtui.ui.flows import sending

_PATHS_LISTED = 20
_DIFF_LINES = 2_000
_LINES_OF_A_FILE = 300


async def undo_run(controller: Controller) -> None:
    if controller.session.running:
        raise UsageError("The run may still change files.", "Let it finish or cancel it, then undo.")
    run, who = await _latest_where(controller, lambda run: run.can_undo)
    if run.can_undo:
        await _confirm_undo(controller, who, run.standing(), UndoChanges(run.id))
    elif run.can_redo:
        controller.screen.say("This run's changes have already been undone.")
    else:
        controller.screen.say("This run changed no file that undo covers.")


async def undo_step(controller: Controller, step: StepState, round_number: int) -> None:
    run = controller.session.run
    assert run
    undone = {event.seq for event in run.undone}
    changes = [event for event in changes_of_step(run, step)[0] if event.seq not in undone]
    await _confirm_undo(controller, step.spec.label, changes, UndoChanges(run.id, step.id, round_number))


async def redo_run(controller: Controller) -> None:
    if controller.session.running:
        raise UsageError("The run may still change files.", "Let it finish or cancel it, then redo.")
    run, who = await _latest_where(controller, lambda run: run.can_redo)
    if not run.can_redo:
        controller.screen.say("Nothing has been undone, so there is nothing to redo.")
        return
    partial = await _ask(
        "Redo", f"{who} had changed", run.undone, "Make the changes again", "Redo what can be"
    )
    if partial is not None:
        await sending.send_command(controller, RedoChanges(run.id, partial=partial))


async def show_diff(controller: Controller) -> None:
    if run := controller.screen.earlier:
        who = f"The earlier run “{one_line(run.goal, 40)}”"
    else:
        run, who = await _latest_where(controller, lambda run: summarise(run.made()).count > 0)
    diff = await asyncio.to_thread(diff_of, run, None, controller.session.sources.folders)
    notes = diff_notes(run, None, diff)
    if not diff.files:
        controller.screen.say(" ".join(notes))
        return
    page = await asyncio.to_thread(_page, diff, notes, f"dagtui diff {run.id}")
    await Sheet(f"{who} changed {counted(len(diff.files), 'file')}", page).ask()


async def _latest_where(controller: Controller, wanted: Callable[[RunState], bool]) -> tuple[RunState, str]:
    """Look back through the conversation, so that a question asked since does not hide the changes."""
    session = controller.session
    if session.run is None:
        raise UsageError("This conversation has no run yet.", "Type a goal first.")
    if not wanted(session.run) and (
        earlier := await asyncio.to_thread(session.stored.latest_where, session.conversation, wanted)
    ):
        return earlier, f"The earlier run “{one_line(earlier.goal, 40)}”"
    return session.run, "This run"


async def _confirm_undo(
    controller: Controller, who: str, changes: Sequence[ChangeEvent], command: UndoChanges
) -> None:
    partial = await _ask("Undo", f"{who} changed", changes, "Take the changes back", "Take back what can be")
    if partial is not None:
        await sending.send_command(controller, UndoChanges(command.run, command.step, command.round, partial))


async def _ask(
    title: str, opening: str, changes: Sequence[ChangeEvent], whole: str, part: str
) -> bool | None:
    """Say whether the user wants it done in part, or give None if they do not want it done."""
    summary = summarise(changes)
    listed = [one_line(path) for path in list(summary.paths)[:_PATHS_LISTED]]
    if summary.count > len(listed):
        listed.append(f"and {counted(summary.count - len(listed), 'other')}")
    about = f"{opening} {counted(summary.count, 'file')}:\n" + "".join(f"\n  {path}" for path in listed)
    if not any(isinstance(change, ChangesRecorded) for change in changes):
        return False if await confirm(title, about, whole, safe=True) else None
    choices = [
        Choice("whole", whole, "all of them or none"),
        Choice("part", part, "as --partial does"),
        Choice("no", "Not now"),
    ]
    return {"whole": False, "part": True}.get(await Picker(title, choices, about=about).ask() or "no")


def _page(diff: NetDiff, notes: Sequence[str], command: str) -> Content:
    lines = [Content.styled(one_line(note, 500), "$text-warning") for note in notes]
    for shown, file in enumerate(diff.files):
        if len(lines) > _DIFF_LINES:
            more = counted(len(diff.files) - shown, "more file")
            lines.append(Content.styled(f"… {more}. {command} prints all of it.", "$text-muted"))
            break
        steps = ", ".join(step or "several steps at once" for step in file.steps)
        lines.append(
            Content.assemble((one_line(file.path, 500), "bold"), (f"  {one_line(steps)}", "$text-muted"))
        )
        body = _body(file.patch)
        lines += render_diff("\n".join(body[:_LINES_OF_A_FILE])).split()
        if len(body) > _LINES_OF_A_FILE:
            more = counted(len(body) - _LINES_OF_A_FILE, "more line")
            lines.append(Content.styled(f"… {more}. {command} prints all of it.", "$text-muted"))
        lines.append(Content())
    return Content("\n").join(lines)


def _body(patch: bytes) -> list[str]:
    """Give the lines of one file's patch, without those of its header that only `git apply` needs."""
    text, is_binary, _ = patch.partition(b"\nGIT binary patch\n")
    header, start, hunks = decode(text).partition("\n@@")
    modes = [line for line in header.split("\n")[1:] if " mode " in line and not line.startswith(("-", "+"))]
    lines = (start + hunks).strip("\n").split("\n") if start else []
    shown = [line[:1000] + "…" * (len(line) > 1000) for line in lines]
    return [*modes, *shown, *(["A binary file changed."] if is_binary else [])]
