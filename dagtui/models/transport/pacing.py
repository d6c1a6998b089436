"""Sending requests a little apart.

Requests that leave together come back together, and each then waits while the others are read.
That repeats at every turn of their steps. Spacing them once, by more than that work takes, ends it.
"""

import asyncio


class RequestPacer:
    """`gap` is in seconds. With more requests waiting it narrows, so that it never limits throughput."""

    def __init__(self, gap: float, most_at_full_gap: int) -> None:
        self._gap = gap
        self._most_at_full_gap = most_at_full_gap
        self._lock = asyncio.Lock()
        self._waiting = 0

    async def wait(self) -> None:
        """Return at once, unless another request has only just been sent."""
        self._waiting += 1
        try:
            await self._lock.acquire()
            gap = self._gap * min(1, self._most_at_full_gap / self._waiting)
        finally:
            self._waiting -= 1
        asyncio.get_running_loop().call_later(gap, self._lock.release)
