"""A session's writing to the history: storing events, and locking a run while it is being changed."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from dagtui.engine.journal import Clock, Journal
from dagtui.errors import DagtuiError
from dagtui.events import Event, Listener, Warned
from dagtui.history.store import History
from dagtui.state import RunState


class Recorder:
    """With no `history` nothing is stored or locked. `warn` is called on the event loop when saving fails."""

    def __init__(self, history: History | None, warn: Callable[[Warned], None]) -> None:
        self._history, self._warn = history, warn

    def journal(self, state: RunState, clock: Clock, publish: Listener) -> Journal:
        """Give a journal that adds events to a run. It passes each to `publish`, which must `store` it."""
        if self._history is None:
            return Journal(state, clock, publish)
        loop = asyncio.get_running_loop()

        def on_fault(fault: DagtuiError) -> None:
            warning = Warned("NOT_SAVED", f"This conversation is not being saved. {fault}")
            with suppress(RuntimeError):  # The loop has closed.
                loop.call_soon_threadsafe(self._warn, warning)

        self._history.on_fault = on_fault
        return Journal(state, clock, publish, self._history.catch_up)

    def store(self, run: str, event: Event) -> None:
        if self._history:
            self._history.record(run, event)

    async def latest_run(self, conversation: str) -> RunState | None:
        if self._history and (stored := await asyncio.to_thread(self._history.runs, conversation)):
            return await asyncio.to_thread(self._history.load, stored[-1].run)
        return None

    async def claim(self, run: str, known: RunState | None) -> RunState | None:
        """Lock a run against other processes, and give its latest state.

        That is the state `known` in memory, unless another process has added to the run since.
        """
        if not (self._history and run):
            return known
        await asyncio.to_thread(self._history.claim, run)
        try:
            stored = await asyncio.to_thread(self._history.load, run)
        except DagtuiError:
            if known is None:
                raise
            return known
        return known if known and known.seq >= stored.seq and not known.running else stored

    async def release(self, run: str) -> None:
        if self._history:
            await asyncio.to_thread(self._history.release, run)

    async def aclose(self) -> None:
        if self._history:
            await asyncio.to_thread(self._history.close)
