"""Seeing how a stream really ended, for the providers whose last chunks litellm rewrites.

It turns their finish reasons "error" and "insufficient_system_resource" into "stop", and keeps no trace. So
it is given an HTTP client, through its `client` argument, that keeps the end of each response.
"""

import json
from collections.abc import AsyncIterator
from contextlib import suppress
from contextvars import ContextVar
from typing import Any

import httpx
from litellm.llms.custom_httpx.http_handler import AsyncHTTPHandler

# litellm reaches these with its own HTTP client. Where it uses OpenAI's SDK, the reason is kept.
PROVIDERS = (
    *("cometapi", "deepseek", "fireworks_ai", "groq", "hosted_vllm", "minimax", "mistral"),
    *("openrouter", "ovhcloud", "together_ai", "xai"),
)
_BYTES_KEPT = 65_536
_EVENTS_READ = 4  # The finish reason, the usage and "[DONE]" come last.

_tail: ContextVar[bytearray] = ContextVar("tail")


def recording_client(ssl_verify: Any) -> AsyncHTTPHandler:
    hooks = {"request": [_ask_for_plain_bytes], "response": [_record]}
    return AsyncHTTPHandler(event_hooks=hooks, ssl_verify=ssl_verify)


class StreamEnd:
    """The end of the next response that this task gets through a `recording_client`."""

    def __init__(self) -> None:
        self._bytes = bytearray()
        _tail.set(self._bytes)

    def chunks(self) -> list[dict[str, Any]]:
        """Give the last few chunks as the provider sent them."""
        events = [line for line in self._bytes.splitlines() if line.startswith(b"data:")]
        chunks = []
        for event in events[-_EVENTS_READ:]:
            with suppress(ValueError):
                chunks.append(json.loads(event.removeprefix(b"data:")))
        return [chunk for chunk in chunks if isinstance(chunk, dict)]


async def _ask_for_plain_bytes(request: httpx.Request) -> None:
    request.headers["Accept-Encoding"] = "identity"


async def _record(response: httpx.Response) -> None:
    if isinstance(response.stream, httpx.AsyncByteStream):
        response.stream = _RecordedStream(response.stream, _tail.get(bytearray()))


class _RecordedStream(httpx.AsyncByteStream):
    def __init__(self, stream: httpx.AsyncByteStream, tail: bytearray) -> None:
        self._stream = stream
        self._tail = tail

    async def __aiter__(self) -> AsyncIterator[bytes]:
        async for piece in self._stream:
            self._tail += piece
            del self._tail[:-_BYTES_KEPT]
            yield piece

    async def aclose(self) -> None:
        await self._stream.aclose()
