"""All of dagtui's use of litellm. Slow to import: reach it through `loading.library()`."""

import asyncio
import json
import logging
import re
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import aclosing, suppress
from importlib import import_module
from typing import Any

import aiohttp
import httpx
import litellm
from litellm.llms.custom_httpx.http_handler import get_ssl_configuration

from dagtui.events import Usage
from dagtui.models.endpoint import Endpoint
from dagtui.models.jsontext import find_values
from dagtui.models.providers import OLLAMA
from dagtui.models.reply.builder import Ending
from dagtui.models.routing.faults import Failure
from dagtui.models.transport.litellm.pacing import RequestPacer
from dagtui.models.transport.litellm.patches import NoBookkeeping, skip_rebuilding, trim
from dagtui.redaction import redact
from dagtui.text import one_line

_CONNECT_SECONDS = 10.0
_NEVER = 86_400.0  # stalls are for `timeouts` to judge
_LITELLM_PREFIX = re.compile(r"(?:litellm\.\w+: |\w+(?:Error|Exception)\w*(?::| -) |Error code: \d+ - )+")
_MESSAGE_LIMIT = 600
_UNFINISHED = "Stream ended before a finish_reason"


class LitellmTransport:
    """litellm, with connections that are kept open between calls."""

    def __init__(self) -> None:
        self._session: aiohttp.ClientSession | None = None
        self._pacer = RequestPacer()

    async def aclose(self) -> None:
        if self._session:
            await self._session.close()

    def split(self, name: str) -> tuple[str, str] | None:
        """Give a model's provider, and its name there."""
        provider, _, bare = name.partition("/")
        if bare and provider in litellm.provider_list:
            return provider, bare
        try:
            bare, provider, *_ = litellm.get_llm_provider(name)
        except litellm.BadRequestError:
            return None
        return provider, bare

    def listing(self, provider: str, bare: str) -> dict[str, Any]:
        """Give a model's entry in the price list, with its own key under `key`."""
        if provider == OLLAMA:
            # For a model that is not listed, litellm asks Ollama's default address, and blocks meanwhile.
            litellm.model_cost.setdefault(f"{OLLAMA}/{bare}", {"litellm_provider": OLLAMA, "mode": "chat"})
            return {}
        bare = bare.removeprefix("responses/")  # names the API, and no other model
        keys = (key for key in (f"{provider}/{bare}", bare) if key in litellm.model_cost)
        return next((litellm.model_cost[key] | {"key": key} for key in keys), {})

    async def stream(self, arguments: dict[str, Any], take: Callable[[Any], None], ending: Ending) -> None:
        """Make one request, with no retry, and hand each delta to `take`."""
        await self._pacer.wait()
        if self._session is None or self._session.closed:
            connector = aiohttp.TCPConnector(limit=0, keepalive_timeout=60)
            self._session = aiohttp.ClientSession(connector=connector, cookie_jar=aiohttp.DummyCookieJar())
        arguments = arguments | {
            "max_retries": 0,
            "num_retries": 0,
            "timeout": httpx.Timeout(_NEVER, connect=_CONNECT_SECONDS),
            "shared_session": self._session,
        }
        response = await litellm.acompletion(**arguments, litellm_logging_obj=NoBookkeeping(arguments))
        if arguments.get("stream"):
            await _read_stream(response, take, ending)
        else:
            _read_document(response, take, ending)

    def price(self, endpoint: Endpoint, reported: Any, prompt_tokens: int, output_tokens: int) -> Usage:
        """Give what a request cost. The counts are estimates, for a server that reports none."""
        read = getattr(reported, "prompt_tokens", 0) or prompt_tokens
        written = getattr(reported, "completion_tokens", 0) or output_tokens
        set_prices = endpoint.deployment.input_price, endpoint.deployment.output_price
        listed: tuple[float | None, float | None] = (0.0, 0.0) if endpoint.free else (None, None)
        if None in set_prices and not endpoint.free and "input_cost_per_token" in endpoint.listing:
            usage = reported if getattr(reported, "prompt_tokens", 0) else litellm.Usage()
            usage.prompt_tokens, usage.completion_tokens = read, written
            listed = litellm.cost_per_token(
                endpoint.listing["key"],
                custom_llm_provider=endpoint.listing["litellm_provider"],
                usage_object=usage,
            )
        reading, writing = (
            cost if price is None else price * tokens / 1e6
            for price, tokens, cost in zip(set_prices, (read, written), listed, strict=True)
        )
        return Usage(read, written, None if reading is None or writing is None else reading + writing)

    def failure(self, error: Exception) -> Failure:
        """Dig out what the provider said: litellm wraps it many times, and invents statuses."""
        chain = list(_causes(error))
        for cause in reversed(chain):
            if isinstance(cause, httpx.ConnectError | httpx.ConnectTimeout | aiohttp.ClientConnectorError):
                refused = any(isinstance(inner, ConnectionRefusedError) for inner in chain)
                return Failure(
                    "the connection was refused" if refused else _plain(str(cause)), unreachable=True
                )
        broke = (aiohttp.ClientError, httpx.TransportError, ConnectionError)
        if broken := [cause for cause in chain if isinstance(cause, broke)]:
            return Failure(_plain(str(broken[-1])) or "the connection closed")
        statuses = [
            status for cause in chain if isinstance(status := getattr(cause, "status_code", None), int)
        ]
        if isinstance(chain[-1], KeyError):  # Ollama's error in mid-stream, where there is no status
            statuses = []
        told = next((told for cause in chain if (told := _error_in(str(cause)))), {})
        headers: dict[str, str] = next(
            (found for cause in chain if (found := getattr(cause, "litellm_response_headers", None))), {}
        )
        return Failure(
            _plain(str(told.get("message") or getattr(error, "original_exception", None) or error)),
            statuses[-1] if statuses else None,
            f"{told.get('code') or ''} {told.get('type') or ''}",
            {name.lower(): value for name, value in headers.items()},
            overflow=any(isinstance(cause, litellm.ContextWindowExceededError) for cause in chain),
        )


