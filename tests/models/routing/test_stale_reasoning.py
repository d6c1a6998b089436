"""Providers' rules on earlier reasoning. Claude refuses it after a change, and others refuse its absence."""

import json

import pytest

from dagtui.engine.agent.compaction import ContextWindow
from dagtui.messages import Message, ToolCall
from tests.support.providers import AnthropicServer, Error, GeminiServer, Reply, Tool
from tests.support.providers.calling import PLAN, READ_FILE, asking, deployment
from tests.support.providers.marks import both_transports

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


@both_transports
async def test_refused_thinking_is_left_out_behind_a_gateway_too(kind, serve, connect, heard):
    relayed = {"message": "Provider returned error", "metadata": {"raw": json.dumps({"message": REFUSAL})}}

    def answer(call):
        if any("reasoning_content" in message for message in call.messages):
            return Error(400, body={"error": relayed})
        return Reply("Fine", thinking="Hm.")

    models = connect(serve(answer, kind=kind))
    reply = await models.complete(asking("Go"), heard)
    assert (await models.complete(asking("Go", reply, "Go on"), heard)).text == "Fine"
    assert heard.reasons == ["The model refused its earlier reasoning; doing without"]


# This is how a turn is sent after a summary, or to a fallback.
CALL = ToolCall("c1", "read_file", {"path": "a"})
BARE_TURN = asking("Go", Message.of("assistant", "", CALL), Message.result(CALL, "Text"), tools=[READ_FILE])
PASS_BACK = "The `reasoning_content` in the thinking mode must be passed back to the API."
UNSIGNED = "Function call is missing a thought_signature in functionCall parts."


@pytest.mark.parametrize(
    ("model", "transport", "refusal"),
    [
        ("deepseek/deepseek-v4-pro", "litellm", PASS_BACK),
        ("openai/deepseek", "direct", PASS_BACK),
        (
            "openai/kimi",
            "litellm",
            "thinking is enabled but reasoning_content is missing in assistant message",
        ),
    ],
)
async def test_a_model_that_demands_its_thinking_gets_a_placeholder(
    model, transport, refusal, serve, connect, heard
):
    server = serve(lambda call: "Fine" if call.messages[1].get("reasoning_content") else Error(400, refusal))
    models = connect(deployment(server, model=model, transport=transport))
    for _ in range(2):
        assert (await models.complete(BARE_TURN, heard)).text == "Fine"
    assert heard.reasons == ["The model refused a turn without reasoning; sending a placeholder"]


@both_transports
async def test_gemini_behind_an_openai_address_gets_a_placeholder_for_a_signature(
    kind, serve, connect, heard
):
    def answer(call):
        extra = call.messages[1]["tool_calls"][0].get("extra_content")
        signed = extra == {"google": {"thought_signature": "skip_thought_signature_validator"}}
        return "Fine" if signed else Error(400, body=[{"error": {"code": 400, "message": UNSIGNED}}])

    assert (await connect(serve(answer, kind=kind)).complete(BARE_TURN, heard)).text == "Fine"


@pytest.mark.parametrize(
    "model", ["gemini/gemini-pro-latest", "gemini/gemini-flash-latest", "gemini/gemini-9-pro"]
)
async def test_litellm_signs_a_bare_call_for_gemini(model, serve, connect, heard):
    def answer(call):
        return "Fine" if "thoughtSignature" in call.messages[1]["parts"][-1] else Error(400, UNSIGNED)

    models = connect(deployment(serve(answer, kind=GeminiServer), model=model))
    assert (await models.complete(BARE_TURN, heard)).text == "Fine"
