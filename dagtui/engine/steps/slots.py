"""The limit on how many steps are at work at once. A step that waits for an answer lends its slot out."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager


class Slots:
    """`on_free` is called whenever a slot may have come free."""

    def __init__(self, count: int, on_free: Callable[[], None]) -> None:
        self._count, self._on_free = count, on_free
        self._holders: set[str] = set()
        self._returning: dict[str, asyncio.Future[None]] = {}

    @property
    def free(self) -> bool:
        return len(self._holders) < self._count

    def take(self, step: str) -> None:
        self._holders.add(step)

    def release(self, step: str) -> None:
        """Give up a slot. A step that lent its own out gets it before any step that has not started."""
        self._holders.discard(step)
        for name, turn in self._returning.items():
            if self.free and not turn.done():
                self.take(name)
                turn.set_result(None)
        self._on_free()

    @asynccontextmanager
    async def lent(self, step: str) -> AsyncIterator[None]:
        """Free the step's slot for the length of the block, and then wait until it has one again."""
        self.release(step)
        yield
        if self.free:
            self.take(step)
            return
        self._returning[step] = asyncio.get_running_loop().create_future()
        try:
            await self._returning[step]
        finally:
            del self._returning[step]
