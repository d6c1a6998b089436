"""A step's tools as the agent loop calls them, with an event before and after each call."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from dagtui.engine.agent.compaction import was_trimmed
from dagtui.engine.context.sections import headed, instructions_within
from dagtui.engine.prompts import paragraphs
from dagtui.engine.prompts.profiles import Profile
from dagtui.engine.steps.agent_model import mcp_tools_among, size_of
from dagtui.engine.steps.attempt import Attempt, StepFailed
from dagtui.engine.steps.tools.fail_step import FailStep
from dagtui.events import StepIterated, ToolStarted
from dagtui.messages import ToolCall
from dagtui.models.tokens import estimate
from dagtui.redaction import redact
from dagtui.tools.protocol import StepTools, Tool, ToolResult, ToolSpec
from dagtui.workspace.paths import require_workspace


async def offered_tools(
    attempt: Attempt, profile: Profile, own_tools: Sequence[Tool[Any]], budget: int
) -> tuple[ToolSpec, ...]:
    """List the step's tools. MCP tools are left out until the list takes at most half of the budget.

    The engine's own come last, because they differ between steps and what steps share should be cached.
    """
    specs = await attempt.scope.tools.specs(attempt.member.tools, profile=profile.name)
    long_pipe = any(
        file.piped and estimate(file.content) > budget // 8 for file in attempt.scope.attached_files
    )
    idle = () if profile.idle_tools_offered or attempt.round.has_results or long_pipe else ("read_result",)
    offered = (*specs, *(tool.spec(profile.name) for tool in own_tools if tool.name not in idle))
    while (extra := mcp_tools_among(offered)) and size_of(offered) > budget // 2:
        needless = min(reversed(extra), key=lambda spec: spec.name == attempt.step.spec.tool_hint)
        offered = tuple(spec for spec in offered if spec is not needless)
        message = "Some MCP tools do not fit the model's context window, and steps do without them."
        attempt.scope.journal.warn_once("TOOLS_LEFT_OUT", message)
    return offered


class AgentTools:
    """`room` is the tokens that the briefing leaves for the work."""

    def __init__(
        self, attempt: Attempt, profile: Profile, dispatcher: StepTools, specs: Sequence[ToolSpec], room: int
    ) -> None:
        self._attempt, self._profile, self._dispatcher, self._room = attempt, profile, dispatcher, room
        self._reading = {spec.name for spec in specs if spec.read_only}
        self._calls_made = 0
        self._instructions_of_this_turn: set[Path] = set()

    def begin_turn(self) -> None:
        require_workspace(self._attempt.scope.survey.workspace)
        self._instructions_of_this_turn.clear()
        self._dispatcher.begin_turn()

    def only_reads(self, call: ToolCall) -> bool:
        return call.name in self._reading

    async def may_read_unasked(self, call: ToolCall) -> bool:
        return self.only_reads(call) and await self._dispatcher.allows(call.name, call.arguments)

    async def run(self, call: ToolCall) -> ToolResult:
        self._calls_made += 1
        attempt, number = self._attempt, str(self._calls_made)
        confined = await self._dispatcher.is_confined(call.name, call.arguments)
        attempt.emit(ToolStarted(*attempt.address, number, call.name, call.arguments, confined))
        result = await self._result_of(number, call)
        attempt.timeout.note_progress()
        attempt.emit(
            StepIterated(
                *attempt.address,
                tool=call.name,
                arguments=call.arguments,
                output=result.output,
                call=number,
                failed=result.failed,
                exit_code=result.exit_code,
                sources=result.sources,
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
        if trace := self._attempt.trace:
            result = await trace.call(self._dispatcher, number, call)
        else:
            result = await self._dispatcher.call(number, call.name, call.arguments)
        if self._profile.nested_instructions and result.paths:
            return replace(result, output=paragraphs(result.output, await self._new_instructions(result)))
        return result

    async def _new_instructions(self, result: ToolResult) -> str:
        """Give the instructions of the subfolders that a call touched, unless the model has them already.

        It has them while they are in its messages. After those were trimmed, it gets them again.
        """
        scope, messages, entries = self._attempt.scope, self._attempt.step.progress.messages, []
        for found in await scope.survey.instructions_above([Path(path) for path in result.paths]):
            heading, text = headed(scope, found)
            whole = (each for each in messages if each.role == "tool" and not was_trimmed(each))
            known = any(heading in result.text for result in whole)
            if not known and found.path not in self._instructions_of_this_turn:
                self._instructions_of_this_turn.add(found.path)
                entries.append((heading, redact(text)))
        return instructions_within(scope, entries, self._room // 6)
