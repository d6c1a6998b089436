"""What can be done with a run once it has stopped: resume it, undo it, export it."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

from dagtui import figures
from dagtui.commands import ResumeRun, UndoChanges
from dagtui.errors import DagtuiError, UsageError
from dagtui.events import FileChanged, RunStatus
from dagtui.session.stored_runs import Format
from dagtui.state import RunState, StepState
from dagtui.text import one_line
from dagtui.ui.chat.entries import Line
from dagtui.ui.controller.controller import Controller
from dagtui.ui.dialogs.dialog import Choice, Picker, TextDialog, confirm
from dagtui.ui.flows import sending

_FORMATS: dict[Format, tuple[str, str]] = {
    "markdown": ("md", "the goal, the steps and the answer, to read"),
    "plan": ("toml", "the plan, to run again with --plan"),
    "json": ("json", "every event"),
    "mermaid": ("mmd", "the graph, for a document"),
    "svg": ("svg", "the graph, as a picture"),
}


def _latest(controller: Controller) -> RunState:
    if controller.session.run is None:
        raise UsageError("This conversation has no run yet.", "Type a goal first.")
    return controller.session.run


async def resume(controller: Controller) -> None:
    if controller.interrupted_conversation:
        await controller.open(controller.interrupted_conversation)
    run = _latest(controller)
    if not controller.can_resume:
        raise UsageError("This run has nothing left to resume.", "To run a step again, press r on it.")
    spent = run.status is RunStatus.OVER_BUDGET
    about = f"This run has used {figures.tokens(run.usage.tokens)} ({figures.cost(run.usage.cost)})."
    if not spent or await confirm("Raise the budget?", about, "Double the budget and go on", safe=True):
        await sending.resume(controller, ResumeRun(raised_budget=spent))


async def undo_run(controller: Controller) -> None:
    """Undo the latest run that has changes, so that a question asked since does not put them out of reach."""
    session = controller.session
    if session.running:
        raise UsageError("The run may still change files.", "Let it finish or cancel it, then undo.")
    run, who = _latest(controller), "This run"
    if not run.changes and (
        earlier := await asyncio.to_thread(session.stored.latest_with_changes, session.conversation)
    ):
        run, who = earlier, f"The earlier run “{one_line(earlier.goal, 40)}”"
    if run.changes:
        await _confirm_undo(controller, who, run.changes, UndoChanges(run.id))
    elif any(step.undone for round_ in run.rounds for step in round_.all_steps()):
        controller.screen.say("This run's changes have already been undone.")
    else:
        controller.screen.say("This run changed no file. What commands did is not covered by undo.")


async def undo_step(controller: Controller, step: StepState, round_number: int) -> None:
    command = UndoChanges(_latest(controller).id, step.id, round_number)
    await _confirm_undo(controller, step.spec.label, step.all_changes(), command)


async def _confirm_undo(
    controller: Controller, who: str, changes: Sequence[FileChanged], command: UndoChanges
) -> None:
    paths = dict.fromkeys(change.path for change in changes)
    listed = "".join(f"\n  {path}" for path in paths)
    about = f"{who} changed {figures.counted(len(paths), 'file')}:\n{listed}"
    if await confirm("Undo", about, "Take the changes back", safe=True):
        await sending.send_command(controller, command)


async def export_run(controller: Controller, name: str = "") -> None:
    _latest(controller)
    choices = [Choice(format_, format_, about) for format_, (_, about) in _FORMATS.items()]
    named = next((format_ for format_ in _FORMATS if format_ == name.lower()), None)
    if name and not named:
        raise UsageError(f"There is no format {name}.", f"The formats are {', '.join(_FORMATS)}.")
    if format_ := named or await Picker("Export the run", choices).ask():
        await _write(controller, format_)


async def freeze(controller: Controller) -> None:
    await _write(controller, "plan")


async def _write(controller: Controller, format_: Format) -> None:
    run = _latest(controller)
    text = await asyncio.to_thread(controller.session.stored.export, run.id, run.status, format_)
    name = f"{'plan' if format_ == 'plan' else 'run'}-{run.id[:8]}.{_FORMATS[format_][0]}"
    about = "The file to write. A relative path is in the workspace."
    while name := await TextDialog(f"Export as {format_}", about, name).ask() or "":
        try:
            await asyncio.to_thread(_create, controller.session.workspace, name, text)
        except DagtuiError as fault:
            about = f"✗ {fault}"
        else:
            how = f"dagtui --plan {name} runs it again." if format_ == "plan" else ""
            controller.screen.say(Line(f"Wrote {name}.", mark=("✓", "success"), detail=how))
            return


def _create(workspace: Path, name: str, text: str) -> None:
    try:
        with (workspace / Path(name).expanduser()).open("x", encoding="utf-8") as file:
            file.write(text)
    except (OSError, RuntimeError) as error:
        reason = error.strerror if isinstance(error, OSError) else "No such user"
        raise DagtuiError(f"Cannot write {name}: {reason}.", "Give another name.") from error
