"""The part of launching the app that waits until after the first paint."""

import asyncio
import gc
from collections.abc import Mapping
from importlib import import_module
from typing import Any

from dagtui.errors import DagtuiError
from dagtui.plan.model import Plan
from dagtui.session.goals import needs_model
from dagtui.session.session import Session
from dagtui.ui.chat.entries import ThemeStyles
from dagtui.ui.chat.narrator import failure
from dagtui.ui.controller.controller import Controller
from dagtui.ui.flows.sending import send_message

# The first dialog or goal would otherwise import these on the event loop.
_FLOWS_NEEDED_SOON = (
    "models",
    "trust",
    "inbox",
    "help",
    "usage",
    "conversations",
    "resuming",
    "export",
    "inputs",
)


async def finish_launch(
    controller: Controller, goal: str | None, plan: Plan | None, options: Mapping[str, Any]
) -> None:
    """Open the conversation, start the goal from the command line if there is one, and find the models."""
    screen, session = controller.screen, controller.session
    try:
        await controller.open(session.conversation)
    except DagtuiError as fault:
        screen.say(failure(str(fault)))
    await asyncio.to_thread(_preload, ThemeStyles(screen.app.theme_variables))
    controller.loaded.set()
    from dagtui.ui.flows import models, trust

    await trust.load_skills(controller)
    untrusted = await trust.offer_trust(controller)
    if untrusted and (goal or plan):
        controller.held_goal = goal or "", plan, options
        controller.prompt.give_back(goal or "")
        screen.say("Your goal waits for the question below. Send it to run without those settings.")
    elif goal or plan:
        screen.run_in_background(lambda: send_message(controller, goal or "", plan, options))
    else:
        screen.run_in_background(controller.offer_last_run)
    try:
        if needs_model(plan):
            await models.introduce(controller)
    finally:
        controller.opened.set()
    await session.warm_up()


def _preload(look: ThemeStyles) -> None:
    for name in _FLOWS_NEEDED_SOON:
        import_module(f"dagtui.ui.flows.{name}")
    import_module("dagtui.drawing.layout")
    Session.load_modules()
    from dagtui.ui.chat import markdown

    markdown.warm_up(look)
    gc.freeze()  # Modules live on, and each full collection that went through them held up keys for 40 ms.
