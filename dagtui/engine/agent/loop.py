"""The agent loop: ask the model, run the tools that it calls, and go on until it gives a result.

Each move follows from the messages so far. So an agent that was interrupted goes on from its stored messages,
and no reply is asked for twice.
"""

import asyncio
from collections.abc import Sequence
from itertools import groupby
from typing import NoReturn, Protocol

from dagtui.engine.agent.compaction import ContextWindow
from dagtui.engine.agent.repetition import MAX_REPEATS, Repetition
from dagtui.engine.prompts import paragraphs, prompt
from dagtui.figures import counted
from dagtui.messages import Message, ToolCall
from dagtui.models.protocol import AccountError, ModelError
from dagtui.tools.protocol import ToolResult

CALLS_AT_ONCE = 8


class Model(Protocol):
    async def reply(self, context: ContextWindow, *, tools_allowed: bool = True) -> Message:
        """Give the model's next message, after shortening the context if it does not fit."""


class Tools(Protocol):
    def begin_turn(self) -> None:
        """Note that the model is about to see the results so far."""

    def only_reads(self, call: ToolCall) -> bool: ...

    async def run(self, call: ToolCall) -> ToolResult:
        """Run one call. An error that the model could correct is a failed result, and is not raised."""


class Supervisor(Protocol):
    """Whoever set the agent to work."""

    def take_messages(self) -> list[str]:
        """Give what the user has said since the last time."""

    async def accepts(self, result: str) -> bool:
        """Say whether the agent may finish with this result.

        If not, the reason is among the next messages.
        """


class AgentStopped(Exception):
    """The agent ended without a result. Its `report` says how far it came."""

    def __init__(self, reason: str, report: str | None) -> None:
        super().__init__(reason)
        self.report = report


class Agent:
    def __init__(self, context: ContextWindow, model: Model, tools: Tools, supervisor: Supervisor) -> None:
        self._context, self._model, self._tools, self._supervisor = context, model, tools, supervisor
        self._repetition = Repetition()

    async def work(self, max_turns: int, turns_taken: int = 0) -> str:
        while True:
            last = self._context.messages[-1]
            if last.role == "assistant" and last.tool_calls:
                await self._run_calls(last.tool_calls)
            elif last.role == "assistant" and await self._supervisor.accepts(last.text.strip()):
                return last.text.strip()
            if turns_taken >= max_turns:
                await self._stop(f"No result after {counted(max_turns, 'model turn')} (max_turns).")
            self._context.add(await self._ask_model(self._context))
            turns_taken += 1

    async def _ask_model(self, context: ContextWindow, *, tools_allowed: bool = True) -> Message:
        for text in self._supervisor.take_messages():
            context.add(Message.of("user", text))
        self._tools.begin_turn()
        return await self._model.reply(context, tools_allowed=tools_allowed)

    async def _run_calls(self, calls: Sequence[ToolCall]) -> None:
        """Run a turn's calls in order. Neighbours that only read run side by side, a few at a time."""
        for only_reads, group in groupby(calls, key=self._tools.only_reads):
            neighbours = list(group)
            for batch in [neighbours] if only_reads else [[call] for call in neighbours]:
                results = zip(batch, await self._run_together(batch), strict=True)
                repeats = [(self._add_result(call, result), call.name) for call, result in results]
                if (worst := max(repeats))[0] >= MAX_REPEATS:
                    await self._stop(
                        f"Stuck: the same {worst[1]} call gave the same result {MAX_REPEATS} times."
                    )

    async def _run_together(self, calls: Sequence[ToolCall]) -> list[ToolResult]:
        if len(calls) == 1:  # A task group would wrap what a tool raises to end the agent's work.
            return [await self._tools.run(calls[0])]
        places = asyncio.Semaphore(CALLS_AT_ONCE)

        async def in_turn(call: ToolCall) -> ToolResult:
            async with places:
                return await self._tools.run(call)

        async with asyncio.TaskGroup() as together:
            running = [together.create_task(in_turn(call)) for call in calls]
        return [task.result() for task in running]

    def _add_result(self, call: ToolCall, result: ToolResult) -> int:
        """Add a call's result to the messages, and say how often it has been repeated."""
        repeats = self._repetition.count(call, result, only_reads=self._tools.only_reads(call))
        nudge = prompt("step_repeated") if repeats > 1 else ""
        self._context.add(Message.result(call, paragraphs(result.output, nudge), *result.images))
        return repeats

    async def _stop(self, reason: str) -> NoReturn:
        """Give the model one last turn, with no tools, so that what it has learnt is not lost.

        Neither the request nor the report is recorded. An agent that went on from them after an interruption
        would report its failure, and that would be taken for a result.
        """
        close_open_calls(self._context, begun=0)
        last_turn = Message.of("user", prompt("step_last_turn", reason=reason))
        unrecorded = ContextWindow([*self._context.messages, last_turn])
        try:
            report = (await self._ask_model(unrecorded, tools_allowed=False)).text.strip()
        except AccountError:
            raise
        except ModelError as error:
            raise AgentStopped(f"{reason} It could not report on its work. {error.cause}", None) from None
        raise AgentStopped(reason, report or None)


def close_open_calls(context: ContextWindow, begun: int) -> None:
    """Answer the last turn's calls that have no result, and run none. The first `begun` of its calls began.

    Providers refuse a call with no result. One that was cut off may have had its effect, so only the model
    can decide whether to make it again.
    """
    answered = 0
    for message in reversed(context.messages):
        if message.role == "assistant":
            for place, call in enumerate(message.tool_calls[answered:], answered):
                context.add(Message.result(call, prompt("call_cut_off" if place < begun else "call_not_run")))
            return
        answered += message.role == "tool"
