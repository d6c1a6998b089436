"""What the user allows: approvals, the permission mode, plan review, and a workspace's own settings."""

import asyncio
from pathlib import Path

from msgspec.structs import replace

from dagtui.errors import UsageError
from dagtui.redaction import redact
from dagtui.settings.saved import save_choice
from dagtui.settings.schema import Permissions
from dagtui.settings.trust import trust, untrusted_files
from dagtui.ui.controller.controller import Offer
from dagtui.ui.dialogs.approval import ApprovalDialog
from dagtui.ui.dialogs.dialog import Choice, Picker, confirm
from dagtui.ui.screens.conversation import ConversationScreen

_MODES = {
    Permissions.READ_ONLY: "read the workspace, and nothing else",
    Permissions.ASK: "ask before writing, commands, the web and MCP",
    Permissions.EDIT: "write in the workspace; ask for the rest",
    Permissions.AUTO: "run commands and use the web and MCP unasked",
}
_SHOWN_OF_A_FILE = 50_000


async def approve(screen: ConversationScreen) -> None:
    """Answer the oldest question. The next stays shut, so that a key pressed twice allows nothing unseen."""
    run = screen.run
    if run is None or not run.questions:
        return
    asked = next(iter(run.questions.values()))
    step = run.step(asked.round, asked.step)
    screen.approval = ApprovalDialog(asked, step.spec.label if step else asked.step, len(run.questions))
    try:
        answer = await screen.approval.ask()
    finally:
        screen.approval = None
    if answer and asked.id in run.questions:
        await screen.desk.send(answer)


async def choose_mode(screen: ConversationScreen, name: str = "") -> None:
    if name and name.lower() not in _MODES:
        raise UsageError(f"There is no permission mode {name}.", f"The modes are {', '.join(_MODES)}.")
    picker = Picker(
        "Permissions, until you quit",
        [Choice(mode, mode.value, about) for mode, about in _MODES.items()],
        current=screen.session.settings.tools.permissions,
    )
    if mode := Permissions(name.lower()) if name else await picker.ask():
        screen.desk.adjust(
            lambda settings: replace(settings, tools=replace(settings.tools, permissions=mode))
        )
        screen.say(f"Permissions are now {mode.value}: {_MODES[mode]}.")


async def review(screen: ConversationScreen) -> None:
    on = not screen.session.settings.run.review_plan
    screen.desk.adjust(lambda settings: replace(settings, run=replace(settings.run, review_plan=on)))
    said = "on: each plan waits until you start it" if on else "off"
    screen.say(f"Plan review is {said}{', from the next run' if screen.live else ''}.")
    await asyncio.to_thread(save_choice, screen.app.folders, "run.review_plan", on)


async def offer_trust(screen: ConversationScreen) -> bool:
    """Raise the question in the bar, where it cannot take a key that was meant for the prompt."""
    files = await asyncio.to_thread(untrusted_files, screen.session.workspace, screen.app.folders)
    if files:
        names = " and ".join(file.name for file in files)
        screen.desk.make_offer(
            Offer(f"This folder's {names} will not be used until trusted.", "look", "trust")
        )
    return bool(files)


def _quote(files: list[Path]) -> str:
    quoted = []
    for file in files:
        try:
            text = file.read_text(encoding="utf-8-sig", errors="replace")
        except OSError as error:
            raise UsageError(f"{file} cannot be read: {error.strerror}.") from error
        rest = "\n… Read the rest in an editor first." if len(text) > _SHOWN_OF_A_FILE else ""
        quoted.append(f"── {file.name} ──\n{redact(text[:_SHOWN_OF_A_FILE]).strip()}{rest}")
    return "\n\n".join(quoted)


async def trust_workspace(screen: ConversationScreen) -> None:
    desk, where = screen.desk, (screen.session.workspace, screen.app.folders)
    files = await asyncio.to_thread(untrusted_files, *where)
    if not files:
        desk.drop_offer("trust")
        screen.say("This folder has no settings that wait for trust.")
        return
    shown = await asyncio.to_thread(_quote, files)
    about = "These can start programs, allow commands and send your work to other servers.\n\n"
    if not await confirm("Trust this folder's settings?", about + shown, "Trust them until they change"):
        return
    if shown != await asyncio.to_thread(_quote, files):
        raise UsageError("Those settings changed while you were reading them.", "Look at them again.")
    await asyncio.to_thread(trust, *where)
    desk.drop_offer("trust")
    await desk.reload()
    screen.say("This folder's settings are in use.")
    from dagtui.ui.flows import models

    held = desk.held_goal
    if models.needed(held[1] if held else None):
        await models.introduce(screen)
    if held and screen.prompt.message == held[0]:
        await desk.send_message(screen.prompt.take())
