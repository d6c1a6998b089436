"""Turning what the user types and presses into commands for the session.

The first paint imports this module, so what only a run needs is imported when it is used.
"""

from collections.abc import Mapping
from typing import Any

from dagtui.commands import Command, ResumeRun, RetryStep, StartRun, Steer
from dagtui.events import Attachment
from dagtui.plan.model import Plan
from dagtui.session.goals import needs_model, written_plan
from dagtui.threads import abandonable
from dagtui.ui.controller.controller import Controller


async def send_message(
    controller: Controller, text: str, plan: Plan | None = None, options: Mapping[str, Any] | None = None
) -> None:
    """Start a run, or steer the live one. Text that could not be sent goes back to the prompt.

    `options` are further fields of `StartRun`, such as the plan's `inputs`.
    """
    if plan is None and controller.held_goal and controller.held_goal[0] == text:
        _, plan, options = controller.held_goal
    controller.held_goal, sent = None, False
    try:
        await controller.loaded.wait()
        async with controller.in_order:
            sent = await _deliver(controller, text, plan, dict(options or {}))
    finally:
        if not sent and controller.screen.app.return_code is None:
            controller.held_goal = (text, plan, options or {}) if plan else None
            controller.prompt.give_back(text)
    _show_latest(controller)


async def _deliver(controller: Controller, text: str, plan: Plan | None, options: dict[str, Any]) -> bool:
    from dagtui.ui.flows import inputs, models

    def read_attachments() -> tuple[tuple[Attachment, ...], tuple[str, ...]]:
        from dagtui.session.mentions import read_mentions

        mentions = read_mentions(text, session.workspace)
        return mentions.attachments, mentions.notices

    session = controller.session
    attachments, notices = await abandonable(read_attachments) if "@" in text else ((), ())
    if session.running:
        await session.submit(Steer(text, attachments))
    else:
        if plan and plan.inputs:
            if (values := await inputs.ask_for_missing(plan, options.get("inputs", {}))) is None:
                return False
            options["inputs"] = values
        if needs_model(plan) and not await models.make_ready(controller):
            return False
        await session.submit(StartRun(text, attachments, plan, **options))
    for notice in notices:
        controller.screen.say(notice)
    return True


async def send_command(controller: Controller, command: Command) -> None:
    """Send a command. Retrying a step of a run that has ended resumes that run."""
    if isinstance(command, RetryStep) and not controller.session.running:
        await resume(controller, ResumeRun(retry=command))
    else:
        await controller.session.submit(command)
        controller.screen.paint()


async def resume(controller: Controller, command: ResumeRun) -> None:
    """Resume the run on show, after settling with the user which models it goes on with."""
    from dagtui.ui.flows import models

    async with controller.in_order:
        run = next(
            (each for each in controller.session.runs if each.id == command.run), controller.session.run
        )
        # After a follow-up, even a plan of commands is planned again by a model.
        if run and (run.follow_ups or needs_model(written_plan(run))):
            agreed = await models.agree_on_models(controller, run)
            if not (agreed and await models.make_ready(controller)):
                return
        await controller.session.submit(command)
    _show_latest(controller)


def _show_latest(controller: Controller) -> None:
    controller.screen.chat.following = True
    controller.screen.paint()
