"""The agent loop: ask the model, run the tools that it calls, and go on until it gives a result."""

import asyncio
from collections.abc import Sequence
from itertools import groupby
from typing import Protocol

from dagtui.engine.agent.compaction import ContextWindow
from dagtui.engine.agent.repetition import MAX_REPEATS, Repetition
from dagtui.engine.prompts import paragraphs, prompt
from dagtui.messages import Message, ToolCall
from dagtui.tools.protocol import ToolResult


class Model(Protocol):
    async def reply(self, context: ContextWindow) -> Message:
        """Give the model's next message, after shortening the context if it does not fit."""


class Tools(Protocol):
    def begin_turn(self) -> None:
        """Note that the model is about to see the results so far."""

    def only_reads(self, call: ToolCall) -> bool: ...

    async def run(self, call: ToolCall) -> ToolResult:
        """Run one call. An error that the model could correct is a failed result, and is not raised."""


class Inbox(Protocol):
    def take(self) -> list[str]:
        """Give what the user has said since the last time."""

    def must_be_answered(self) -> bool:
        """Say whether something waits that the agent has to read before it may finish."""


class AgentStopped(Exception):
    """The agent ended without a result."""


class Agent:
    def __init__(self, context: ContextWindow, model: Model, tools: Tools, inbox: Inbox) -> None:
        self._context, self._model, self._tools, self._inbox = context, model, tools, inbox
        self._repetition = Repetition()

    async def work(self, max_turns: int) -> str:
        """Give the text of the first reply that calls no tool and leaves no message of the user's unread."""
        for _ in range(max_turns):
            self._tools.begin_turn()
            for text in self._inbox.take():
                self._context.add(Message.of("user", text))
            reply = await self._model.reply(self._context)
            self._context.add(reply)
            if not reply.tool_calls and not self._inbox.must_be_answered():
                return reply.text.strip()
            await self._run_calls(reply.tool_calls)
        raise AgentStopped(f"No result after {max_turns} model turns.")

    async def _run_calls(self, calls: Sequence[ToolCall]) -> None:
        """Run a turn's calls in order. Neighbours that only read run side by side."""
        for only_reads, group in groupby(calls, key=self._tools.only_reads):
            neighbours = list(group)
            for batch in [neighbours] if only_reads else [[call] for call in neighbours]:
                for call, result in zip(batch, await self._run_together(batch), strict=True):
                    self._add_result(call, result)

    async def _run_together(self, calls: Sequence[ToolCall]) -> list[ToolResult]:
        if len(calls) == 1:  # A task group would wrap what the tool raises to end the agent's work.
            return [await self._tools.run(calls[0])]
        async with asyncio.TaskGroup() as together:
            running = [together.create_task(self._tools.run(call)) for call in calls]
        return [task.result() for task in running]

    def _add_result(self, call: ToolCall, result: ToolResult) -> None:
        repeats = self._repetition.count(call, result, only_reads=self._tools.only_reads(call))
        nudge = prompt("step_repeated") if repeats > 1 else ""
        self._context.add(Message.result(call, paragraphs(result.output, nudge)))
        if repeats >= MAX_REPEATS:
            raise AgentStopped(f"Stuck: the same {call.name} call gave the same result {MAX_REPEATS} times.")
