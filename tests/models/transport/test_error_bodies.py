"""Errors in the shapes that providers really send, each with what dagtui makes of it."""

import json
import time
from datetime import UTC, datetime

import pytest

from dagtui.models.protocol import AccountError, ContextOverflow, ModelError
from dagtui.models.structured import ask_structured
from dagtui.models.transport.error_body import from_body
from tests.support.providers import AnthropicServer, Error, GeminiServer, OpenAIServer, Reply
from tests.support.providers.calling import PLAN, READ_FILE, asking, deployment

COMPATIBLE, LM_STUDIO, GROQ, OPENROUTER = "openai/m", "lm_studio/m", "groq/m", "openrouter/a/m"
THROUGH_LITELLM = "openai/through-litellm"
CLAUDE, GEMINI = AnthropicServer.model, "gemini/gemini-pro-latest"
NOW = 1_800_000_000


@pytest.fixture
def provider(serve, monkeypatch):
    """Give a server that answers in turn, and a deployment of the model on it."""

    def start(model, *answers, **fields):
        if model == THROUGH_LITELLM:
            fields["transport"] = "litellm"
        monkeypatch.setenv(f"{model.partition('/')[0].upper()}_API_KEY", "a-key-for-tests")
        kind = {CLAUDE: AnthropicServer, GEMINI: GeminiServer}.get(model, OpenAIServer)
        server = serve(*answers, kind=kind)
        return server, deployment(server, model=model, **fields)

    return start


def error(http_status, message, headers=None, **fields):
    return Error(http_status, headers=headers or {}, body={"error": {"message": message, **fields}})


