"""A step's model as the agent loop calls it: within its window, and reporting as the step's events."""

from collections.abc import Awaitable, Callable, Sequence

from dagtui.engine.agent.compaction import ContextWindow
from dagtui.engine.conversation.summary import summarise
from dagtui.engine.model_calls import OVERFLOW_RETRIES, Reporter
from dagtui.engine.shaping import complete_constrained
from dagtui.engine.steps.attempt import Attempt
from dagtui.events import StepText
from dagtui.messages import Message
from dagtui.models.protocol import ContextOverflow, Request
from dagtui.models.tokens import estimate_request
from dagtui.plan.schemas import Schema
from dagtui.settings.schema import FAST
from dagtui.tools.protocol import ToolSpec
from dagtui.tools.registry import is_mcp_tool


def size_of(tools: Sequence[ToolSpec]) -> int:
    """Give the tokens that offering these tools adds to a request."""
    return estimate_request(Request("", "", (), tuple(tools)))


def mcp_tools_among(tools: Sequence[ToolSpec]) -> list[ToolSpec]:
    return [tool for tool in tools if is_mcp_tool(tool.name)]


class AgentModel:
    """`budget` is the tokens left for messages. `brief` writes the opening messages for a budget.

    `offered` lists the step's tools as they are now, since an MCP server may change its own at any time.
    """

    def __init__(
        self,
        attempt: Attempt,
        role: str,
        tools: tuple[ToolSpec, ...],
        budget: int,
        brief: Callable[[int], Awaitable[Sequence[Message]]],
        offered: Callable[[], Awaitable[tuple[ToolSpec, ...]]],
    ) -> None:
        self._attempt, self._role, self._tools = attempt, role, tools
        self._budget, self._brief, self._offered = budget, brief, offered

    async def reply(
        self, context: ContextWindow, *, tools_allowed: bool = True, schema: Schema | None = None
    ) -> Message:
        calls, name, overflows = self._attempt.scope.calls, f"step:{self._attempt.step.id}", 0
        await self._follow_mcp_servers()
        while True:
            await context.fit(self._budget, self._summarise)
            request = Request(name, self._role, context.messages, self._tools, tools_allowed=tools_allowed)
            reporter = _StepReporter(self._attempt, name, self._role)
            try:
                if schema:
                    return await complete_constrained(calls, request, schema, reporter)
                return await calls.complete(request, reporter)
            except ContextOverflow:
                if (overflows := overflows + 1) > OVERFLOW_RETRIES:
                    raise
                # The window is smaller than it was said to be. The error may have named the real one.
                corrected = await calls.budget(self._role) - size_of(self._tools)
                self._budget = min(corrected, context.size * 2 // 3)
                context.replace_opening(await self._brief(self._budget))

    async def _follow_mcp_servers(self) -> None:
        """A change of tools ends the provider's cache of the step, so only MCP servers may cause one."""
        if self._attempt.scope.settings.mcp:
            now = await self._offered()
            if mcp_tools_among(now) != mcp_tools_among(self._tools):
                self._budget += size_of(self._tools) - size_of(now)
                self._tools = now

    async def _summarise(self, entries: list[tuple[str, str]], tokens: int) -> str | None:
        reporter = _StepReporter(self._attempt, "compact", FAST)
        return await summarise(self._attempt.scope.calls, reporter, "compact_step", entries, tokens)


class _StepReporter(Reporter):
    def __init__(self, attempt: Attempt, call: str, role: str) -> None:
        super().__init__(attempt.scope.journal, attempt.round.number, call, role, attempt.step.id)
        self._attempt = attempt

    def text(self, delta: str) -> None:
        if self._call != "compact":
            self._attempt.emit(StepText(*self._attempt.address, delta))

    def queued(self, waiting: bool) -> None:
        self._attempt.timeout.pause(waiting)
