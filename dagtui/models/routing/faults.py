"""What a failed request means for its call: try again, ask in another way, or give up and say why."""

from dagtui.models.endpoint import Endpoint, Quirk
from dagtui.models.errors import MalformedReply
from dagtui.models.protocol import (
    AccountError,
    BadKey,
    ContextOverflow,
    Form,
    FormRefused,
    ModelError,
    Request,
)
from dagtui.models.routing.stale_reasoning import leave_out_reasoning
from dagtui.models.routing.vision import leave_out_images
from dagtui.models.transport import errors

REWORD = "Reword the request, or use another model."
_STAND_IN = "sending a placeholder"


class TransientError(ModelError):
    """A fault that may be gone at the next try.

    `brief` is shown while the call waits, `tries` is how many are worth making, and `wait` is the delay in
    seconds that the server asked for.
    """

    def __init__(
        self, brief: str, cause: str, cure: str, *, tries: int = 5, wait: float | None = None
    ) -> None:
        super().__init__(cause, cure)
        self.brief = brief
        self.tries = tries
        self.wait = wait


class Unreachable(TransientError):
    """No connection could be made."""


class Throttled(TransientError):
    """The server wants fewer requests, so all the calls to it have to slow down."""


class ModelNotFound(ModelError):
    """The server has no such model or path. Waiting will not help, but another deployment may."""


class FeatureDropped(ModelError):
    """The endpoint refused something that later requests to it will leave out."""

    def __init__(self, feature: str, endpoint: Endpoint, detail: str, remedy: str = "doing without") -> None:
        super().__init__(f"{endpoint.label} refuses {feature}: {detail}", "Check the model's params.")
        self.brief = f"The model refused {feature}; {remedy}"


def interpret(error: errors.TransportError, request: Request, endpoint: Endpoint) -> ModelError:
    """Give an error its cause and cure, and record on the endpoint whatever the error teaches about it."""
    detail, label = error.detail, endpoint.label
    match error:
        case errors.ConnectionFailed():
            what = "that the server is running, and its address" if endpoint.api_base else "your network"
            cause = f"Cannot reach {label}: {detail}"
            return Unreachable("Cannot reach the server", cause, f"Check {what}.", tries=3)
        case errors.ContentRefused():
            return ModelError(f"The content filter of {label} refused the request: {detail}", REWORD)
        case errors.GenerationFailed():
            cause = f"{label} wrote a malformed tool call: {detail}"
            return MalformedReply(cause, "Try again, or use another model.")
        case errors.PromptTooLong(window=window):
            if window:
                endpoint.known_window = min(window, endpoint.known_window or window)
            return overflow(endpoint, detail)
        case errors.StatusError():
            return _by_status(error, endpoint)
    known = _account_error(error, endpoint) or _learn_from_refusal(error, request, endpoint)
    return known or broken_stream(endpoint, detail)


def broken_stream(endpoint: Endpoint, detail: str) -> TransientError:
    cause = f"The reply from {endpoint.label} broke off: {detail}"
    return TransientError("The reply broke off", cause, "Check the server and your network, then try again.")


def overflow(endpoint: Endpoint, detail: str) -> ContextOverflow:
    return ContextOverflow(
        f"The request does not fit the context window of {endpoint.name}: {detail}",
        "Set context_window to what the server really gives, or use a model with a larger window.",
    )


def _account_error(error: errors.TransportError, endpoint: Endpoint) -> AccountError | None:
    account, variable = f"The account behind {endpoint.label}", endpoint.key_variable
    match error:
        case errors.OutOfCredit():
            cause = f"{account} is out of credit"
            cure = f"Add credit, or put another account's key in {variable}."
        case errors.SpendLimitReached():
            cause = f"{account} has reached its limit on spending"
            cure = f"Raise the limit with the provider, or put another account's key in {variable}."
        case errors.NoQuota():
            cause = f"{account} has no quota for that model"
            free = "gemini" in endpoint.model and "flash" not in endpoint.model
            other = (
                "--model gemini/gemini-flash-latest, which a free key may call" if free else "another model"
            )
            cure = f"Use {other}, or turn on billing for the key in {variable}."
        case errors.KeyRefused():
            cause = f"{endpoint.label} {'refused the key' if endpoint.key else 'wants a key'}"
            cure = f"Put a valid key in {variable}."
            # A key that is written in the settings, or in the address, has to be changed there.
            if variable and variable.isidentifier() and "api_key" not in endpoint.deployment.params:
                return BadKey(f"{cause}: {error.detail}", cure, endpoint.deployment, variable)
        case _:
            return None
    return AccountError(f"{cause}: {error.detail}", cure)


