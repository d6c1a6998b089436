"""Reading a reply in OpenAI's chat format as dagtui's stream events. Every transport's replies pass here."""

from typing import Any

from dagtui.models.transport.finish_reasons import read_finish
from dagtui.models.transport.protocol import (
    Emit,
    ProviderFields,
    ReasoningDelta,
    TextDelta,
    TokenUsage,
    ToolCallDelta,
)
from dagtui.models.transport.reasoning_blocks import ReasoningBlocks
from dagtui.models.transport.tool_encoding import to_json

Json = dict[str, Any]

# litellm appends Gemini's signature, which may be kilobytes long, to a call's id. It is in a field too.
_SIGNATURE_IN_ID = "__thought__"


class ChunkReader:
    """Reads the reply to one request. Everything that it is given is plain JSON."""

    def __init__(self, emit: Emit) -> None:
        self._emit = emit
        self._blocks = ReasoningBlocks()
        self._native_reason: str | None = None
        self.has_content = False
        self.finish_reason: str | None = None

    def read_chunk(self, chunk: Json) -> None:
        """Read one chunk of a stream, or the one document of a reply that was not streamed."""
        for choice in (chunk.get("choices") or ())[:1]:
            if choice.get("index"):
                continue  # The user's params asked for several replies, and only the first is used.
            self.read_delta(choice.get("delta") or choice.get("message") or {})
            self.read_finish_reason(choice)
        if usage := chunk.get("usage"):
            self._emit(read_usage(usage))

    def read_finish_reason(self, choice: Json) -> None:
        # A document that can be parsed is whole, whether or not it says why it ended.
        unstated = "stop" if "message" in choice and "delta" not in choice else None
        self.finish_reason = choice.get("finish_reason") or self.finish_reason or unstated
        for fields in (choice, choice.get("provider_specific_fields") or {}):
            self._native_reason = fields.get("native_finish_reason") or self._native_reason

    def read_delta(self, delta: Json) -> None:
        """Read a chunk's delta, or a whole message, which has the same fields."""
        # Most servers that send `reasoning_details` repeat its text in one of the other two fields.
        if (
            thinking := delta.get("reasoning_content")
            or delta.get("reasoning")
            or delta.get("reasoning_details")
        ):
            self._read_content(thinking, ReasoningDelta)
        self._blocks.add(delta)
        if content := delta.get("content"):
            self._read_content(content, TextDelta)
        for call in delta.get("tool_calls") or ():
            self._read_call(call)

    def end(self) -> None:
        if self._blocks.fields:
            self._emit(ProviderFields(self._blocks.fields))
        if self.finish_reason:
            self._emit(read_finish(self.finish_reason, self._native_reason))

    def _read_content(self, content: object, kind: type[TextDelta | ReasoningDelta]) -> None:
        """Read text, or a list of parts. Mistral's reasoning is a part that holds another such list."""
        match content:
            case str() if content:
                self.has_content = True
                if kind is TextDelta:
                    self._blocks.count_text(content)
                self._emit(kind(content))
            case list():
                for part in content:
                    self._read_content(part, kind)
            case {"type": "thinking", "thinking": inner} | {"type": "reasoning", "text": inner}:
                self._read_content(inner, ReasoningDelta)
            case {"text": text}:
                self._read_content(text, kind)

    def _read_call(self, call: Json) -> None:
        self.has_content = True
        function = call.get("function") or {}
        arguments = function.get("arguments")
        if function.get("name"):
            self._blocks.count_call()
        fields = dict(call.get("provider_specific_fields") or {})
        if extra := call.get("extra_content"):  # Gemini's signature, behind an OpenAI address
            fields["extra_content"] = extra
        self._emit(
            ToolCallDelta(
                function.get("name") or "",
                to_json(arguments) if isinstance(arguments, dict | list) else arguments or "",
                str(call.get("id") or "").partition(_SIGNATURE_IN_ID)[0],
                call.get("index"),
                fields,
            )
        )


def read_usage(usage: Json) -> TokenUsage:
    details = usage.get("prompt_tokens_details") or {}
    return TokenUsage(
        usage.get("prompt_tokens") or 0,
        usage.get("completion_tokens") or 0,
        cached_tokens=details.get("cached_tokens") or usage.get("prompt_cache_hit_tokens") or 0,
        cache_write_tokens=details.get("cache_write_tokens") or usage.get("cache_creation_input_tokens") or 0,
        cost=_reported_cost(usage),
    )


def _reported_cost(usage: Json) -> float | None:
    match usage:
        # With the user's own key for the provider behind it, OpenRouter's cost is only its fee.
        case {
            "is_byok": True,
            "cost": int() | float() as fee,
            "cost_details": {"upstream_inference_cost": int() | float() as rest},
        }:
            return fee + rest
        case {"cost": int() | float() as cost} | {"cost": {"total_cost": int() | float() as cost}}:
            return cost
    return None
