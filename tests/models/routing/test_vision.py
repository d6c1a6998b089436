"""Images reach each provider in its own form, or the model is told that they did not."""

import json
import threading
from types import SimpleNamespace

import pytest

from dagtui.engine.model_calls import Reporter
from dagtui.events import Warned
from dagtui.messages import Image, Message, ToolCall
from dagtui.models.protocol import ModelError
from dagtui.models.routing import vision
from dagtui.models.structured import ask_structured
from tests.support.providers import (
    AnthropicServer,
    Error,
    GeminiServer,
    OllamaServer,
    OpenAIServer,
    ResponsesServer,
)
from tests.support.providers.calling import PLAN, READ_FILE, asking, deployment
from tests.support.providers.pictures import opened, picture

RED, BLUE = picture(colour="red"), picture(colour="blue")
READ_A, READ_B = (ToolCall(f"call_{name}", "read_file", {"path": f"{name}.png"}) for name in "ab")
TURNS = (
    Message.of("user", "What is this?", RED),
    Message.of("assistant", "", READ_A, READ_B),
    Message.result(READ_A, "a.png", BLUE),
    Message.result(READ_B, "Not found"),
)
LOOKING = asking(*TURNS, tools=[READ_FILE])


def url(image):
    return f"data:image/png;base64,{image.data}"


def chat_part(image):
    return {"type": "image_url", "image_url": {"url": url(image)}}


def holds(value, wanted):
    inside = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return value == wanted or any(holds(each, wanted) for each in inside)


@pytest.fixture
def seeing(connect):
    return lambda server, **fields: connect(deployment(server, vision=True, **fields))


@pytest.mark.parametrize(
    ("kind", "part"),
    [
        (OpenAIServer, chat_part),
        (ResponsesServer, url),
        (GeminiServer, lambda image: {"mime_type": "image/png", "data": image.data}),
        (OllamaServer, lambda image: [image.data]),
    ],
)
async def test_a_results_image_follows_all_the_results_in_a_user_message(kind, part, serve, seeing, heard):
    await seeing(server := serve("Blue", kind=kind)).complete(LOOKING, heard)
    first, *between, last = server.calls[0].messages
    assert holds(first, part(RED)) and holds(last, part(BLUE))
    assert (first["role"], last["role"]) == ("user", "user") and "a.png" in json.dumps(last)
    assert "Not found" in json.dumps(between) and BLUE.data not in json.dumps(between)


async def test_anthropic_gets_the_image_within_the_result(serve, connect, heard):
    await connect(server := serve("Blue", kind=AnthropicServer)).complete(LOOKING, heard)
    asked, _, results = server.calls[0].messages
    assert [part["type"] for part in results["content"]] == ["tool_result", "tool_result"]
    for message, image in ((asked, RED), (results["content"][0], BLUE)):
        assert holds(message, {"type": "base64", "media_type": "image/png", "data": image.data})


@pytest.mark.parametrize("turns", [1, 3], ids=["the user's", "a result's"])
async def test_anthropics_cache_mark_survives_an_image_at_the_end(turns, serve, connect, heard):
    messages = [*TURNS[:1], Message.of("assistant", "", READ_A), TURNS[2]][:turns]
    server = serve("Blue", kind=AnthropicServer)
    await connect(server).complete(asking(*messages, tools=[READ_FILE]), heard)
    assert server.calls[0].messages[-1]["content"][-1]["cache_control"] == {"type": "ephemeral"}


async def test_images_survive_when_calls_are_sent_as_text(serve, seeing, heard):
    server = serve(Error(400, "tiny does not support tools"), "Blue")
    await seeing(server).complete(LOOKING, heard)
    assert [holds(server.calls[1].messages, chat_part(image)) for image in (RED, BLUE)] == [True, True]


async def test_a_server_that_takes_no_user_message_after_a_result_gets_the_image(serve, seeing, heard):
    def mistral(call):
        in_order = "tool user" not in " ".join(message["role"] for message in call.messages)
        return "Blue" if in_order else Error(400, "Unexpected role 'user' after role 'tool'")

    assert (await seeing(server := serve(mistral)).complete(LOOKING, heard)).text == "Blue"
    assert holds(server.calls[1].messages[-1], chat_part(BLUE))


