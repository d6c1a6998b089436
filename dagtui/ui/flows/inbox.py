"""The inbox: answering, one after another, all that steps are waiting to ask the user."""

from dagtui.commands import AnswerQuestion, Approve
from dagtui.events import ApprovalAsked, Choice, QuestionAsked
from dagtui.settings.schema import Permissions
from dagtui.state import RunState
from dagtui.text import one_line
from dagtui.ui.controller.controller import Controller
from dagtui.ui.dialogs import dialog
from dagtui.ui.dialogs.approval import ApprovalDialog, ConfirmDialog, FanOutDialog
from dagtui.ui.dialogs.inbox import InboxDialog, Move, Outcome
from dagtui.ui.dialogs.question import QuestionDialog
from dagtui.ui.flows.permissions import use_sandbox_here
from dagtui.ui.flows.sending import send_command, send_message
from dagtui.ui.replies import read_yes_or_no
from dagtui.ui.widgets.bar import asker

Asked = ApprovalAsked | QuestionAsked


async def go_through(controller: Controller, typed: str = "") -> None:
    """Show what waits, oldest first, until nothing does or the user closes the inbox.

    `typed` is a yes or a no that was sent from the prompt. It only proposes the first answer, since the bar
    shows too little of a request for it to be allowed from there.
    """
    run = controller.session.run
    shown: InboxDialog | None = None
    asked, guarded = _first(controller), bool(typed)
    try:
        while run and asked:
            previous, shown = shown, _dialog(run, asked, typed)
            controller.inbox = shown
            controller.show_inbox()
            outcome = await shown.ask_after(previous, guarded=guarded)
            if outcome is None:
                return
            await _act_on(controller, asked, outcome)
            was_passed_over = isinstance(outcome, Move) and asked in controller.waiting
            asked, typed, guarded = _after(controller, asked), "", not was_passed_over
    finally:
        controller.inbox = None
        if shown:
            shown.leave()


def _first(controller: Controller) -> Asked | None:
    return next(iter(controller.waiting), None)


def _after(controller: Controller, asked: Asked) -> Asked | None:
    return next((other for other in controller.waiting if other.seq > asked.seq), _first(controller))


def _dialog(run: RunState, asked: Asked, typed: str) -> InboxDialog:
    first = ["allow_once" if read_yes_or_no(typed) else "refuse"] if typed else []
    step = run.step(asked.round, asked.step)
    if isinstance(asked, ApprovalAsked):
        return (FanOutDialog if asked.sample else ApprovalDialog)(asked, asker(run, asked), *first)
    if asked.confirm and step:
        return ConfirmDialog(asked, step.spec, *first)
    return QuestionDialog(asked, asker(run, asked), typed)


async def _act_on(controller: Controller, asked: Asked, outcome: Outcome) -> None:
    if isinstance(outcome, Permissions):
        await use_sandbox_here(controller)
        outcome = Approve(asked.id, Choice.ONCE)  # If the new mode left it waiting, it still runs confined.
    if not isinstance(outcome, Move) and asked in controller.waiting:
        await send_command(controller, outcome)


async def answer_or_steer(controller: Controller, text: str, asked: QuestionAsked) -> None:
    """Ask what a message is for that was sent while an agent's question waits. A wrong guess would cost."""
    answer = {str(number): option for number, option in enumerate(asked.options, 1)}.get(text, text)
    choices = [
        dialog.Choice("answer", "Answer the question", "only the step that asked hears it"),
        dialog.Choice("steer", "Steer the run", "re-plans; the question goes on waiting"),
    ]
    about = f"{one_line(asked.question, 400)}\n\n› {one_line(answer, 400)}"
    choice = await dialog.Picker("Is this your answer?", choices, about=about).ask()
    if choice == "steer":
        await send_message(controller, text)
    elif choice and asked in controller.waiting:
        await send_command(controller, AnswerQuestion(asked.id, answer))
    else:
        controller.prompt.give_back(text)
        if choice:
            controller.screen.say("That question is no longer waiting. Your text is back in the prompt.")
