"""Trusting a workspace's own settings, skills and plans, and loading the skills that may be used."""

import asyncio
from pathlib import Path

from dagtui.encoding import read_text
from dagtui.errors import UsageError
from dagtui.figures import counted
from dagtui.redaction import redact
from dagtui.session.goals import needs_model
from dagtui.ui.actions import COMMANDS
from dagtui.ui.chat.narrator import warning
from dagtui.ui.controller.controller import Controller
from dagtui.ui.controller.offers import Offer
from dagtui.ui.dialogs.dialog import confirm
from dagtui.ui.flows import models
from dagtui.ui.flows.sending import send_message

_SHOWN_OF_A_FILE = 50_000


async def offer_trust(controller: Controller) -> bool:
    """Offer to trust the folder's settings, if it has any. Say whether a goal should wait for the answer.

    A dialog could swallow keys meant for the prompt.
    """
    sources = controller.session.sources
    files = await asyncio.to_thread(sources.untrusted_files)
    if files:
        settings = [file.name for file in files if file.parent == sources.workspace]
        plans = sum(map(sources.is_plan, files))
        others = ((len(files) - len(settings) - plans, "skill"), (plans, "plan"))
        names = " and ".join([*settings, *(counted(count, noun) for count, noun in others if count)])
        controller.offers.add(
            Offer(f"This folder's {names} will not be used until trusted.", "look", "trust")
        )
    return not all(map(sources.is_plan, files))


async def load_skills(controller: Controller) -> None:
    """Read the skills that the user has, or has trusted, and name each one that is broken or hidden."""
    completions = controller.prompt.completions
    for fault in await completions.load_skills():
        controller.screen.say(warning(fault))
    for name in completions.skills:
        if name.lower() in COMMANDS:
            hidden = f"/{name} is one of dagtui's own commands, so it does not start your skill {name}."
            controller.screen.say(
                warning(f"{hidden} For the skill, put a space before the slash, or rename it.")
            )


def _quote(files: list[Path], workspace: Path) -> str:
    quoted = []
    for file in files:
        try:
            text = read_text(file)
        except OSError as error:
            raise UsageError(f"{file} cannot be read: {error.strerror}.") from error
        rest = "\n… Read the rest in an editor first." if len(text) > _SHOWN_OF_A_FILE else ""
        quoted.append(f"── {file.relative_to(workspace)} ──\n{redact(text[:_SHOWN_OF_A_FILE]).strip()}{rest}")
    return "\n\n".join(quoted)


async def trust_workspace(controller: Controller) -> None:
    sources = controller.session.sources
    files = await asyncio.to_thread(sources.untrusted_files)
    if not files:
        controller.offers.drop("trust")
        controller.screen.say("This folder has no settings that wait for trust.")
        return
    shown = await asyncio.to_thread(_quote, files, sources.workspace)
    about = "These can start programs, allow commands and send your work to other servers.\n\n"
    if not await confirm("Trust this folder's settings?", about + shown, "Trust them until they change"):
        return
    if shown != await asyncio.to_thread(_quote, files, sources.workspace):
        raise UsageError("Those settings changed while you were reading them.", "Look at them again.")
    await asyncio.to_thread(sources.trust_workspace)
    controller.offers.drop("trust")
    await controller.reload_settings()
    controller.screen.say("This folder's settings are in use.")
    await load_skills(controller)
    held = controller.held_goal
    if needs_model(held[1] if held else None):
        await models.introduce(controller)
    if held and controller.prompt.message == held[0]:
        await send_message(controller, controller.prompt.take())
