"""Reading how long a provider wants a client to wait. Each has its own way to say so."""

import re
import time
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from email.utils import parsedate_to_datetime

_NUMBER = r"\d{1,15}(?:\.\d+)?"
_PART = re.compile(rf"({_NUMBER}) ?(ms|milliseconds?|s|sec(?:ond)?s?|m|min(?:ute)?s?|h|hours?)(?![a-z])")
_IN_WORDS = re.compile(rf"(?:retry|try again|wait)(?: in| after| for)? ((?:{_PART.pattern} ?)+)")
_SECONDS_IN = {"ms": 0.001, "mil": 0.001, "s": 1, "m": 60, "h": 3600}
# A number this large is a moment and not a delay: seconds since 1970, or milliseconds.
_EPOCH_SECONDS, _EPOCH_MILLISECONDS = 1e9, 1e12


def asked_wait(headers: Mapping[str, str], delay: str, message: str, *, rate_limited: bool) -> float | None:
    """Give the wait in seconds. `delay` is from Google's `RetryInfo`. Headers are named in lower case."""
    in_words = _IN_WORDS.search(message.lower())
    waits = [
        *(_seconds(f"{headers.get(name, '')}ms") for name in ("retry-after-ms", "x-ms-retry-after-ms")),
        _seconds(headers.get("retry-after", "")),
        _seconds(in_words[1]) if in_words else None,  # Google's is exact here, and rounded down in `delay`.
        _seconds(delay),
        _until_reset(headers) if rate_limited else None,
    ]
    return next((wait for wait in waits if wait is not None), None)


def _until_reset(headers: Mapping[str, str]) -> float | None:
    """Give the time until each limit that is used up starts over. Every response lists the others too."""
    resets = (
        _seconds(value)
        for name, value in headers.items()
        if re.search("rate-?limit.*reset", name) and headers.get(name.replace("reset", "remaining")) == "0"
    )
    return max((seconds for seconds in resets if seconds is not None), default=None)


def _seconds(text: str) -> float | None:
    """Read a delay such as `90` or `1m2.5s`, or the time that is left until a date."""
    text = text.strip()
    if re.fullmatch(_NUMBER, text):
        number = float(text) / (1000 if float(text) > _EPOCH_MILLISECONDS else 1)
        return max(0.0, number - time.time()) if number > _EPOCH_SECONDS else number
    if text and not _PART.sub("", text).strip():
        parts = _PART.findall(text)
        return sum(float(number) * _SECONDS_IN.get(unit[:3], _SECONDS_IN[unit[0]]) for number, unit in parts)
    for read_date in (parsedate_to_datetime, datetime.fromisoformat):
        with suppress(ValueError, OverflowError):
            return max(0.0, read_date(text).timestamp() - time.time())
    return None
