"""Sharing a role's load among its deployments."""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from itertools import count

from dagtui.models.endpoint import Endpoint
from dagtui.models.protocol import Watcher

_COOL_DOWN_SECONDS = 30.0


class LoadBalancer:
    """Gives each request the least busy endpoint with a free slot, avoiding any that has just failed."""

    def __init__(self) -> None:
        self._busy: Counter[Endpoint] = Counter()
        self._last_used: dict[Endpoint, int] = {}
        self._uses = count(1)
        self._cooling_until: dict[Endpoint, float] = {}
        self._waiting: dict[asyncio.Future[Endpoint], Sequence[Endpoint]] = {}

    def cool_down(self, endpoint: Endpoint, seconds: float | None) -> None:
        """Avoid an endpoint for a while. It is still used if all the others are cooling down too."""
        self._cooling_until[endpoint] = time.monotonic() + (seconds or _COOL_DOWN_SECONDS)

    def mark_healthy(self, endpoint: Endpoint) -> None:
        self._cooling_until.pop(endpoint, None)

    def healthy(self, endpoints: Sequence[Endpoint]) -> list[Endpoint]:
        now = time.monotonic()
        return [endpoint for endpoint in endpoints if self._cooling_until.get(endpoint, now) <= now]

    @asynccontextmanager
    async def slot(self, endpoints: Sequence[Endpoint], watcher: Watcher) -> AsyncIterator[Endpoint]:
        """Hold a slot at one of the endpoints, waiting in order of arrival when none is free."""
        endpoint = self._claim(endpoints) or await self._wait(endpoints, watcher)
        try:
            yield endpoint
        finally:
            self._release(endpoint)

    def _claim(self, endpoints: Sequence[Endpoint]) -> Endpoint | None:
        free = [
            endpoint
            for endpoint in self.healthy(endpoints) or endpoints
            if (most := endpoint.max_parallel) is None or self._busy[endpoint] < most
        ]
        if not free:
            return None
        chosen = min(free, key=lambda endpoint: (self._busy[endpoint], self._last_used.get(endpoint, 0)))
        self._busy[chosen] += 1
        self._last_used[chosen] = next(self._uses)
        return chosen

    async def _wait(self, endpoints: Sequence[Endpoint], watcher: Watcher) -> Endpoint:
        waiter: asyncio.Future[Endpoint] = asyncio.get_running_loop().create_future()
        self._waiting[waiter] = endpoints
        watcher.queued(True)
        try:
            return await waiter
        except asyncio.CancelledError:
            if waiter.done() and not waiter.cancelled():
                self._release(waiter.result())
            raise
        finally:
            del self._waiting[waiter]
            watcher.queued(False)

    def _release(self, endpoint: Endpoint) -> None:
        self._busy[endpoint] -= 1
        for waiter, endpoints in self._waiting.items():
            if not waiter.done() and (claimed := self._claim(endpoints)):
                waiter.set_result(claimed)
