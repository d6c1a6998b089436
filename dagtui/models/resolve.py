"""From a deployment in the settings to an endpoint: its provider, address, key and window."""

import os
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from dagtui.models.endpoint import Endpoint, Quirk
from dagtui.models.keys import find_key
from dagtui.models.probes import Window, ollama_window, root_of, served_window
from dagtui.models.protocol import AccountError, Form
from dagtui.models.providers import LM_STUDIO, OLLAMA, PROVIDERS, lm_studio_address, ollama_address
from dagtui.settings.folders import Folders
from dagtui.settings.schema import Deployment

if TYPE_CHECKING:
    from dagtui.models.library import Library

_OPENAI_SERVERS = ("openai", "hosted_vllm", "llamafile", "litellm_proxy", LM_STUDIO)
_KEY_VARIABLES = {provider.prefix: provider.key_variable for provider in PROVIDERS}


async def resolve(deployment: Deployment, folders: Folders, library: "Library", key: str | None) -> Endpoint:
    """Raises `AccountError` for what no retry can cure. `key` stands in for the one in the environment."""
    provider, bare = _split(deployment, library)
    api_base = _address(deployment, provider)
    variable = deployment.api_key_env or f"{provider.removesuffix('_chat').upper()}_API_KEY"
    key = key or deployment.params.get("api_key") or await find_key(variable, folders)
    if not key and (deployment.api_key_env or (provider in _KEY_VARIABLES and not api_base)):
        raise AccountError(f"{deployment.model} needs a key, and {variable} is not set.", f"Set {variable}.")
    if key and not (key.isascii() and key.isprintable()):
        raise AccountError(f"The key in {variable} has characters that no key has.", "Copy it again.")

    params = dict(deployment.params)
    window = Window(deployment.context_window)
    if api_base and provider == OLLAMA:
        window = await ollama_window(api_base, bare, key, params.get("num_ctx") or deployment.context_window)
        params["num_ctx"] = window.tokens
    elif api_base and provider in _OPENAI_SERVERS and not deployment.context_window:
        window = await served_window(api_base, bare, key)

    listing = library.listing(provider, bare)
    endpoint = Endpoint(
        deployment,
        provider,
        f"{provider}/{bare}",
        api_base,
        key,
        variable,
        listing,
        known_window=window.tokens or listing.get("max_input_tokens"),
        free=provider in (OLLAMA, LM_STUDIO),
        truncates=window.truncates,
        params=params,
    )
    thinks = provider == "anthropic" and ("thinking" in params or "reasoning_effort" in params)
    cannot_force = False in (listing.get("supports_tool_choice"), listing.get("supports_forced_tool_use"))
    if window.truncates or thinks or cannot_force:  # Ollama takes a forced tool call, and ignores it
        endpoint.refused_forms.add(Form.FORCED_TOOL)
    if listing.get("supports_response_schema") is False:
        endpoint.quirks.add(Quirk.NO_SCHEMA)
    return endpoint


def _split(deployment: Deployment, library: "Library") -> tuple[str, str]:
    if split := library.split(deployment.model):
        provider, bare = split
        # `ollama/` is Ollama's older protocol, which has no tool calls.
        return OLLAMA if provider == "ollama" else provider, bare
    if deployment.api_base:
        return "openai", deployment.model
    raise AccountError(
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
        raise AccountError(
            f"The api_base of {deployment.model} is not a web address: {address}",
            "Write it in full, such as http://localhost:8000/v1.",
        )
    return address


def _is_web_address(address: str) -> bool:
    try:
        parts = urlsplit(address)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
