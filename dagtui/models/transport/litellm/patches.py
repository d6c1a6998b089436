"""Where dagtui replaces or reaches into parts of litellm that are not its public interface.

Most of these switch off work that litellm does for its proxy's sake, which is half of its work on a call.
`test_patches.py` fails when a name that is used here moves, and `pyproject.toml` bounds litellm to the
versions that pass it.
"""

import uuid
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing
from datetime import datetime
from typing import Any

import litellm
import litellm.main
from litellm.litellm_core_utils.litellm_logging import Logging


class NoBookkeeping(Logging):  # type: ignore[misc]
    """Replaces the object that prices each call several times and describes it for callbacks."""

    def __init__(self, arguments: dict[str, Any]) -> None:
        super().__init__(
            model=arguments["model"],
            messages=arguments["messages"],
            stream=arguments.get("stream", False),
            call_type="acompletion",
            start_time=datetime.now(),
            litellm_call_id=str(uuid.uuid4()),
            function_id="",
        )

    def response_cost_calculator(self, *_: object, **__: object) -> float:
        return 0.0

    def pre_call(self, *_: object, **__: object) -> None:
        pass

    async def dispatch_success_handlers(self, *_: object, **__: object) -> None:
        pass


def skip_rebuilding_the_reply(stream: Any) -> None:
    """Keep a stream from joining its chunks into a second copy of the reply when it ends."""
    stream._async_build_complete_streaming_response = _do_nothing


async def _do_nothing() -> None:
    return None


def divert_content_parts(stream: Any, read_delta: Callable[[dict[str, Any]], None]) -> None:
    """Pass `content` that is a list of parts to `read_delta`. litellm would drop it without a word."""
    create_chunk = stream.chunk_creator

    def divert_and_create(chunk: Any) -> Any:
        for choice in (getattr(chunk, "choices", None) or ())[:1]:
            if isinstance(parts := getattr(getattr(choice, "delta", None), "content", None), list):
                choice.delta.content = None
                read_delta({"content": parts})
        return create_chunk(chunk=chunk)

    stream.chunk_creator = divert_and_create


def record_body(stream: Any) -> bytearray:
    """Give a buffer that fills with the response's bytes as the stream is read.

    When a server sends one document in place of a stream, OpenAI's SDK drops it, though it was paid for.
    """
    body = bytearray()
    if response := getattr(stream.completion_stream, "response", None):
        read_pieces = response.aiter_bytes

        async def read_and_record() -> AsyncIterator[bytes]:
            async with aclosing(read_pieces()) as pieces:
                async for piece in pieces:
                    body.extend(piece)
                    yield piece

        response.aiter_bytes = read_and_record
    return body


class _LazyTokenizer:
    """Loads the tokenizer when it is first used. litellm would load it for every provider, though few
    use it, and no other thread runs while it loads."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        from litellm.litellm_core_utils.default_encoding import encoding

        return getattr(encoding, name)


def skip_token_counting() -> None:
    litellm.disable_token_counter = True
    vars(litellm.main).setdefault("encoding", _LazyTokenizer())
