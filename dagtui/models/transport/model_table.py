"""litellm's table of public models, read as data: their limits, abilities and prices."""

import re
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import msgspec

from dagtui.models.endpoint import Listing
from dagtui.models.transport.protocol import Cost, TokenUsage

Entry = dict[str, Any]

_FILE = "model_prices_and_context_window_backup.json"
_LONG_PROMPT_PRICE = re.compile(r"(.+)_above_(\d+)k_tokens")


@cache
def read_table() -> dict[str, msgspec.Raw]:
    """Read the file without importing litellm. Only the entries that are looked up are ever parsed."""
    package = find_spec("litellm")
    assert package and package.origin
    return msgspec.json.decode(
        Path(package.origin).with_name(_FILE).read_bytes(), type=dict[str, msgspec.Raw]
    )


@cache
def find_entry(provider: str, model: str) -> Entry:
    """Give a model's entry, which is empty if it has none."""
    table = read_table()
    key = next((key for key in (f"{provider}/{model}", model) if key in table), None)
    entry: Entry = msgspec.json.decode(table[key]) if key else {}
    if (original := entry.get("alias_of")) in table:
        return msgspec.json.decode(table[original], type=Entry) | entry
    return entry


def as_listing(entry: Entry) -> Listing:
    return Listing(
        window=entry.get("max_input_tokens"),
        max_output_tokens=entry.get("max_output_tokens"),
        calls_tools=bool(entry.get("supports_function_calling")),
        can_force_tool=False not in map(entry.get, ("supports_tool_choice", "supports_forced_tool_use")),
        takes_schema=entry.get("supports_response_schema") is not False,
        caches_prompts=bool(entry.get("supports_prompt_caching")),
        sees_images=bool(entry.get("supports_vision")),
        needs_responses_api=entry.get("mode") == "responses",
    )


def price(entry: Entry, usage: TokenUsage) -> Cost | None:
    """Give what these tokens cost by an entry, or None if it has no price."""
    if "input_cost_per_token" not in entry:
        return None
    rates = _rates_for_prompt(entry, usage.input_tokens)
    usual: float = rates["input_cost_per_token"]
    read, written = usage.cached_tokens, usage.cache_write_tokens
    return Cost(
        max(0, usage.input_tokens - read - written) * usual
        + read * rates.get("cache_read_input_token_cost", usual)
        + written * rates.get("cache_creation_input_token_cost", usual),
        usage.output_tokens * rates.get("output_cost_per_token", 0),
    )


def _rates_for_prompt(entry: Entry, prompt_tokens: int) -> Entry:
    """Some models cost more for every token when the prompt is long. The table says so in two ways."""
    rates = dict(entry)
    steps = filter(None, map(_LONG_PROMPT_PRICE.fullmatch, entry))
    for step in sorted(steps, key=lambda step: int(step[2])):
        if prompt_tokens > int(step[2]) * 1000:
            rates[step[1]] = entry[step[0]]
    for tier in entry.get("tiered_pricing", ()):
        if "range" in tier and prompt_tokens > tier["range"][0]:
            rates |= tier
    return rates