def googles(message, quota="GenerateRequestsPerMinutePerProjectPerModel-FreeTier", delay="36s"):
    details = [
        {"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [{"quotaId": quota}]},
        {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": delay},
    ]
    message = f"You exceeded your current quota, please check your plan and billing details. {message}"
    return error(429, message, code=429, status="RESOURCE_EXHAUSTED", details=details)


@pytest.mark.parametrize(
    ("headers", "body", "seconds"),
    [
        ({"Retry-After": "2", "retry-after-ms": "1500"}, "", 1.5),
        ({"x-ms-retry-after-ms": "250"}, "", 0.25),
        ({"Retry-After": "soon"}, "", None),
        ({}, "Rate limit reached. " * 100 + "Please try again in 1m2.5s.", 62.5),
        ({}, "Please try again in 820ms. Visit the docs.", 0.82),
        ({}, "Please retry after 6 seconds.", 6),
        ({}, "Please wait 2 minutes before retrying.", 120),
        ({}, "Try again in 5 more steps", None),
        ({}, googles("").body, 36),
        ({}, [googles("Please retry in 36.5s.").body], 36.5),
        (
            {
                "x-ratelimit-remaining-requests": "14",
                "x-ratelimit-reset-requests": "2h",
                "x-ratelimit-remaining-tokens": "0",
                "x-ratelimit-reset-tokens": "7.5s",
            },
            "",
            7.5,
        ),
        (
            {
                "anthropic-ratelimit-tokens-remaining": "0",
                "anthropic-ratelimit-tokens-reset": datetime.fromtimestamp(NOW + 9, UTC).isoformat(),
            },
            "",
            9,
        ),
        (
            {},
            {"metadata": {"headers": {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": f"{NOW + 4}000"}}},
            4,
        ),
    ],
)
def test_a_wait_is_read_wherever_it_is_given(headers, body, seconds, monkeypatch):
    monkeypatch.setattr(time, "time", lambda: NOW)
    assert from_body(429, body, headers).wait == pytest.approx(seconds)


@pytest.mark.parametrize(
    ("model", "refusal"),
    [
        (COMPATIBLE, error(429, "Slow down", {"retry-after-ms": "20"})),
        (THROUGH_LITELLM, error(429, "Slow down", {"retry-after-ms": "20"})),
        (COMPATIBLE, Error(429, body=[googles("", delay="0.02s").body])),
        (COMPATIBLE, error(402, "Insufficient credits for requests in flight", {"Retry-After": "0.02"})),
        (GROQ, error(429, "Rate limit reached. " * 100 + "Please try again in 20ms.")),
        (GEMINI, googles("", delay="0.02s")),
        (OPENROUTER, error(402, "Insufficient credits for requests in flight", {"Retry-After": "0.02"})),
    ],
)
async def test_the_wait_that_is_asked_for_is_kept(model, refusal, provider, connect, heard):
    _, model = provider(model, refusal, "Fine")
    assert (await connect(model).complete(asking(), heard)).text == "Fine"
    assert heard.delays == [pytest.approx(0.02)]


@pytest.mark.parametrize(
    ("model", "refusal", "told"),
    [
        (CLAUDE, Error(400, "You have reached your specified API usage limits."), "limit on spending"),
        (
            CLAUDE,
            error(429, "Paused.", details={"error_code": "enforced_spend_limit_reached"}),
            "limit on spending",
        ),
        (COMPATIBLE, Error(429, "No more.", "project_spend_limit_exceeded"), "limit on spending"),
        (COMPATIBLE, Error(429, "No more.", "credit_balance_exhausted"), "out of credit"),
        (OPENROUTER, error(403, "Key limit exceeded (total limit)"), "limit on spending"),
        (OPENROUTER, error(402, "Insufficient credits"), "out of credit"),
        (
            GEMINI,
            googles("* Quota exceeded for metric: requests, limit: 0, model: pro"),
            "gemini-flash-latest",
        ),
        ("openai/gemini-pro-latest", googles("limit: 0, model: pro"), "gemini-flash-latest"),
        (GEMINI, Error(403, "Your API key was reported as leaked."), "refused the key"),
    ],
)
async def test_a_fault_of_the_account_is_named_at_once(model, refusal, told, provider, connect, heard):
    server, model = provider(model, refusal)
    with pytest.raises(AccountError, match=told):
        await ask_structured(connect(model), asking(call="plan", tools=[PLAN]), lambda data: data, heard)
    assert len(server.calls) == 1


@pytest.mark.parametrize(
    ("model", "refusal", "told"),
    [
        (OPENROUTER, error(403, "m requires moderation. Your input was flagged"), "content filter.*\nReword"),
        (COMPATIBLE, Error(400, "The response was filtered.", "content_filter"), "content filter.*\nReword"),
        (CLAUDE, Error(400, "Output blocked by content filtering policy"), "content filter.*\nReword"),
        (
            COMPATIBLE,
            Error(403, "Project p does not have access to model m"),
            "access to model m\nCheck that",
        ),
        (COMPATIBLE, Error(401, "key not allowed to access model"), "may use this model"),
        (GEMINI, googles("limit: 20", "GenerateRequestsPerDayPerProjectPerModel"), "Today's quota"),
    ],
)
async def test_a_forbidden_call_fails_alone_and_falls_back(
    model, refusal, told, provider, serve, connect, heard
):
    server, model = provider(model, refusal, refusal, refusal, {"answer": "Hi"}, fallback="spare")
    models, plan = connect(model, spare=serve("Spare", Error(404))), asking(call="plan", tools=[PLAN])
    assert (await models.complete(asking(), heard)).text == "Spare"
    alone = connect(deployment(server, model=model.model))
    for _ in range(2):
        with pytest.raises(ModelError, match=told) as raised:
            await ask_structured(alone, plan, lambda data: data, heard)
        assert not isinstance(raised.value, AccountError)
    assert (await ask_structured(alone, plan, lambda data: data, heard)).value == {"answer": "Hi"}
    assert heard.reasons == ["The call failed; falling back to spare"]


N_CTX = "Cannot truncate prompt with n_keep (15028) >= n_ctx (7424)"
RELAYED = json.dumps({"error": {"message": "This model's maximum context length is 7424 tokens."}})


@pytest.mark.parametrize("mid_stream", [False, True])
@pytest.mark.parametrize(
    ("model", "refusal"),
    [
        (LM_STUDIO, Error(400, body={"error": N_CTX})),
        (THROUGH_LITELLM, Error(400, body={"error": N_CTX})),
        (COMPATIBLE, error(400, "Too long.", type="exceed_context_size_error", n_ctx=7424)),
        (OPENROUTER, error(400, "Provider returned error", code=400, metadata={"raw": RELAYED})),
        (OPENROUTER, error(400, N_CTX, code="context_length_exceeded")),
    ],
)
async def test_an_overflow_in_any_shape_teaches_the_window(
    model, refusal, mid_stream, provider, connect, heard
):
    models = connect(provider(model, Reply(cut=refusal) if mid_stream else refusal)[1])
    with pytest.raises(ContextOverflow):
        await models.complete(asking(), heard)
    assert (await models.describe("smart")).context_window == 7424


@pytest.mark.parametrize(
    ("model", "answer", "told"),
    [
        (LM_STUDIO, Error(400, body={"error": "No models loaded."}), "400: No models loaded.\n"),
        (COMPATIBLE, Error(400, body={"detail": [{"msg": "Field required"}]}), "Field required"),
        (
            OPENROUTER,
            error(400, "Provider returned error", metadata={"raw": "Bad stop word"}),
            "400: Provider returned error: Bad stop word\n",
        ),
        (OPENROUTER, Reply("Half", cut=error(502, "It left.", code="server_error")), "broke off: It left.\n"),
    ],
)
async def test_the_providers_own_words_are_shown(model, answer, told, provider, connect, heard):
    with pytest.raises(ModelError, match=told):
        await connect(provider(model, answer)[1]).complete(asking(), heard)


REWRITTEN_BY_LITELLM = (
    *("cometapi", "deepseek", "fireworks_ai", "groq", "hosted_vllm", "minimax", "mistral"),
    *("openrouter", "ovhcloud", "together_ai", "xai"),
)
TOOL_USE_FAILED = error(400, "Failed to call a function.", code="tool_use_failed", failed_generation="<f")


@pytest.mark.parametrize(
    ("model", "failure"),
    [
        (GROQ, TOOL_USE_FAILED),
        (GROQ, Reply("Let me write the file now.", cut=TOOL_USE_FAILED)),
        (COMPATIBLE, TOOL_USE_FAILED),
        (THROUGH_LITELLM, Reply("Let me write the file now.", cut=TOOL_USE_FAILED)),
        *(
            (model, Reply("Let me write the file now.", finish=reason))
            for model, reason in [
                (GEMINI, "MALFORMED_FUNCTION_CALL"),
                (GEMINI, "UNEXPECTED_TOOL_CALL"),
                (GEMINI, "OTHER"),
                (COMPATIBLE, "insufficient_system_resource"),
                (THROUGH_LITELLM, "network_error"),
                ("deepseek/m", "insufficient_system_resource"),
                (COMPATIBLE, "function_call_filter: MALFORMED_FUNCTION_CALL"),
                (THROUGH_LITELLM, "function_call_filter: MALFORMED_FUNCTION_CALL"),
                *((f"{name}/m", "error") for name in REWRITTEN_BY_LITELLM),
            ]
        ),
    ],
)
async def test_a_failed_generation_is_made_again(model, failure, provider, connect, heard):
    server, model = provider(model, failure, "Written.")
    assert (await connect(model).complete(asking(tools=[READ_FILE]), heard)).text == heard.shown == "Written."
    assert len(server.calls) == 2


@pytest.mark.parametrize("model", [COMPATIBLE, THROUGH_LITELLM, OPENROUTER])
@pytest.mark.parametrize(
    ("reason", "told"),
    [("RECITATION", "filter"), ("content_filter: PROHIBITED_CONTENT", "filter"), ("pause_turn", "cut off")],
)
async def test_a_reply_that_a_gateways_provider_stopped_is_no_result(
    model, reason, told, provider, connect, heard
):
    with pytest.raises(ModelError, match=told):
        await connect(provider(model, Reply("It begins", finish=reason))[1]).complete(asking(), heard)


async def test_one_failed_generation_does_not_rule_out_forced_calls(provider, connect, heard):
    server, model = provider(GROQ, TOOL_USE_FAILED, {"answer": "Hi"})
    models, plan = connect(model), asking(call="plan", tools=[PLAN])
    for _ in range(2):
        assert (await ask_structured(models, plan, lambda data: data, heard)).value == {"answer": "Hi"}
    assert heard.reasons == ["The model wrote a malformed tool call; asking for JSON mode"]
    assert server.forced_tool(server.calls[2].body) == "submit_plan"
