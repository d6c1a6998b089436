"""The order in which isolated steps land."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

LONGEST_WAIT = 600.0


class LandingQueue:
    """One step at a time has the turn, so that no landing outdates a check that is being run again.

    The turn only saves work: a landing is safe without it. So a step goes ahead after `LONGEST_WAIT`, as it
    must if the holder is waiting for the user.
    """

    def __init__(self) -> None:
        self._writing: dict[str, list[Callable[[], object]]] = {}
        self._turn = asyncio.Lock()
        self._holder: str | None = None

    async def wait_for_turn(self, step: str) -> None:
        if self._holder != step:
            with suppress(TimeoutError):
                async with asyncio.timeout(LONGEST_WAIT):
                    await self._turn.acquire()
                self._holder = step

    def leave(self, step: str) -> None:
        if self._holder == step:
            self._holder = None
            self._turn.release()

    def begin_writing(self, step: str) -> None:
        """From here the step cannot be stopped, since one whose changes have landed must complete."""
        self._writing[step] = []

    def is_writing(self, step: str) -> bool:
        return step in self._writing

    def unless_writing(self, step: str, stop: Callable[[], object]) -> None:
        """Stop a step now, or else as soon as it turns out that nothing was written."""
        if step in self._writing:
            self._writing[step].append(stop)
        else:
            stop()

    def wrote_nothing(self, step: str) -> None:
        for stop in self._writing.pop(step):
            stop()

    def forget(self, step: str) -> None:
        self.leave(step)
        self._writing.pop(step, None)
