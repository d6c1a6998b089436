"""A step's timeout, which stands still while the step is not the one taking the time."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager


class Deadline:
    def __init__(self, seconds: float) -> None:
        self._left = seconds
        self._holds = 0
        self._timeout: asyncio.Timeout | None = None

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Raise TimeoutError from the body once the time is used up."""
        async with asyncio.timeout(self._left) as self._timeout:
            try:
                yield
            finally:
                self._timeout = None

    @contextmanager
    def held(self) -> Iterator[None]:
        self.hold(True)
        try:
            yield
        finally:
            self.hold(False)

    def hold(self, holding: bool) -> None:
        """Stop the clock or start it again. Holds nest."""
        self._holds += 1 if holding else -1
        if self._timeout is None or self._timeout.expired():
            return
        now, due = asyncio.get_running_loop().time(), self._timeout.when()
        if self._holds and due is not None:
            self._left = due - now
            self._timeout.reschedule(None)
        elif not self._holds:
            self._timeout.reschedule(now + self._left)
