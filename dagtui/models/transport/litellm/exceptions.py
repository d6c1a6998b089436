"""Finding out what really went wrong. litellm wraps an error several times, and invents statuses."""

import re
import ssl
from collections.abc import Collection, Iterator
from contextlib import suppress

import httpx
import litellm
from msgspec.structs import replace

from dagtui.models.endpoint import Endpoint
from dagtui.models.jsontext import find_values
from dagtui.models.protocol import Request
from dagtui.models.transport.error_body import from_body
from dagtui.models.transport.error_responses import classify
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

    headers: dict[str, str] = next(
        (found for cause in chain if (found := getattr(cause, "litellm_response_headers", None))), {}
    )
    overflow = any(isinstance(cause, litellm.ContextWindowExceededError) for cause in chain)
    response = replace(from_body(*_status_and_body(chain), headers), known_overflow=overflow)
    return classify(response, request, endpoint, optional_params)


def _status_and_body(chain: list[BaseException]) -> tuple[int | None, object]:
    """Give what the provider really sent, or as much of it as litellm has kept."""
    for cause in reversed(chain):
        if isinstance(cause, httpx.HTTPStatusError):
            with suppress(httpx.ResponseNotRead):
                return cause.response.status_code, cause.response.text
    if body := getattr(chain[-1], "body", None):  # an error in mid-stream
        return None, body
    statuses = [status for cause in chain if isinstance(status := getattr(cause, "status_code", None), int)]
    # Ollama's error in mid-stream has no status. litellm fails on it with a KeyError, and makes one up.
    status = statuses[-1] if statuses and not isinstance(chain[-1], KeyError) else None
    for cause in chain:
        for found in find_values(str(cause)[:20_000]):
            match found.value:
                case {"error": _} | [{"error": _}] | {"message": str()} | {"detail": str()}:
                    return status, found.value
    return status, _readable(str(getattr(chain[0], "original_exception", None) or chain[0]))


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    """Give an exception and those that led to it, the outermost first."""
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or error.__context__


def _readable(message: str) -> str:
    prefix = _LITELLM_PREFIX.match(message)
    return one_line(redact(message[prefix.end() if prefix else 0 :]), _LONGEST_MESSAGE)
