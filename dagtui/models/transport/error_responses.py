"""Reading a provider's error response as a typed error.

Providers share no error codes, so much of this goes by their wording. No other module does.
"""

import json
import re
import time
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from email.utils import mktime_tz, parsedate_tz

from dagtui.models.endpoint import Endpoint, Quirk
from dagtui.models.protocol import Form, Request
from dagtui.models.transport import errors
from dagtui.redaction import redact
from dagtui.text import one_line


@dataclass(frozen=True)
class ErrorResponse:
    """`code` is the provider's own name for the error. The names of `headers` are in lower case."""

    status: int
    message: str
    code: str = ""
    headers: Mapping[str, str] = field(default_factory=dict)
    known_overflow: bool = False  # The transport has already recognised a prompt that is too long.

    @classmethod
    def read(cls, status: int | None, body: object, headers: Mapping[str, str]) -> "ErrorResponse":
        """Read a body, as text or as parsed JSON. An error in mid-stream has no `status` of its own."""
        with suppress(ValueError):
            body = json.loads(body) if isinstance(body, str) else body
        error: dict[str, object] = {"message": body}
        match body:
            case {"error": dict(inner)} | [{"error": dict(inner)}] | dict({"message": str()} as inner):
                error = inner
            case {"error": message} | {"detail": message}:
                error = {"message": message}
        code = error.get("code")
        return cls(
            status or (code if isinstance(code, int) and code >= 400 else 500),
            one_line(redact(str(error.get("message") or error)), 600),
            f"{code or ''} {error.get('type') or ''}",
            headers,
        )


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


_EMPTY_ACCOUNT = _any_of(
    r"insufficient[_ ](quota|balance|credits|funds)",
    "credit balance is too low",
    r"billing[_ ](hard[_ ]limit|not[_ ]active)",
    "credits are depleted",
    r"budget (has been )?exceeded",
)
# OpenAI says this of an empty account. Gemini says it of a limit per minute, which passes.
_QUOTA = _any_of("exceeded your current quota")
_RETRY_IN = _any_of(r"(?:retry|try again) in (\d+(?:\.\d+)?) ?s")
_WRONG_KEY = _any_of(
    r"api[_ ]key (not valid|expired)", "API_KEY_INVALID", r"(invalid|incorrect)[_ ]api[_ ]key"
)
_OVERFLOW = _any_of(r"context[_ ](length|window|size|limit)", "prompt is too long", "input token count")
_WINDOW = re.compile(
    r"(?:maximum context length is|context size \(|context length of only"
    r"|tokens allowed \(|tokens >) ?(\d{4,})"
)
_NO_TOOLS = _any_of(
    r"not support (tools|tool use|function calling)",
    r"(tools|tool use|function calling) (is|are) (not supported|unsupported)",
    "requires --jinja",
    "enable-auto-tool-choice",
    "that support tool use",
)
_NO_SYSTEM = _any_of("system role not supported", "developer instruction is not enabled")
_USER_AFTER_TOOL = _any_of("role .user. after role .tool.", "roles must alternate")
_ABOUT_IMAGES = _any_of(r"\bimage", "multi-?modal", "mmproj")
_ABOUT_FORM = _any_of("tool_choice", "response_format", "json_schema", "grammar")
_REASONING_FIELDS = ("reasoning_content", "reasoning_details", "thinking_blocks")


def classify(
    response: ErrorResponse, request: Request, endpoint: Endpoint, optional_params: Collection[str]
) -> errors.TransportError:
    """Name the error. `optional_params` are those that were sent and that the request could do without."""
    status, message = response.status, response.message
    if account_error := _account_error(response, endpoint):
        return account_error
    if status == 429:
        return errors.RateLimited(message, status, _retry_after(response))
    if response.known_overflow or status == 413 or _OVERFLOW.search(f"{response.code} {message}"):
        window = _WINDOW.search(message)
        return errors.PromptTooLong(message, int(window[1]) if window else None)
    if refusal := _refusal(response, request, endpoint, optional_params):
        return refusal
    if status >= 500 or status in (408, 409):
        return errors.ServerFault(message, status, _retry_after(response))
    return errors.NotFound(message, status) if status == 404 else errors.StatusError(message, status)


def _account_error(response: ErrorResponse, endpoint: Endpoint) -> errors.TransportError | None:
    words = f"{response.code} {response.message}"
    out_of_quota = _QUOTA.search(words) and _retry_after(response) is None and endpoint.provider != "gemini"
    if response.status == 402 or _EMPTY_ACCOUNT.search(words) or out_of_quota:
        return errors.OutOfCredit(response.message)
    if response.status in (401, 403) or _WRONG_KEY.search(words):
        return errors.KeyRefused(response.message)
    return None


def _refusal(
    response: ErrorResponse, request: Request, endpoint: Endpoint, optional_params: Collection[str]
) -> errors.TransportError | None:
    """Recognise a refusal of some part of the request. Some local servers give these the status 500."""
    message, bad_request = response.message, response.status in (400, 422)
    droppable = (*optional_params, *_REASONING_FIELDS)
    named = [name for name in droppable if re.search(rf"\b{re.escape(name)}\b", message)]
    # "tool_choice cannot be forced with thinking" names both. The form gives way to the user's parameter.
    about_form = request.form is not Form.FREE and _ABOUT_FORM.search(message)
    has_images = any(sent.images for sent in request.messages)
    if has_images and response.status <= 500 and _ABOUT_IMAGES.search(message):
        return errors.ImageRefused(message)
    if bad_request and named and not about_form:
        return errors.ParameterRefused(message, named[0])
    if _NO_SYSTEM.search(message):
        return errors.SystemMessageRefused(message)
    if _USER_AFTER_TOOL.search(message) and Quirk.NO_USER_AFTER_TOOL not in endpoint.quirks:
        return errors.UserAfterToolRefused(message)
    about_tools = bool(request.tools and _NO_TOOLS.search(message))
    # A server that knows nothing of images may say only that a message's content is malformed.
    if has_images and bad_request and not (about_tools or about_form):
        return errors.ImageRefused(message)
    if request.form is Form.FREE:
        return errors.ToolsRefused(message) if about_tools else None
    if not (bad_request or about_tools or about_form):
        return None
    if request.form is Form.JSON and Quirk.NO_SCHEMA not in endpoint.quirks and "schema" in message.lower():
        return errors.SchemaRefused(message)
    return errors.ReplyFormRefused(message)


def _retry_after(response: ErrorResponse) -> float | None:
    header = response.headers.get("retry-after", "").strip()
    if re.fullmatch(r"\d+(\.\d+)?", header):
        return float(header)
    if date := parsedate_tz(header):
        return max(0.0, mktime_tz(date) - time.time())
    in_message = _RETRY_IN.search(response.message)
    return float(in_message[1]) if in_message else None
