"""Finding a provider's own words and codes in the many shapes that error responses have."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from msgspec import Struct, field

from dagtui.models.transport.retry_after import asked_wait
from dagtui.redaction import redact
from dagtui.text import one_line

_LONGEST_DETAIL = 600
_CODE_FIELDS = ("code", "type", "status", "error_code", "error_type", "reason", "quotaId")
# These hold more about an error: Google's and Anthropic's details, and OpenRouter's metadata.
_NESTED_FIELDS = ("details", "violations", "metadata")


class ErrorResponse(Struct, frozen=True):
    """`status` is None for an error in mid-stream that names none. `code` has the provider's names for it."""

    status: int | None
    message: str
    code: str = ""
    wait: float | None = None  # the seconds that the provider asks for before another request
    fields: Mapping[str, Any] = field(default_factory=dict)
    known_overflow: bool = False  # The transport has already recognised a prompt that is too long.

    @property
    def detail(self) -> str:
        """The message as the user is shown it."""
        return one_line(redact(self.message), _LONGEST_DETAIL) or "no reason was given"


def from_body(status: int | None, body: object, headers: Mapping[str, str] | None = None) -> ErrorResponse:
    """Read an error's body, as text or as parsed JSON. An error in mid-stream has no `status`."""
    error = _error_in(body)
    parts = list(_parts_of(error))
    # OpenRouter's own message is only "Provider returned error". The provider's body is in `raw`.
    for raw in [part["raw"] for part in parts if part.get("raw")]:
        parts += _parts_of(_error_in(raw))
    messages = dict.fromkeys(part["message"] for part in parts if isinstance(part.get("message"), str))
    codes = [part[name] for part in parts for name in _CODE_FIELDS if isinstance(part.get(name), str)]
    message = ": ".join(messages) or (json.dumps(error, ensure_ascii=False) if error else "")
    status = status or _status_in(error)
    fields = {name: value for part in parts for name, value in part.items()}
    # OpenRouter passes the headers of a rate limit on in the body.
    relayed = fields["headers"] if isinstance(fields.get("headers"), dict) else {}
    lowered = {name.lower(): str(value) for name, value in {**relayed, **(headers or {})}.items()}
    wait = asked_wait(lowered, str(fields.get("retryDelay", "")), message, rate_limited=status == 429)
    return ErrorResponse(status, message, " ".join(codes), wait, fields)


def _error_in(body: object) -> dict[str, Any]:
    """Take the error out of whatever it is wrapped in."""
    match body:
        case str():
            with suppress(ValueError, RecursionError):
                if isinstance(parsed := json.loads(body), dict | list):
                    return _error_in(parsed)
            return {"message": body} if body else {}
        case [first, *_]:
            return _error_in(first)
        case {"error": dict(inner)} | {"detail": dict(inner)} | {"message": dict(inner)}:
            return _error_in(inner)
        case {"message": str(text), **rest} | {"error": str(text), **rest} | {"detail": str(text), **rest}:
            # A gateway may put another server's JSON in its message.
            return {str(name): value for name, value in rest.items()} | _error_in(text)
        case dict():
            return body
    return {}


def _parts_of(value: object) -> Iterator[dict[str, Any]]:
    if isinstance(value, list):
        for item in value:
            yield from _parts_of(item)
    elif isinstance(value, dict):
        yield value
        yield from _parts_of([value.get(name) for name in _NESTED_FIELDS])


def _status_in(error: dict[str, Any]) -> int | None:
    numbers = (str(error.get(name)) for name in ("code", "status_code", "status"))
    return next((int(text) for text in numbers if text.isdecimal() and 400 <= int(text) < 600), None)
