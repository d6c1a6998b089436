"""Reading the reason for which a provider says that it ended a reply."""

from dagtui.models.transport.errors import GenerationFailed, Overloaded, StreamBroken
from dagtui.models.transport.protocol import Finish

_LENGTH_LIMIT = {"length", "max_tokens", "model_length", "model_context_window_exceeded", "pause_turn"}
_FILTERED = {
    *("content_filter", "content_filtered", "refusal", "sensitive", "guardrail_intervened", "error_toxic"),
    *("safety", "recitation", "language", "blocklist", "prohibited_content", "spii"),  # Gemini's
}
# Gemini gives these when it throws away what the model wrote.
_MALFORMED = {"malformed_function_call", "malformed_response", "unexpected_tool_call", "too_many_tool_calls"}
_BROKEN = {"error", "network_error", "abort", "aborted", "other", "missing_thought_signature"}


def read_finish(reason: str, native_reason: str | None = None) -> Finish:
    """Give the meaning of a finish reason, or raise a `TransportError` if it reports a failure.

    litellm and OpenRouter turn several failures into "stop", and give the original as `native_reason`.
    Behind an OpenAI address, Gemini gives two in one: "function_call_filter: MALFORMED_FUNCTION_CALL".
    """
    given = [part.strip() for one in (native_reason, reason) if one for part in str(one).split(":")]
    for one in given:
        detail = f"the provider ended it with {one}."
        if one.lower() in _MALFORMED:
            raise GenerationFailed(detail)
        if one.lower() in _BROKEN:
            raise StreamBroken(detail)
        if one == "insufficient_system_resource":  # DeepSeek
            raise Overloaded(detail, 503)
    reasons = {one.lower() for one in given}
    if reasons & _LENGTH_LIMIT:
        return Finish.LENGTH_LIMIT
    return Finish.FILTERED if reasons & _FILTERED else Finish.COMPLETE
