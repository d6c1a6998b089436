"""The `ask_user` tool."""

from typing import TYPE_CHECKING, Annotated

from msgspec import Meta, Struct

from dagtui.engine.steps.attempt import Attempt
from dagtui.errors import DagtuiError
from dagtui.tools.tool import Tool, ToolResult

if TYPE_CHECKING:
    from dagtui.tools.context import ToolContext

MOST_OPTIONS = 9  # One key answers with each.
LONGEST_QUESTION = 4000


class Arguments(Struct, frozen=True):
    question: str
    options: Annotated[tuple[str, ...], Meta(description="Likely answers, best first.")] = ()


class AskUser(Tool[Arguments]):
    name = "ask_user"
    description = (
        "Ask the user one short question and wait for the answer. Use it only when the choice is theirs, "
        "a wrong guess would waste the work, and the folder cannot tell you."
    )
    arguments = Arguments
    access = None

    def __init__(self, attempt: Attempt) -> None:
        self._attempt = attempt

    async def run(self, arguments: Arguments, context: "ToolContext") -> ToolResult:
        question = arguments.question.strip()
        options = tuple(dict.fromkeys(filter(None, map(str.strip, arguments.options))))
        if not 0 < len(question) <= LONGEST_QUESTION:
            raise DagtuiError(f"question must have from 1 to {LONGEST_QUESTION:,} characters.")
        if len(options) > MOST_OPTIONS:
            raise DagtuiError(
                f"Give at most {MOST_OPTIONS} options. The user can always type another answer."
            )
        attempt = self._attempt
        with attempt.timeout.paused():
            async with attempt.scheduler.slots.lent(attempt.step.id):
                answer = await attempt.scope.questions.ask(*attempt.address, question, options)
        if not answer:
            return ToolResult("The user left this to you. Choose what seems best, and say what you chose.")
        return ToolResult(f"The user answered: {answer}")
