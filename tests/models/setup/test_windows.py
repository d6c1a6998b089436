"""What a server really gives: its context window, its chat template and its number of slots."""

import asyncio
import threading
from pathlib import Path

import pytest

from dagtui.messages import Message, ToolCall
from dagtui.models.endpoint import ASSUMED_WINDOW
from dagtui.models.protocol import ContextOverflow, ModelInfo
from dagtui.models.routing import timeouts
from dagtui.models.setup.probes import OLLAMA_WINDOW
from dagtui.models.tokens import estimate, estimate_request, fits
from dagtui.models.transport.litellm.loading import load_litellm
from tests.support.providers import AnthropicServer, OllamaServer, Reply
from tests.support.providers.calling import READ_FILE, Heard, asking, deployment


def listing(**fields):
    return {"/v1/models": {"data": [{"id": "other", "max_model_len": 1}, {"id": "test-model"} | fields]}}


def llama_cpp(**fields):
    props = {"default_generation_settings": {"n_ctx": 6144}} | fields
    return {"/v1/models": {"data": [{"id": "/some/file.gguf", "owned_by": "llamacpp"}]}, "/props": props}


def shown(most, own=None):
    info = {"general.architecture": "qwen3", "qwen3.context_length": most}
    return {"/api/show": {"model_info": info, "parameters": f'stop "x"\nnum_ctx    {own}' if own else ""}}


SERVERS = {
    "vLLM": (listing(max_model_len=6144), 6144),
    "a gateway": (listing(context_length=6144), 6144),
    "llama.cpp": (llama_cpp(), 6144),
    "LM Studio": (
        listing(owned_by="organization_owner")
        | {"/api/v0/models": {"data": [{"id": "test-model", "loaded_context_length": 6144}]}},
        6144,
    ),
    "Ollama's /v1": (listing(owned_by="library") | shown(131_072), 4096),
    "Ollama's /v1, loaded": (
        listing(owned_by="library")
        | {"/api/ps": {"models": [{"name": "test-model", "context_length": 6144}]}},
        6144,
    ),
}


@pytest.mark.parametrize("kind", SERVERS)
async def test_a_server_is_asked_once_for_its_window(kind, serve, connect):
    pages, window = SERVERS[kind]
    models = connect(server := serve("Hi", pages=pages))
    assert (
        await asyncio.gather(*map(models.describe, ["smart", "fast"]))
        == [ModelInfo(server.model, window, profile="small")] * 2
    )
    assert server.other_paths.count("/v1/models") == 1


@pytest.mark.parametrize("pages", [{}, listing(max_model_len="many"), {"/v1/models": [1]}])
async def test_a_window_that_nobody_tells_is_assumed_and_not_enforced(pages, serve, connect, heard):
    models = connect(server := serve("Hi", pages=pages))
    assert await models.describe("smart") == ModelInfo(server.model, ASSUMED_WINDOW, assumed=True)
    await models.complete(asking(), heard)
    assert "max_tokens" not in server.calls[0].body


async def test_the_setting_wins_and_a_role_has_its_narrowest_window(serve, connect):
    wide = deployment(serve("Hi", pages=listing(max_model_len=6144)), context_window=9000)
    hosted = deployment(serve("Hi", kind=AnthropicServer))
    models = connect([hosted, wide], fast=hosted)
    assert [(await models.describe(role)).context_window for role in ("smart", "fast")] == [9000, 200_000]


@pytest.mark.parametrize(
    ("pages", "fields", "window"),
    [
        (shown(131_072), {}, OLLAMA_WINDOW),
        (shown(8192), {}, 8192),
        (shown(131_072, own=6144), {}, 6144),
        (shown(131_072, own=6144), {"context_window": 65_536}, 65_536),
        (shown(8192), {"context_window": 65_536}, 8192),
        (shown(131_072), {"params": {"num_ctx": 5000}}, 5000),
        (shown(8192), {"model": "ollama/tiny"}, 8192),
    ],
)
async def test_ollama_is_told_the_window_that_is_budgeted_for(pages, fields, window, serve, connect, heard):
    server = serve("Hi", kind=OllamaServer, pages=pages)
    models = connect(deployment(server, **fields))
    await models.complete(asking(), heard)
    options = server.calls[0].body["options"]
    assert options["num_ctx"] == (await models.describe("smart")).context_window == window
    # A window with room for any reply needs no limit on it.
    assert options.get("num_predict") == (None if window == 65_536 else window - estimate_request(asking()))
    assert heard.usages[0].cost == 0


async def test_a_wide_window_is_not_asked_for_as_the_length_of_the_reply(serve, connect, heard):
    server = serve("Hi")
    await connect(deployment(server, model="mistral/mistral-small-latest")).complete(asking(), heard)
    assert "max_tokens" not in server.calls[0].body


