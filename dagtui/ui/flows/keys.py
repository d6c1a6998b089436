"""Asking for a key, trying it and keeping it."""

import os

from dagtui.errors import DagtuiError
from dagtui.settings.schema import Deployment
from dagtui.ui.chat.narrator import warning
from dagtui.ui.controller.controller import Controller
from dagtui.ui.dialogs.dialog import TextDialog
from dagtui.ui.dialogs.waiting import WaitDialog


async def ask_for_key(
    controller: Controller, title: str, model: Deployment, variable: str, why: str = ""
) -> str:
    """Ask until the model answers a call made with the key. Give "" if the user gives up."""
    setup = controller.session.model_setup
    about = f"Paste your key. It is tried first, then kept in the system keyring as {variable}."
    about = f"✗ {why}\n\n{about}" if why else about
    while key := await TextDialog(title, about, secret=True).ask() or "":
        try:
            if await WaitDialog("Trying the key").during(lambda _: setup.try_key(model, key)):
                break
        except DagtuiError as error:
            about = f"✗ {error.cause}\n\nPaste the key again, or press Esc."
    return key


async def keep_key(controller: Controller, variable: str, key: str) -> bool:
    """Use a key from now on. Say whether later launches will have it too."""
    if os.environ.get(variable, "").strip() not in ("", key):
        stale = f"Your shell sets {variable} to another key, and the next launch will use that one."
        controller.screen.say(warning(stale))
    try:
        await controller.session.model_setup.save_key(variable, key)
    except DagtuiError as error:
        controller.screen.say(warning(f"{error.cause} {error.cure}"))
        return False
    return True
