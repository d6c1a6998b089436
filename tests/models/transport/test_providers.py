"""Each provider's protocol, end to end through litellm."""

import asyncio
import json
import threading
from itertools import product

import pytest

from dagtui.messages import Message
from dagtui.models.errors import CutOff
from dagtui.models.protocol import AccountError, ContextOverflow, ModelError
from dagtui.models.structured import ask_structured
from dagtui.tools.protocol import ToolSpec
from tests.support.providers import (
    AnthropicServer,
    Cut,
    Error,
    GeminiServer,
    OllamaServer,
    OpenAIServer,
    Reply,
    ResponsesServer,
    Tool,
    anthropic,
    gemini,
    responses,
)
from tests.support.providers.calling import PLAN, READ_FILE, Heard, asking, deployment
from tests.support.providers.marks import every_provider

TWO_READS = [Tool("read_file", {"path": "가.md"}), Tool("read_file", {"path": "b.md"})]


async def two_turns(models, heard):
    first = await models.complete(asking(Message.of("system", "Be brief."), "Read", tools=[READ_FILE]), heard)
    results = [Message.result(call, f"text of {call.arguments['path']}") for call in first.tool_calls]
    await models.complete(
        asking(Message.of("system", "Be brief."), "Read", first, *results, tools=[READ_FILE]), heard
    )
    return first


@every_provider
async def test_text_streams_before_the_reply_ends(kind, serve, connect):
    seen = threading.Event()

    def pieces():
        yield "안녕, "
        assert seen.wait(10)
        yield "world"

    class Impatient(Heard):
        def text(self, delta):
            super().text(delta)
            seen.set()

    server, heard = serve(Reply(pieces(), thinking="Let me see", usage=(120, 7)), kind=kind), Impatient()
    reply = await connect(server).complete(asking(call="step:읽기 a/b[1]"), heard)
    assert reply.text == heard.shown == "안녕, world"
    assert [(usage.input_tokens, usage.output_tokens) for usage in heard.usages] == [(120, 7)]
    assert server.calls[0].headers["x-dagtui-call"] == "step:%EC%9D%BD%EA%B8%B0%20a%2Fb%5B1%5D"


@every_provider
async def test_parallel_calls_and_their_results_make_the_round_trip(kind, serve, connect, heard):
    server = serve(TWO_READS, "Done", kind=kind)
    first = await two_turns(connect(server), heard)
    assert [(call.name, call.arguments) for call in first.tool_calls] == [
        (t.name, t.arguments) for t in TWO_READS
    ]
    assert len({call.id for call in first.tool_calls}) == 2
    sent = json.dumps(server.calls[1].messages, ensure_ascii=False)
    assert "text of 가.md" in sent and "text of b.md" in sent
    assert "\\u" not in sent


@every_provider
async def test_a_connection_serves_call_after_call(kind, serve, connect, heard):
    server = serve("Hi", kind=kind)
    models = connect(server)
    for _ in range(3):
        await models.complete(asking(), heard)
    assert len({call.port for call in server.calls}) == 1


@every_provider
async def test_a_structured_call_takes_one_request(kind, serve, connect, heard):
    plan = {"steps": [{"id": "a", "task": "Look"}]}
    server = serve(plan, kind=kind)
    found = await ask_structured(connect(server), asking(call="plan", tools=[PLAN]), lambda data: data, heard)
    assert (found.value, len(server.calls), heard.reasons) == (plan, 1, [])
    body = server.calls[0].body
    if issubclass(kind, OllamaServer):  # it would ignore a forced call
        assert body["format"] == PLAN.parameters and "tools" not in body
    else:
        assert server.forced_tool(body) == "submit_plan"


@every_provider
@pytest.mark.parametrize("cut", [Cut.QUIETLY, Cut.DROPPED, Error(503, "Overloaded")], ids=str)
async def test_half_a_reply_is_withdrawn_and_asked_for_again(kind, cut, serve, connect, heard):
    server = serve(Reply("Half of", cut=cut), "All of it", kind=kind)
    reply = await connect(server).complete(asking(), heard)
    assert reply.text == heard.shown == "All of it"
    assert len(heard.usages) == 2


@pytest.mark.parametrize(
    ("kind", "tools"),
    # Ollama sends a call only when it is whole.
    [
        (OllamaServer, []),
        *product([OpenAIServer, ResponsesServer, AnthropicServer, GeminiServer], [[], TWO_READS]),
    ],
)
async def test_a_reply_that_reached_its_limit_is_not_a_result(kind, tools, serve, connect, heard):
    with pytest.raises(CutOff):
        server = serve(Reply("Half of", tools, cut=Cut.LENGTH), kind=kind)
        await connect(server).complete(asking(tools=[READ_FILE]), heard)
    assert len(heard.usages) == 1


