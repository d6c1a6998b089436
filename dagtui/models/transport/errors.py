"""The ways in which one request can fail. `routing/faults.py` decides what to do about each."""


class TransportError(Exception):
    """`detail` is the cause in the provider's or the network's words, with any key hidden."""

    def __init__(self, detail: str) -> None:
        super().__init__(detail)
        self.detail = detail


class ConnectionFailed(TransportError):
    """No connection could be made."""


class StreamBroken(TransportError):
    """The connection closed, or the provider reported an error, before the reply was complete."""


class OutOfCredit(TransportError):
    """The account cannot pay for the request."""


class SpendLimitReached(TransportError):
    """The account, or the key, has spent all that it is allowed to."""


class NoQuota(TransportError):
    """The account's plan allows no request at all to this model."""


class ContentRefused(TransportError):
    """The provider's moderation or content filter refused the request or its reply."""


class GenerationFailed(TransportError):
    """The provider threw the reply away, because the model wrote a malformed or forbidden tool call."""


class ReasoningRefused(TransportError):
    """Signed reasoning that was sent back no longer fits what comes before it."""


class ThinkingMissing(TransportError):
    """The provider refuses an earlier reply that comes without its reasoning."""


class SignatureMissing(TransportError):
    """The provider refuses an earlier tool call that comes without its signature."""


class KeyRefused(TransportError):
    """The key is missing or wrong."""


class PromptTooLong(TransportError):
    """The request does not fit. `window` is the model's context window, if the provider named it."""

    def __init__(self, detail: str, window: int | None) -> None:
        super().__init__(detail)
        self.window = window


class ParameterRefused(TransportError):
    """The provider refused an optional parameter, or an optional field of a message."""

    def __init__(self, detail: str, name: str) -> None:
        super().__init__(detail)
        self.name = name


class ResponsesApiNeeded(TransportError):
    """The model answers, or takes tools, only at OpenAI's /responses."""


class SystemMessageRefused(TransportError):
    """The model's chat template has no system role."""


class UserAfterToolRefused(TransportError):
    """The provider wants an assistant message between a tool's result and a user message."""


class ImageRefused(TransportError):
    """The model takes no images, or not these, or not so many."""


class ToolsRefused(TransportError):
    """The model takes no tool definitions."""


class ToolSchemaRefused(TransportError):
    """The server cannot use the whole schema of an MCP tool."""


class SchemaRefused(TransportError):
    """The model takes no schema in JSON mode."""


class ReplyFormRefused(TransportError):
    """The model does not take the request's `Form`: a forced tool call, or JSON mode."""


class StatusError(TransportError):
    """An error that only its HTTP status explains. `retry_after` is the wait asked for, in seconds."""

    def __init__(self, detail: str, status: int, retry_after: float | None = None) -> None:
        super().__init__(detail)
        self.status = status
        self.retry_after = retry_after


class RateLimited(StatusError):
    """The provider wants fewer requests for a while."""


class Overloaded(StatusError):
    """The provider has more requests, from everyone, than it can serve."""


class DailyQuotaSpent(StatusError):
    """The model takes no more requests from this account today."""


class AccessDenied(StatusError):
    """The key may be good, but this request is not allowed with it."""


class ServerFault(StatusError):
    """The server failed or timed out, and may not do so next time."""


class NotFound(StatusError):
    """The server has no such model or path."""
