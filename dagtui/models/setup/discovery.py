"""Finding a model when none is set, and models to offer in a picker."""

import asyncio
from typing import Any

from msgspec import Struct

from dagtui.models.protocol import NoModel
from dagtui.models.providers import LM_STUDIO, OLLAMA, PROVIDERS, lm_studio_address, ollama_address
from dagtui.models.setup.keys import find_key
from dagtui.models.setup.probes import entries, fetch, root_of
from dagtui.settings.folders import Folders
from dagtui.settings.secrets import without_login

_OLLAMA_MODELS_ASKED = 20


class ChosenModels(Struct, frozen=True):
    """The names of the models in the two roles. `note` tells the user of a model that was discovered."""

    smart: str
    fast: str
    note: str | None = None


class Offer(Struct, frozen=True):
    """A model that can be used now. `name` is its value in the settings."""

    name: str
    source: str


async def discover(folders: Folders, api_base: str | None = None) -> ChosenModels:
    """Choose models, or raise `NoModel`. Given an address, it looks at that server and nowhere else."""
    if api_base:
        return await _discover_at(api_base, folders)
    for provider in PROVIDERS:
        if await find_key(provider.key_variable, folders):
            note = f"Found a key for {provider.title}: using {provider.smart} and {provider.fast}."
            return ChosenModels(provider.smart, provider.fast, note)
    for offer in await _local_offers():
        return ChosenModels(offer.name, offer.name, f"Using {offer.name}, found in {offer.source}.")
    raise NoModel(
        "No model is set, and dagtui found no provider's key and no model in a running Ollama or LM Studio.",
        "Set a key such as ANTHROPIC_API_KEY or OPENAI_API_KEY, start Ollama, name a model with --model "
        "(or DAGTUI_MODEL), or use the built-in one with --model local.",
    )


async def _discover_at(api_base: str, folders: Folders) -> ChosenModels:
    key = await find_key("OPENAI_API_KEY", folders)
    for name in await models_at(api_base, key):
        return ChosenModels(name, name, f"Using {name}, found at {without_login(api_base)}.")
    raise NoModel(
        f"No model is set, and the server at {without_login(api_base)} lists none.",
        "Check that it is running and that the address is whole (it often ends in /v1), "
        "or name the model with --model.",
    )


async def models_at(api_base: str, key: str | None) -> list[str]:
    """List the chat models of an Ollama, or of a server that speaks OpenAI's protocol."""
    ollama, page = await asyncio.gather(
        _in_ollama(root_of(api_base)), fetch(f"{api_base.rstrip('/')}/models", key)
    )
    return [offer.name for offer in ollama] or [f"openai/{name}" for name in _chat_models(page)]


async def offers(folders: Folders) -> list[Offer]:
    """List the usual models of each provider that has a key, then those on local servers."""
    keyed = [provider for provider in PROVIDERS if await find_key(provider.key_variable, folders)]
    hosted = [Offer(name, provider.title) for provider in keyed for name in (provider.smart, provider.fast)]
    return hosted + await _local_offers()


async def _local_offers() -> list[Offer]:
    ollama, lm_studio = await asyncio.gather(_in_ollama(ollama_address()), _in_lm_studio())
    return ollama + lm_studio


async def _in_ollama(address: str) -> list[Offer]:
    """List chat models, those that can call tools first, and otherwise the newest first."""
    listed = entries(await fetch(f"{address}/api/tags"), "models")
    # A cloud model would send the user's files away without their having chosen that.
    names = [str(entry["name"]) for entry in listed if "name" in entry and not entry.get("remote_host")]
    names = names[:_OLLAMA_MODELS_ASKED]
    pages = await asyncio.gather(*(fetch(f"{address}/api/show", body={"model": name}) for name in names))
    able = {name: _capabilities(page) for name, page in zip(names, pages, strict=True)}
    chat = [name for name in names if "completion" in able[name]]
    chat.sort(key=lambda name: "tools" not in able[name])
    source = f"Ollama at {without_login(address)}"
    return [Offer(f"{OLLAMA}/{name.removesuffix(':latest')}", source) for name in chat]


def _capabilities(page: object) -> list[Any]:
    match page:
        case {"capabilities": list(capabilities)}:
            return capabilities
    return ["completion"]


async def _in_lm_studio() -> list[Offer]:
    address = lm_studio_address()
    page = await fetch(f"{root_of(address)}/api/v0/models") or await fetch(f"{address}/models")
    source = f"LM Studio at {without_login(address)}"
    return [Offer(f"{LM_STUDIO}/{name}", source) for name in _chat_models(page)]


def _chat_models(page: object) -> list[str]:
    """List the chat models on a page, with those that are already loaded first."""
    chat = [
        one for one in entries(page, "data") if "id" in one and "embed" not in f"{one.get('type', one['id'])}"
    ]
    chat.sort(key=lambda entry: entry.get("state") != "loaded")
    return [str(entry["id"]) for entry in chat]
