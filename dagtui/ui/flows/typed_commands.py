"""Commands that people know from other agents: `!command`, `/init`, `/compact`, and an unknown `/word`."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from difflib import get_close_matches

from dagtui.errors import DagtuiError, UsageError
from dagtui.plan.model import Plan, Step
from dagtui.session.skills import skill_attachments
from dagtui.text import one_line
from dagtui.ui.actions import COMMANDS
from dagtui.ui.controller.controller import Controller
from dagtui.ui.flows.sending import send_message
from dagtui.ui.slash_commands import AS_A_GOAL

INIT_GOAL = (
    "Write an AGENTS.md for this folder, for an agent that is new to it: what the project is, how it is laid "
    "out, the commands that build, test and lint it, and the conventions that it follows. Say only what you "
    "find in the files, in under 60 lines. If there is an AGENTS.md or a CLAUDE.md, keep what still holds."
)


@contextmanager
def _kept_if_refused(controller: Controller, text: str) -> Iterator[None]:
    try:
        yield
    except DagtuiError:
        controller.prompt.give_back(text)
        raise


def _refuse_mid_run(controller: Controller, what: str) -> None:
    if controller.session.running:
        raise UsageError(f"{what} has to wait until this run ends.", "Let it finish, or cancel it.")


async def run_command(controller: Controller, text: str) -> None:
    """Run `!command` as a plan of one step. So it can be stopped and undone, and later runs know of it."""
    with _kept_if_refused(controller, text):
        if not (command := text.removeprefix("!").strip()):
            raise UsageError("A command must follow the !.", "For example: !git status")
        _refuse_mid_run(controller, "A command of your own")
    await send_message(controller, text, Plan(steps=(Step(id="command", run=command),)))


async def write_instructions(controller: Controller) -> None:
    _refuse_mid_run(controller, "/init")
    await send_message(controller, INIT_GOAL)


async def compact(controller: Controller, focus: str = "") -> None:
    _refuse_mid_run(controller, "/compact")
    if controller.session.run is None:
        raise UsageError("There is nothing to summarise: this conversation has no run yet.")
    controller.session.compact(focus)
    controller.screen.say(
        "Your next message will start from a summary of this conversation. The chat stays whole."
    )


async def skill_or_unknown_command(controller: Controller, text: str) -> None:
    """Send a message that starts with a skill's name. Any other word after the slash is refused."""
    with _kept_if_refused(controller, text):
        if not await asyncio.to_thread(skill_attachments, text, controller.session.sources):
            raise await _no_such_command(controller, one_line(text.split()[0][1:], 60))
    await send_message(controller, text)


async def _no_such_command(controller: Controller, name: str) -> UsageError:
    plans = await asyncio.to_thread(controller.session.sources.plans)
    known = {each: f"/run {each}" for each in plans}
    known |= {each: f"/{each}" for each in (*controller.prompt.completions.skills, *COMMANDS)}
    nearest = get_close_matches(name.lower(), known, n=1, cutoff=0.7)
    cure = f"Did you mean {known[nearest[0]]}?" if nearest else "Type / to see the commands."
    return UsageError(f"There is no command /{name}.", f"{cure} {AS_A_GOAL}")
