"""The one way out of the engine: an event is numbered, folded into the state, then heard."""

import json
from collections.abc import Callable

import msgspec

from dagtui.events import Event, Listener, RunStarted, Warned, from_json
from dagtui.settings.secrets import redact
from dagtui.state import RunState

Clock = Callable[[], float]


class Journal:
    def __init__(self, state: RunState, clock: Clock, listener: Listener) -> None:
        self.state = state
        self.clock = clock
        self._listener = listener

    def emit(self, event: Event) -> None:
        event = stamped(event, self.state.seq + 1, self.clock())
        self.state.apply(event)
        self._listener(event)

    def warn_once(self, code: str, message: str) -> None:
        if not any((seen.code, seen.message) == (code, message) for seen in self.state.warnings):
            self.emit(Warned(code, message))


def first_state(start: RunStarted, clock: Clock) -> RunState:
    event = stamped(start, 1, clock())
    assert isinstance(event, RunStarted)
    return RunState.begin(event)


def stamped(event: Event, seq: int, time: float) -> Event:
    """Number an event, and take out what must not be kept: keys, and text that UTF-8 cannot hold."""
    line = json.dumps(msgspec.to_builtins(event), ensure_ascii=False)
    safe = redact(line).encode(errors="replace").decode()
    return msgspec.structs.replace(event if safe == line else from_json(safe), seq=seq, time=time)
