"""Sending requests a little apart.

Requests that leave together come back together, and each then waits while litellm works on all the others.
That repeats at every turn of their steps. Spacing them once, by more than that work takes, ends it.
"""

import asyncio

_GAP_SECONDS = 0.02
_MOST_AT_FULL_GAP = 5  # With more requests waiting the gap narrows, so that it never limits throughput.


class RequestPacer:
    def __init__(self) -> None:
        self._lock = asyncio.Lock()
        self._waiting = 0

    async def wait(self) -> None:
        """Return at once, unless another request has only just been sent."""
        self._waiting += 1
        try:
            await self._lock.acquire()
            gap = _GAP_SECONDS * min(1, _MOST_AT_FULL_GAP / self._waiting)
        finally:
            self._waiting -= 1
        asyncio.get_running_loop().call_later(gap, self._lock.release)
