"""A step's `schema`, which its agent's result must fit."""

from collections.abc import Sequence

from dagtui.engine.agent.compaction import ContextWindow
from dagtui.engine.shaping import schema_prompt, shaped
from dagtui.engine.steps.agent_model import AgentModel
from dagtui.engine.steps.attempt import Attempt
from dagtui.messages import Message
from dagtui.state import ToolUse
from dagtui.text import one_line


class ResultSchema:
    """Both the agent's model and a `Review` of its result. With no schema, it changes nothing.

    A reply that fits is stripped to bare JSON. One that does not goes back with its faults, and the next
    reply is held to the schema by the server. The first cannot be, since a constrained model calls no tool.
    """

    chances = 3

    def __init__(self, attempt: Attempt, model: AgentModel) -> None:
        self._step, self._model, self._schema = attempt.step, model, attempt.step.spec.schema
        self._mending = False
        self.failure: str | None = None

    async def reply(self, context: ContextWindow, *, tools_allowed: bool = True) -> Message:
        constrained = self._mending and tools_allowed and not _is_stuck(self._step.tool_uses)
        self._mending = False
        reply = await self._model.reply(
            context, tools_allowed=tools_allowed, schema=self._schema if constrained else None
        )
        if self._schema is None or not tools_allowed:
            return reply
        if reply.tool_calls:
            self._mending = _cannot_stop_calling(reply, self._step.tool_uses)
            return reply
        result = await shaped(reply.text, self._schema)
        return reply if result.faults else reply.with_text(result.text)

    async def objection(self, result: str) -> str | None:
        if self._schema is None or not (found := await shaped(result, self._schema)).faults:
            return None
        self._mending, self.failure = True, misfit_reason(found.faults)
        if _is_stuck(self._step.tool_uses):
            self.failure = f"{one_line(self._step.tool_uses[-1].output)} No result fitted the schema."
        return schema_prompt("schema_misfit", self._schema, faults=found.listed)


def misfit_reason(faults: Sequence[str]) -> str:
    return f"The result does not fit the schema. {one_line('; '.join(faults), 400).rstrip('.')}."


def _is_stuck(uses: Sequence[ToolUse]) -> bool:
    """An agent that could not read its file must stay free to give up. Forced to fill a form, it invents."""
    return bool(uses) and uses[-1].failed


def _cannot_stop_calling(reply: Message, uses: Sequence[ToolUse]) -> bool:
    """A small model may write out its result turn after turn, each time beside a call that it has made."""
    made = [(use.tool, use.arguments) for use in uses]
    return reply.text.startswith("{") and all(
        (call.name, call.arguments) in made for call in reply.tool_calls
    )
