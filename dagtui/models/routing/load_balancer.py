"""Sharing a role's load among its deployments."""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from itertools import count

from dagtui.models.endpoint import Endpoint
from dagtui.models.protocol import Watcher

_REST_SECONDS = 30.0


class LoadBalancer:
    """Gives each request the least busy endpoint that has room, and keeps away from one that just failed."""

    def __init__(self) -> None:
        self._busy: Counter[Endpoint] = Counter()
        self._last_used: dict[Endpoint, int] = {}
        self._uses = count(1)
        self._resting_until: dict[Endpoint, float] = {}
        self._waiting: dict[asyncio.Future[Endpoint], Sequence[Endpoint]] = {}

    def rest(self, endpoint: Endpoint, seconds: float | None) -> None:
        self._resting_until[endpoint] = time.monotonic() + (seconds or _REST_SECONDS)

    def revive(self, endpoint: Endpoint) -> None:
        self._resting_until.pop(endpoint, None)

    def healthy(self, endpoints: Sequence[Endpoint]) -> list[Endpoint]:
        now = time.monotonic()
        return [endpoint for endpoint in endpoints if self._resting_until.get(endpoint, now) <= now]

    @asynccontextmanager
    async def take(self, endpoints: Sequence[Endpoint], watcher: Watcher) -> AsyncIterator[Endpoint]:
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
        place: asyncio.Future[Endpoint] = asyncio.get_running_loop().create_future()
        self._waiting[place] = endpoints
        watcher.queued(True)
        try:
            return await place
        except asyncio.CancelledError:
            if place.done() and not place.cancelled():
                self._release(place.result())
            raise
        finally:
            del self._waiting[place]
            watcher.queued(False)

    def _release(self, endpoint: Endpoint) -> None:
        self._busy[endpoint] -= 1
        for place, endpoints in self._waiting.items():
            if not place.done() and (claimed := self._claim(endpoints)):
                place.set_result(claimed)
