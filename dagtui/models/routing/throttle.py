"""Slowing down all the calls to an endpoint together, when it says that it has too many.

After a refusal every call waits, and then one request tries the server. Each request that is accepted lets
two more go, as in TCP's slow start. Times are in seconds, by the event loop's clock.
"""

import asyncio
import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from msgspec import Struct

from dagtui.models.routing.retries import LONGEST_WAIT, backoff

_FORGOTTEN_AFTER = 30.0  # An outage is over when this long has passed since its last pause ended.


class Ticket(Struct, eq=False):
    """A request that was let through. `pauses` is how many the throttle had made by then."""

    pauses: int


class Throttle:
    """`reason` is the last refusal in brief, to show to the calls that it holds up."""

    def __init__(self) -> None:
        self.reason = ""
        self._allowed = math.inf  # how many requests may be unanswered at once
        self._unanswered: set[Ticket] = set()
        self._pauses = 0
        self._pauses_in_a_row = 0
        self._first_refusal = -math.inf
        self._paused_until = -math.inf
        self._asked_until = -math.inf  # the part of the pause that the server itself asked for
        self._queue: list[object] = []
        self._changed = asyncio.Event()

    @property
    def refusing_since(self) -> float:
        """The time from which the server has accepted nothing. It is infinite while all is well."""
        refusing = self._pauses_in_a_row and _now() < self._paused_until + _FORGOTTEN_AFTER
        return self._first_refusal if refusing else math.inf

    def pause_left(self, patience: float) -> float:
        """Give the seconds for which a call with this much patience has to wait at the least."""
        until = max(self._asked_until, min(self._paused_until, self.refusing_since + patience))
        return max(0.0, until - _now())

    def is_open(self) -> bool:
        return not self._queue and _now() >= self._paused_until and self._has_room()

    async def wait_for_turn(self, patience: float) -> None:
        """Wait in order of arrival. A call whose patience is at an end goes at once, for its last try."""
        self._queue.append(place := object())
        try:
            while True:
                if not (wait := self.pause_left(patience)):
                    wait = self.refusing_since + patience - _now()
                    if wait <= 0 or (self._queue[0] is place and self._has_room()):
                        return
                with suppress(TimeoutError):
                    async with asyncio.timeout(min(wait, _FORGOTTEN_AFTER)):
                        await self._changed.wait()
        finally:
            self._queue.remove(place)
            self._wake()

    @contextmanager
    def sending(self) -> Iterator[Ticket]:
        self._unanswered.add(ticket := Ticket(self._pauses))
        try:
            yield ticket
        finally:
            self._unanswered.discard(ticket)
            self._wake()

    def accepted(self, ticket: Ticket) -> None:
        """Note that a reply has begun. A request from before the last pause proves nothing."""
        if ticket in self._unanswered:
            self._unanswered.remove(ticket)
            self._allowed += 1
            self._pauses_in_a_row = 0
            self._wake()

    def refused(self, ticket: Ticket, reason: str, wait: float | None) -> None:
        """Pause for the `wait` that the server asked for, or for longer each time."""
        if wait and wait > LONGEST_WAIT:
            return  # No call waits for so long. Each is refused, and reports the provider's words.
        now, self.reason = _now(), reason
        # Requests that were sent together are refused together, and that counts once.
        if ticket.pauses == self._pauses:
            if self.refusing_since == math.inf:
                self._first_refusal, self._pauses_in_a_row = now, 0
            self._pauses += 1
            self._pauses_in_a_row += 1
            self._paused_until = now + backoff(self._pauses_in_a_row)
            self._allowed = 1
            self._unanswered.clear()
        if wait:
            self._asked_until = max(self._asked_until, now + wait)
            self._paused_until = max(self._paused_until, self._asked_until)
        self._wake()

    def _has_room(self) -> bool:
        return len(self._unanswered) < self._allowed or _now() >= self._paused_until + _FORGOTTEN_AFTER

    def _wake(self) -> None:
        self._changed.set()
        self._changed.clear()


def _now() -> float:
    return asyncio.get_running_loop().time()
