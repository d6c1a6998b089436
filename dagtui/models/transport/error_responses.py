"""Reading a provider's error response as a typed error.

Providers share no error codes, so much of this goes by their wording. No other module does.
"""

import re
from collections.abc import Collection

from dagtui.models.endpoint import Endpoint, Quirk
from dagtui.models.protocol import Form, Request
from dagtui.models.providers import OPENAI_SERVERS
from dagtui.models.transport import errors
from dagtui.models.transport.error_body import ErrorResponse
from dagtui.tools.registry import is_mcp_tool


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


_EMPTY_ACCOUNT = _any_of(
    r"insufficient[_ ](quota|balance|credits|funds)",
    "credit balance is too low",
    r"billing[_ ](hard[_ ]limit|not[_ ]active)",
    "credits are depleted",
    "credit_balance_exhausted",
    "have any credits",
)
_SPEND_LIMIT = _any_of(
    r"spend(ing)?[_ ](limit|cap)",
    r"reached your (specified )?(workspace )?API usage limits",
    "usage_limit_exceeded",
    r"(budget|key) (limit |has been )?exceeded",
)
_NO_QUOTA = _any_of(r"\blimit: 0(?![.\d])", "have a free quota tier")
# OpenAI says this of an empty account. Gemini says it of a limit per minute, which passes.
_QUOTA = _any_of("exceeded your current quota")
_WRONG_KEY = _any_of(
    r"api[_ ]key (not valid|expired|was reported as leaked)",
    "API_KEY_INVALID",
    r"(invalid|incorrect)[_ ]api[_ ]key",
    "unregistered callers",
    "not authenticated",
)
_NO_ACCESS = _any_of("not allowed to access model", "model_access_denied")
_RATE_LIMIT = _any_of("rate_limit", "too_many_requests")
_OVERLOADED = _any_of("overloaded", "high demand", r"slow[_ ]down", r"(over|at) capacity")
_FILTERED = _any_of(
    r"content[_ ](filter|policy|management policy|exists risk)",
    "moderation",
    "flagged",
    "guardrail",
    "data_inspection_failed",
)
_FAILED_GENERATION = _any_of("tool_use_failed", "json_validate_failed", "output_parse_failed")
_STALE_REASONING = _any_of(
    r"invalid .?signature.? in .?thinking",
    r"thinking.? blocks .{0,60}cannot be modified",
    r"(invalid|corrupted) thought.signature",
    "thought.signature is not valid",
    "invalid_encrypted_content",
)
_NO_THINKING = _any_of(r"reasoning_content.? (in the thinking mode must be passed back|is missing)")
_NO_SIGNATURE = _any_of("missing a .?thought_signature")
_OVERFLOW = _any_of(
    r"context[_ ](length|window|size|limit)", "prompt is too long", "input token count", ">= n_ctx"
)
_WINDOW = re.compile(
    r"(?:maximum context length is|context size \(|context length of only|n_ctx(?::| \()"
    r"|tokens allowed \(|tokens >) ?(\d{4,})"
)
_NO_TOOLS = _any_of(
    r"not support (tools|tool use|function calling)",
    r"(tools|tool use|function calling) (is|are) (not supported|unsupported)",
    "requires --jinja",
    "enable-auto-tool-choice",
    "that support tool use",
)
_ONLY_AT_RESPONSES = _any_of(r"(use|only supported in) (the )?/?(v1/responses|responses API)")
_ABOUT_TOOL_SCHEMA = re.compile(r"schema|grammar|function\.parameters|\$ref|(any|one|all)Of", re.IGNORECASE)
_NO_SYSTEM = _any_of("system role not supported", "developer instruction is not enabled")
_USER_AFTER_TOOL = _any_of("role .user. after role .tool.", "roles must alternate")
_ABOUT_IMAGES = _any_of(r"\bimage", "multi-?modal", "mmproj")
_ABOUT_FORM = _any_of("tool_choice", "response_format", "json_schema", "grammar")
_OPTIONAL_FIELDS = ("reasoning_content", "reasoning_details", "thinking_blocks", "cache_control")


def classify(
    response: ErrorResponse, request: Request, endpoint: Endpoint, optional_params: Collection[str]
) -> errors.TransportError:
    """Name the error. `optional_params` are those that were sent and that the request could do without."""
    status, detail, words = response.status, response.detail, _words(response)
    # This comes first, because its message may quote anything that the model wrote.
    if _FAILED_GENERATION.search(response.code):
        return errors.GenerationFailed(detail)
    if known := _account_error(response, endpoint) or _too_much_load(response) or _forbidden(response):
        return known
    if response.known_overflow or status == 413 or _OVERFLOW.search(words):
        named = _WINDOW.search(f"{words} n_ctx: {response.fields.get('n_ctx')}")
        return errors.PromptTooLong(detail, int(named[1]) if named else None)
    if status is None:
        return errors.StreamBroken(detail)
    if refusal := _refusal(response, request, endpoint, optional_params):
        return refusal
    if status >= 500 or status in (408, 409):
        return errors.ServerFault(detail, status, response.wait)
    return errors.NotFound(detail, status) if status == 404 else errors.StatusError(detail, status)


