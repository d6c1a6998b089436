"""What the user allows: the permission mode, and plan review."""

import asyncio

from msgspec.structs import replace

from dagtui.errors import UsageError
from dagtui.session.settings_sources import save_choice
from dagtui.settings.schema import MODE_DESCRIPTIONS, Permissions
from dagtui.ui.chat.entries import Line
from dagtui.ui.controller.controller import Controller
from dagtui.ui.dialogs.dialog import Choice, Picker


async def choose_mode(controller: Controller, name: str = "") -> None:
    if name and name.lower() not in MODE_DESCRIPTIONS:
        raise UsageError(
            f"There is no permission mode {name}.", f"The modes are {', '.join(MODE_DESCRIPTIONS)}."
        )
    picker = Picker(
        "Permissions, until you quit",
        [Choice(mode, mode.value, about) for mode, about in MODE_DESCRIPTIONS.items()],
        current=controller.session.settings.tools.permissions,
    )
    if mode := Permissions(name.lower()) if name else await picker.ask():
        _set_mode(controller, mode)
        controller.screen.say(f"Permissions are now {mode.value}: {MODE_DESCRIPTIONS[mode]}.")
        asks_again = mode in (Permissions.ASK, Permissions.EDIT)
        if asks_again and await asyncio.to_thread(controller.session.sources.remember_sandbox, False):
            controller.screen.say("This folder no longer starts in the sandbox mode.")


async def use_sandbox_here(controller: Controller) -> None:
    """Switch to the sandbox mode, now and whenever dagtui starts in this folder."""
    _set_mode(controller, Permissions.SANDBOX)
    await asyncio.to_thread(controller.session.sources.remember_sandbox, True)
    said = (
        "In this folder, steps now edit files and run commands unasked. A command writes only here, and has "
        "no network. /permissions ask takes this back."
    )
    # A notification would cover the next request in the inbox.
    controller.screen.bring_forward(controller.screen.chat)
    controller.screen.chat.say(Line(said, "muted"))


def _set_mode(controller: Controller, mode: Permissions) -> None:
    controller.adjust(lambda settings: replace(settings, tools=replace(settings.tools, permissions=mode)))


async def review(controller: Controller) -> None:
    on = not controller.session.settings.run.review_plan
    controller.adjust(lambda settings: replace(settings, run=replace(settings.run, review_plan=on)))
    said = "on: each plan waits until you start it" if on else "off"
    controller.screen.say(
        f"Plan review is {said}{', from the next run' if controller.session.running else ''}."
    )
    await asyncio.to_thread(save_choice, controller.screen.app.folders, "run.review_plan", on)
