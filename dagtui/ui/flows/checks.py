"""Giving checks to the live run, or to the runs that follow."""

from msgspec.structs import replace

from dagtui.commands import AddCheck
from dagtui.text import one_line
from dagtui.ui.controller.controller import Controller
from dagtui.ui.dialogs.checks import edit_checks
from dagtui.ui.dialogs.dialog import TextDialog
from dagtui.ui.flows.sending import send_command


async def add(controller: Controller, command: str = "") -> None:
    """With no command, ask for one or, between runs, list the checks so that they can be changed."""
    session = controller.session
    if session.running:
        about = "A command that must succeed after each round of this run, such as pytest -q."
        if command := command or await TextDialog("Add a check", about).ask() or "":
            await send_command(controller, AddCheck(command))
        return
    before = session.settings.run.check
    about = "Commands that must succeed for a run to be achieved. They hold until you quit."
    checks = tuple(dict.fromkeys([*before, command])) if command else await edit_checks(before, about)
    if checks is None:
        return
    controller.adjust(lambda settings: replace(settings, run=replace(settings.run, check=checks)))
    listed = ", ".join(f"`{one_line(check, 80)}`" for check in checks)
    controller.screen.say(
        f"Each run is now checked with {listed}. /check changes this."
        if checks
        else "Runs now have no check of yours."
    )
