"""The one way out of the engine: each event is numbered, folded into the state, and given to the listener."""

import asyncio
import json
from collections.abc import Callable

import msgspec

from dagtui.events import Event, Listener, RunFinished, RunStarted, Warned, from_json
from dagtui.state import RunState

Clock = Callable[[], float]


class Journal:
    """The events of one attempt at a run. `catch_up` blocks until those given out so far are stored.

    The events and the state hold text as it really is. Keys are hidden by whoever stores or shows it.
    """

    def __init__(
        self, state: RunState, clock: Clock, listener: Listener, catch_up: Callable[[], None] | None = None
    ) -> None:
        self.state = state
        self.clock = clock
        self.closed = False
        self._listener = listener
        self._catch_up = catch_up

    def emit(self, event: Event) -> None:
        if self.closed:
            return
        self.closed = isinstance(event, RunFinished)
        event = stamped(event, self.state.seq + 1, self.clock())
        self.state.apply(event)
        self._listener(event)

    def warn_once(self, code: str, message: str) -> None:
        if not any((seen.code, seen.message) == (code, message) for seen in self.state.warnings):
            self.emit(Warned(code, message))

    async def saved(self) -> None:
        """Wait until the events so far are on disk.

        Call this before doing what cannot be taken back, so that a resume knows that it may have been done.
        """
        if self._catch_up:
            await asyncio.to_thread(self._catch_up)


def first_state(start: RunStarted, clock: Clock) -> RunState:
    event = stamped(start, 1, clock())
    assert isinstance(event, RunStarted)
    return RunState.begin(event)


def stamped(event: Event, seq: int, time: float) -> Event:
    """Give an event its number and time, and replace any text in it that UTF-8 cannot hold."""
    try:
        msgspec.json.encode(event)
    except UnicodeEncodeError:
        line = json.dumps(msgspec.to_builtins(event), ensure_ascii=False)
        event = from_json(line.encode(errors="replace"))
    return msgspec.structs.replace(event, seq=seq, time=time)
