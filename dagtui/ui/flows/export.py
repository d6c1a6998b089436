"""Exporting the latest run to a file."""

import asyncio
from pathlib import Path

from dagtui.errors import DagtuiError, UsageError
from dagtui.session.stored_runs import Format
from dagtui.ui.chat.entries import Line
from dagtui.ui.controller.controller import Controller
from dagtui.ui.dialogs.dialog import Choice, Picker, TextDialog

_FORMATS: dict[Format, tuple[str, str]] = {
    "markdown": ("md", "the goal, the steps and the answer, to read"),
    "plan": ("toml", "the plan, to run again with --plan"),
    "json": ("json", "every event"),
    "mermaid": ("mmd", "the graph, for a document"),
    "svg": ("svg", "the graph, as a picture"),
}


async def export_run(controller: Controller, name: str = "") -> None:
    controller.require_run()
    choices = [Choice(format_, format_, about) for format_, (_, about) in _FORMATS.items()]
    named = next((format_ for format_ in _FORMATS if format_ == name.lower()), None)
    if name and not named:
        raise UsageError(f"There is no format {name}.", f"The formats are {', '.join(_FORMATS)}.")
    if format_ := named or await Picker("Export the run", choices).ask():
        await _write(controller, format_)


async def freeze(controller: Controller) -> None:
    await _write(controller, "plan")


async def _write(controller: Controller, format_: Format) -> None:
    run = controller.require_run()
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
