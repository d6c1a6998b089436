"""A step's agent: ask the model, run the tools that it calls, and go on until it gives a result."""

import asyncio
import json
from collections import Counter
from fnmatch import fnmatchcase
from itertools import groupby

from dagtui.engine.agent.compaction import Turns
from dagtui.engine.context.summary import summarise
from dagtui.engine.model_calls import OVERFLOW_RETRIES, Reporter
from dagtui.engine.prompts import paragraphs, prompt
from dagtui.engine.scope import RunScope
from dagtui.engine.steps.briefing import brief
from dagtui.engine.steps.own_tools import FAIL_STEP, READ_RESULT, read_result
from dagtui.engine.steps.timeouts import Deadline
from dagtui.events import StepIterated, StepStarted, StepText, ToolStarted
from dagtui.messages import Message, ToolCall
from dagtui.models.protocol import ContextOverflow, Request
from dagtui.models.tokens import estimate_request
from dagtui.settings.schema import FAST, SMART, Agent, Settings
from dagtui.settings.secrets import redact
from dagtui.state import Heard, RoundState, StepState
from dagtui.state.run import follow_up
from dagtui.tools.protocol import StepScope, ToolResult, ToolSpec

MAX_TURNS = 50
MAX_REPEATS = 5
TOOL_SHARE = 2  # Tools' schemas may take one part in so many of the budget.


class StepFailed(Exception):
    """The step cannot give a result. A command that failed still has its `output`."""

    def __init__(self, reason: str, output: str | None = None) -> None:
        super().__init__(reason)
        self.output = output


def role_of(step: StepState, agent: Agent, settings: Settings) -> str:
    hint = step.spec.model_hint or ""
    roles = {role.lower(): role for role in (FAST, *settings.models)}
    return step.chosen_model or agent.model or roles.get(hint.lower(), SMART)


