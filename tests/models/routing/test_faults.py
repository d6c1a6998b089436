"""Each fault is retried, adapted to or reported."""

import asyncio
import time
from email.utils import formatdate

import pytest

from dagtui.messages import Message, ToolCall
from dagtui.models.protocol import AccountError, ModelError
from dagtui.models.routing import timeouts
from dagtui.redaction import remember_secret
from dagtui.settings.schema import Deployment
from dagtui.tools.protocol import ToolSpec
from tests.support.providers import Cut, Error, OllamaServer, Reply, Tool
from tests.support.providers.calling import READ_FILE, Heard, asking, deployment

READ = ToolCall("c1", "read_file", {"path": "가.md"})
CALLED = Message.of("assistant", "", READ)


async def test_retries_back_off_and_then_report_the_providers_words(serve, connect, heard):
    server = serve(Error(503, "The engine is starting."))
    with pytest.raises(ModelError, match=r"answered 503: The engine is starting.\nTry again later"):
        await connect(server).complete(asking(), heard)
    assert len(server.calls) == 5 and heard.reasons == ["Server error (503)"] * 4
    assert all(0.001 * 2**n <= delay <= 0.00125 * 2**n for n, delay in enumerate(heard.delays))


@pytest.mark.parametrize("as_date", [False, True])
async def test_retry_after_is_waited_for_and_the_wait_can_be_cancelled(as_date, serve, connect):
    class Leaving(Heard):
        def retrying(self, reason, delay):
            super().retrying(reason, delay)
            task.cancel()

    models, heard = (
        connect(server := serve(lambda call: Error(429, headers={"Retry-After": when()}))),
        Leaving(),
    )

    def when():
        return formatdate(time.time() + 90, usegmt=True) if as_date else "90"

    task = asyncio.create_task(models.complete(asking(), heard))
    with pytest.raises(asyncio.CancelledError):
        await task
    assert len(server.calls) == 1 and 60 < heard.delays[0] <= 90


async def test_a_wait_of_an_hour_is_reported_at_once(serve, connect, heard):
    server = serve(Error(429, "Daily limit reached.", headers={"Retry-After": "3600"}))
    with pytest.raises(ModelError, match="Daily limit reached"):
        await connect(server).complete(asking(), heard)
    assert len(server.calls) == 1


@pytest.mark.parametrize("begun", [False, True], ids=["silent", "stalled"])
async def test_a_stalled_request_is_hung_up_on_and_made_again(begun, serve, connect, heard, monkeypatch):
    monkeypatch.setattr(timeouts, "TICK", 0.01)
    # Only the first request is short of time, however slow this machine is.
    monkeypatch.setattr(
        timeouts.StallMonitor,
        "allowance",
        lambda _, turn: 0 if len(server.calls) == 1 and turn.begun == begun and not heard.reasons else 60,
    )

    def answer(call):
        if len(server.calls) > 1:
            return "All of it"
        return Reply("Half", cut=Cut.STALLED) if begun else call.wait()

    server = serve(answer)
    assert (await connect(server).complete(asking(), heard)).text == heard.shown == "All of it"
    assert heard.reasons == ["The reply stalled"]
    assert await asyncio.to_thread(server.calls[0].hung_up.wait, 5)


async def test_a_server_that_stays_silent_is_reported(serve, connect, heard, monkeypatch):
    monkeypatch.setattr(timeouts, "TICK", 0.01)
    models = connect(deployment(serve(lambda call: call.wait()), params={"timeout": 0.05}))
    with pytest.raises(ModelError, match=r"sent nothing for .*\n.*raise `timeout`"):
        await models.complete(asking(), heard)


@pytest.mark.parametrize("cut", [Cut.QUIETLY, Cut.DROPPED], ids=str)
async def test_a_stream_that_always_breaks_gives_an_error_and_never_its_half(cut, serve, connect, heard):
    with pytest.raises(ModelError, match="broke off"):
        server = serve(Reply("Half", [Tool("read_file", {"path": "a"})], cut=cut))
        await connect(server).complete(asking(tools=[READ_FILE]), heard)