async def test_an_answer_to_a_prompt_that_ollama_cut_is_not_taken(serve, connect, heard):
    server = serve(Reply("The code word is CIPHER", usage=(4096, 9)), kind=OllamaServer, pages=shown(4096))
    with pytest.raises(ContextOverflow, match="kept only the last 4,096 tokens"):
        await connect(server).complete(asking(), heard)


async def test_a_request_past_the_window_is_never_sent(serve, connect, heard):
    server = serve("Hi", kind=OllamaServer, pages=shown(4096))
    with pytest.raises(ContextOverflow, match="the window 4,096"):
        await connect(server).complete(asking("한국어 문장입니다. " * 500), heard)
    assert server.calls == []


@pytest.mark.parametrize(
    "text",
    [
        "The launch moves to 2 April, because the migration to Postgres is not finished.",
        "결제 모듈의 테스트가 실패하는 이유를 찾아서 고치고, 변경 내용을 문서에 정리해 주세요.",
        "2026-03-01,서울,12345.67\n2026-03-02,부산,890.1\n",
        "3f1a7b0e9c64dd814b6f6807 aGVsbG8gd29ybGQgQ2hlY2s= 🎉 ├──┤",
        Path(timeouts.__file__).read_text(),
    ],
    ids=["English", "Korean", "table", "hashes", "code"],
)
async def test_an_estimate_errs_high_but_not_far(text):
    await load_litellm()
    from litellm.litellm_core_utils.default_encoding import encoding

    assert 1 <= estimate(text) / len(encoding.encode(text)) <= 1.6


@pytest.mark.parametrize("text", ["", " " * 30, "🎉" * 7, "0A 0a" * 9, "결제 모듈", "plain words", "\udcff"])
def test_a_text_fits_exactly_when_its_estimate_does(text):
    for tokens in range(-2, 200):
        assert fits(text, tokens) == (estimate(text) <= tokens)


async def test_a_template_that_cannot_write_calls_gets_them_as_text(serve, connect, heard):
    caps = {"supports_tools": True, "supports_tool_calls": False}
    server = serve("Hi", pages=llama_cpp(chat_template_caps=caps))
    call = ToolCall("c1", "read_file", {"path": "a.md"})
    turns = Message.of("assistant", "", call), Message.result(call, "Its text")
    await connect(server).complete(asking("Go", *turns, tools=[READ_FILE]), heard)
    assert [message["content"] for message in server.calls[0].messages] == [
        "Go",
        '<tool_call>\n{"name": "read_file", "arguments": {"path": "a.md"}}\n</tool_call>',
        "<tool_response>\nIts text\n</tool_response>",
    ]
    assert server.calls[0].body["tools"]


async def test_a_server_that_tells_its_slots_gets_no_more_requests_than_that(serve, connect):
    models, heard = connect(serve("Hi", pages=llama_cpp(total_slots=2))), [Heard() for _ in range(3)]
    await models.describe("smart")
    await asyncio.gather(*(models.complete(asking(), one) for one in heard))
    assert [one.queueing for one in heard] == [[], [], [True, False]]


async def test_time_in_a_servers_own_queue_is_not_a_stall(serve, connect, monkeypatch):
    monkeypatch.setattr(timeouts, "TICK", 0.005)
    monkeypatch.setattr(timeouts, "QUEUED_AFTER", 0.05)
    # The second request has no time at all for as long as the first is served.
    monkeypatch.setattr(
        timeouts.StallMonitor, "allowance", lambda monitor, turn: 60 if turn is monitor.requests[0] else 0
    )
    waiting, served = threading.Event(), threading.Event()

    class Queueing(Heard):
        def queued(self, queued):
            super().queued(queued)
            waiting.set()

    server = serve(lambda call: call.wait(waiting if call.purpose == "step:first" else served) and "Done")
    models, behind = connect(server), Queueing()
    first = asyncio.create_task(models.complete(asking(call="step:first"), ahead := Heard()))
    await asyncio.to_thread(server.wait_for, "step:first")
    second = asyncio.create_task(models.complete(asking(call="step:second"), behind))
    await first
    served.set()
    assert (await second).text == "Done"
    assert (ahead.queueing, behind.queueing, behind.reasons) == ([], [True, False], [])


async def test_a_server_seen_to_work_side_by_side_has_no_queue():
    monitor, turns = (
        timeouts.StallMonitor(self_hosted=True),
        [timeouts.PendingRequest(0, False, None) for _ in range(3)],
    )
    monitor.requests += turns
    for turn in (turns[0], turns[1]):
        monitor.record_output(turn)
    assert not monitor.parallel  # the first may just be ending
    monitor.record_output(turns[0])
    assert monitor.parallel