@every_provider
@pytest.mark.parametrize("begun", [False, True], ids=["waiting", "streaming"])
async def test_cancelling_hangs_up(kind, begun, serve, connect):
    arrived = asyncio.Event()

    class Listening(Heard):
        def text(self, delta):
            arrived.set()

    server = serve(Reply("Some", cut=Cut.STALLED) if begun else lambda call: call.wait(), kind=kind)
    task = asyncio.create_task(connect(server).complete(asking(), Listening()))
    call = await asyncio.to_thread(server.wait_for, "step:a")
    if begun:
        await arrived.wait()
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert await asyncio.to_thread(call.hung_up.wait, 5)


@every_provider
@pytest.mark.parametrize("status", [429, 500, 503])
async def test_a_passing_error_is_retried_once_for_each_failure(kind, status, serve, connect, heard):
    server = serve(Error(status, headers={"Retry-After": "0.02"}), "Fine", kind=kind)
    assert (await connect(server).complete(asking(), heard)).text == "Fine"
    assert len(server.calls) == 2
    assert heard.delays == [0.02] and str(status) in heard.reasons[0]


@pytest.mark.parametrize(
    ("kind", "error", "variable"),
    [
        (
            OpenAIServer,
            Error(401, "Incorrect API key provided: s3cret-key-12345.", "invalid_api_key"),
            "OPENAI",
        ),
        (OpenAIServer, Error(429, "You exceeded your current quota.", "insufficient_quota"), "OPENAI"),
        (OpenAIServer, Error(402, "Please top up; you can't go on"), "OPENAI"),
        (AnthropicServer, Error(401, "invalid x-api-key"), "ANTHROPIC"),
        (AnthropicServer, Error(400, "Your credit balance is too low to access the API."), "ANTHROPIC"),
        (GeminiServer, Error(400, "API key not valid. Please pass a valid API key."), "GEMINI"),
        (OllamaServer, Error(401, "unauthorized"), "OLLAMA"),
    ],
)
async def test_a_wrong_key_or_an_empty_account_stops_at_once(
    kind, error, variable, serve, connect, heard, monkeypatch, caplog
):
    monkeypatch.setenv(f"{variable}_API_KEY", "s3cret-key-12345")
    caplog.set_level("INFO")
    server, spare = serve(error, kind=kind), serve("Hi")
    with pytest.raises(AccountError) as raised:
        await connect(deployment(server, fallback="spare"), spare=spare).complete(asking(), heard)
    assert (len(server.calls), spare.calls) == (1, [])
    assert "s3cret-key-12345" in str(server.calls[0].headers)
    assert f": {error.message.partition('s3cret')[0]}" in raised.value.cause
    assert f"{variable}_API_KEY" in raised.value.cure
    assert "s3cret" not in str(raised.value) + caplog.text and "litellm" not in str(raised.value)


async def test_geminis_limit_for_a_minute_is_not_an_empty_account(serve, connect, heard):
    limit = Error(429, "You exceeded your current quota, please check your plan. Please retry in 0.03s.")
    assert (await connect(serve(limit, "Fine", kind=GeminiServer)).complete(asking(), heard)).text == "Fine"
    assert heard.delays == [0.03]


@pytest.mark.parametrize(
    ("kind", "message", "window"),
    [
        (OpenAIServer, "This model's maximum context length is 8192 tokens. However, you sent 9000.", 8192),
        (OpenAIServer, "request (5000 tokens) exceeds the available context size (4096 tokens)", 4096),
        (AnthropicServer, "prompt is too long: 120000 tokens > 100000 maximum", 100_000),
        (
            GeminiServer,
            "The input token count (70000) exceeds the maximum number of tokens allowed (65536).",
            65_536,
        ),
    ],
)
async def test_an_overflow_is_reported_and_teaches_the_window(kind, message, window, serve, connect, heard):
    models = connect(serve(Error(400, message), kind=kind))
    with pytest.raises(ContextOverflow):
        await models.complete(asking(), heard)
    assert (await models.describe("smart")).context_window == window


async def test_a_model_that_ollama_lacks_is_named_with_the_way_to_get_it(serve, connect, heard):
    server = serve(Error(404, "model 'tiny' not found"), kind=OllamaServer)
    with pytest.raises(ModelError, match="model 'tiny' not found\nRun `ollama pull tiny`"):
        await connect(server).complete(asking(), heard)


