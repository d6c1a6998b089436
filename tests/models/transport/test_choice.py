"""Which transport a deployment gets."""

import pytest

from dagtui.models.protocol import Misconfigured
from dagtui.models.transport.choice import is_direct
from dagtui.settings.schema import Deployment
from tests.support.providers import Error, OpenAIServer, ResponsesServer
from tests.support.providers.calling import READ_FILE, asking, deployment

OWN = "http://127.0.0.1:8000/v1"


@pytest.mark.parametrize(
    ("fields", "direct"),
    [
        ({"model": "local"}, True),
        ({"model": "ollama/qwen3", "params": {"num_ctx": 8192, "keep_alive": "1h"}}, True),
        ({"model": "lm_studio/qwen/qwen3"}, True),
        ({"model": "hosted_vllm/m", "api_base": OWN}, True),
        ({"model": "openai/m", "api_base": OWN, "params": {"temperature": 0, "extra_body": {}}}, True),
        ({"model": "openai/m", "api_base": OWN, "params": {"drop_params": True}}, False),
        ({"model": "openai/m", "api_base": OWN, "params": {"thinking": {}}, "transport": "direct"}, True),
        ({"model": "openai/m", "api_base": OWN, "transport": "litellm"}, False),
        ({"model": "openai/responses/m", "api_base": OWN}, False),
        ({"model": "openai/gpt-5.5"}, False),
        ({"model": "openai/gpt-5.5", "api_base": "https://eu.api.openai.com/v1"}, False),
        ({"model": "anthropic/claude-haiku-4-5", "api_base": OWN}, False),
        ({"model": "claude-haiku-4-5", "api_base": OWN}, False),  # Only litellm knows whose model this is.
    ],
)
def test_the_choice(fields, direct):
    assert is_direct(Deployment(**fields)) is direct


def test_variables_take_part_in_the_choice(monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", OWN)
    assert is_direct(Deployment(model="openai/m"))
    monkeypatch.setenv("SSL_VERIFY", "false")
    assert not is_direct(Deployment(model="openai/m"))


async def test_the_direct_transport_needs_an_address(connect, heard, monkeypatch):
    monkeypatch.setenv("GROQ_API_KEY", "gsk-0123456789")
    with pytest.raises(Misconfigured, match="no api_base"):
        await connect(Deployment(model="groq/m", transport="direct")).complete(asking(), heard)


async def test_a_hosted_provider_reached_directly_keeps_its_key_window_and_price(
    serve, connect, heard, monkeypatch
):
    monkeypatch.setenv("DEEPSEEK_API_KEY", "sk-0123456789")
    server, seen = serve("Hi", "Hi"), []
    for transport in ("direct", "litellm"):
        models = connect(deployment(server, model="deepseek/deepseek-v3.2", transport=transport))
        await models.complete(asking(), heard)
        call, info = server.calls[-1], await models.describe("smart")
        seen.append((call.headers["authorization"], call.body["model"], info.context_window, info.assumed))
    assert seen == [("Bearer sk-0123456789", "deepseek-v3.2", info.context_window, False)] * 2
    assert heard.usages[0].cost == pytest.approx(heard.usages[1].cost) and heard.usages[0].cost > 0


class Gateway(ResponsesServer):
    """It answers at /responses, and takes calls at /chat/completions to refuse them."""

    model = OpenAIServer.model

    def is_chat(self, path):
        return path in ("/v1/responses", "/v1/chat/completions")


@pytest.mark.parametrize(
    "fields", [{}, {"transport": "litellm"}, {"transport": "litellm", "model": "hosted_vllm/test-model"}]
)
@pytest.mark.parametrize(
    "refusal",
    [
        Error(
            400,
            "Function tools with reasoning_effort are not supported for m in /v1/chat/completions. "
            "To use function tools, use /v1/responses or set reasoning_effort to 'none'.",
        ),
        Error(404, "This model is only supported in v1/responses and not in v1/chat/completions."),
    ],
)
async def test_a_model_that_wants_the_responses_api_is_moved_there(fields, refusal, serve, connect, heard):
    server = serve(lambda call: "Hi" if call.path == "/v1/responses" else refusal, kind=Gateway)
    models = connect(deployment(server, **fields))
    for _ in range(2):
        assert (await models.complete(asking(tools=[READ_FILE]), heard)).text == "Hi"
    assert [call.path for call in server.calls] == ["/v1/chat/completions", "/v1/responses", "/v1/responses"]
    assert (server.calls[1].body["model"], server.calls[1].body["tools"][0]["name"]) == (
        "test-model",
        "read_file",
    )


async def test_a_model_that_is_listed_for_the_responses_api_starts_there(serve, connect, heard):
    server = serve("Hi", kind=Gateway)
    await connect(deployment(server, model="openai/gpt-5.5-pro")).complete(asking(), heard)
    assert [call.path for call in server.calls] == ["/v1/responses"]
