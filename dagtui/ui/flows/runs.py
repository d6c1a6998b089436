"""What can be done with a run once it has stopped: resume it, undo it, export it."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

from dagtui import figures
from dagtui.errors import DagtuiError, UsageError
from dagtui.events import FileChanged, RunStatus
from dagtui.history.export import Format, export
from dagtui.history.store import History
from dagtui.state import RunState, StepState
from dagtui.text import one_line
from dagtui.ui.chat.entries import Line
from dagtui.ui.dialogs.dialog import Choice, Picker, TextDialog, confirm
from dagtui.ui.screens.conversation import ConversationScreen
from dagtui.workspace.undo import undo

_UNDO_REACH = 20
_FORMATS: dict[Format, tuple[str, str]] = {
    "markdown": ("md", "the goal, the steps and the answer, to read"),
    "plan": ("toml", "the plan, to run again with --plan"),
    "json": ("json", "every event"),
    "mermaid": ("mmd", "the graph, for a document"),
    "svg": ("svg", "the graph, as a picture"),
}


def _latest(screen: ConversationScreen) -> RunState:
    if screen.run is None:
        raise UsageError("This conversation has no run yet.", "Type a goal first.")
    return screen.run


async def resume(screen: ConversationScreen) -> None:
    if screen.desk.left_off:
        await screen.desk.open(screen.desk.left_off)
    run = _latest(screen)
    if not screen.desk.can_resume:
        raise UsageError("This run has nothing left to resume.", "To run a step again, press r on it.")
    spent = run.status is RunStatus.OVER_BUDGET
    about = f"This run has used {figures.tokens(run.usage.tokens)} ({figures.cost(run.usage.cost)})."
    if not spent or await confirm("Raise the budget?", about, "Double the budget and go on", safe=True):
        await screen.desk.resume(raised_budget=spent)


async def undo_run(screen: ConversationScreen) -> None:
    if screen.live:
        raise UsageError("The run may still change files.", "Let it finish or cancel it, then undo.")
    run, history = _latest(screen), screen.session.history
    if not run.changes and history and (earlier := await asyncio.to_thread(_last_to_write, history, run)):
        await _undo(screen, f"The earlier run “{one_line(earlier.goal, 40)}”", earlier.changes)
    else:
        await _undo(screen, "This run", run.changes)


def _last_to_write(history: History, latest: RunState) -> RunState | None:
    """A question or a word of thanks after a change does not put that change out of reach."""
    recent = history.runs(latest.start.conversation)[-_UNDO_REACH:]
    states = (history.load(summary.run) for summary in reversed(recent))
    return next((state for state in states if state.changes and not state.running), None)


async def undo_step(screen: ConversationScreen, step: StepState) -> None:
    await _undo(screen, step.spec.label, step.all_changes())


async def _undo(screen: ConversationScreen, who: str, changes: Sequence[FileChanged]) -> None:
    if not changes:
        screen.say(f"{who} changed no file. What commands did is not covered by undo.")
        return
    paths = dict.fromkeys(change.path for change in changes)
    about = f"{who} changed {figures.counted(len(paths), 'file')}:\n" + "".join(
        f"\n  {path}" for path in paths
    )
    if await confirm("Undo", about, "Take the changes back", safe=True):
        backups = screen.app.folders.backups(screen.session.conversation)
        undone = await asyncio.to_thread(undo, changes, screen.session.workspace, backups)
        first, _, rest = undone.report.partition("\n")
        screen.say(Line(first, mark=("!", "warning") if undone.refused else ("✓", "success"), detail=rest))


async def export_run(screen: ConversationScreen, name: str = "") -> None:
    _latest(screen)
    choices = [Choice(format_, format_, about) for format_, (_, about) in _FORMATS.items()]
    named = next((format_ for format_ in _FORMATS if format_ == name.lower()), None)
    if name and not named:
        raise UsageError(f"There is no format {name}.", f"The formats are {', '.join(_FORMATS)}.")
    if format_ := named or await Picker("Export the run", choices).ask():
        await _write(screen, format_)


async def freeze(screen: ConversationScreen) -> None:
    await _write(screen, "plan")


async def _write(screen: ConversationScreen, format_: Format) -> None:
    run, history = _latest(screen), screen.session.history
    if history is None:
        raise UsageError("This run is not being saved, so it cannot be exported.")
    interrupted = run.status is RunStatus.INTERRUPTED
    text = await asyncio.to_thread(lambda: export(history.events(run.id), format_, interrupted=interrupted))
    name = f"{'plan' if format_ == 'plan' else 'run'}-{run.id[:8]}.{_FORMATS[format_][0]}"
    about = "The file to write. A relative path is in the workspace."
    while name := await TextDialog(f"Export as {format_}", about, name).ask() or "":
        try:
            await asyncio.to_thread(_create, screen.session.workspace, name, text)
        except DagtuiError as fault:
            about = f"✗ {fault}"
        else:
            how = f"dagtui --plan {name} runs it again." if format_ == "plan" else ""
            screen.say(Line(f"Wrote {name}.", mark=("✓", "success"), detail=how))
            return


def _create(workspace: Path, name: str, text: str) -> None:
    try:
        with (workspace / Path(name).expanduser()).open("x", encoding="utf-8") as file:
            file.write(text)
    except (OSError, RuntimeError) as error:
        reason = error.strerror if isinstance(error, OSError) else "No such user"
        raise DagtuiError(f"Cannot write {name}: {reason}.", "Give another name.") from error