def _by_status(error: errors.StatusError, endpoint: Endpoint) -> ModelError:
    cause = f"{endpoint.label} answered {error.status}: {error.detail}"
    match error:
        case errors.RateLimited():
            cure = "Wait a while, lower --max-concurrency, or give the role a fallback."
            return Throttled(f"Rate limited ({error.status})", cause, cure, wait=error.retry_after)
        case errors.Overloaded():
            cure = "Try again later, or give the role a fallback."
            return Throttled(f"Server overloaded ({error.status})", cause, cure, wait=error.retry_after)
        case errors.DailyQuotaSpent():
            return ModelError(
                cause, "Today's quota is used up. Use another model, or give the role a fallback."
            )
        case errors.AccessDenied():
            cure = f"Check that the key in {endpoint.key_variable} may use this model, or use another model."
            return ModelError(cause, cure)
        case errors.ServerFault():
            cure = "Try again later, or give the role a fallback."
            return TransientError(f"Server error ({error.status})", cause, cure, wait=error.retry_after)
        case errors.NotFound() if endpoint.truncates:  # Only Ollama truncates, under either of its APIs.
            name = endpoint.model.partition("/")[2]
            return ModelNotFound(cause, f"Run `ollama pull {name}`, or check the model's name.")
        case errors.NotFound():
            address = ", and api_base, which often ends in /v1" if endpoint.api_base else ""
            return ModelNotFound(cause, f"Check the model's name{address}.")
    return ModelError(cause, "Check the model's name and its params.")


def _learn_from_refusal(
    error: errors.TransportError, request: Request, endpoint: Endpoint
) -> ModelError | None:
    match error:
        case errors.ParameterRefused(name=feature):
            endpoint.refused_params.add(feature)
        case errors.ResponsesApiNeeded():
            endpoint.quirks.add(Quirk.RESPONSES_API)
            return FeatureDropped("chat completions", endpoint, error.detail, "moving to the Responses API")
        case errors.SystemMessageRefused():
            feature = "a system message"
            endpoint.quirks.add(Quirk.NO_SYSTEM_MESSAGE)
        case errors.UserAfterToolRefused():
            feature = "a user message after a tool's result"
            endpoint.quirks.add(Quirk.NO_USER_AFTER_TOOL)
        case errors.ImageRefused():
            feature = "an image"
            leave_out_images(request, endpoint)
        case errors.ReasoningRefused():
            feature = "its earlier reasoning"
            leave_out_reasoning(request, endpoint)
        case errors.ThinkingMissing():
            endpoint.quirks.add(Quirk.NEEDS_THINKING)
            return FeatureDropped("a turn without reasoning", endpoint, error.detail, _STAND_IN)
        case errors.SignatureMissing():
            endpoint.quirks.add(Quirk.NEEDS_SIGNATURE)
            return FeatureDropped("an unsigned tool call", endpoint, error.detail, _STAND_IN)
        case errors.ToolsRefused():
            feature = "tools"
            endpoint.quirks.add(Quirk.NO_TOOLS)
            endpoint.refused_forms.add(Form.FORCED_TOOL)
        case errors.ToolSchemaRefused():
            feature = "an MCP tool's whole schema"
            endpoint.quirks.add(Quirk.PLAIN_TOOL_SCHEMAS)
        case errors.SchemaRefused():
            feature = "a schema"
            endpoint.quirks.add(Quirk.NO_SCHEMA)
        case errors.ReplyFormRefused():
            endpoint.refused_forms.add(request.form)
            return FormRefused(f"{endpoint.name} refuses {request.form.value}: {error.detail}")
        case _:
            return None
    return FeatureDropped(feature, endpoint, error.detail)
