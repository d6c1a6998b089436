"""The same bytes give the same reply or the same error through both transports.

The files in `recordings` are what Ollama 0.24.0 and llama.cpp b9222 really sent, serving SmolLM2-1.7B. The
other streams are written in the shapes that their providers document.
"""

import json
from pathlib import Path

import pytest

from dagtui.messages import Message
from dagtui.models.errors import CutOff
from dagtui.models.protocol import ContextOverflow, ModelError
from tests.support.providers import (
    AnthropicServer,
    Error,
    OllamaServer,
    OllamaThroughLitellm,
    OpenAIServer,
    OpenAIThroughLitellm,
    Reply,
    Tool,
    in_turn,
)
from tests.support.providers.calling import READ_FILE, asking, deployment
from tests.support.providers.marks import both_transports, both_transports_to_ollama
from tests.support.providers.pictures import picture
from tests.support.providers.replay import chat_stream, replaying

SERVERS = {
    ("ollama", "direct"): OllamaServer,
    ("ollama", "litellm"): OllamaThroughLitellm,
    ("llama-cpp", "direct"): OpenAIServer,
    ("llama-cpp", "litellm"): OpenAIThroughLitellm,
}
CALL = {"index": 0, "id": "c1", "type": "function"}
READ_A = CALL | {"function": {"name": "read_file", "arguments": '{"path": "a"}'}}


@pytest.fixture(params=["direct", "litellm"])
def replay(request, serve, connect, heard):
    """Ask a server that answers with a recording."""

    async def ask(name, status=200):
        body = (Path(__file__).with_name("recordings") / f"{name}.txt").read_text()
        answer = body if status == 200 else Error(status, body=json.loads(body))
        server = serve(answer, kind=replaying(SERVERS[name.rpartition("-")[0], request.param]))
        return await connect(server).complete(asking(tools=[READ_FILE]), heard)

    return ask


@pytest.mark.parametrize(
    ("name", "text", "calls", "usage"),
    [
        ("ollama-text", "Hello there.", [], (19, 4)),
        ("ollama-tool", "", [{"limit": 10, "path": "a.txt"}], (151, 40)),
        ("ollama-schema", '{\n  "city": "Paris"\n}', [], (21, 11)),
        ("llama-cpp-text", "Hello there.", [], (35, 4)),
        ("llama-cpp-schema", '{\n  "city": "Paris"\n}', [], (37, 11)),
    ],
)
async def test_a_recorded_reply(name, text, calls, usage, replay, heard):
    reply = await replay(name)
    assert (reply.text, [call.arguments for call in reply.tool_calls]) == (text, calls)
    assert [(spent.input_tokens, spent.output_tokens) for spent in heard.usages] == [usage]


@pytest.mark.parametrize(
    ("name", "status", "fault", "words"),
    [
        ("ollama-length", 200, CutOff, "cut off"),
        ("ollama-overflow", 400, ContextOverflow, ": the input length exceeds the context length\n"),
        ("ollama-unknown", 404, ModelError, ": model 'smollm2-nope' not found\nRun `ollama pull"),
        ("llama-cpp-length", 200, CutOff, "cut off"),
        ("llama-cpp-overflow", 400, ContextOverflow, r": request \(1646 tokens\) exceeds"),
    ],
)
async def test_a_recorded_failure(name, status, fault, words, replay):
    with pytest.raises(fault, match=words):
        await replay(name, status)


async def sent_back(stream, kind, serve, connect, heard):
    """Give the reply to a stream, and the messages in which the next request sends it back."""
    server = serve(stream, kind=replaying(kind))
    models = connect(server)
    reply = await models.complete(asking("Go", tools=[READ_FILE]), heard)
    await models.complete(asking("Go", reply, tools=[READ_FILE]), heard)
    return reply, [message for message in server.calls[1].messages if message["role"] == "assistant"]


class MistralServer(OpenAIServer):
    model = "mistral/magistral-medium-latest"


@pytest.mark.parametrize("kind", [OpenAIServer, OpenAIThroughLitellm, MistralServer])
async def test_content_may_be_a_list_of_parts(kind, serve, connect, heard):
    stream = chat_stream(
        {"content": [{"type": "thinking", "thinking": [{"type": "text", "text": "Hmm."}]}]},
        {"content": [{"type": "text", "text": "One, "}, {"type": "text", "text": "two, "}]},
        {"content": "three."},
    )
    reply, _ = await sent_back(stream, kind, serve, connect, heard)
    assert (reply.text, reply.reasoning["thinking"]) == ("One, two, three.", "Hmm.")


@both_transports
async def test_extra_content_goes_back_on_its_call(kind, serve, connect, heard):
    extra = {"google": {"thought_signature": "c2ln"}}
    stream = chat_stream(
        {"tool_calls": [READ_A | {"extra_content": extra}]},
        {"tool_calls": [READ_A | {"index": 1, "id": "c2"}]},
    )
    _, (message,) = await sent_back(stream, kind, serve, connect, heard)
    assert [call.get("extra_content") for call in message["tool_calls"]] == [extra, None]