class StepAgent:
    """One attempt at a step. `prepare` settles its model and its brief; `work` gives its result."""

    def __init__(
        self, scope: RunScope, round_: RoundState, step: StepState, assignee: str | None, deadline: Deadline
    ) -> None:
        self._scope, self._round, self._step, self._deadline = scope, round_, step, deadline
        self._assignee = assignee
        self._agent = scope.settings.agents[assignee] if assignee else Agent()
        self._role = role_of(step, self._agent, scope.settings)
        self._seen: Counter[tuple[str, str, str]] = Counter()
        self._calls_made = self._changes_seen = self._messages_heard = 0

    async def prepare(self) -> StepStarted:
        scope = self._scope
        model = await scope.calls.describe(self._role)
        budget = await scope.calls.budget(self._role)
        self._specs = self._offered(await scope.tools.specs(), budget)
        self._reading = {spec.name for spec in self._specs if spec.read_only}
        self._budget = budget - _size(self._specs)
        self._follow_ups_heard = len(scope.state.follow_ups)
        opening = self._brief()
        self._turns = Turns(opening)
        # At about three bytes to a token, one result takes under half of the room that is left.
        result_bytes = max(600, (self._budget - self._turns.size) * 5 // 4)
        self._limits = StepScope(
            self._round.number, self._step.id, self._deadline.held, result_bytes=result_bytes
        )
        self._tools = scope.tools.for_step(self._limits)
        given = paragraphs(*(message.text for message in opening))
        return StepStarted(self._round.number, self._step.id, model.name, self._assignee, given)

    async def work(self) -> str:
        for _ in range(MAX_TURNS):
            self._tools.begin_turn()
            self._hear_user()
            reply = await self._ask()
            if not reply.tool_calls and not self._unheard_messages():
                return reply.text.strip()
            self._turns.add(reply, *await self._run_calls(reply.tool_calls))
        raise StepFailed(f"No result after {MAX_TURNS} model turns.")

    def _brief(self) -> tuple[Message, Message]:
        names = [spec.name for spec in self._specs]
        return brief(self._scope, self._round, self._step, self._agent, names, self._budget)

    def _offered(self, specs: tuple[ToolSpec, ...], budget: int) -> tuple[ToolSpec, ...]:
        if (wanted := self._agent.tools) is not None:
            specs = tuple(spec for spec in specs if any(fnmatchcase(spec.name, each) for each in wanted))
        # Small models call read_result whenever it is there. It comes last, to keep the shared prefix long.
        offered = (*specs, FAIL_STEP, *[READ_RESULT] * self._round.has_results)
        while (extra := [s for s in offered if "__" in s.name]) and _size(offered) > budget // TOOL_SHARE:
            needless = min(reversed(extra), key=lambda spec: spec.name == self._step.spec.tool_hint)
            offered = tuple(spec for spec in offered if spec is not needless)
            message = "Some MCP tools do not fit the model's context window, and steps do without them."
            self._scope.journal.warn_once("TOOLS_LEFT_OUT", message)
        return offered

    def _unheard_messages(self) -> list[str]:
        return [entry.text for entry in self._step.log if isinstance(entry, Heard)][self._messages_heard :]

    def _hear_user(self) -> None:
        follow_ups = [each.text for each in self._scope.state.follow_ups[self._follow_ups_heard :]]
        messages = self._unheard_messages()
        self._follow_ups_heard += len(follow_ups)
        self._messages_heard += len(messages)
        for text in (*map(follow_up, follow_ups), *(f"[User message]: {each}" for each in messages)):
            self._turns.add(Message.of("user", text))

    async def _ask(self) -> Message:
        call, overflows = f"step:{self._step.id}", 0
        while True:
            await self._turns.fit(self._budget, self._summarise)
            request = Request(call, self._role, self._turns.messages, self._specs)
            try:
                return await self._scope.calls.complete(request, self._watcher(call, self._role))
            except ContextOverflow:
                if (overflows := overflows + 1) > OVERFLOW_RETRIES:
                    raise
                told = await self._scope.calls.budget(self._role) - _size(self._specs)
                self._budget = min(told, self._turns.size * 2 // 3)
                self._turns.reopen(self._brief())

    async def _summarise(self, entries: list[tuple[str, str]], tokens: int) -> str | None:
        return await summarise(
            self._scope.calls, self._watcher("compact", FAST), "compact_step", entries, tokens
        )

    def _watcher(self, call: str, role: str) -> "_StepWatcher":
        return _StepWatcher(self._scope, self._round.number, call, role, self._step.id, self._deadline)

    async def _run_calls(self, calls: tuple[ToolCall, ...]) -> list[Message]:
        """Run a turn's calls in order, those that only read side by side."""
        results: list[Message] = []
        for only_reads, group in groupby(calls, key=lambda call: call.name in self._reading):
            neighbours = list(group)
            for batch in [neighbours] if only_reads else [[call] for call in neighbours]:
                async with asyncio.TaskGroup() as together:
                    running = [together.create_task(self._run_call(call)) for call in batch]
                results += [
                    self._checked(call, task.result()) for call, task in zip(batch, running, strict=True)
                ]
        return results

    async def _run_call(self, call: ToolCall) -> str:
        self._calls_made += 1
        number, step, name = self._round.number, self._step.id, str(self._calls_made)
        self._scope.journal.emit(ToolStarted(number, step, name, call.name, call.arguments))
        result = await self._result_of(name, call)
        output = redact(result.output)
        ended = (result.failed, result.exit_code, result.sources)
        self._scope.journal.emit(StepIterated(number, step, call.name, call.arguments, output, name, *ended))
        return output

    async def _result_of(self, name: str, call: ToolCall) -> ToolResult:
        if call.fault:
            return ToolResult(call.fault, failed=True)
        if call.name == FAIL_STEP.name:
            return ToolResult(str(call.arguments.get("reason") or "The step gave up, with no reason given."))
        if call.name == READ_RESULT.name:
            return read_result(self._round, self._limits, call.arguments)
        offered = [spec.name for spec in self._specs]
        if self._agent.tools is not None and call.name not in offered:
            return ToolResult(f"You have no tool {call.name}. Yours are: {', '.join(offered)}.", failed=True)
        if call.name not in self._reading:
            await self._scope.journal.saved()
        return await self._tools.call(name, call.name, call.arguments)

    def _checked(self, call: ToolCall, output: str) -> Message:
        """End the step if it gave up or is going round in circles. A file changed since is progress."""
        if call.name == FAIL_STEP.name and not call.fault:
            raise StepFailed(output)
        key = (call.name, json.dumps(call.arguments, sort_keys=True), output)
        if len(self._step.changes) > self._changes_seen:
            self._seen, self._changes_seen = Counter({key: self._seen[key]}), len(self._step.changes)
        self._seen[key] += 1
        if self._seen[key] >= MAX_REPEATS:
            raise StepFailed(f"Stuck: the same {call.name} call gave the same result {MAX_REPEATS} times.")
        nudge = prompt("step_repeated") if self._seen[key] > 1 else ""
        return Message.result(call, paragraphs(output, nudge))


def _size(specs: tuple[ToolSpec, ...]) -> int:
    return estimate_request(Request("", "", (), specs))


class _StepWatcher(Reporter):
    def __init__(self, scope: RunScope, number: int, call: str, role: str, step: str, deadline: Deadline):
        super().__init__(scope.journal, number, call, role, step)
        self._deadline = deadline

    def text(self, delta: str) -> None:
        if self._step and self._call != "compact":
            self._journal.emit(StepText(self._round, self._step, delta))

    def queued(self, waiting: bool) -> None:
        self._deadline.hold(waiting)
