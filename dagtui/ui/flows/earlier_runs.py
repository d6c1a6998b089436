"""Showing an earlier run of the conversation in the graph."""

import asyncio

from dagtui.errors import UsageError
from dagtui.text import one_line
from dagtui.ui.controller.controller import Controller
from dagtui.ui.dialogs.dialog import Choice, Picker


async def browse(controller: Controller) -> None:
    session, shown = controller.session, controller.screen.shown_run
    runs = await asyncio.to_thread(session.stored.runs, session.conversation) if shown else []
    if shown is None or len(runs) < 2:
        raise UsageError("This conversation has no earlier run.", "/history lists the other conversations.")
    choices = [
        Choice(run.run, f"{number}  {one_line(run.goal) or 'Run the plan'}", run.status.replace("_", " "))
        for number, run in reversed(list(enumerate(runs, 1)))
    ]
    current = shown.id if controller.screen.earlier else runs[-2].run
    if chosen := await Picker("Runs", choices, current=current, filter="Type to find a run").ask():
        await show(controller, chosen)


async def show(controller: Controller, run: str, step: tuple[int, str] | None = None) -> None:
    """Show a run's graph and, if a `step` is given by its round and id, open that."""
    session, screen = controller.session, controller.screen
    is_latest = session.run is not None and session.run.id == run
    screen.show_earlier(None if is_latest else await asyncio.to_thread(session.stored.load, run))
    screen.go_to(screen.plan)
    if step:
        screen.plan.open_step(step[1], step[0])
