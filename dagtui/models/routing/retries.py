"""The policy on when a failed request is tried again."""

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
    """Counts one call's failures at one role. Unless it `may_wait`, it never retries after a delay."""

    def __init__(self, form: Form, *, may_wait: bool = True) -> None:
        self._form = form
        self._may_wait = may_wait
        self._failures = 0
        self._empty = 0
        self._dropped: set[tuple[str, str]] = set()
        self._not_found: set[str] = set()

    def after(self, fault: ModelError, where: str, *, elsewhere: bool) -> Retry | None:
        """Say when to try again, if at all. `elsewhere` says that another deployment is healthy."""
        match fault:
            case FeatureDropped() if (where, fault.brief) not in self._dropped:
                self._dropped.add((where, fault.brief))
                return Retry(fault.brief)
            case EmptyReply() if self._form is Form.FREE:  # Other forms go on to the next form.
                self._empty += 1
                return Retry("The reply was empty") if self._empty < _EMPTY_TRIES else None
            case ModelNotFound() if elsewhere and where not in self._not_found:
                self._not_found.add(where)
                return Retry("Not found (404); trying another deployment")
            case TransientError():
                self._failures += 1
                if elsewhere and self._failures < 2 * fault.tries:
                    return Retry(f"{fault.brief}; trying another deployment")
                if not self._may_wait or self._failures >= fault.tries or (fault.wait or 0) > _LONGEST_WAIT:
                    return None
                # Jitter keeps steps that failed together from coming back together.
                backoff = FIRST_DELAY * 2 ** (self._failures - 1) * random.uniform(1, 1.25)
                return Retry(fault.brief, max(fault.wait or 0, backoff))
        return None
