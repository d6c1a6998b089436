"""Keeping requests a little apart.

Requests that leave together come back together, and then each waits for litellm's work on all the others,
turn after turn. Spaced out once by more than that work takes, they stay out of each other's way.
"""

import asyncio

_SECONDS = 0.02
_MOST_SPACED = 5  # with more waiting the gap narrows, so that it never caps the throughput


class RequestPacer:
    def __init__(self) -> None:
        self._turnstile = asyncio.Lock()
        self._waiting = 0

    async def wait(self) -> None:
        """Return at once, unless another request has only just left."""
        self._waiting += 1
        try:
            await self._turnstile.acquire()
            gap = _SECONDS * min(1, _MOST_SPACED / self._waiting)
        finally:
            self._waiting -= 1
        asyncio.get_running_loop().call_later(gap, self._turnstile.release)
