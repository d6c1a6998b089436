"""Switching off what litellm does for its proxy's sake, which is half of its work on a call.

Each cut stands in for something of litellm's own. Should litellm rename that thing, the cut stops saving
time and nothing breaks.
"""

import uuid
from datetime import datetime
from typing import Any

import litellm
import litellm.main
from litellm.litellm_core_utils.litellm_logging import Logging


class NoBookkeeping(Logging):  # type: ignore[misc]
    """Stands where litellm would price each call several times, and describe it for callbacks."""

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


def skip_rebuilding(stream: Any) -> None:
    """Keep a stream from joining its chunks into a second copy of the reply when it ends."""
    stream._async_build_complete_streaming_response = _nothing


async def _nothing() -> None:
    return None


class _LateTokenizer:
    """litellm loads a tokenizer for every provider, though few use it, and that holds the interpreter."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        from litellm.litellm_core_utils.default_encoding import encoding

        return getattr(encoding, name)


def trim() -> None:
    litellm.disable_token_counter = True
    vars(litellm.main).setdefault("encoding", _LateTokenizer())