@pytest.mark.parametrize("empty", ["", " \n", "<think>Only thoughts", Reply(thinking="Only thoughts")])
async def test_an_empty_reply_is_asked_for_again_and_then_reported(empty, serve, connect, heard):
    assert (await connect(serve(empty, "Here")).complete(asking(), heard)).text == "Here"
    server = serve(empty)
    with pytest.raises(ModelError, match="was empty"):
        await connect(server).complete(asking(), heard)
    assert len(server.calls) == 3


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("temperature", "Unsupported value: 'temperature' does not support 0.2 with this model."),
        ("stream_options", "Unrecognized request argument supplied: stream_options"),
        ("max_tokens", "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."),
        ("stream", "Your organization must be verified to stream this model."),
    ],
)
async def test_a_refused_parameter_is_left_out_from_then_on(name, message, serve, connect, heard):
    server = serve(lambda call: Error(400, message) if call.body.get(name) else "Fine")
    models = connect(deployment(server, params={"temperature": 0.2, "max_tokens": 50, "seed": 7}))
    assert [(await models.complete(asking(), heard)).text for _ in range(2)] == ["Fine", "Fine"]
    assert [call.body["seed"] for call in server.calls] == [7] * 3
    assert heard.reasons == [f"The model refused {name}; doing without"]


async def test_a_refusal_that_adapting_does_not_cure_is_reported(serve, connect, heard):
    server = serve(Error(400, "reasoning_content is malformed"))
    with pytest.raises(ModelError, match="reasoning_content is malformed"):
        await connect(server).complete(asking(), heard)
    assert len(server.calls) == 2


async def test_a_whole_reply_in_place_of_a_stream_is_not_paid_for_twice(serve, connect, heard):
    server = serve(Reply("Reading.", [Tool("read_file", {"path": name}) for name in "ab"], usage=(9, 4)))
    server.can_stream = False
    reply = await connect(server).complete(asking(tools=[READ_FILE]), heard)
    assert [call.arguments["path"] for call in reply.tool_calls] == ["a", "b"]
    assert reply.text == heard.shown == "Reading."
    assert [(usage.input_tokens, usage.output_tokens) for usage in heard.usages] == [(9, 4)]
    assert len(server.calls) == 1


async def test_a_stream_that_is_labelled_json_is_still_a_stream(serve, connect, heard):
    server = serve(Reply(["One ", "two."]))
    server.content_type = "application/json"
    assert (await connect(server).complete(asking(), heard)).text == heard.shown == "One two."
    assert len(server.calls) == 1


@pytest.mark.parametrize("tools", [[], [READ_FILE]])
async def test_a_key_that_streams_in_pieces_is_never_shown(tools, serve, connect, heard):
    remember_secret("sk-0123456789")
    server = serve(Reply([*"It is sk-0123456789, and not sk-0"]))
    await connect(server).complete(asking(tools=tools), heard)
    assert heard.shown == "It is [key hidden], and not sk-0"


async def test_a_model_without_tools_gets_them_as_text(serve, connect, heard):
    def answer(call):
        if "tools" in call.body:
            return Error(400, "tiny does not support tools")
        return '<tool_call>{"name": "read_file", "arguments": {"path": "b.md"}}</tool_call>'

    server = serve(answer)
    request = asking("Go", CALLED, Message.result(READ, "Its text"), tools=[READ_FILE])
    assert (await connect(server).complete(request, heard)).tool_calls[0].arguments == {"path": "b.md"}
    system, _, called, result = server.calls[1].messages
    assert "Read a file." in system["content"] and "가.md" in called["content"]
    assert result == {"role": "user", "content": "<tool_response>\nIts text\n</tool_response>"}


async def test_a_template_without_a_system_message_gets_it_from_the_user(serve, connect, heard):
    server = serve(Error(500, "System role not supported"), "Fine")
    await connect(server).complete(asking(Message.of("system", "Be brief."), "Go"), heard)
    assert server.calls[1].messages == [{"role": "user", "content": "Be brief.\n\nGo"}]


async def test_messages_go_out_in_an_order_that_every_template_takes(serve, connect, heard):
    unanswered, stray = ToolCall("c2", "read_file", {}), ToolCall("gone", "read_file", {})
    server = serve("Fine")
    request = asking(
        Message.of("system", "One"),
        "Two \udcff",
        Message.result(stray, "Stray"),
        Message.of("assistant", "", READ, unanswered),
        "A follow-up",
        Message.result(READ, "Its text"),
        Message.of("system", "Late"),
        tools=[READ_FILE],
    )
    await connect(server).complete(request, heard)
    sent = server.calls[0].messages
    assert [one["role"] for one in sent] == ["system", "user", "assistant", "tool", "tool", "user"]
    assert [one["tool_call_id"] for one in sent[3:5]] == ["c1", "c2"]
    assert "Stray" in sent[1]["content"] and sent[5]["content"] == "A follow-up\n\nLate"


