"""Reading litellm's responses as dagtui's stream events."""

import json
from typing import Any

import litellm
import msgspec

from dagtui.models.transport.errors import ParameterRefused
from dagtui.models.transport.litellm import patches
from dagtui.models.transport.protocol import (
    Emit,
    Finish,
    ProviderFields,
    ReasoningDelta,
    TextDelta,
    TokenUsage,
    ToolCallDelta,
)

_FINISHES = {
    "length": Finish.LENGTH_LIMIT,
    "max_tokens": Finish.LENGTH_LIMIT,
    "model_context_window_exceeded": Finish.LENGTH_LIMIT,
    "content_filter": Finish.FILTERED,
    "refusal": Finish.FILTERED,
}
_NO_FINISH_REASON = "Stream ended before a finish_reason"
# litellm appends Gemini's signature, which may be kilobytes long, to a call's id. It is in a field too.
_SIGNATURE_IN_ID = "__thought__"


class ResponseReader:
    """Reads the response to one request."""

    def __init__(self, emit: Emit) -> None:
        self._emit = emit
        self._provider_fields: dict[str, list[Any]] = {}
        self._has_content = False

    async def read_stream(self, stream: Any) -> None:
        patches.skip_rebuilding_the_reply(stream)
        # Some servers ignore the wish for a stream and send one document. Others only mislabel a stream.
        headers = stream.hidden_params.get("additional_headers") or {}
        labelled_json = headers.get("llm_provider-content-type", "").startswith("application/json")
        body = patches.record_body(stream) if labelled_json else bytearray()
        reason = await self._read_chunks(stream)
        if document := _as_document(body):
            self.read_document(document)
        elif labelled_json and not reason and not self._has_content:
            raise ParameterRefused("it answered with one document.", "stream")
        else:
            self._end(reason)

    def read_document(self, response: Any) -> None:
        self._read_usage(getattr(response, "usage", None))
        self._read_delta(response.choices[0].message)
        self._end(response.choices[0].finish_reason)

    async def _read_chunks(self, stream: Any) -> str | None:
        """Read to the end of the stream, and give the provider's finish reason if it gave one."""
        try:
            async for chunk in stream:
                if chunk.choices:
                    self._read_delta(chunk.choices[0].delta)
            # litellm's last chunk says "stop" even when the provider said nothing.
            evidence = stream.finish_evidence
            reason: str | None = evidence.by_choice.get(0) or evidence.unindexed
            return reason
        except Exception as error:
            if _NO_FINISH_REASON not in str(error):
                raise
            return None  # litellm reports this as a 500 from the server, which it is not.
        finally:
            await stream.aclose()
            self._read_usage(stream.final_usage())

    def _read_usage(self, usage: Any) -> None:
        if usage:
            read, written = usage.prompt_tokens or 0, usage.completion_tokens or 0
            self._emit(TokenUsage(read, written, breakdown=usage if read else None))

    def _read_delta(self, delta: Any) -> None:
        """Read a chunk's delta, or a whole message, which has the same fields."""
        # This runs for every token, and `getattr` of a missing field costs pydantic an exception.
        fields = vars(delta) | (delta.model_extra or {})
        if text := fields.get("content"):
            self._has_content = True
            self._emit(TextDelta(text))
        if thinking := fields.get("reasoning_content"):
            self._has_content = True
            self._emit(ReasoningDelta(thinking))
        for block in fields.get("thinking_blocks") or ():
            self._add_thinking_block(dict(block))
        for name in ("reasoning_items", "reasoning_details"):
            if items := fields.get(name):
                self._provider_fields.setdefault(name, []).extend(items)
        for call in fields.get("tool_calls") or ():
            self._has_content = True
            self._emit(
                ToolCallDelta(
                    call.function.name or "",
                    call.function.arguments or "",
                    (call.id or "").partition(_SIGNATURE_IN_ID)[0],
                    getattr(call, "index", None),
                    _plain_json(getattr(call, "provider_specific_fields", None) or {}),
                )
            )

    def _add_thinking_block(self, block: dict[str, Any]) -> None:
        """Join the pieces of one of Anthropic's thinking blocks. The piece with the signature closes it."""
        blocks = self._provider_fields.setdefault("thinking_blocks", [])
        if blocks and blocks[-1]["type"] == block["type"] == "thinking" and not blocks[-1].get("signature"):
            so_far, more = blocks.pop().get("thinking") or "", block.get("thinking") or ""
            repeated = block.get("signature") and more == so_far
            block["thinking"] = so_far if repeated else so_far + more
        blocks.append(block)

    def _end(self, reason: str | None) -> None:
        if self._provider_fields:
            self._emit(ProviderFields(_plain_json(self._provider_fields)))
        if reason:
            self._emit(_FINISHES.get(reason, Finish.COMPLETE))


def _as_document(body: bytearray) -> Any:
    """Give the response in a recorded body, or None if the body is a stream after all, or broke off."""
    try:
        document = json.loads(body)
    except ValueError:
        return None
    match document:
        case {"choices": [{"message": dict()}, *_]}:
            return litellm.ModelResponse(**document)
    return None


def _plain_json(fields: dict[str, Any]) -> dict[str, Any]:
    """Replace litellm's pydantic objects with what they hold, so that the fields can be stored."""
    plain: dict[str, Any] = msgspec.to_builtins(fields, enc_hook=lambda model: model.model_dump())
    return plain
