"""What a call costs, and the limit that ends one that would never end."""

import asyncio
from itertools import count

import pytest

from dagtui.models.errors import CutOff
from dagtui.models.transport.model_table import find_entry
from tests.support.providers import Reply
from tests.support.providers.calling import asking, deployment
from tests.support.providers.marks import both_transports
from tests.support.providers.replay import chat_stream, replaying

MOSTLY_CACHED = Reply("Hi", usage=(100_000, 100), cached=99_000)


@both_transports
async def test_the_users_price_falls_for_cached_tokens_as_the_listed_one_does(kind, serve, connect, heard):
    listed = find_entry("openai", "gpt-5.5")
    share = listed["cache_read_input_token_cost"] / listed["input_cost_per_token"]
    model = deployment(
        serve(MOSTLY_CACHED, kind=kind), model="openai/gpt-5.5", input_price=2, output_price=10
    )
    await connect(model).complete(asking(), heard)
    assert heard.usages[0].cost == pytest.approx((2 * (1000 + 99_000 * share) + 10 * 100) / 1e6)


@both_transports
@pytest.mark.parametrize(("cached_price", "cost"), [(0.1, 0.0129), (None, 0.201)])
async def test_an_unlisted_model_has_the_cached_price_that_is_set(
    cached_price, cost, kind, serve, connect, heard
):
    prices = {"input_price": 2, "cached_input_price": cached_price, "output_price": 10}
    await connect(deployment(serve(MOSTLY_CACHED, kind=kind), **prices)).complete(asking(), heard)
    assert heard.usages[0].cost == pytest.approx(cost)


@pytest.mark.parametrize("model", ["openai/gateway", "openrouter/deepseek/deepseek-v4-pro"])
@pytest.mark.parametrize(
    ("reported", "cost"),
    [
        ({"cost": 0}, 0),
        ({"cost": 0.25, "is_byok": False, "cost_details": {"upstream_inference_cost": 0.25}}, 0.25),
        ({"cost": 0.25, "is_byok": True, "cost_details": {"upstream_inference_cost": 5}}, 5.25),
    ],
)
async def test_a_reported_cost_wins(model, reported, cost, serve, connect, heard):
    server = serve(Reply("Hi", more_usage=reported))
    await connect(deployment(server, model=model, input_price=2, output_price=10)).complete(asking(), heard)
    assert heard.usages[0].cost == cost


@both_transports
@pytest.mark.parametrize(("params", "limit"), [({}, 32_768), ({"max_tokens": 1000}, 1000)])
async def test_a_reply_that_never_ends_is_cut_off_and_paid_for(params, limit, kind, serve, connect, heard):
    server = serve(Reply(f"Step {number} comes next. " * 100 for number in count()), kind=kind)
    with pytest.raises(CutOff, match="max_tokens"):
        await connect(deployment(server, params=params)).complete(asking(call="answer"), heard)
    assert limit <= heard.usages[0].output_tokens <= 5 * limit
    assert await asyncio.to_thread(server.calls[0].hung_up.wait, 5)


@both_transports
@pytest.mark.parametrize(
    "delta",
    [
        {"reasoning_content": "Hmm. " * 100},
        {"reasoning_details": [{"type": "reasoning.text", "text": "Hmm. " * 100}]},
        {"tool_calls": [{"index": 0, "id": "c1", "function": {"name": "read_file", "arguments": " " * 500}}]},
    ],
    ids=lambda delta: next(iter(delta)),
)
async def test_reasoning_and_arguments_count_towards_the_limit(delta, kind, serve, connect, heard):
    server = serve(chat_stream(*[delta] * 5, {"content": "Done."}), kind=replaying(kind))
    with pytest.raises(CutOff):
        await connect(deployment(server, params={"max_tokens": 100})).complete(asking(), heard)
