"""A Claude that, like the new models, refuses thinking after any change to what came before it."""

import json

import pytest

from dagtui.engine.agent.compaction import ContextWindow
from dagtui.messages import Message
from tests.support.providers import AnthropicServer, Error, Reply, Tool
from tests.support.providers.calling import PLAN, READ_FILE, asking, deployment

REFUSAL = (
    "messages.1.content.0: Invalid `signature` in `thinking` block. It is bound to a different conversation."
)


def thoughts_in(messages):
    blocks = ((place, block) for place, one in enumerate(messages) for block in one["content"])
    return {block["thinking"]: place for place, block in blocks if block["type"] == "thinking"}


@pytest.fixture
def claude(serve):
    signed = {}

    def prefix(call, length):
        text = json.dumps([call.body["tools"], call.messages[:length]])
        return text.replace(', "cache_control": {"type": "ephemeral"}', "")

    def answer(call):
        if any(signed[thought] != prefix(call, at) for thought, at in thoughts_in(call.messages).items()):
            return Error(400, REFUSAL)
        signed[thought := f"Thought {len(signed)}"] = prefix(call, len(call.messages))
        return Reply(tools=[Tool("read_file", {"path": "a"})], thinking=thought)

    return serve(answer, kind=AnthropicServer)


@pytest.fixture
def take_turn(claude, connect, heard):
    models = connect(deployment(claude, params={"thinking": {"type": "enabled", "budget_tokens": 1024}}))
    context = ContextWindow([Message.of("system", "Be brief."), Message.of("user", "Read.")])

    async def take(*tools):
        context.add(reply := await models.complete(asking(*context.messages, tools=tools), heard))
        context.add(Message.result(reply.tool_calls[0], "A long text. " * 300))
        return context

    return take


async def test_a_summary_drops_the_thinking_that_it_would_spoil(claude, take_turn, heard):
    async def summarise(*_):
        return "I read a."

    await take_turn(READ_FILE)
    context = await take_turn(READ_FILE)
    await context.fit(1000, summarise)
    await take_turn(READ_FILE)
    assert "I read a." in json.dumps(claude.calls[2].messages) and heard.reasons == []


async def test_refused_thinking_is_left_out_once_and_later_thinking_is_kept(claude, take_turn, heard):
    await take_turn(READ_FILE)
    for _ in range(2):
        await take_turn(READ_FILE, PLAN)
    assert [list(thoughts_in(call.messages)) for call in claude.calls] == [
        [],
        ["Thought 0"],
        [],
        ["Thought 1"],
    ]
    assert all("thinking" in call.body for call in claude.calls)
    assert heard.reasons == ["The model refused its earlier reasoning; doing without"]


@pytest.mark.parametrize(
    "params", [{"reasoning_effort": "low"}, {"thinking": {"type": "enabled", "budget_tokens": 1024}}]
)
async def test_a_claude_that_cannot_think_on_after_a_summary_goes_on_without(params, serve, connect, heard):
    refusal = Error(
        400, "When `thinking` is enabled, a final `assistant` message must start with a thinking block"
    )
    server = serve(lambda call: refusal if "thinking" in call.body else "Fine", kind=AnthropicServer)
    assert (await connect(deployment(server, params=params)).complete(asking(), heard)).text == "Fine"
