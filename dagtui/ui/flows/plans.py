"""Running a plan by its name."""

import asyncio
import shlex
from pathlib import Path

from dagtui.errors import UsageError
from dagtui.session.plans import load_named
from dagtui.session.run_options import read_assignments
from dagtui.ui.controller.controller import Controller
from dagtui.ui.dialogs.dialog import Choice, Picker
from dagtui.ui.flows.sending import send_message


async def run_plan(controller: Controller, typed: str = "") -> None:
    """Run the plan that `typed` names, which NAME=VALUE for its inputs may follow. With none, list all."""
    session = controller.session
    if session.running:
        raise UsageError("A run is in progress.", "Let it finish, or cancel it.")
    try:
        name, *assignments = shlex.split(typed) or [await _pick(controller)]
    except ValueError as error:
        raise UsageError(
            f"That cannot be read: {error}.", 'Write it as in /run NAME month="May 2026".'
        ) from error
    if name:
        inputs = read_assignments(assignments)
        plan = await asyncio.to_thread(load_named, Path(name), session.sources, session.settings)
        await send_message(controller, plan.goal or f"Run {Path(name).name}", plan, {"inputs": inputs})


async def _pick(controller: Controller) -> str:
    sources = controller.session.sources
    if not (plans := await asyncio.to_thread(sources.plans)):
        where = f"Keep plan files in {sources.folders.plans}, or in .dagtui/plans of a trusted folder."
        raise UsageError("No plan is known by name.", f"{where} /run also takes a file's path.")
    choices = [Choice(name, name, sources.describe_plan(path)) for name, path in plans.items()]
    return await Picker("Run a plan", choices, filter="Type to search").ask() or ""
