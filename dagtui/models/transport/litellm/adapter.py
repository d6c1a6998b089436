"""The `Transport` that calls litellm. It is slow to import, so reach it through `loading.py`."""

import asyncio
import logging
import os
from contextlib import suppress
from importlib import import_module
from typing import Any

import httpx
import litellm
from litellm.llms.custom_httpx.http_handler import get_ssl_configuration

from dagtui.models.endpoint import Endpoint, Listing, Quirk
from dagtui.models.protocol import ModelError, Request
from dagtui.models.providers import SECOND_KEY_VARIABLES
from dagtui.models.transport.chat_request import chat_body, chat_headers, optional_params
from dagtui.models.transport.errors import TransportError
from dagtui.models.transport.litellm import model_table, patches, stream_end
from dagtui.models.transport.litellm.exceptions import translate
from dagtui.models.transport.litellm.responses import ResponseReader
from dagtui.models.transport.pacing import RequestPacer
from dagtui.models.transport.protocol import Cost, Emit, TokenUsage

# Reading has in effect no timeout here, because `routing/timeouts.py` decides when a reply has stalled.
_TIMEOUT = httpx.Timeout(86_400.0, connect=10.0)
# Their clients will not start without a key, though most self-hosted servers want none.
_NEED_A_PLACEHOLDER_KEY = ("openai", "anthropic", "gemini")


class LitellmTransport:
    def __init__(self) -> None:
        self._pacer = RequestPacer(gap=0.02, most_at_full_gap=5)
        self._clients: dict[object, Any] = {}  # by the model's ssl_verify

    def split_name(self, name: str) -> tuple[str, str] | None:
        return model_table.split_name(name)

    def listing(self, provider: str, model: str) -> Listing:
        return model_table.listing(provider, model)

    def list_price(self, endpoint: Endpoint, usage: TokenUsage) -> Cost | None:
        return model_table.list_price(endpoint, usage)

    async def stream(self, request: Request, endpoint: Endpoint, prompt_tokens: int, emit: Emit) -> None:
        await self._pacer.wait()
        optional = optional_params(request, endpoint, prompt_tokens)
        try:
            arguments = _arguments(request, endpoint, optional)
            bookkeeping = patches.NoBookkeeping(arguments)
            reader = ResponseReader(emit, stream_end.StreamEnd())
            if endpoint.provider in stream_end.PROVIDERS:
                arguments["client"] = self._recording_client(arguments.get("ssl_verify"))
            response = await litellm.acompletion(**arguments, litellm_logging_obj=bookkeeping)
            if arguments.get("stream"):
                await reader.read_stream(response)
            else:
                reader.read_document(response)
        except (ModelError, TransportError):
            raise
        except Exception as error:
            # litellm's exception is not chained, because it may hold the key.
            raise translate(error, request, endpoint, optional) from None

    async def aclose(self) -> None:
        """Close the clients that were made here. litellm closes its own at exit."""
        while self._clients:
            await self._clients.popitem()[1].close()

    def _recording_client(self, ssl_verify: object) -> Any:
        if ssl_verify not in self._clients:
            self._clients[ssl_verify] = stream_end.recording_client(ssl_verify)
        return self._clients[ssl_verify]


def _arguments(request: Request, endpoint: Endpoint, optional: dict[str, Any]) -> dict[str, Any]:
    arguments = {
        **optional,
        **chat_body(request, endpoint),
        "model": _model_name(endpoint),
        "extra_headers": chat_headers(request, endpoint),
        "max_retries": 0,
        "num_retries": 0,
        "timeout": _TIMEOUT,
    }
    if endpoint.api_base:
        arguments["api_base"] = endpoint.api_base
    if endpoint.key_variable in SECOND_KEY_VARIABLES.values() and not endpoint.deployment.api_key_env:
        return arguments  # litellm reads these variables itself, and only then knows which header to use.
    if endpoint.key:
        arguments.setdefault("api_key", endpoint.key)
    elif endpoint.api_base and endpoint.provider in _NEED_A_PLACEHOLDER_KEY:
        arguments.setdefault("api_key", "none")
    return arguments


def _model_name(endpoint: Endpoint) -> str:
    if Quirk.RESPONSES_API not in endpoint.quirks:
        return endpoint.model
    model = endpoint.model.partition("/")[2].removeprefix("responses/")
    model_table.declare_streaming(model)
    return f"openai/responses/{model}"


def set_up_litellm() -> None:
    """Quieten litellm, and do in this thread the slow work that its first call would do on the event loop."""
    litellm.suppress_debug_info = True
    litellm.drop_params = True
    patches.skip_token_counting()
    for name in ("LiteLLM", "LiteLLM Router", "LiteLLM Proxy"):
        logging.getLogger(name).handlers = [logging.NullHandler()]
    logging.captureWarnings(True)
    read_certificates()
    with suppress(ImportError, AttributeError):
        import_what_a_real_call_needs()
    asyncio.run(_mock_call())


def read_certificates() -> None:
    """Have litellm read and cache the certificates, and add those of SSL_CERT_DIR, which it ignores."""
    context = get_ssl_configuration()
    if context and (folder := os.environ.get("SSL_CERT_DIR")) and not os.environ.get("SSL_CERT_FILE"):
        context.load_verify_locations(capath=folder)


def import_what_a_real_call_needs() -> None:
    """Import what litellm imports lazily and a mock call does not reach."""
    import_module("litellm._service_logger")
    import_module("litellm.caching.llm_caching_handler")
    import_module("litellm.llms.openai.openai").ChatCompletionChunk.model_rebuild()


async def _mock_call() -> None:
    messages = [{"role": "user", "content": "Hello"}]
    async for _ in await litellm.acompletion("openai/gpt-4o", messages, stream=True, mock_response="Hi"):
        pass
