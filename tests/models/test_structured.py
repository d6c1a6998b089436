"""The three levels of a structured call."""

import json

import pytest

from dagtui.models.protocol import ModelError
from dagtui.models.structured import ask_structured
from tests.support.providers import AnthropicServer, Cut, Error, Reply, Tool
from tests.support.providers.calling import PLAN, asking, deployment

WANTED = {"steps": [{"id": "a", "task": "Look"}]}


def level(call):
    if "tool_choice" in call.body:
        return "tool"
    return call.body.get("response_format", {"type": "text"})["type"]


def levels(server):
    return [level(call) for call in server.calls]


async def plan(models, heard, role="smart"):
    request = asking(call="plan", role=role, tools=[PLAN])
    return await ask_structured(models, request, lambda data: data if "steps" in data else None, heard)


REFUSALS = {
    "tool": Error(400, "This model does not support tool_choice."),
    "json_schema": Error(400, "response_format of type json_schema is not supported with this model."),
    "json_object": Error(400, "response_format is not supported."),
}


@pytest.mark.parametrize("taken", ["tool", "json_schema", "json_object", "text"])
async def test_each_refusal_leads_down_a_level_and_is_remembered(taken, serve, connect, heard):
    server = serve(lambda call: WANTED if level(call) == taken else REFUSALS[level(call)])
    models = connect(server)
    for role in ("smart", "fast"):
        assert (await plan(models, heard, role)).value == WANTED
    order = [*REFUSALS, "text"]
    assert levels(server) == [*order[: order.index(taken) + 1], taken]
    assert len(heard.reasons) == order.index(taken)


async def test_one_models_refusal_says_nothing_of_another(serve, connect, heard):
    picky, able = serve(REFUSALS["tool"], WANTED), serve(WANTED)
    models = connect(picky, fast=able)
    await plan(models, heard)
    await plan(models, heard, "fast")
    assert levels(able) == ["tool"]


async def test_below_a_tool_call_the_schema_is_in_the_prompt(serve, connect, heard):
    server = serve("No.", "No.", WANTED)
    await plan(connect(server), heard)
    schema = json.dumps(PLAN.parameters, separators=(",", ":"))
    assert [schema in call.prompt for call in server.calls] == [False, True, True]
    assert server.calls[1].body["response_format"]["json_schema"]["schema"] == PLAN.parameters
    assert "tools" not in server.calls[2].body


@pytest.mark.parametrize(
    "bad",
    [
        "I would rather not.",
        "",
        Reply(tools=[Tool("submit_plan", json.dumps(WANTED)[:-2])], cut=Cut.LENGTH),
        Tool("submit_plan", json.dumps(WANTED)[:-2]),
        Reply(json.dumps(WANTED["steps"][0]) + '\n{"id": "b", "ta', cut=Cut.LENGTH),
        json.dumps(WANTED)[:-2] + ', {"id": "b", "ta',
    ],
    ids=["prose", "empty", "cut call", "cut call called whole", "first of several", "cut text called whole"],
)
async def test_a_bad_reply_leads_down_a_level_for_this_call_only(bad, serve, connect, heard):
    good = {"steps": [{"id": "x", "task": "Good"}]}
    server = serve(bad, good)
    models = connect(server)
    assert [(await plan(models, heard)).value for _ in range(2)] == [good, good]
    assert levels(server) == ["tool", "json_schema", "tool"]


async def test_when_no_level_gives_a_value_the_last_text_is_kept(serve, connect, heard):
    found = await plan(connect(serve("One", "Two", "<think>Hm</think>achieved: yes")), heard)
    assert (found.value, found.text) == (None, "achieved: yes")


async def test_a_busy_server_costs_no_level(serve, connect, heard):
    server = serve(Error(503), Error(429), WANTED)
    await plan(connect(server), heard)
    assert levels(server) == ["tool"] * 3


async def test_a_request_that_is_bad_at_every_level_is_reported(serve, connect, heard):
    with pytest.raises(ModelError, match="No such model"):
        await plan(connect(serve(Error(400, "No such model"))), heard)


async def test_a_refused_forced_call_does_not_cost_the_users_params(serve, connect, heard):
    server = serve(Error(400, "tool_choice must be auto when enable_thinking and top_k are set."), WANTED)
    await plan(connect(deployment(server, params={"top_k": 5})), heard)
    assert levels(server) == ["tool", "json_schema"] and server.calls[1].body["top_k"] == 5


async def test_a_thinking_claude_is_never_forced(serve, connect, heard):
    server = serve(WANTED, kind=AnthropicServer)
    thinking = {"thinking": {"type": "enabled", "budget_tokens": 1024}}
    assert (await plan(connect(deployment(server, params=thinking)), heard)).value == WANTED
    assert [server.forced_tool(call.body) for call in server.calls] == [None]
