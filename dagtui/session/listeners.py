"""The functions that a session calls with each event."""

import logging

from dagtui.events import Event, Listener, without_keys

log = logging.getLogger(__name__)


class Listeners:
    """`busy` is true while an event is being delivered."""

    def __init__(self) -> None:
        self.busy = False
        self._listeners: list[Listener] = []

    def add(self, listener: Listener) -> None:
        self._listeners.append(listener)

    def notify(self, event: Event) -> None:
        """Give an event to each listener, with keys hidden. One that raises is logged and passed over."""
        event, _ = without_keys(event)
        was_busy, self.busy = self.busy, True
        for listener in self._listeners:
            try:
                listener(event)
            except Exception:
                log.exception("A listener failed on event %d", event.seq)
        self.busy = was_busy