def _words(response: ErrorResponse) -> str:
    return f"{response.code} {response.message}"


def _account_error(response: ErrorResponse, endpoint: Endpoint) -> errors.TransportError | None:
    status, detail, words = response.status, response.detail, _words(response)
    if status == 402 and response.wait is not None:
        return None  # OpenRouter has set the credit aside for requests that are still running.
    if _SPEND_LIMIT.search(words):
        return errors.SpendLimitReached(detail)
    if status == 429 and _NO_QUOTA.search(words):
        return errors.NoQuota(detail)
    from_google = endpoint.provider == "gemini" or "RESOURCE_EXHAUSTED" in response.code
    out_of_quota = _QUOTA.search(words) and response.wait is None and not from_google
    if status == 402 or _EMPTY_ACCOUNT.search(words) or out_of_quota:
        return errors.OutOfCredit(detail)
    if (status == 401 and not _NO_ACCESS.search(words)) or _WRONG_KEY.search(words):
        return errors.KeyRefused(detail)
    return None


def _too_much_load(response: ErrorResponse) -> errors.TransportError | None:
    status, detail = response.status, response.detail
    if status == 429 and "PerDay" in response.code:  # Gemini asks for a wait of seconds even then.
        return errors.DailyQuotaSpent(detail, status)
    if status in (402, 429):
        return errors.RateLimited(detail, status, response.wait)
    # In mid-stream there is no status, or litellm has made up a 500.
    if status in (None, 500) and _RATE_LIMIT.search(response.code):
        return errors.RateLimited(detail, 429, response.wait)
    if status in (498, 529) or (status in (None, 500, 503) and _OVERLOADED.search(_words(response))):
        return errors.Overloaded(detail, status or 503, response.wait)
    return None


def _forbidden(response: ErrorResponse) -> errors.TransportError | None:
    if response.status in (None, 400, 403, 422, 451) and _FILTERED.search(_words(response)):
        return errors.ContentRefused(response.detail)
    if response.status in (401, 403):
        return errors.AccessDenied(response.detail, response.status)
    return None


def _refusal_of_reasoning(response: ErrorResponse) -> errors.TransportError | None:
    for wording, error in (
        (_STALE_REASONING, errors.ReasoningRefused),
        (_NO_THINKING, errors.ThinkingMissing),
        (_NO_SIGNATURE, errors.SignatureMissing),
    ):
        if wording.search(_words(response)):
            return error(response.detail)
    return None


def _refusal(
    response: ErrorResponse, request: Request, endpoint: Endpoint, optional_params: Collection[str]
) -> errors.TransportError | None:
    """Recognise a refusal of some part of the request. Some local servers give these the status 500."""
    message, bad_request = response.message, response.status in (400, 422)
    droppable = (*optional_params, *_OPTIONAL_FIELDS)
    named = [name for name in droppable if re.search(rf"\b{re.escape(name)}\b", message)]
    # "tool_choice cannot be forced with thinking" names both. The form gives way to the user's parameter.
    about_form = request.form is not Form.FREE and _ABOUT_FORM.search(message)
    has_images = any(sent.images for sent in request.messages)
    if bad_request and (about_reasoning := _refusal_of_reasoning(response)):
        return about_reasoning
    # Older Claude models cannot go on thinking in a turn whose earlier thinking was dropped.
    if "must start with a thinking block" in message and "reasoning_effort" in optional_params:
        return errors.ParameterRefused(response.detail, "reasoning_effort")
    whole_schemas = not endpoint.needs_plain_schemas and any(is_mcp_tool(t.name) for t in request.tools)
    if whole_schemas and response.status in (400, 422, 500) and _ABOUT_TOOL_SCHEMA.search(message):
        return errors.ToolSchemaRefused(response.detail)
    if has_images and (response.status or 0) <= 500 and _ABOUT_IMAGES.search(message):
        return errors.ImageRefused(response.detail)
    if endpoint.provider in OPENAI_SERVERS and _ONLY_AT_RESPONSES.search(message):
        return errors.ResponsesApiNeeded(response.detail)
    if bad_request and named and not about_form:
        return errors.ParameterRefused(response.detail, named[0])
    if _NO_SYSTEM.search(message):
        return errors.SystemMessageRefused(response.detail)
    if _USER_AFTER_TOOL.search(message) and Quirk.NO_USER_AFTER_TOOL not in endpoint.quirks:
        return errors.UserAfterToolRefused(response.detail)
    about_tools = bool(request.tools and _NO_TOOLS.search(message))
    # A server that knows nothing of images may say only that a message's content is malformed.
    if has_images and bad_request and not (about_tools or about_form):
        return errors.ImageRefused(response.detail)
    if request.form is Form.FREE:
        return errors.ToolsRefused(response.detail) if about_tools else None
    if not (bad_request or about_tools or about_form):
        return None
    if request.form is Form.JSON and Quirk.NO_SCHEMA not in endpoint.quirks and "schema" in message.lower():
        return errors.SchemaRefused(response.detail)
    return errors.ReplyFormRefused(response.detail)
