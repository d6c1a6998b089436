"""A step's tools as the agent loop calls them, with an event before and after each call."""

from dagtui.engine.steps.agent_model import size_of
from dagtui.engine.steps.attempt import Attempt, StepFailed
from dagtui.engine.steps.tools.fail_step import FailStep
from dagtui.engine.steps.tools.read_result import ReadResult
from dagtui.events import StepIterated, ToolStarted
from dagtui.messages import ToolCall
from dagtui.redaction import redact
from dagtui.tools.protocol import StepScope, ToolResult, ToolSpec


async def offered_tools(attempt: Attempt, budget: int) -> tuple[ToolSpec, ...]:
    """List the step's tools. MCP tools are left out until the list takes at most half of the budget."""
    specs = await attempt.scope.tools.specs(attempt.member.tools)
    # Small models call read_result whenever it is there. It comes last, to keep the shared prefix long.
    offered = (*specs, FailStep().spec(), *[ReadResult(attempt.round).spec()] * attempt.round.has_results)
    while (extra := [spec for spec in offered if "__" in spec.name]) and size_of(offered) > budget // 2:
        needless = min(reversed(extra), key=lambda spec: spec.name == attempt.step.spec.tool_hint)
        offered = tuple(spec for spec in offered if spec is not needless)
        message = "Some MCP tools do not fit the model's context window, and steps do without them."
        attempt.scope.journal.warn_once("TOOLS_LEFT_OUT", message)
    return offered


class AgentTools:
    """`room` is the tokens that the briefing leaves for the work."""

    def __init__(self, attempt: Attempt, specs: tuple[ToolSpec, ...], room: int) -> None:
        self._attempt = attempt
        self._reading = {spec.name for spec in specs if spec.read_only}
        self._calls_made = 0
        # At about three bytes to a token, one result takes under half of the room.
        limits = StepScope(
            *attempt.address,
            attempt.timeout.paused,
            result_bytes=max(600, room * 5 // 4),
            unconfined=attempt.step.spec.unconfined,
        )
        own_tools = (ReadResult(attempt.round), FailStep())
        self._tools = attempt.scope.tools.for_step(limits, own_tools, attempt.member.tools)

    async def aclose(self) -> None:
        await self._tools.aclose()

    def begin_turn(self) -> None:
        self._tools.begin_turn()

    def only_reads(self, call: ToolCall) -> bool:
        return call.name in self._reading

    async def run(self, call: ToolCall) -> ToolResult:
        self._calls_made += 1
        attempt, number = self._attempt, str(self._calls_made)
        confined = await self._tools.is_confined(call.name, call.arguments)
        attempt.emit(ToolStarted(*attempt.address, number, call.name, call.arguments, confined))
        result = await self._result_of(number, call)
        ending = (result.failed, result.exit_code, result.sources)
        round_number, step = attempt.address
        attempt.emit(
            StepIterated(
                round_number,
                step,
                call.name,
                call.arguments,
                result.output,
                number,
                *ending,
                confined=result.confined,
            )
        )
        if call.name == FailStep.name and not result.failed:
            raise StepFailed(result.output)
        return result

    async def _result_of(self, number: str, call: ToolCall) -> ToolResult:
        if call.fault:
            return ToolResult(redact(call.fault), failed=True)
        if not self.only_reads(call):
            await self._attempt.scope.journal.saved()
        return await self._tools.call(number, call.name, call.arguments)
