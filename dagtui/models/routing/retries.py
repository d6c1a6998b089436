"""The policy on when a failed request is tried again. Times are in seconds."""

import asyncio
import random

from msgspec import Struct

from dagtui.models.errors import EmptyReply
from dagtui.models.protocol import Form, ModelError
from dagtui.models.routing.faults import FeatureDropped, ModelNotFound, Throttled, TransientError

FIRST_DELAY = 0.5
_LONGEST_BACKOFF = 12.0
LONGEST_WAIT = 120.0
BRIEF_WAIT = 8.0  # the patience of a call that has a fallback, or that only tries a model out
_EMPTY_TRIES = 3


class Retry(Struct, frozen=True):
    reason: str
    delay: float = 0.0


def backoff(failures: int) -> float:
    """Give the wait after so many failures in a row. Jitter keeps calls from coming back together."""
    return min(FIRST_DELAY * 2.0 ** min(failures - 1, 32), _LONGEST_BACKOFF) * random.uniform(1, 1.25)


class Retries:
    """Counts one call's failures at one role.

    `patience` is for how long it waits for a server that has too many requests. With none, it never retries
    after a delay.
    """

    def __init__(self, form: Form, patience: float) -> None:
        self.patience = patience
        self._form = form
        self._failures = 0
        self._refusals = 0
        self._outages: set[float] = set()
        self._empty = 0
        self._dropped: set[tuple[str, str]] = set()
        self._not_found: set[str] = set()

    def after(self, fault: ModelError, where: str, *, elsewhere: bool, refusing_since: float) -> Retry | None:
        """Say when to try again, if at all.

        `elsewhere` says that another deployment is healthy. `refusing_since` is the time from which this
        one has refused every call, by the event loop's clock.
        """
        match fault:
            case FeatureDropped() if (where, fault.brief) not in self._dropped:
                self._dropped.add((where, fault.brief))
                return Retry(fault.brief)
            case EmptyReply() if self._form is Form.FREE:  # Other forms go on to the next form.
                self._empty += 1
                return Retry(fault.brief) if self._empty < _EMPTY_TRIES else None
            case ModelNotFound() if elsewhere and where not in self._not_found:
                self._not_found.add(where)
                return Retry("Not found (404); trying another deployment")
            case Throttled():
                self._refusals += 1
                self._outages.add(refusing_since)
                waited = asyncio.get_running_loop().time() - refusing_since
                # A server may keep taking other calls and never this one, which is too large for its limit.
                passed_over = len(self._outages) >= fault.tries * (2 if self.patience > BRIEF_WAIT else 1)
                spent = passed_over or waited >= self.patience
                return self._retry(fault, self._refusals, elsewhere=elsewhere, spent=spent)
            case TransientError():
                self._failures += 1
                spent = self._failures >= fault.tries
                return self._retry(fault, self._failures, elsewhere=elsewhere, spent=spent)
        return None

    def _retry(self, fault: TransientError, failures: int, *, elsewhere: bool, spent: bool) -> Retry | None:
        if elsewhere and failures < 2 * fault.tries:
            return Retry(f"{fault.brief}; trying another deployment")
        if spent or not self.patience or (fault.wait or 0) > LONGEST_WAIT:
            return None
        return Retry(fault.brief, max(fault.wait or 0, backoff(failures)))