async def test_any_tool_name_makes_the_round_trip(serve, connect, heard):
    names = ["노트__add.note", "노트__add/note", "x" * 70 + "1", "x" * 70 + "2"]
    server = serve(lambda call: [Tool(tool["function"]["name"]) for tool in call.body["tools"]])
    reply = await connect(server).complete(asking(tools=[ToolSpec(name, "", {}) for name in names]), heard)
    assert [call.name for call in reply.tool_calls] == names
    sent = [tool["function"]["name"] for tool in server.calls[0].body["tools"]]
    assert all(len(name) <= 64 and name.replace("_", "").isalnum() and name.isascii() for name in sent)


@pytest.mark.parametrize("model", ["openai/x", "anthropic/x", "gemini/x", "ollama_chat/x"])
async def test_an_unreachable_server_is_named(model, connect, heard, refusing_address):
    with pytest.raises(ModelError) as raised:
        await connect(Deployment(model=model, api_base=refusing_address)).complete(asking(), heard)
    assert raised.value.cause == f"Cannot reach {model} at {refusing_address}: the connection was refused"
    assert heard.reasons == ["Cannot reach the server"] * 2 and heard.usages == []


async def test_an_address_that_lacks_its_v1_says_so(serve, connect, heard):
    server = serve("Hi")
    with pytest.raises(ModelError, match="often ends in /v1"):
        await connect(deployment(server, api_base=server.address)).complete(asking(), heard)


@pytest.mark.parametrize(
    ("fields", "told"),
    [
        ({"model": "anthropic/claude-haiku-4-5", "api_base": None}, "ANTHROPIC_API_KEY is not set"),
        ({"api_key_env": "TEAM_KEY"}, "TEAM_KEY is not set"),
        ({"api_key_env": "PASTED_KEY"}, "PASTED_KEY has characters that no key has"),
        ({"model": "gtp-5", "api_base": None}, "no model or provider called 'gtp-5'"),
        ({"api_base": "localhost:8000"}, "not a web address"),
        ({"params": {"timeout": "soon"}}, "timeout is not a number"),
        ({"params": {"extra_headers": "X: 1"}}, "extra_headers is not a table"),
    ],
)
async def test_a_bad_setting_is_named_before_any_request(fields, told, serve, connect, heard, monkeypatch):
    monkeypatch.setenv("PASTED_KEY", "sk-12345…67890")
    with pytest.raises(AccountError, match=told):
        await connect(deployment(server := serve("Hi"), **fields)).complete(asking(), heard)
    assert server.calls == []


async def test_a_gateway_gets_its_own_key_and_headers_and_its_prices_count(
    serve, connect, heard, monkeypatch
):
    monkeypatch.setenv("OPENAI_API_KEY", "not-for-the-gateway")
    monkeypatch.setenv("TEAM_KEY", "team-key-123456\n")
    server = serve(Reply("Hi", usage=(1000, 100)))
    fields = {"api_key_env": "TEAM_KEY", "params": {"extra_headers": {"X-Team": "data"}}}
    await connect(deployment(server, input_price=3, output_price=15, **fields)).complete(asking(), heard)
    sent = {"authorization": "Bearer team-key-123456", "x-team": "data", "x-dagtui-call": "step:a"}
    assert server.calls[0].headers.items() >= sent.items()
    assert heard.usages[0].cost == pytest.approx(0.0045)


async def test_an_unknown_price_is_unknown_and_missing_counts_are_estimated(serve, connect, heard):
    await connect(serve(Reply("A few words in reply.", usage=None))).complete(asking(), heard)
    (usage,) = heard.usages
    assert usage.cost is None and usage.input_tokens > 0 and 4 <= usage.output_tokens <= 10


@pytest.mark.parametrize(
    "looping",
    [
        ["The ", "test ", "passes. ", "테스트 통과. "] * 100,
        [f"Line {n} of a long passage. " for n in range(50)] * 4,
    ],
    ids=["short", "long"],
)
async def test_a_local_model_that_repeats_itself_is_asked_again(looping, serve, connect, heard):
    varied = [f"Test {number} passes. " for number in range(200)]
    server = serve(Reply(looping), Reply(varied), kind=OllamaServer)
    assert (await connect(server).complete(asking(), heard)).text == "".join(varied).strip()
    assert heard.reasons == ["The model repeats itself"]
    assert (await connect(serve(Reply(looping))).complete(asking(), heard)).text == "".join(looping).strip()


async def test_a_loop_of_whole_tool_calls_is_noticed_as_soon_as_one_of_text(serve, connect, heard):
    calls = [Tool("read_file", {"path": "invoices/2026/march/harbor-paper-2041.txt"})] * 30
    server = serve(Reply(tools=calls), Reply("Done."), kind=OllamaServer)
    assert (await connect(server).complete(asking(), heard)).text == "Done."
    assert heard.reasons == ["The model repeats itself"]
