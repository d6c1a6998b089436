"""The one policy on trying a call again."""

import random
from dataclasses import dataclass

from dagtui.models.errors import EmptyReply
from dagtui.models.protocol import Form, ModelError
from dagtui.models.routing.faults import FeatureDropped, ModelNotFound, TransientError

FIRST_DELAY = 0.5
_LONGEST_WAIT = 120.0
_EMPTY_TRIES = 3


@dataclass(frozen=True)
class Retry:
    reason: str
    delay: float = 0.0


class Retries:
    """What one call has been through at one role. In a `hurry`, it waits for no fault to pass."""

    def __init__(self, form: Form, *, hurry: bool = False) -> None:
        self._form = form
        self._hurry = hurry
        self._failures = 0
        self._empty = 0
        self._adapted: set[tuple[str, str]] = set()
        self._missing: set[str] = set()

    def after(self, fault: ModelError, where: str, *, elsewhere: bool) -> Retry | None:
        """Say when to try again, if at all. `elsewhere` is whether another deployment is in good health."""
        match fault:
            case FeatureDropped() if (where, fault.brief) not in self._adapted:
                self._adapted.add((where, fault.brief))
                return Retry(fault.brief)
            case EmptyReply() if self._form is Form.FREE:  # other forms have the next form to try
                self._empty += 1
                return Retry("The reply was empty") if self._empty < _EMPTY_TRIES else None
            case ModelNotFound() if elsewhere and where not in self._missing:
                self._missing.add(where)
                return Retry("Not found (404); trying another deployment")
            case TransientError():
                self._failures += 1
                if elsewhere and self._failures < 2 * fault.tries:
                    return Retry(f"{fault.brief}; trying another deployment")
                if self._hurry or self._failures >= fault.tries or (fault.wait or 0) > _LONGEST_WAIT:
                    return None
                # Jitter keeps steps that failed together from coming back together.
                backoff = FIRST_DELAY * 2 ** (self._failures - 1) * random.uniform(1, 1.25)
                return Retry(fault.brief, max(fault.wait or 0, backoff))
        return None