async def test_a_large_image_is_scaled_once_and_off_the_event_loop(serve, seeing, heard, monkeypatch):
    threads, fit = [], vision.fit
    monkeypatch.setattr(vision, "fit", lambda image: threads.append(threading.current_thread()) or fit(image))
    models = seeing(server := serve("Wide"))
    for _ in range(2):
        await models.complete(asking(Message.of("user", "", picture((3136, 100)))), heard)
    (part,) = server.calls[1].messages[0]["content"]
    assert opened(part["image_url"]["url"].partition(",")[2]).size == (1568, 50)
    assert len(threads) == 1 and threads[0] is not threading.main_thread()


async def test_a_model_that_cannot_see_is_told_and_the_user_is_told_once(serve, connect, heard):
    models = connect(deployment(server := serve("Unseen"), context_window=1024))
    for _ in range(2):
        await models.complete(LOOKING, heard)
    note = "[An image was left out here, because the model cannot see images.]"
    assert server.calls[1].messages[0]["content"] == f"What is this?\n{note}"
    assert server.calls[1].results == [f"a.png\n{note}", "Not found"]
    assert len(heard.warnings) == 2 and "cannot see images" in heard.warnings[0]


def test_the_engine_tells_the_user_with_a_warning():
    events = []
    Reporter(SimpleNamespace(emit=events.append), 1, "step:a", "smart").image_left_out("It was not sent.")
    assert events == [Warned("IMAGE_LEFT_OUT", "It was not sent.")]


async def test_an_unreadable_image_is_left_out_and_the_others_are_sent(serve, seeing, heard):
    request = asking(Message.of("user", "Two", Image("image/png", "AAAA"), RED))
    await seeing(server := serve("One")).complete(request, heard)
    text, image = server.calls[0].messages[0]["content"]
    assert "left out here, because it is damaged" in text["text"] and image == chat_part(RED)
    assert "it is damaged" in heard.warnings[0]


@pytest.mark.parametrize(
    "refusal",
    [
        Error(400, "this model does not support image input"),
        Error(404, "No endpoints found that support image input"),
        Error(500, "image input is not supported - hint: you may need to provide the mmproj"),
        Error(400, "messages[0].content must be a string"),
    ],
    ids=["Ollama", "OpenRouter", "llama.cpp", "text only"],
)
async def test_refused_images_are_left_out_from_then_on_and_a_new_one_is_tried(refusal, serve, seeing, heard):
    models = seeing(server := serve(refusal, "Unseen"))
    assert (await models.complete(LOOKING, heard)).text == "Unseen"
    assert server.calls[1].prompt.count("because the model's server refused it") == 2
    assert heard.reasons == ["The model refused an image; doing without"]
    again = ToolCall("call_again", "read_file", {"path": "a.png"})
    turn = Message.of("assistant", "", again), Message.result(again, "a.png", BLUE)
    await models.complete(asking(*TURNS, *turn, tools=[READ_FILE]), heard)
    assert server.calls[2].messages[:4] == server.calls[1].messages
    assert holds(server.calls[2].messages[-1], chat_part(BLUE))


async def test_a_refused_image_does_not_cost_a_plan_its_form(serve, seeing, heard):
    server = serve(Error(400, "content must be a string"), {"steps": []})
    await ask_structured(seeing(server), asking(TURNS[0], tools=[PLAN]), lambda data: data, heard)
    assert [server.forced_tool(call.body) for call in server.calls] == ["submit_plan"] * 2


async def test_a_busy_server_costs_no_image_and_another_fault_is_still_reported(serve, seeing, heard):
    server = serve(Error(503, "The image model is overloaded"), Error(400, "No such model"))
    with pytest.raises(ModelError, match="No such model"):
        await seeing(server).complete(LOOKING, heard)
    assert [holds(call.messages, chat_part(RED)) for call in server.calls] == [True, True, False]
