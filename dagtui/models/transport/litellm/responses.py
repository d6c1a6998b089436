"""Reading litellm's responses, which are pydantic objects in OpenAI's chat format."""

import json
from typing import Any

import msgspec
from msgspec.structs import replace

from dagtui.models.transport.chat_chunks import ChunkReader, read_usage
from dagtui.models.transport.errors import ParameterRefused
from dagtui.models.transport.litellm import patches
from dagtui.models.transport.litellm.stream_end import StreamEnd
from dagtui.models.transport.protocol import Emit

_NO_FINISH_REASON = "Stream ended before a finish_reason"


class ResponseReader:
    """Reads the response to one request."""

    def __init__(self, emit: Emit, end: StreamEnd) -> None:
        self._end = end
        self._emit = emit
        self._reader = ChunkReader(emit)

    async def read_stream(self, stream: Any) -> None:
        patches.skip_rebuilding_the_reply(stream)
        patches.divert_content_parts(stream, self._reader.read_delta)
        # Some servers ignore the wish for a stream and send one document. Others only mislabel a stream.
        headers = stream.hidden_params.get("additional_headers") or {}
        labelled_json = headers.get("llm_provider-content-type", "").startswith("application/json")
        body = patches.record_body(stream) if labelled_json else bytearray()
        self._reader.finish_reason = await self._read_chunks(stream)
        for chunk in self._end.chunks():
            for choice in (chunk.get("choices") or ())[:1]:
                self._reader.read_finish_reason(choice)
        if document := _as_document(body):
            self._reader.read_chunk(document)
        elif labelled_json and not self._reader.finish_reason and not self._reader.has_content:
            raise ParameterRefused("it answered with one document.", "stream")
        self._reader.end()

    def read_document(self, response: Any) -> None:
        self._read_usage(getattr(response, "usage", None))
        self._reader.read_delta(_plain_json(response.choices[0].message))
        self._reader.read_finish_reason(_plain_json(response.choices[0]))
        self._reader.end()

    async def _read_chunks(self, stream: Any) -> str | None:
        """Read to the end of the stream, and give the provider's finish reason if it gave one."""
        try:
            async for chunk in stream:
                if chunk.choices:
                    self._reader.read_delta(_plain_json(chunk.choices[0].delta))
                    if chunk.choices[0].finish_reason:
                        self._reader.read_finish_reason(_plain_json(chunk.choices[0]))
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
            counts = read_usage(_plain_json(usage))
            # litellm keeps the cost that a provider reports, but not the fields that add to it.
            for chunk in self._end.chunks():
                if (cost := read_usage(chunk.get("usage") or {}).cost) is not None:
                    counts = replace(counts, cost=cost)
            self._emit(replace(counts, breakdown=usage) if counts.input_tokens else counts)


def _as_document(body: bytearray) -> dict[str, Any] | None:
    """Give the response in a recorded body, or None if the body is a stream after all, or broke off."""
    try:
        document: dict[str, Any] = json.loads(body)
    except ValueError:
        return None
    match document:
        case {"choices": [{"message": dict()}, *_]}:
            return document
    return None


def _plain_json(value: object) -> dict[str, Any]:
    """Replace pydantic objects with what they hold. This runs for every token, and `model_dump` is slower."""
    plain: dict[str, Any] = msgspec.to_builtins(
        value, enc_hook=lambda one: vars(one) | (one.model_extra or {})
    )
    return plain
