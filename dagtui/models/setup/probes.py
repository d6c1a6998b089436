"""Asking a server of the user's own what it holds, and how much context it really gives."""

import json
import re
from base64 import b64encode
from typing import Any
from urllib.parse import unquote

from msgspec import Struct

from dagtui.models.connections import client_options
from dagtui.models.endpoint import Quirk
from dagtui.settings.secrets import LOGIN, without_login
from dagtui.threads import abandonable

_SECONDS = 2.0
_LARGEST_PAGE = 20_000_000
# Ollama reserves memory for the whole window, so a model's full 128k would not fit on most laptops.
OLLAMA_WINDOW = 16_384
_OLLAMA_OWN_DEFAULT = 4096
# llama.cpp silently leaves out of the prompt whatever the model's chat template cannot write.
_TEMPLATE_LACKS = {"supports_tools": Quirk.NO_TOOLS, "supports_tool_calls": Quirk.CALLS_AS_TEXT}


class ServerInfo(Struct, frozen=True):
    """What a server says of a model. `slots` is how many requests it works on at once.

    `truncates` is for Ollama, which drops the front of a prompt that is too long and says nothing.
    """

    window: int | None = None
    truncates: bool = False
    slots: int | None = None
    quirks: frozenset[Quirk] = frozenset()
    sees_images: bool | None = None


async def fetch(url: str, key: str | None = None, body: object = None) -> Any:
    """Give the JSON at `url`, or None if there is none. Many servers lack these pages, which is no error."""
    return await abandonable(lambda: _fetch(url, key, body))


def _fetch(url: str, key: str | None, body: object) -> Any:
    import httpx

    authorization = login_header(url) or (key and f"Bearer {key}")
    try:
        with httpx.stream(
            "GET" if body is None else "POST",
            without_login(url),
            json=body,
            headers={"Authorization": authorization} if authorization else {},
            timeout=_SECONDS,
            **client_options(url),
        ) as response:
            page = bytearray()
            for piece in response.raise_for_status().iter_bytes():
                page += piece
                if len(page) > _LARGEST_PAGE:
                    return None
        return json.loads(page)
    # httpx raises ImportError for a SOCKS proxy when the package for it is not installed.
    except (httpx.HTTPError, httpx.InvalidURL, OSError, ValueError, ImportError):
        return None


def login_header(url: str) -> str | None:
    """Give the Authorization header that an address's `user:password@` stands for."""
    login = LOGIN.search(url)
    return login and "Basic " + b64encode(unquote(f"{login[1]}:{login[2]}").encode()).decode()


def entries(page: object, key: str) -> list[dict[str, Any]]:
    """Give the objects that a page lists under `key`, or none if the page has another shape."""
    listed = page.get(key) if isinstance(page, dict) else None
    return [entry for entry in listed if isinstance(entry, dict)] if isinstance(listed, list) else []


def root_of(api_base: str) -> str:
    return api_base.rstrip("/").removesuffix("/v1")


async def ask_ollama(address: str, model: str, key: str | None, wanted: int | None) -> ServerInfo:
    """The window is the `num_ctx` to ask for. Ollama silently lowers one that the model cannot take."""
    card = await _ollama_card(address, model, key)
    tokens = wanted or card.num_ctx or OLLAMA_WINDOW
    window = min(tokens, card.trained_window or tokens)
    return ServerInfo(window, truncates=True, sees_images=card.sees_images)


class _OllamaCard(Struct, frozen=True):
    num_ctx: int | None  # from the Modelfile
    trained_window: int | None
    sees_images: bool | None


async def _ollama_card(address: str, model: str, key: str | None) -> _OllamaCard:
    page = await fetch(f"{address}/api/show", key, {"model": model})
    num_ctx = trained_window = None
    match page:
        case {"parameters": str(text)} if found := re.search(r"^num_ctx\s+(\d+)", text, re.MULTILINE):
            num_ctx = int(found[1])
    match page:
        case {"model_info": {"general.architecture": str(family)} as info}:
            trained_window = _count(info.get(f"{family}.context_length"))
    return _OllamaCard(num_ctx, trained_window, _sees_images(page))


async def ask_server(api_base: str, model: str, key: str | None) -> ServerInfo:
    """Ask a server that speaks OpenAI's protocol. Each kind of server has its own page for the window."""
    listed = entries(await fetch(f"{api_base.rstrip('/')}/models", key), "data")
    # llama.cpp serves its one model under any name.
    only = listed[0] if len(listed) == 1 else {}
    entry = next((entry for entry in listed if entry.get("id") in (model, f"{model}:latest")), only)
    root = root_of(api_base)
    match entry:
        case {"owned_by": "llamacpp"}:
            return _llama_cpp(await fetch(f"{root}/props", key))
        case {"owned_by": "organization_owner"}:  # This is LM Studio.
            for described in entries(await fetch(f"{root}/api/v0/models", key), "data"):
                if described.get("id") == model:
                    return ServerInfo(
                        _count(described.get("loaded_context_length")), sees_images=_sees_images(described)
                    )
        case {"owned_by": "library"}:  # This is Ollama's /v1, where num_ctx cannot be set.
            card = await _ollama_card(root, model, key)
            running = entries(await fetch(f"{root}/api/ps", key), "models")
            loaded = next((one.get("context_length") for one in running if one.get("name") == entry["id"]), 0)
            window = card.num_ctx or _count(loaded) or _OLLAMA_OWN_DEFAULT
            return ServerInfo(window, truncates=True, sees_images=card.sees_images)
        case {"max_model_len": tokens} | {"context_length": tokens} | {"max_input_tokens": tokens}:
            return ServerInfo(_count(tokens), sees_images=_sees_images(entry))
    return ServerInfo(sees_images=_sees_images(entry))


def _llama_cpp(page: object) -> ServerInfo:
    match page:
        case {"default_generation_settings": {"n_ctx": tokens}, **rest}:
            able = rest.get("chat_template_caps")
            lacks = [name for name, can in able.items() if can is False] if isinstance(able, dict) else []
            quirks = frozenset(_TEMPLATE_LACKS[name] for name in lacks if name in _TEMPLATE_LACKS)
            return ServerInfo(
                _count(tokens),
                slots=_count(rest.get("total_slots")),
                quirks=quirks,
                sees_images=_sees_images(page),
            )
    return ServerInfo()


def _sees_images(description: object) -> bool | None:
    """Read whether a model takes images from a server's description of it. None if that does not say."""
    match description:
        case {"type": "vlm" | "llm" as kind}:  # LM Studio
            return bool(kind == "vlm")
        case {"modalities": {"vision": bool(sees)}}:  # llama.cpp
            return sees
        case {"architecture": {"input_modalities": list(kinds)}}:  # OpenRouter, and gateways like it
            return "image" in kinds
        case {"capabilities": list(capabilities)}:  # Ollama
            return "vision" in capabilities
    return None


def _count(value: object) -> int | None:
    return value if isinstance(value, int) and value > 0 else None
