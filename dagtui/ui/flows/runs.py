"""What can be done with a run once it has stopped: resume it, or export it."""

import asyncio
from pathlib import Path

from dagtui import figures
from dagtui.commands import ResumeRun
from dagtui.errors import DagtuiError, UsageError
from dagtui.events import RunStatus
from dagtui.session.stored_runs import Format
from dagtui.state import RunState
from dagtui.ui.chat.entries import Line
from dagtui.ui.controller.controller import Controller
from dagtui.ui.dialogs.dialog import Choice, Picker, TextDialog, confirm
from dagtui.ui.flows import keys, sending
from dagtui.ui.widgets.header import model_name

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
    run = controller.latest_work or _latest(controller)
    if not controller.can_resume:
        raise UsageError("This run has nothing left to resume.", "To run a step again, press r on it.")
    spent = run.status is RunStatus.OVER_BUDGET
    about = f"This run has used {figures.tokens(run.usage.tokens)} ({figures.cost(run.usage.cost)})."
    if not spent or await confirm("Raise the budget?", about, "Double the budget and go on", safe=True):
        await sending.resume(controller, ResumeRun(run.id, raised_budget=spent))


async def replace_key(controller: Controller) -> None:
    """Ask for a key in place of the one that ended the run, and go on with the run."""
    fault, run = controller.refused_key, controller.latest_work
    if not (fault and run):
        return
    title = f"Key for {model_name(fault.deployment.model)}"
    if key := await keys.ask_for_key(controller, title, fault.deployment, fault.variable, fault.cause):
        await keys.keep_key(controller, fault.variable, key)
        if controller.prompt.message == run.goal:
            controller.prompt.take()
        await sending.resume(controller, ResumeRun(run.id))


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
