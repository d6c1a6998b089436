"""The `Transport` that makes its own HTTP requests. It imports httpx, so reach it through the registry."""

import asyncio
from collections.abc import Callable, Iterable
from contextlib import aclosing
from importlib import import_module
from typing import Any
from urllib.parse import urlsplit

import httpx

from dagtui.models.endpoint import Endpoint, Listing
from dagtui.models.jsontext import as_bytes
from dagtui.models.protocol import Misconfigured, Request
from dagtui.models.providers import OLLAMA, OLLAMA_NAMES, OPENAI_SERVERS, PROVIDERS
from dagtui.models.transport import model_table
from dagtui.models.transport.chat_chunks import ChunkReader
from dagtui.models.transport.chat_request import chat_body, chat_headers, optional_params
from dagtui.models.transport.direct import ollama
from dagtui.models.transport.direct.framing import ObjectSplitter
from dagtui.models.transport.direct.pool import ClientPool
from dagtui.models.transport.error_body import ErrorResponse, from_body
from dagtui.models.transport.error_responses import classify
from dagtui.models.transport.errors import ConnectionFailed, StreamBroken
from dagtui.models.transport.pacing import RequestPacer
from dagtui.models.transport.protocol import Cost, Emit, TokenUsage
from dagtui.models.transport.tool_encoding import to_json
from dagtui.redaction import redact
from dagtui.text import one_line

Json = dict[str, Any]

_PREFIXES = frozenset({*OPENAI_SERVERS, *OLLAMA_NAMES, *(provider.prefix for provider in PROVIDERS)})
_PARAMS_NOT_FOR_THE_BODY = ("api_key", "extra_body", "extra_headers", "timeout")
_LONGEST_ERROR = 100_000  # bytes
_SECONDS_AFTER_DONE = 1.0  # A connection can be used again only if its response is read to the end.


class DirectTransport:
    def __init__(self) -> None:
        self._pool = ClientPool()
        self._pacer = RequestPacer(gap=0.004, most_at_full_gap=100)

    def split_name(self, name: str) -> tuple[str, str] | None:
        provider, _, model = name.partition("/")
        return (provider, model) if model and provider in _PREFIXES else None

    def listing(self, provider: str, model: str) -> Listing:
        return model_table.as_listing({} if provider == OLLAMA else model_table.find_entry(provider, model))

    def list_price(self, endpoint: Endpoint, usage: TokenUsage) -> Cost | None:
        return model_table.price(model_table.find_entry(endpoint.provider, _name_at_server(endpoint)), usage)

    async def stream(self, request: Request, endpoint: Endpoint, prompt_tokens: int, emit: Emit) -> None:
        await self._pacer.wait()
        optional = optional_params(request, endpoint, prompt_tokens)
        url, headers = _url(endpoint), _headers(request, endpoint)
        body = as_bytes(_body(request, endpoint, optional))
        reader = ChunkReader(emit)

        def read_objects(objects: Iterable[Json]) -> None:
            for found in objects:
                if found.get("error") or found.get("object") == "error":
                    raise classify(from_body(None, found), request, endpoint, optional)
                try:
                    reader.read_chunk(ollama.as_chunk(found) if endpoint.provider == OLLAMA else found)
                except (AttributeError, LookupError, TypeError) as error:
                    sent = one_line(redact(to_json(found)), 200)
                    raise StreamBroken(f"the server sent JSON that is not part of a reply: {sent}") from error

        try:
            async with self._pool.post(url, headers, body) as response:
                if not response.is_success:
                    raise classify(await _error_response(response), request, endpoint, optional)
                await _read_reply(response, read_objects)
        # httpx raises the last two for a proxy variable or a certificate file that it cannot use.
        except (httpx.HTTPError, httpx.InvalidURL, ImportError, OSError) as error:
            # A connection that drops after the model has finished loses nothing but the token counts.
            if not reader.finish_reason:
                raise _network_fault(error) from None
        reader.end()

    async def aclose(self) -> None:
        await self._pool.aclose()


def set_up_direct() -> None:
    """Do in this thread the slow work that the first request would do on the event loop."""
    model_table.read_table()
    import_module("httpcore")
    import_module("anyio._backends._asyncio")


def _name_at_server(endpoint: Endpoint) -> str:
    return endpoint.model.partition("/")[2]


def _url(endpoint: Endpoint) -> str:
    if not endpoint.api_base:
        raise Misconfigured(
            f'{endpoint.name} has transport = "direct" and no api_base.',
            "Give the address of its OpenAI-compatible server, or remove transport.",
        )
    path = ollama.PATH if endpoint.provider == OLLAMA else "/chat/completions"
    address = urlsplit(endpoint.api_base)
    return address._replace(path=address.path.rstrip("/").removesuffix(path) + path).geturl()


def _headers(request: Request, endpoint: Endpoint) -> httpx.Headers:
    headers = httpx.Headers({"Accept": "*/*", "Content-Type": "application/json", "User-Agent": "dagtui"})
    if endpoint.key:
        headers["Authorization"] = f"Bearer {endpoint.key}"
    for name, value in chat_headers(request, endpoint).items():
        headers[name] = str(value)
    return headers


def _body(request: Request, endpoint: Endpoint, optional: Json) -> Json:
    params = {name: value for name, value in optional.items() if name not in _PARAMS_NOT_FOR_THE_BODY}
    body = {"model": _name_at_server(endpoint), **params, **chat_body(request, endpoint)}
    extra: Json = optional.get("extra_body", {})
    return (ollama.request_body(body) if endpoint.provider == OLLAMA else body) | extra


async def _read_reply(response: httpx.Response, read_objects: Callable[[Iterable[Json]], None]) -> None:
    splitter = ObjectSplitter()
    try:
        async with asyncio.timeout(None) as limit, aclosing(response.aiter_bytes()) as pieces:  # type: ignore[type-var]
            async for piece in pieces:
                read_objects(splitter.feed(piece))
                if splitter.done and limit.when() is None:
                    limit.reschedule(asyncio.get_running_loop().time() + _SECONDS_AFTER_DONE)
    except TimeoutError:
        pass
    read_objects(splitter.finish())


async def _error_response(response: httpx.Response) -> ErrorResponse:
    body = bytearray()
    async for piece in response.aiter_bytes():
        body += piece
        if len(body) > _LONGEST_ERROR:
            break
    text = body.decode(errors="replace") or response.reason_phrase
    return from_body(response.status_code, text, dict(response.headers))


def _network_fault(error: Exception) -> ConnectionFailed | StreamBroken:
    words = one_line(redact(str(error)), 600)
    if isinstance(
        error, httpx.ReadError | httpx.WriteError | httpx.RemoteProtocolError | httpx.DecodingError
    ):
        return StreamBroken(words or "the connection closed")
    if isinstance(error, httpx.ConnectTimeout):
        return ConnectionFailed("the connection timed out")
    return ConnectionFailed("the connection was refused" if _was_refused(error) else words)


def _was_refused(error: BaseException | None) -> bool:
    if isinstance(error, BaseExceptionGroup):  # A name such as localhost has several addresses.
        return all(map(_was_refused, error.exceptions))
    if error is None or isinstance(error, ConnectionRefusedError):
        return error is not None
    return _was_refused(error.__cause__ or error.__context__)