@both_transports
async def test_fragments_of_reasoning_details_go_back_as_whole_blocks(kind, serve, connect, heard):
    text = {"type": "reasoning.text", "format": "anthropic-claude-v1", "index": 0}
    summary, sealed = {"type": "reasoning.summary", "index": 1}, {"type": "reasoning.encrypted", "index": 1}
    fragments = [
        *(text | {"text": "no "}, text | {"text": "no ", "signature": ""}, text | {"signature": "s1"}),
        *(text | {"text": "Again."}, text | {"text": "", "signature": "s2"}),
        *(summary | {"summary": "In "}, summary | {"summary": "short."}),
        *(sealed | {"data": "d1"}, sealed | {"data": "d2"}),
    ]
    stream = chat_stream(*({"reasoning_details": [one]} for one in fragments), {"tool_calls": [READ_A]})
    _, (message,) = await sent_back(stream, kind, serve, connect, heard)
    assert message["reasoning_details"] == [
        text | {"text": "no no ", "signature": "s1"},
        text | {"text": "Again.", "signature": "s2"},
        summary | {"summary": "In short."},
        sealed | {"data": "d1"},
        sealed | {"data": "d2"},
    ]


async def test_thinking_between_calls_goes_back_between_them(serve, connect, heard):
    def thinking(number):
        return {"type": "thinking", "thinking": f"Thought {number}.", "signature": f"s{number}"}

    def call(number):
        return {"type": "tool_use", "id": f"toolu_{number}", "name": "read_file", "input": {"path": "a"}}

    redacted = {"type": "redacted_thinking", "data": "d"}
    said = [{"type": "text", "text": "First. "}, {"type": "text", "text": "Second."}]
    written = [thinking(1), said[0], thinking(2), said[1], call(1), thinking(3), redacted, call(2), call(3)]

    class Interleaving(AnthropicServer):
        def _blocks(self, reply):
            for block in written:
                match block:
                    case {"thinking": thought, "signature": signature}:
                        deltas = {
                            "thinking_delta": ("thinking", thought),
                            "signature_delta": ("signature", signature),
                        }
                    case {"text": text}:
                        deltas = {"text_delta": ("text", text)}
                    case {"input": arguments}:
                        deltas = {"input_json_delta": ("partial_json", json.dumps(arguments))}
                    case _:
                        deltas = {}
                blank = {
                    name: type(block[name])()
                    for name in ("thinking", "signature", "text", "input")
                    if name in block
                }
                yield block | blank, [{"type": kind, name: value} for kind, (name, value) in deltas.items()]

    models = connect(server := serve(Reply(tools=[Tool("read_file")]), kind=Interleaving))
    reply = await models.complete(asking("Go", tools=[READ_FILE]), heard)
    await models.complete(asking("Go", reply, tools=[READ_FILE]), heard)
    _, turn, results = server.calls[1].messages
    assert turn["content"] == written
    assert [part["tool_use_id"] for part in results["content"]] == ["toolu_1", "toolu_2", "toolu_3"]


@both_transports
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"], ids=repr)
async def test_comments_and_any_line_end_are_read(kind, line_end, serve, connect, heard):
    text = "a\u2028b\x85c data: [DONE] }"
    stream = ": OPENROUTER PROCESSING\n\n" + chat_stream({"content": text}).replace(
        "data: {", "id: 1\ndata:{"
    )
    server = serve(Reply(list(stream.replace("\n", line_end))), kind=replaying(kind))
    assert (await connect(server).complete(asking(), heard)).text == text


@both_transports_to_ollama
async def test_ollama_is_told_to_drop_no_messages(kind, serve, connect, heard):
    await connect(server := serve("Hi", kind=kind)).complete(asking(), heard)
    assert server.calls[0].body["truncate"] is False


@pytest.mark.parametrize(
    ("kind", "params"),
    [
        (OpenAIServer, {"top_k": 5, "extra_body": {"a": 1}, "extra_headers": {"X-A": "1"}, "api_key": "k"}),
        (OllamaServer, {"top_k": 5, "keep_alive": "1h", "reasoning_effort": "low", "stop": ["x"]}),
    ],
)
async def test_both_transports_write_the_same_request(kind, params, serve, connect, heard):
    server = serve(
        in_turn(*[Reply("Reading.", [Tool("read_file", {"path": "가"}, "c1")], "Hm."), "Done"] * 2), kind=kind
    )
    params |= {"temperature": 0.2, "max_tokens": 99, "seed": 1, "timeout": 50}
    for transport in ("direct", "litellm"):
        models = connect(deployment(server, transport=transport, params=params, vision=True))
        opening = (Message.of("system", "Be brief."), Message.of("user", "Look", picture()))
        reply = await models.complete(asking(*opening, tools=[READ_FILE]), heard)
        await models.complete(asking(*opening, reply, tools=[READ_FILE]), heard)
    direct, litellm = server.calls[1], server.calls[3]
    for name in ("authorization", "x-a", "x-dagtui-call"):
        assert direct.headers.get(name) == litellm.headers.get(name)
    assert _essentials(direct.body) == _essentials(litellm.body)


def _essentials(value):
    """Leave out what is empty, ids that a client made up, and `tool_name`, which litellm does not send."""
    if isinstance(value, dict):
        kept = (
            name for name in value if value[name] != [] and name not in ("id", "tool_call_id", "tool_name")
        )
        return {name: _essentials(value[name]) for name in kept}
    return list(map(_essentials, value)) if isinstance(value, list) else value
