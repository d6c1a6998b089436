"""Telling a slow or busy server from a stream that has stalled."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from dagtui.models.protocol import Watcher

FIRST_TOKEN = 300.0  # a model may be loading, or thinking in silence
NEXT_TOKEN = 60.0
NEXT_TOKEN_WITH_TOOLS = 300.0  # many servers hold a tool call back until it is whole
SLOWEST_READING = 5.0  # tokens of prompt a second, on a CPU
QUEUED_AFTER = 3.0
TICK = 0.5


@dataclass(eq=False)
class PendingRequest:
    """One request at a server. `heard` is when it last showed a sign of life."""

    prompt_tokens: int
    has_tools: bool
    limit: float | None
    heard: float = 0.0
    begun: bool = False
    queued: bool = False


@dataclass
class StallMonitor:
    """The requests in flight at one server, oldest first.

    A server of the user's `own` may be slow, and may serve one request at a time until it shows otherwise.
    """

    own: bool
    turns: list[PendingRequest] = field(default_factory=list)
    parallel: bool = False

    def hear(self, turn: PendingRequest) -> None:
        turn.heard = asyncio.get_running_loop().time()
        if not turn.begun:
            turn.begun = True
        elif not self.parallel:
            self.parallel = any(other.begun for other in self.turns if other is not turn)

    def allowance(self, turn: PendingRequest) -> float:
        """Give the seconds of silence after which a request has stalled."""
        if turn.limit:
            return turn.limit
        usual = FIRST_TOKEN if not turn.begun else NEXT_TOKEN_WITH_TOOLS if turn.has_tools else NEXT_TOKEN
        # Reading any request's prompt holds up the writing of all the others.
        unread = sum(other.prompt_tokens for other in self.turns if not other.begun) if self.own else 0
        return usual + unread / SLOWEST_READING

    def _is_behind(self, turn: PendingRequest) -> bool:
        if not self.own or self.parallel or turn.begun:
            return False
        return turn is not next((other for other in self.turns if other.begun), self.turns[0])

    @asynccontextmanager
    async def watch(self, turn: PendingRequest, watcher: Watcher) -> AsyncIterator[None]:
        """Raise `TimeoutError` when the request stalls. Time spent behind another request does not count."""
        loop = asyncio.get_running_loop()
        sent = turn.heard = loop.time()
        timer: asyncio.TimerHandle

        def mark(queued: bool) -> None:
            if queued != turn.queued:
                turn.queued = queued
                watcher.queued(queued)

        def check() -> None:
            nonlocal timer
            now, behind = loop.time(), self._is_behind(turn)
            mark(behind and now - sent >= QUEUED_AFTER)
            if behind:
                turn.heard = now
            if now - turn.heard > self.allowance(turn):
                timeout.reschedule(now)
            else:
                timer = loop.call_later(TICK, check)

        self.turns.append(turn)
        timer = loop.call_later(TICK, check)
        try:
            async with asyncio.timeout(None) as timeout:
                yield
        finally:
            timer.cancel()
            self.turns.remove(turn)
            mark(False)
