"""litellm's table of public models: their providers, limits, abilities and prices."""

from typing import Any

import litellm

from dagtui.models.endpoint import Endpoint, Listing
from dagtui.models.providers import OLLAMA
from dagtui.models.transport.model_table import as_listing
from dagtui.models.transport.protocol import Cost, TokenUsage


def split_name(name: str) -> tuple[str, str] | None:
    provider, _, model = name.partition("/")
    if model and provider in litellm.provider_list:
        return provider, model
    try:
        model, provider, *_ = litellm.get_llm_provider(name)
    except litellm.BadRequestError:
        return None
    return provider, model


def table_entry(provider: str, model: str) -> dict[str, Any]:
    """Give a model's entry, with the name that it is listed by under `key`. It is empty if there is none."""
    if provider == OLLAMA:
        # For a model that is not listed, litellm asks Ollama's default address, and blocks meanwhile.
        litellm.model_cost.setdefault(f"{OLLAMA}/{model}", {"litellm_provider": OLLAMA, "mode": "chat"})
        return {}
    model = model.removeprefix("responses/")  # This prefix chooses OpenAI's API, and not another model.
    keys = (key for key in (f"{provider}/{model}", model) if key in litellm.model_cost)
    return next((litellm.model_cost[key] | {"key": key} for key in keys), {})


def declare_streaming(model: str) -> None:
    """At OpenAI's /responses, litellm asks for a stream only if the table says that the model gives one."""
    if not table_entry("openai", model):
        entry = {"litellm_provider": "openai", "mode": "chat", "supports_native_streaming": True}
        litellm.model_cost[f"openai/{model}"] = entry


def listing(provider: str, model: str) -> Listing:
    return as_listing(table_entry(provider, model))


def list_price(endpoint: Endpoint, usage: TokenUsage) -> Cost | None:
    entry = table_entry(endpoint.provider, endpoint.model.partition("/")[2])
    if "input_cost_per_token" not in entry:
        return None
    # The breakdown says which tokens were cached, and those have a price of their own.
    counts: Any = usage.breakdown or litellm.Usage()
    counts.prompt_tokens, counts.completion_tokens = usage.input_tokens, usage.output_tokens
    provider = entry["litellm_provider"]
    return Cost(*litellm.cost_per_token(entry["key"], custom_llm_provider=provider, usage_object=counts))
