"""From a deployment in the settings to an endpoint: its provider, address, key and window."""

from urllib.parse import urlsplit

from dagtui.models.endpoint import Endpoint, Listing, Quirk
from dagtui.models.local.server import BuiltInServer
from dagtui.models.protocol import AccountError, BadKey, Form, Misconfigured
from dagtui.models.providers import (
    LM_STUDIO,
    OLLAMA,
    OPENAI_SERVERS,
    PROVIDERS,
    SECOND_KEY_VARIABLES,
    configured_address,
    lm_studio_address,
    ollama_address,
)
from dagtui.models.setup.claude_family import family_listing
from dagtui.models.setup.keys import find_key, is_servers_variable
from dagtui.models.setup.probes import ServerInfo, ask_ollama, ask_server, login_header, root_of
from dagtui.models.transport.protocol import Transport
from dagtui.settings.folders import Folders
from dagtui.settings.schema import Deployment
from dagtui.settings.secrets import without_login

_NUMBERS = ("timeout", "max_tokens", "max_completion_tokens", "num_ctx")
_TABLES = ("extra_headers", "extra_body")
_KEY_VARIABLES = {provider.prefix: provider.key_variable for provider in PROVIDERS}
_BUILT_IN_PARAMS = {
    "temperature": 0.3,  # llama.cpp's default of 0.8 is meant for chat, not for copying a path exactly.
    # On a CPU, thinking first would take minutes for each call.
    "extra_body": {"chat_template_kwargs": {"enable_thinking": False}},
}


async def resolve(
    deployment: Deployment, folders: Folders, transport: Transport, key: str | None
) -> Endpoint:
    """Raise `AccountError` for a setting that no retry can cure. A `key` that is given wins over others."""
    _check_params(deployment)
    provider, model = _split(deployment, transport)
    api_base = _address(deployment, provider)
    params = dict(deployment.params)
    variable = deployment.api_key_env or f"{provider.removesuffix('_chat').upper()}_API_KEY"
    key = key or params.get("api_key") or await find_key(variable, folders)
    second = None if key or deployment.api_key_env else SECOND_KEY_VARIABLES.get(provider)
    if second and (key := await find_key(second, folders)):
        variable = second
    is_named = deployment.api_key_env and not is_servers_variable(variable)
    if not key and (is_named or (provider in _KEY_VARIABLES and not api_base)):
        cause = f"{deployment.model} needs a key, and {variable} is not set."
        raise BadKey(cause, f"Set {variable}.", deployment, variable)
    if key and not (key.isascii() and key.isprintable()):
        raise AccountError(f"The key in {variable} has characters that no key has.", "Copy it again.")
    if login := login_header(api_base or ""):
        params["extra_headers"] = params.get("extra_headers", {}) | {"Authorization": login}
        variable = "the login of its api_base"

    served, window = ServerInfo(), deployment.context_window
    if api_base and provider == OLLAMA:
        served = await ask_ollama(api_base, model, key, params.get("num_ctx") or window)
        window = params["num_ctx"] = served.window
        # Otherwise Ollama drops old messages from a prompt that is too long, and says nothing.
        params["extra_body"] = {"truncate": False} | params.get("extra_body", {})
    elif api_base and provider in OPENAI_SERVERS:
        served = await ask_server(api_base, model, key)

    listing = transport.listing(provider, model)
    if not listing.window and provider not in (OLLAMA, LM_STUDIO):
        listing = family_listing(model) or listing
    endpoint = Endpoint(
        deployment,
        provider,
        f"{provider}/{model}",
        api_base and without_login(api_base),
        key,
        variable,
        listing,
        known_window=window or served.window or listing.window,
        free=provider in (OLLAMA, LM_STUDIO),
        truncates=served.truncates,
        slots=served.slots,
        server_sees_images=served.sees_images,
        params=params,
        quirks=set(served.quirks),
    )
    thinks = provider == "anthropic" and ("thinking" in params or "reasoning_effort" in params)
    # Ollama takes a forced tool call and ignores it, as does llama.cpp when the template has no calls.
    if served.truncates or served.quirks or thinks or not listing.can_force_tool:
        endpoint.refused_forms.add(Form.FORCED_TOOL)
    if listing.needs_responses_api and provider == "openai":
        endpoint.quirks.add(Quirk.RESPONSES_API)
    if not listing.takes_schema:
        endpoint.quirks.add(Quirk.NO_SCHEMA)
    return endpoint


async def resolve_built_in(deployment: Deployment, server: BuiltInServer) -> Endpoint:
    """Start the built-in model's server, and ask it what it can do."""
    _check_params(deployment)
    address = await server.start()
    served = await ask_server(address, "local", server.key)
    return Endpoint(
        deployment,
        "openai",
        "openai/local",
        address,
        server.key,
        key_variable=None,
        listing=Listing(),
        known_window=served.window or server.window,
        free=True,
        slots=served.slots,
        server_sees_images=served.sees_images,
        params=_BUILT_IN_PARAMS | deployment.params,
        quirks=set(served.quirks),
        refused_forms={Form.FORCED_TOOL} if served.quirks else set(),
    )


def _check_params(deployment: Deployment) -> None:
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


def _split(deployment: Deployment, transport: Transport) -> tuple[str, str]:
    if split := transport.split_name(deployment.model):
        provider, model = split
        # `ollama/` is Ollama's older protocol, which has no tool calls.
        return OLLAMA if provider == "ollama" else provider, model
    if deployment.api_base:
        return "openai", deployment.model
    raise Misconfigured(
        f"There is no model or provider called {deployment.model!r}.",
        "Name it as PROVIDER/MODEL, such as openai/gpt-5.5 or ollama_chat/qwen3, or use --model local.",
    )


def _address(deployment: Deployment, provider: str) -> str | None:
    address = configured_address(deployment.api_base, provider)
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
