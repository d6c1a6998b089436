"""Answering what a step is waiting to ask the user."""

from dagtui.commands import Approve
from dagtui.events import Choice, QuestionAsked
from dagtui.settings.schema import Permissions
from dagtui.ui.controller.controller import Controller
from dagtui.ui.dialogs.approval import ApprovalDialog
from dagtui.ui.dialogs.question import QuestionDialog
from dagtui.ui.flows.permissions import use_sandbox_here
from dagtui.ui.flows.sending import send_command


async def answer_oldest(controller: Controller) -> None:
    """Ask the oldest question. The next one stays shut, so that a key pressed twice allows nothing unseen."""
    run = controller.session.run
    if run is None or not run.questions:
        return
    asked = next(iter(run.questions.values()))
    step = run.step(asked.round, asked.step)
    who, waiting = step.spec.label if step else asked.step, len(run.questions)
    if isinstance(asked, QuestionAsked):
        controller.question_dialog = QuestionDialog(asked, who, waiting)
    else:
        controller.question_dialog = ApprovalDialog(asked, who, waiting)
    try:
        answer = await controller.question_dialog.ask()
    finally:
        controller.question_dialog = None
    if isinstance(answer, Permissions):
        await use_sandbox_here(controller)
        answer = Approve(asked.id, Choice.ONCE)  # If the new mode left it waiting, it still runs confined.
    if answer and asked.id in run.questions:
        await send_command(controller, answer)
