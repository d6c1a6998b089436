"""What each provider is sent over the turns of a step, and after the step is resumed."""

import json
from itertools import pairwise

import msgspec
import pytest

from dagtui.messages import Message
from tests.support.providers import (
    AnthropicServer,
    Error,
    GeminiServer,
    OpenAIServer,
    Reply,
    ResponsesServer,
    Tool,
    anthropic,
    gemini,
    responses,
)
from tests.support.providers.calling import READ_FILE, asking, deployment
from tests.support.providers.marks import every_provider
from tests.support.providers.pictures import picture

THINKING = '  둘 다 "읽자".\r\n\u2028\\n '
SIGNATURES = (anthropic.SIGNATURE, gemini.SIGNATURE, responses.ENCRYPTED)
OPENING = (Message.of("system", "Be brief."), Message.of("user", "Read them."))
READS = Reply("Reading.", [Tool("read_file", {"path": "가.md", "limit": 2}), Tool("read_file", {})], THINKING)
READ_AS_TEXT = '<tool_call>{"name": "read_file", "arguments": {"path": "a.md"}}</tool_call>'
STOP = Message.of("user", "Stop now, and report.")
# Providers put these before the messages in the prompt.
FRONT = ("tools", "system", "instructions", "system_instruction", "systemInstruction")


async def take_turn(models, turns, heard, *images):
    reply = await models.complete(asking(*turns, tools=[READ_FILE]), heard)
    return (
        *turns,
        reply,
        *(Message.result(call, f"Text for {call.id}", *images) for call in reply.tool_calls),
    )


def without_cache_marks(value):
    """A mark moves to the end of each request, and is not part of what is cached."""
    if isinstance(value, dict):
        return {name: without_cache_marks(each) for name, each in value.items() if name != "cache_control"}
    return list(map(without_cache_marks, value)) if isinstance(value, list) else value


def assert_each_extends_the_last(calls):
    for earlier, later in pairwise(calls):
        assert [json.dumps(earlier.body.get(name)) for name in FRONT] == [
            json.dumps(later.body.get(name)) for name in FRONT
        ]
        before, after = (json.dumps(without_cache_marks(call.messages)) for call in (earlier, later))
        assert after.startswith(before.removesuffix("]") + ",")


@every_provider
@pytest.mark.parametrize("sees", [True, False])
async def test_each_request_begins_with_the_whole_of_the_one_before(kind, sees, serve, connect, heard):
    server = serve(READS, READS, READS, Reply("Done?", thinking=THINKING), READS, "Report.", kind=kind)
    models = connect(deployment(server, vision=sees))
    turns = await take_turn(models, OPENING, heard)
    turns = await take_turn(models, turns, heard, picture((2000, 100)))
    turns = await take_turn(models, (*turns, Message.of("user", "A follow-up")), heard)
    turns = await take_turn(models, turns, heard)
    turns = await take_turn(models, (*turns, Message.of("user", "Not yet.")), heard)
    await models.complete(asking(*turns, STOP, tools=[READ_FILE], tools_allowed=False), heard)
    assert len(server.calls) == 6
    assert_each_extends_the_last(server.calls)


async def test_so_does_each_request_of_a_model_that_calls_tools_as_text(serve, connect, heard):
    server = serve(Error(400, "tiny does not support tools"), READ_AS_TEXT, READ_AS_TEXT, "Report.")
    models = connect(server)
    turns = await take_turn(models, await take_turn(models, OPENING, heard), heard)
    await take_turn(models, turns, heard)
    assert len(server.calls) == 4
    assert_each_extends_the_last(server.calls[1:])


def stored_and_read_back(turns):
    return msgspec.json.decode(msgspec.json.encode(turns), type=tuple[Message, ...])


@every_provider
async def test_a_resumed_step_sends_the_same_bytes(kind, serve, connect, heard):
    models = connect(server := serve(READS, "Done.", kind=kind))
    turns = await take_turn(models, OPENING, heard)
    stored = stored_and_read_back(turns)
    await take_turn(models, turns, heard)
    await take_turn(connect(server), stored, heard)
    live, resumed = (json.dumps(call.body) for call in server.calls[1:])
    assert live == resumed and stored == turns
    assert (gemini.SIGNATURE if kind is GeminiServer else json.dumps(THINKING)) in resumed


@every_provider
@pytest.mark.parametrize("by", ["a fallback", "a resume"])
async def test_another_model_gets_none_of_the_reasoning(kind, by, serve, connect, heard):
    first, second = serve(READS, Error(404), kind=kind), serve("Done.", kind=kind)
    other = deployment(second, model=f"{kind.model}-other")
    models = connect(deployment(first, fallback="other"), other=other)
    turns = stored_and_read_back(await take_turn(models, OPENING, heard))
    await take_turn(models if by == "a fallback" else connect(other), turns, heard)
    sent = json.dumps(second.calls[0].body, ensure_ascii=False)
    assert "Text for" in sent and not any(private in sent for private in ("읽자", *SIGNATURES))


@pytest.mark.parametrize(
    ("kind", "forbidding"),
    [
        (OpenAIServer, '"tool_choice": "none"'),
        (ResponsesServer, '"tool_choice": "none"'),
        (GeminiServer, '"mode": "NONE"'),
    ],
)
async def test_a_last_turn_forbids_calls_where_that_keeps_the_cache(kind, forbidding, serve, connect, heard):
    models = connect(server := serve(READS, "Report.", kind=kind))
    turns = await take_turn(models, OPENING, heard)
    await models.complete(asking(*turns, STOP, tools=[READ_FILE], tools_allowed=False), heard)
    assert [forbidding in json.dumps(call.body) for call in server.calls] == [False, True]


async def test_claudes_tool_choice_stays_as_it_was(serve, connect, heard):
    models = connect(server := serve("Report.", kind=AnthropicServer))
    await models.complete(asking(STOP, tools=[READ_FILE], tools_allowed=False), heard)
    assert server.calls[0].body["tools"] and "tool_choice" not in server.calls[0].body


@every_provider
@pytest.mark.parametrize("disobedient", [READS, READ_AS_TEXT], ids=["a call", "a call as text"])
async def test_a_model_that_calls_in_its_last_turn_is_asked_without_tools(
    kind, disobedient, serve, connect, heard
):
    models = connect(server := serve(READS, disobedient, Reply("Report.", READS.tools), kind=kind))
    turns = await take_turn(models, OPENING, heard)
    reply = await models.complete(asking(*turns, STOP, tools=[READ_FILE], tools_allowed=False), heard)
    assert (reply.text, heard.shown, reply.tool_calls) == ("Report.", "Report.", ())
    sent = json.dumps(server.calls[2].body)
    assert "Text for" in sent and "tools" not in server.calls[2].body
    native = ("tool_calls", "tool_use", "function_call", "functionCall", "tool_choice", *SIGNATURES)
    assert not any(word in sent for word in native)


async def test_a_server_that_refuses_tool_choice_still_gives_the_report(serve, connect, heard):
    server = serve(
        lambda call: Error(400, "Unknown: tool_choice") if "tool_choice" in call.body else "Report."
    )
    reply = await connect(server).complete(asking(STOP, tools=[READ_FILE], tools_allowed=False), heard)
    assert (reply.text, len(server.calls)) == ("Report.", 2)