async def test_anthropics_thinking_goes_back_signed(serve, connect, heard):
    server = serve(Reply(tools=TWO_READS, thinking="Both files matter."), "Done", kind=AnthropicServer)
    thinking = {"thinking": {"type": "enabled", "budget_tokens": 1024}}
    await two_turns(connect(deployment(server, params=thinking)), heard)
    block = {"type": "thinking", "thinking": "Both files matter.", "signature": anthropic.SIGNATURE}
    content = server.calls[1].messages[1]["content"]
    assert content[0] == block
    assert [part["type"] for part in content[1:]] == ["tool_use", "tool_use"]


async def test_geminis_signature_goes_back_on_its_call(serve, connect, heard):
    server = serve(Reply(tools=TWO_READS, thinking="Both."), "Done", kind=GeminiServer)
    first = await two_turns(connect(server), heard)
    calls = [
        part
        for part in server.calls[1].messages[1]["parts"]
        if "function_call" in part or "functionCall" in part
    ]
    assert calls[0]["thoughtSignature"] == gemini.SIGNATURE
    assert gemini.SIGNATURE not in first.tool_calls[0].id


@pytest.mark.parametrize(("kind", "field"), [(OpenAIServer, "reasoning_content"), (OllamaServer, "thinking")])
async def test_plain_reasoning_goes_back(kind, field, serve, connect, heard):
    server = serve(Reply(tools=TWO_READS, thinking="Both."), "Done", kind=kind)
    await two_turns(connect(server), heard)
    assert server.calls[1].messages[2][field] == "Both."


async def test_openais_encrypted_reasoning_goes_back_before_its_calls(serve, connect, heard):
    server = serve(Reply(tools=TWO_READS, thinking="Both."), "Done", kind=ResponsesServer)
    await two_turns(connect(server), heard)
    items = [item for item in server.calls[1].messages if item.get("type") in ("reasoning", "function_call")]
    assert [item["type"] for item in items] == ["reasoning", "function_call", "function_call"]
    assert items[0]["encrypted_content"] == responses.ENCRYPTED


async def test_reasoning_is_not_sent_to_another_model(serve, connect, heard):
    first, other = serve(Reply(tools=TWO_READS, thinking="Private."), kind=AnthropicServer), serve("Done")
    models = connect(first, fast=other)
    reply = await models.complete(asking(tools=[READ_FILE]), heard)
    await models.complete(asking("Hello", reply, role="fast", tools=[READ_FILE]), heard)
    assert "Private." not in json.dumps(other.calls[0].body)


async def test_a_step_marks_its_prefix_for_anthropics_cache(serve, connect, heard):
    server = serve(TWO_READS, "Done", kind=AnthropicServer)
    models = connect(server)
    await two_turns(models, heard)
    body = server.calls[1].body
    assert body["system"][-1]["cache_control"] == {"type": "ephemeral"}
    assert body["messages"][-1]["content"][-1]["cache_control"] == {"type": "ephemeral"}
    await models.complete(asking(call="answer"), heard)
    assert "cache_control" not in json.dumps(server.calls[2].body)


@pytest.mark.parametrize(
    ("kind", "model", "listed_as"),
    [
        (OpenAIServer, "openai/gpt-4o", "gpt-4o"),
        (ResponsesServer, ResponsesServer.model, "gpt-5.5"),
        (AnthropicServer, AnthropicServer.model, "claude-haiku-4-5"),
        (GeminiServer, GeminiServer.model, GeminiServer.model),
    ],
)
async def test_cached_tokens_have_their_own_price(kind, model, listed_as, serve, connect, heard):
    server = serve(Reply("Hi", usage=(1000, 50), cached=800), kind=kind)
    await connect(deployment(server, model=model)).complete(asking(), heard)
    import litellm

    price = litellm.model_cost[listed_as]
    cost = 200 * price["input_cost_per_token"] + 800 * price["cache_read_input_token_cost"]
    assert heard.usages[0].input_tokens == 1000
    assert heard.usages[0].cost == pytest.approx(cost + 50 * price["output_cost_per_token"])


async def test_gemini_gets_no_schema_that_it_refuses(serve, connect, heard):
    schema = {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "type": "object",
        "additionalProperties": False,
        "$defs": {"Tag": {"type": "string"}},
        "properties": {"tags": {"type": "array", "items": {"$ref": "#/$defs/Tag"}}},
    }
    before = json.dumps(schema)
    server = serve("Hi", kind=GeminiServer)
    await connect(server).complete(asking(tools=[ToolSpec("notes__add", "Add a note.", schema)]), heard)
    sent = json.dumps(server.calls[0].body["tools"])
    assert "tags" in sent and not any(word in sent for word in ("$schema", "$ref", "additionalProperties"))
    assert json.dumps(schema) == before
