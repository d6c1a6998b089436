"""Telling a stream that has stalled from a server that is only slow or busy. Times are in seconds."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from msgspec import Struct, field

from dagtui.models.protocol import Watcher

FIRST_TOKEN = 300.0  # The model may be loading, or thinking in silence.
NEXT_TOKEN = 60.0
NEXT_TOKEN_WITH_TOOLS = 300.0  # Many servers hold a tool call back until it is whole.
SLOWEST_READING = 5.0  # tokens of prompt that a CPU reads in a second
QUEUED_AFTER = 3.0  # A request that waits behind another for this long is shown as queued.
TICK = 0.5


class PendingRequest(Struct, eq=False):
    """A request that was sent and has not ended. `timeout` is the user's own limit on silence."""

    prompt_tokens: int
    has_tools: bool
    timeout: float | None
    silent_since: float = 0.0
    begun: bool = False
    queued: bool = False


class StallMonitor(Struct):
    """Watches the requests that are pending at one server, which are kept oldest first.

    A self-hosted server may be slow, and is taken to serve one request at a time until it shows otherwise.
    """

    self_hosted: bool
    requests: list[PendingRequest] = field(default_factory=list)
    parallel: bool = False

    def record_output(self, request: PendingRequest) -> None:
        """Note that more of a reply came. Two replies that come interleaved show a parallel server."""
        request.silent_since = asyncio.get_running_loop().time()
        if not request.begun:
            request.begun = True
        elif not self.parallel:
            self.parallel = any(other.begun for other in self.requests if other is not request)

    def allowance(self, request: PendingRequest) -> float:
        """Give the seconds of silence after which a request has stalled."""
        if request.timeout:
            return request.timeout
        between_tokens = NEXT_TOKEN_WITH_TOOLS if request.has_tools else NEXT_TOKEN
        usual = between_tokens if request.begun else FIRST_TOKEN
        if not self.self_hosted:
            return usual
        # While such a server reads one request's prompt, it writes none of the replies.
        unread = sum(other.prompt_tokens for other in self.requests if not other.begun)
        return usual + unread / SLOWEST_READING

    def _is_waiting_its_turn(self, request: PendingRequest) -> bool:
        if not self.self_hosted or self.parallel or request.begun:
            return False
        being_served = next((other for other in self.requests if other.begun), self.requests[0])
        return request is not being_served

    @asynccontextmanager
    async def watch(self, request: PendingRequest, watcher: Watcher) -> AsyncIterator[None]:
        """Raise `TimeoutError` when the request stalls. Time spent behind another request does not count."""
        loop = asyncio.get_running_loop()
        sent = request.silent_since = loop.time()
        timer: asyncio.TimerHandle

        def set_queued(queued: bool) -> None:
            if queued != request.queued:
                request.queued = queued
                watcher.queued(queued)

        def check() -> None:
            nonlocal timer
            now, waiting = loop.time(), self._is_waiting_its_turn(request)
            set_queued(waiting and now - sent >= QUEUED_AFTER)
            if waiting:
                request.silent_since = now
            if now - request.silent_since > self.allowance(request):
                timeout.reschedule(now)
            else:
                timer = loop.call_later(TICK, check)

        self.requests.append(request)
        timer = loop.call_later(TICK, check)
        try:
            async with asyncio.timeout(None) as timeout:
                yield
        finally:
            timer.cancel()
            self.requests.remove(request)
            set_queued(False)
