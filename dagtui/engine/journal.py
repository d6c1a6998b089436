"""The one way out of the engine: an event is numbered, folded into the state, then heard."""

import asyncio
import json
from collections.abc import Callable

import msgspec

from dagtui.events import Event, Listener, RunFinished, RunStarted, Warned, from_json, to_json
from dagtui.settings.secrets import redact
from dagtui.state import RunState

Clock = Callable[[], float]


class Journal:
    """The events of one attempt. `catch_up` blocks until those given out so far are stored."""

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
        """Wait before an act that cannot be taken back, so that a resume knows that it may have happened."""
        if self._catch_up:
            await asyncio.to_thread(self._catch_up)


def first_state(start: RunStarted, clock: Clock) -> RunState:
    event = stamped(start, 1, clock())
    assert isinstance(event, RunStarted)
    return RunState.begin(event)


def stamped(event: Event, seq: int, time: float) -> Event:
    """Number an event, and take out what must not be kept: keys, and text that UTF-8 cannot hold."""
    try:
        line = to_json(event)
    except UnicodeEncodeError:
        line = json.dumps(msgspec.to_builtins(event), ensure_ascii=False).encode(errors="replace").decode()
        event = from_json(line)
    if (safe := redact(line)) != line:
        event = from_json(safe)
    return msgspec.structs.replace(event, seq=seq, time=time)
