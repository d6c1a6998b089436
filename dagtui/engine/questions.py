"""The questions that steps have put to the user, and that wait for an answer."""

import asyncio

from dagtui.commands import AnswerQuestion
from dagtui.engine.journal import Journal
from dagtui.errors import DagtuiError
from dagtui.events import QuestionAnswered, QuestionAsked


class Questions:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._waiting: dict[str, tuple[QuestionAsked, asyncio.Future[str]]] = {}

    async def ask(
        self, round_number: int, step: str, question: str, options: tuple[str, ...], *, confirm: bool = False
    ) -> str:
        # The event's own number makes the id unique in the run, across its attempts too.
        asked = QuestionAsked(
            round_number, step, f"ask{self._journal.state.seq + 1}", question, options, confirm
        )
        answer: asyncio.Future[str] = asyncio.get_running_loop().create_future()
        self._waiting[asked.id] = (asked, answer)
        try:
            self._journal.emit(asked)
            return await answer
        finally:
            del self._waiting[asked.id]

    def answer(self, command: AnswerQuestion) -> None:
        if command.id not in self._waiting or self._waiting[command.id][1].done():
            raise DagtuiError("That question is no longer waiting.")
        asked, answer = self._waiting[command.id]
        answer.set_result(command.text.strip())
        self._journal.emit(QuestionAnswered(asked.round, asked.step, asked.id, answer.result()))
