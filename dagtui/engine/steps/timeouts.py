"""A step's timeout. Time spent waiting for the user, for a place on a server, or suspended does not count."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

from dagtui import figures

# The clock ticks at shrinking intervals. A tick that comes this late means that the process was suspended.
_SHORTEST_TICK = 0.25
_LONGEST_TICK = 5.0
IDLE_SECONDS = 600.0


class StepTimeout:
    """With a `limit`, the whole step must end within it. With none, it times out only while idle."""

    def __init__(self, limit: float | None, own_limit: float | None = None) -> None:
        """A plan file's step may have its `own_limit`, which wins over that of the settings."""
        self._limit = own_limit or limit
        self._set_by = "the step's timeout" if own_limit else "step_timeout"
        self._left = self._limit or IDLE_SECONDS
        self._pauses = 0
        self._timeout: asyncio.Timeout | None = None
        self._next_tick: asyncio.TimerHandle | None = None
        self._last_tick = 0.0

    @property
    def reason(self) -> str:
        if self._limit:
            return f"Timed out after {figures.duration(self._limit)} ({self._set_by})."
        return (
            f"Timed out: no model turn or tool call ended in {figures.duration(IDLE_SECONDS)}. "
            "Set step_timeout to allow longer."
        )

    def note_progress(self) -> None:
        if self._limit is None and self._left > 0:
            self._left, self._last_tick = IDLE_SECONDS, asyncio.get_running_loop().time()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Raise TimeoutError from the body once the time is used up."""
        async with asyncio.timeout(None) as self._timeout:
            try:
                self._tick()
                yield
            finally:
                self._timeout = None
                self._tick()

    @contextmanager
    def paused(self) -> Iterator[None]:
        self.pause(True)
        try:
            yield
        finally:
            self.pause(False)

    def pause(self, pausing: bool) -> None:
        """Stop the clock or start it again. Pauses may nest."""
        self._pauses += 1 if pausing else -1
        self._tick()

    def _tick(self) -> None:
        """Count the time since the last tick, and set the next one if the clock is running."""
        loop = asyncio.get_running_loop()
        now = loop.time()
        if self._next_tick:
            if now - self._next_tick.when() < _SHORTEST_TICK:
                self._left -= now - self._last_tick
            self._next_tick.cancel()
        self._next_tick, self._last_tick = None, now
        if self._pauses or self._timeout is None or self._timeout.expired():
            return
        if self._left <= 0:
            self._timeout.reschedule(now)
        else:
            interval = min(self._left, _LONGEST_TICK, max(self._left / 2, _SHORTEST_TICK))
            self._next_tick = loop.call_at(now + interval, self._tick)