async def _read_stream(stream: Any, take: Callable[[Any], None], ending: Ending) -> None:
    skip_rebuilding(stream)
    headers = stream.hidden_params.get("additional_headers") or {}
    ending.unstreamed = headers.get("llm_provider-content-type", "").startswith("application/json")
    body = _overheard(stream) if ending.unstreamed else bytearray()
    try:
        async for chunk in stream:
            if chunk.choices:
                take(chunk.choices[0].delta)
        # The last chunk says "stop" even when the provider said nothing.
        evidence = stream.finish_evidence
        ending.reason = evidence.by_choice.get(0) or evidence.unindexed
    except Exception as error:
        if _UNFINISHED not in str(error):  # which litellm would report as the server's 500
            raise
    finally:
        await stream.aclose()
        ending.usage = stream.final_usage()
    try:
        document = json.loads(body)
    except ValueError:  # It was a stream after all, or it broke off.
        return
    match document:
        case {"choices": [{"message": dict()}, *_]}:
            _read_document(litellm.ModelResponse(**document), take, ending)


def _overheard(stream: Any) -> bytearray:
    """Keep the bytes of a reply that may be one document: it is paid for, and the SDK would drop it."""
    body = bytearray()
    if response := getattr(stream.completion_stream, "response", None):
        pieces = response.aiter_bytes

        async def kept() -> AsyncIterator[bytes]:
            async with aclosing(pieces()) as each:
                async for piece in each:
                    body.extend(piece)
                    yield piece

        response.aiter_bytes = kept
    return body


def _read_document(response: Any, take: Callable[[Any], None], ending: Ending) -> None:
    ending.usage, ending.reason = getattr(response, "usage", None), response.choices[0].finish_reason
    take(response.choices[0].message)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or error.__context__


def _error_in(text: str) -> dict[str, Any]:
    for found in find_values(text[:20_000]):
        match found.value:
            case {"error": dict(error)} | [{"error": dict(error)}]:
                return error
            case {"error": str(message)} | {"message": str(message)} | {"detail": str(message)}:
                return {"message": message}
    return {}


def _plain(message: str) -> str:
    prefix = _LITELLM_PREFIX.match(message)
    return one_line(redact(message[prefix.end() if prefix else 0 :]), _MESSAGE_LIMIT)


def rehearse() -> None:
    """Quieten litellm, and pay in this thread for what its first call would do on the event loop."""
    litellm.suppress_debug_info = True
    litellm.drop_params = True
    trim()
    for name in ("LiteLLM", "LiteLLM Router", "LiteLLM Proxy"):
        logging.getLogger(name).handlers = [logging.NullHandler()]
    logging.captureWarnings(True)
    get_ssl_configuration()  # reads the certificates, and keeps them
    with suppress(ImportError, AttributeError):  # what only a real call touches
        import_module("litellm._service_logger")
        import_module("litellm.caching.llm_caching_handler")
        import_module("litellm.llms.openai.openai").ChatCompletionChunk.model_rebuild()
    asyncio.run(_mock_call())


async def _mock_call() -> None:
    messages = [{"role": "user", "content": "Hello"}]
    async for _ in await litellm.acompletion("openai/gpt-4o", messages, stream=True, mock_response="Hi"):
        pass
