"""What only the direct transport does: its framing, its connections and its reading of prices."""

import asyncio
import json
import threading

import pytest

from dagtui.models.protocol import ModelError
from dagtui.models.transport import model_table
from dagtui.models.transport.direct import adapter, framing
from dagtui.models.transport.litellm.loading import load_litellm
from dagtui.models.transport.protocol import TokenUsage
from tests.support.providers import Cut, OpenAIServer, Reply
from tests.support.providers.calling import Heard, asking, deployment
from tests.support.providers.replay import chat_stream, replaying

Replaying = replaying(OpenAIServer)
STREAM = chat_stream({"content": "안녕"})
DOCUMENT = {"choices": [{"message": {"content": "안녕"}}]}


@pytest.mark.parametrize(
    "body",
    [
        "\ufeff" + STREAM,
        STREAM.replace("\n\n", "\n"),
        STREAM.removesuffix("\n\ndata: [DONE]\n\n"),
        STREAM.replace(', "choices"', ',\ndata: "choices"'),
        json.dumps(DOCUMENT, indent=2),
    ],
    ids=["BOM", "no blank lines", "no last line end", "an event of two lines", "a document"],
)
def test_objects_are_found_wherever_the_bytes_are_split(body):
    data = body.encode()
    for cut in range(len(data)):
        splitter = framing.ObjectSplitter()
        first, *_ = [*splitter.feed(data[:cut]), *splitter.feed(data[cut:]), *splitter.finish()]
        choice = first["choices"][0]
        assert (choice.get("delta") or choice["message"]) == {"content": "안녕"}


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("<html>\n<title>Sign in</title>", "other than a JSON object: <html><title>Sign in"),
        ('data: {"choices": [{"delta": {"con\n\n' + STREAM, "other than a JSON object"),
        ('data: {"choices": ["text"]}\n\n', "JSON that is not part of a reply"),
        ('error: {"code": 500, "message": "slot is gone"}\n\n', "slot is gone"),
        ("data: " + "x" * 5000, "one piece of it was larger than"),
    ],
    ids=["a page", "half a chunk", "another shape", "llama.cpp's error", "no end of line"],
)
async def test_what_is_not_a_reply_is_named(body, words, serve, connect, heard, monkeypatch):
    monkeypatch.setattr(framing, "LARGEST_OBJECT", 4000)
    with pytest.raises(ModelError, match=words):
        await connect(serve(body, kind=Replaying)).complete(asking(), heard)


@pytest.mark.parametrize("cut", [Cut.STALLED, Cut.DROPPED])
async def test_a_finished_reply_stands_however_its_response_ends(cut, serve, connect, heard, monkeypatch):
    monkeypatch.setattr(adapter, "_SECONDS_AFTER_DONE", 0.01)
    server = serve(Reply(STREAM, cut=cut), kind=Replaying)
    assert (await connect(server).complete(asking(), heard)).text == "안녕"
    assert len(server.calls) == 1


async def test_requests_made_together_keep_their_connections(serve, connect):
    together = threading.Barrier(4, timeout=10)
    models = connect(server := serve(lambda call: f"Number {together.wait()}"))
    for _ in range(3):
        await asyncio.gather(*(models.complete(asking(), Heard()) for _ in range(4)))
    assert len({call.port for call in server.calls}) == 4


@pytest.mark.parametrize("ending", ["/", "/chat/completions", "?api-version=1"])
async def test_the_path_is_joined_to_any_form_of_the_address(ending, serve, connect, heard):
    server = serve("Hi")
    await connect(deployment(server, api_base=server.api_base + ending)).complete(asking(), heard)
    assert server.calls[0].path == "/v1/chat/completions" + ending * ending.startswith("?")


@pytest.mark.parametrize(
    "model", ["gpt-4o", "gpt-5.5", "gpt-mini-latest", "claude-haiku-4-5", "gemini-2.5-pro"]
)
@pytest.mark.parametrize("prompt_tokens", [1000, 300_000])
async def test_the_table_read_as_data_agrees_with_litellm(model, prompt_tokens):
    theirs = (await load_litellm())()
    import litellm

    entry = model_table.find_entry("openai", model)
    assert model_table.as_listing(entry) == theirs.listing("openai", model)
    details = {"cached_tokens": 800}
    usage = litellm.Usage(prompt_tokens=prompt_tokens, completion_tokens=50, prompt_tokens_details=details)
    expected = litellm.cost_per_token(model, usage_object=usage)
    cost = model_table.price(entry, TokenUsage(prompt_tokens, 50, cached_tokens=800))
    assert (cost.input, cost.output) == pytest.approx(expected)
