"""Finding out what really went wrong. litellm wraps an error several times, and invents statuses."""

import re
import ssl
from collections.abc import Collection, Iterator
from typing import Any

import httpx
import litellm

from dagtui.models.endpoint import Endpoint
from dagtui.models.jsontext import find_values
from dagtui.models.protocol import Request
from dagtui.models.transport.error_responses import ErrorResponse, classify
from dagtui.models.transport.errors import ConnectionFailed, StreamBroken, TransportError
from dagtui.redaction import redact
from dagtui.text import one_line

_LITELLM_PREFIX = re.compile(r"(?:litellm\.\w+: |\w+(?:Error|Exception)\w*(?::| -) |Error code: \d+ - )+")
_LONGEST_MESSAGE = 600
# litellm raises httpx's exceptions for network faults, whichever library made the connection.
_NO_CONNECTION = (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError, ssl.SSLError)
_BROKEN_CONNECTION = (httpx.RequestError, ConnectionError)


def translate(
    error: Exception, request: Request, endpoint: Endpoint, optional_params: Collection[str]
) -> TransportError:
    chain = list(_causes(error))
    if failed := [cause for cause in chain if isinstance(cause, _NO_CONNECTION)]:
        refused = any(isinstance(cause, ConnectionRefusedError) for cause in chain)
        return ConnectionFailed("the connection was refused" if refused else _readable(str(failed[0])))
    if broken := [cause for cause in chain if isinstance(cause, _BROKEN_CONNECTION)]:
        return StreamBroken(_readable(str(broken[-1])) or "the connection closed")

    body = next((body for cause in chain if (body := _error_body(str(cause)))), {})
    message = _readable(str(body.get("message") or getattr(error, "original_exception", None) or error))
    statuses = [status for cause in chain if isinstance(status := getattr(cause, "status_code", None), int)]
    # Ollama's error in mid-stream has no status. litellm fails on it with a KeyError, and makes one up.
    if not statuses or isinstance(chain[-1], KeyError):
        return StreamBroken(message)
    headers: dict[str, str] = next(
        (found for cause in chain if (found := getattr(cause, "litellm_response_headers", None))), {}
    )
    response = ErrorResponse(
        statuses[-1],
        message,
        f"{body.get('code') or ''} {body.get('type') or ''}",
        {name.lower(): value for name, value in headers.items()},
        known_overflow=any(isinstance(cause, litellm.ContextWindowExceededError) for cause in chain),
    )
    return classify(response, request, endpoint, optional_params)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    """Give an exception and those that led to it, the outermost first."""
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or error.__context__


def _error_body(text: str) -> dict[str, Any]:
    """Find the provider's JSON error inside the text of an exception."""
    for found in find_values(text[:20_000]):
        match found.value:
            case {"error": dict(error)} | [{"error": dict(error)}]:
                return error
            case {"error": str(message)} | {"message": str(message)} | {"detail": str(message)}:
                return {"message": message}
    return {}


def _readable(message: str) -> str:
    prefix = _LITELLM_PREFIX.match(message)
    return one_line(redact(message[prefix.end() if prefix else 0 :]), _LONGEST_MESSAGE)
