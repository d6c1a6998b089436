"""Putting a run's approvals and questions to the editor, one at a time."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress

from acp import RequestError, schema

from dagtui.acp.client import Editor, Update
from dagtui.acp.content import message, plain
from dagtui.acp.tool_calls import ToolCalls
from dagtui.commands import AnswerQuestion, Approve, MessageStep, ResumeRun
from dagtui.errors import DagtuiError
from dagtui.events import ApprovalAsked, Choice, QuestionAsked, RunStatus
from dagtui.session.session import Session
from dagtui.state import RunState
from dagtui.text import one_line

log = logging.getLogger(__name__)

_Asked = ApprovalAsked | QuestionAsked


class Asker:
    """A lasting yes often settles the requests behind it, so the editor is only ever given the oldest.

    An editor with no forms cannot ask for text within a turn. There the question is put `in_chat`, the turn
    ends, and the next prompt is the answer. `wake` is called when a request has ended.
    """

    def __init__(self, session: Session, editor: Editor, wake: Callable[[], None]) -> None:
        self._session, self._editor, self._wake = session, editor, wake
        self._asked: _Asked | None = None
        self._task: asyncio.Task[None] | None = None

    @property
    def in_chat(self) -> QuestionAsked | None:
        asked = self._asked
        return asked if isinstance(asked, QuestionAsked) and not self._task and self._waits(asked) else None

    @property
    def cut_off(self) -> QuestionAsked | None:
        """The question in the chat that a stored run ended on. Some clients restart the agent every turn."""
        run = self._session.run
        is_stopped = run and run.status in (RunStatus.CANCELLED, RunStatus.INTERRUPTED)
        return next(iter(run.unanswered), None) if run and is_stopped and not self._editor.has_forms else None

    async def ask_next(self, shown: RunState, calls: ToolCalls) -> None:
        """Withdraw a request that no longer waits, and put the oldest of those in the `shown` state."""
        if self._asked and self._waits(self._asked):
            return
        self.withdraw()
        self._asked = asked = next(filter(self._waits, shown.questions.values()), None)
        if isinstance(asked, QuestionAsked) and not asked.confirm and not self._editor.has_forms:
            await self._editor.show([in_words(asked)])
        elif asked:
            self._task = asyncio.create_task(self._ask(asked, calls))

    async def answer_in_chat(self, asked: QuestionAsked, text: str) -> None:
        numbered = {str(number): option for number, option in enumerate(asked.options, 1)}
        answer = numbered.get(text.strip().rstrip("."), text)
        if self._waits(asked):
            self._session.send(AnswerQuestion(asked.id, answer))
        else:
            await self._session.submit(ResumeRun())
            self._session.send(MessageStep(asked.step, f"You asked: {asked.question}\nMy answer: {answer}"))

    def withdraw(self) -> None:
        if self._task:
            self._task.cancel()
        self._asked = self._task = None

    def _waits(self, asked: _Asked) -> bool:
        run = self._session.run
        return bool(run and self._session.running and asked.id in run.questions)

    async def _ask(self, asked: _Asked, calls: ToolCalls) -> None:
        answer: Approve | AnswerQuestion | None = None
        try:
            answer = await self._answer(asked, calls)
        except (RequestError, ValueError, ConnectionError) as error:
            log.warning("The editor could not ask the user: %s", error)
            if isinstance(asked, ApprovalAsked):
                answer = Approve(asked.id, Choice.REFUSE, "The editor could not ask the user.")
            elif asked.confirm:
                answer = AnswerQuestion(asked.id, "")
            else:
                self._editor.has_forms = False  # So the question is put again, in the chat.
        self._asked = self._task = None
        if answer:
            with suppress(DagtuiError):  # It was withdrawn at the same moment.
                self._session.send(answer)
        self._wake()

    async def _answer(self, asked: _Asked, calls: ToolCalls) -> Approve | AnswerQuestion:
        if isinstance(asked, ApprovalAsked):
            return Approve(asked.id, await self._choose(asked, calls, _choices(asked)))
        if asked.confirm:
            yes, no = asked.options
            choice = await self._choose(asked, calls, {Choice.ONCE: yes, Choice.REFUSE: no})
            return AnswerQuestion(asked.id, yes if choice is Choice.ONCE else no)
        entered = await self._editor.fill_in(asked.question, _fields(asked))
        return AnswerQuestion(asked.id, str(entered.get("answer") or entered.get("choice") or ""))

    async def _choose(self, asked: _Asked, calls: ToolCalls, choices: dict[Choice, str]) -> Choice:
        call = calls.asking(asked)
        stands_alone = not calls.is_open(call.tool_call_id)
        if stands_alone:
            pending = schema.ToolCallStart(
                tool_call_id=call.tool_call_id, title=call.title or "", kind=call.kind, status="pending"
            )
            await self._editor.show([pending])
        options = [
            schema.PermissionOption(option_id=choice.value, name=name, kind=_KINDS[choice])
            for choice, name in choices.items()
        ]
        chosen = await self._editor.permit(call, options)
        choice = Choice(chosen) if chosen and chosen in choices else Choice.REFUSE
        if stands_alone:
            status: schema.ToolCallStatus = "failed" if choice is Choice.REFUSE else "completed"
            await self._editor.show([schema.ToolCallProgress(tool_call_id=call.tool_call_id, status=status)])
        return choice


_KINDS: dict[Choice, schema.PermissionOptionKind] = {
    Choice.ONCE: "allow_once",
    Choice.SAMPLE: "allow_once",
    Choice.CONVERSATION: "allow_always",
    Choice.ALWAYS: "allow_always",
    Choice.REFUSE: "reject_once",
}


def _choices(asked: ApprovalAsked) -> dict[Choice, str]:
    choices = {Choice.ONCE: "Allow"}
    if asked.sample:
        choices[Choice.SAMPLE] = f"Try {asked.sample} first"
    if rules := one_line(", ".join(asked.rules), 80):
        choices[Choice.CONVERSATION] = f"Allow {rules} in this conversation"
        choices[Choice.ALWAYS] = f"Always allow {rules} in this folder"
    return choices | {Choice.REFUSE: "Refuse"}


def _fields(asked: QuestionAsked) -> dict[str, schema.ElicitationStringPropertySchema]:
    field = schema.ElicitationStringPropertySchema
    if not asked.options:
        return {"answer": field(type="string", title="Your answer")}
    return {
        "choice": field(type="string", title="Choose one", enum=list(asked.options)),
        "answer": field(type="string", title="Or write another answer"),
    }


def in_words(asked: QuestionAsked) -> Update:
    options = "\n".join(f"{number}. {plain(option)}" for number, option in enumerate(asked.options, 1))
    how = "Reply with a number or in your own words" if options else "Reply here"
    parts = (asked.question, options, f"> {how}. The step waits for you.")
    return message("\n\n" + "\n\n".join(filter(None, parts)) + "\n\n")
