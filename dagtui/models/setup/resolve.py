"""From a deployment in the settings to an endpoint: its provider, address, key and window."""

import os
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from dagtui.models.endpoint import Endpoint, Quirk
from dagtui.models.protocol import AccountError, Form, Misconfigured
from dagtui.models.providers import LM_STUDIO, OLLAMA, PROVIDERS, lm_studio_address, ollama_address
from dagtui.models.setup.keys import find_key
from dagtui.models.setup.probes import ServerInfo, ask_ollama, ask_server, login_header, root_of
from dagtui.settings.folders import Folders
from dagtui.settings.schema import Deployment
from dagtui.settings.secrets import without_login

if TYPE_CHECKING:
    from dagtui.models.transport.litellm.adapter import LitellmTransport

_OPENAI_SERVERS = ("openai", "hosted_vllm", "llamafile", "litellm_proxy", LM_STUDIO)
_NUMBERS = ("timeout", "max_tokens", "max_completion_tokens", "num_ctx")
_TABLES = ("extra_headers", "extra_body")
_KEY_VARIABLES = {provider.prefix: provider.key_variable for provider in PROVIDERS}
_SECOND_VARIABLES = {"anthropic": "ANTHROPIC_AUTH_TOKEN", "gemini": "GOOGLE_API_KEY"}


async def resolve(
    deployment: Deployment, folders: Folders, library: "LitellmTransport", key: str | None
) -> Endpoint:
    """Raises `AccountError` for what no retry can cure. `key` stands in for the one in the environment."""
    check_params(deployment)
    provider, bare = _split(deployment, library)
    api_base = _address(deployment, provider)
    params = dict(deployment.params)
    variable = deployment.api_key_env or f"{provider.removesuffix('_chat').upper()}_API_KEY"
    key = key or params.get("api_key") or await find_key(variable, folders)
    second = None if key or deployment.api_key_env else _SECOND_VARIABLES.get(provider)
    if second and (key := await find_key(second, folders)):
        variable, params["api_key"] = second, None  # litellm reads it, and knows which header it goes in
    if not key and (deployment.api_key_env or (provider in _KEY_VARIABLES and not api_base)):
        raise AccountError(f"{deployment.model} needs a key, and {variable} is not set.", f"Set {variable}.")
    if key and not (key.isascii() and key.isprintable()):
        raise AccountError(f"The key in {variable} has characters that no key has.", "Copy it again.")
    if login := login_header(api_base or ""):
        params["extra_headers"] = params.get("extra_headers", {}) | {"Authorization": login}
        variable = "the login of its api_base"

    served, window = ServerInfo(), deployment.context_window
    if api_base and provider == OLLAMA:
        served = await ask_ollama(api_base, bare, key, params.get("num_ctx") or window)
        window = params["num_ctx"] = served.window
    elif api_base and provider in _OPENAI_SERVERS:
        served = await ask_server(api_base, bare, key)

    listing = library.listing(provider, bare)
    endpoint = Endpoint(
        deployment,
        provider,
        f"{provider}/{bare}",
        api_base and without_login(api_base),
        key,
        variable,
        listing,
        known_window=window or served.window or listing.get("max_input_tokens"),
        free=provider in (OLLAMA, LM_STUDIO),
        truncates=served.truncates,
        slots=served.slots,
        params=params,
        quirks=set(served.quirks),
    )
    thinks = provider == "anthropic" and ("thinking" in params or "reasoning_effort" in params)
    cannot_force = False in (listing.get("supports_tool_choice"), listing.get("supports_forced_tool_use"))
    # Ollama takes a forced tool call and ignores it, as does llama.cpp when the template has no calls.
    if served.truncates or served.quirks or thinks or cannot_force:
        endpoint.refused_forms.add(Form.FORCED_TOOL)
    if listing.get("supports_response_schema") is False:
        endpoint.quirks.add(Quirk.NO_SCHEMA)
    return endpoint


def check_params(deployment: Deployment) -> None:
    """Check the params that dagtui reads itself. The others are for the provider to judge."""
    for name, value in deployment.params.items():
        if name in _NUMBERS and not (isinstance(value, int | float) and value > 0):
            wanted = "a number above 0"
        elif name in _TABLES and not isinstance(value, dict):
            wanted = "a table"
        elif name == "api_key" and not isinstance(value, str):
            wanted = "text"
        else:
            continue
        raise Misconfigured(f"In the params of {deployment.model}, {name} is not {wanted}.", "Correct it.")


def _split(deployment: Deployment, library: "LitellmTransport") -> tuple[str, str]:
    if split := library.split(deployment.model):
        provider, bare = split
        # `ollama/` is Ollama's older protocol, which has no tool calls.
        return OLLAMA if provider == "ollama" else provider, bare
    if deployment.api_base:
        return "openai", deployment.model
    raise Misconfigured(
        f"There is no model or provider called {deployment.model!r}.",
        "Name it as PROVIDER/MODEL, such as openai/gpt-5.5 or ollama_chat/qwen3, or use --model local.",
    )


def _address(deployment: Deployment, provider: str) -> str | None:
    prefix = provider.upper()
    address = (
        deployment.api_base or os.environ.get(f"{prefix}_API_BASE") or os.environ.get(f"{prefix}_BASE_URL")
    )
    if provider == OLLAMA:
        address = root_of(address or ollama_address())
    elif provider == LM_STUDIO:
        address = address or lm_studio_address()
    if address and not _is_web_address(address):
        raise Misconfigured(
            f"The api_base of {deployment.model} is not a web address: {without_login(address)}",
            "Write it in full, such as http://localhost:8000/v1.",
        )
    return address


def _is_web_address(address: str) -> bool:
    try:
        parts = urlsplit(address)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
