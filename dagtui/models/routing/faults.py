"""What a provider's error means: try again, ask in another way, or give up and say why."""

import re
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz

from dagtui.models.endpoint import Endpoint, Quirk
from dagtui.models.protocol import AccountError, ContextOverflow, Form, FormRefused, ModelError, Request


@dataclass(frozen=True)
class Failure:
    """An error as the provider gave it. `status` is None when no HTTP response came."""

    message: str
    status: int | None = None
    code: str = ""
    headers: Mapping[str, str] | None = None
    unreachable: bool = False
    overflow: bool = False


class TransientError(ModelError):
    """A fault that may pass. `brief` is for the screen, and `wait` is the delay that the server asked for."""

    def __init__(
        self, brief: str, cause: str, cure: str, *, tries: int = 5, wait: float | None = None
    ) -> None:
        super().__init__(cause, cure)
        self.brief = brief
        self.tries = tries
        self.wait = wait


class Unreachable(TransientError):
    """No connection could be made."""


class ModelNotFound(ModelError):
    """The server has no such model or path. Waiting will not help, but another deployment may."""


class FeatureDropped(ModelError):
    """The endpoint refused something that the next request to it will leave out."""

    def __init__(self, what: str, endpoint: Endpoint, said: str) -> None:
        super().__init__(f"{endpoint.label} refuses {what}: {said}", "Check the model's params.")
        self.brief = f"The model refused {what}; doing without"


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


_EMPTY_ACCOUNT = _any_of(
    r"insufficient[_ ](quota|balance|credits|funds)",
    "credit balance is too low",
    r"billing[_ ](hard[_ ]limit|not[_ ]active)",
    "credits are depleted",
    r"budget (has been )?exceeded",
)
# Gemini words its limit for one minute just as OpenAI words an empty account, but then says when to retry.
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
_ABOUT_FORM = _any_of("tool_choice", "response_format", "json_schema", "grammar")
_SENT_BACK = ("reasoning_content", "reasoning_details", "thinking_blocks")


def interpret(failure: Failure, request: Request, endpoint: Endpoint, params: Iterable[str]) -> ModelError:
    """Name a failure's cause and cure, and teach the endpoint what it refuses. `params` may be left out."""
    status, said = failure.status, failure.message
    if failure.unreachable:
        cure = (
            "Check that the server is running, and its address."
            if endpoint.api_base
            else "Check your network."
        )
        return Unreachable("Cannot reach the server", f"Cannot reach {endpoint.label}: {said}", cure, tries=3)
    if status is None:
        return dropped(endpoint, said)
    if account := _account_error(failure, endpoint):
        return account
    if status != 429 and (failure.overflow or _OVERFLOW.search(f"{failure.code} {said}") or status == 413):
        if window := _WINDOW.search(said):
            endpoint.known_window = min(int(window[1]), endpoint.known_window or int(window[1]))
        return overflow(endpoint, said)
    if status != 429 and (refusal := _refusal(failure, request, endpoint, params)):
        return refusal
    cause = f"{endpoint.label} answered {status}: {said}"
    if status == 429:
        cure = "Wait a while, lower --max-concurrency, or give the role a fallback."
        return TransientError("Rate limited (429)", cause, cure, wait=_retry_after(failure))
    if status >= 500 or status in (408, 409):
        cure = "Try again later, or give the role a fallback."
        return TransientError(f"Server error ({status})", cause, cure, wait=_retry_after(failure))
    if status == 404:
        pull = f"Run `ollama pull {endpoint.model.partition('/')[2]}`, or check the model's name."
        check = "Check the model's name" + (
            ", and api_base, which often ends in /v1." if endpoint.api_base else "."
        )
        return ModelNotFound(cause, pull if endpoint.truncates else check)
    return ModelError(cause, "Check the model's name and its params.")


def dropped(endpoint: Endpoint, detail: str) -> TransientError:
    cause = f"The reply from {endpoint.label} broke off: {detail}"
    return TransientError("The reply broke off", cause, "Check the server and your network, then try again.")


def overflow(endpoint: Endpoint, detail: str) -> ContextOverflow:
    return ContextOverflow(
        f"The request does not fit the context window of {endpoint.name}: {detail}",
        "Set context_window to what the server really gives, or use a model with a larger window.",
    )


def _account_error(failure: Failure, endpoint: Endpoint) -> AccountError | None:
    said, variable = f"{failure.code} {failure.message}", endpoint.key_variable
    out_of_quota = _QUOTA.search(said) and _retry_after(failure) is None and endpoint.provider != "gemini"
    if failure.status == 402 or _EMPTY_ACCOUNT.search(said) or out_of_quota:
        return AccountError(
            f"The account behind {endpoint.label} is out of credit: {failure.message}",
            f"Add credit, or put another account's key in {variable}.",
        )
    if failure.status in (401, 403) or _WRONG_KEY.search(said):
        refused = "refused the key" if endpoint.key else "wants a key"
        return AccountError(
            f"{endpoint.label} {refused}: {failure.message}", f"Put a valid key in {variable}."
        )
    return None


def _refusal(
    failure: Failure, request: Request, endpoint: Endpoint, params: Iterable[str]
) -> ModelError | None:
    """Learn from a refusal. Some local servers give theirs as a 500, so the words count for most."""
    said, bad_request = failure.message, failure.status in (400, 422)
    named = [name for name in (*params, *_SENT_BACK) if re.search(rf"\b{re.escape(name)}\b", said)]
    # "tool_choice cannot be forced with thinking" costs the form, and not what the user asked for.
    about_form = request.form is not Form.FREE and _ABOUT_FORM.search(said)
    if bad_request and named and not about_form:
        endpoint.refused_params.add(named[0])
        return FeatureDropped(named[0], endpoint, said)
    if _NO_SYSTEM.search(said):
        endpoint.quirks.add(Quirk.NO_SYSTEM_MESSAGE)
        return FeatureDropped("a system message", endpoint, said)
    no_tools = bool(request.tools and _NO_TOOLS.search(said))
    if request.form is Form.FREE:
        if not no_tools:
            return None
        endpoint.quirks.add(Quirk.NO_TOOLS)
        endpoint.refused_forms.add(Form.FORCED_TOOL)
        return FeatureDropped("tools", endpoint, said)
    if not (bad_request or no_tools or about_form):
        return None
    if request.form is Form.JSON and Quirk.NO_SCHEMA not in endpoint.quirks and "schema" in said.lower():
        endpoint.quirks.add(Quirk.NO_SCHEMA)
        return FeatureDropped("a schema", endpoint, said)
    endpoint.refused_forms.add(request.form)
    return FormRefused(f"{endpoint.name} refuses {request.form.value}: {said}")


def _retry_after(failure: Failure) -> float | None:
    header = (failure.headers or {}).get("retry-after", "").strip()
    if re.fullmatch(r"\d+(\.\d+)?", header):
        return float(header)
    if date := parsedate_tz(header):
        return max(0.0, mktime_tz(date) - time.time())
    told = _RETRY_IN.search(failure.message)
    return float(told[1]) if told else None
