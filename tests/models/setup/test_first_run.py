"""Finding a model when none is set, keeping keys, and the checks behind `dagtui doctor`."""

from base64 import b64encode

import keyring
import pytest
from keyring.backend import KeyringBackend

from dagtui.errors import DagtuiError
from dagtui.models.checks import check_key, check_models
from dagtui.models.protocol import NoModel
from dagtui.models.providers import PROVIDERS, ollama_address
from dagtui.models.setup import keys
from dagtui.models.setup.discovery import discover, offers
from dagtui.models.setup.keys import find_key, keep_key
from dagtui.models.transport.litellm.loading import load_litellm
from dagtui.redaction import redact
from dagtui.settings.schema import Agent, Deployment, Settings
from tests.support.providers import AnthropicServer, Cut, Error, OllamaServer, OpenAIServer, Reply, gemini
from tests.support.providers.calling import asking, deployment

ANTHROPIC = PROVIDERS[0]
KEY = "sk-ant-made-up-0123"
ABLE = {"embed:latest": ["embedding"], "chat:latest": ["completion"], "tools:4b": ["completion", "tools"]}
OLLAMA_PAGES = {
    "/api/tags": {"models": [{"name": "big:cloud", "remote_host": "x"}, *({"name": name} for name in ABLE)]},
    "/api/show": lambda body: {"capabilities": ABLE.get(body["model"], ["completion", "tools"])},
}
LM_STUDIO_MODELS = [
    {"id": "nomic", "type": "embeddings", "state": "loaded"},
    {"id": "idle", "type": "llm", "state": "not-loaded"},
    {"id": "qwen/qwen3-4b", "type": "llm", "state": "loaded"},
]


@pytest.fixture
def ollama(serve, monkeypatch):
    server = serve("From Ollama", kind=OllamaServer, pages=OLLAMA_PAGES)
    monkeypatch.setenv("OLLAMA_HOST", server.address.removeprefix("http://"))
    return server


@pytest.fixture
def lm_studio(serve, monkeypatch):
    server = serve("From LM Studio", pages={"/api/v0/models": {"data": LM_STUDIO_MODELS}})
    monkeypatch.setenv("LM_STUDIO_API_BASE", server.api_base)
    return server


@pytest.fixture
def ring():
    class InMemory(KeyringBackend):
        priority = 0

        def get_password(self, service, name):
            return kept.get((service, name))

        def set_password(self, service, name, password):
            kept[service, name] = password

    kept, before = {}, keyring.get_keyring()
    keyring.set_keyring(InMemory())
    yield kept
    keyring.set_keyring(before)


async def test_with_nothing_to_find_the_ways_out_are_named(folders, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", " ")
    with pytest.raises(NoModel, match=r"(?s)ANTHROPIC_API_KEY.*Ollama.*--model local"):
        await discover(folders)


@pytest.mark.parametrize("provider", PROVIDERS, ids=lambda provider: provider.prefix)
async def test_a_key_chooses_its_providers_models_which_litellm_knows(provider, folders, ollama, monkeypatch):
    monkeypatch.setenv(provider.key_variable, KEY)
    chosen = await discover(folders)
    assert (chosen.smart, chosen.fast) == (provider.smart, provider.fast)
    assert provider.title in chosen.note and KEY not in chosen.note
    await load_litellm()
    from dagtui.models.transport.litellm.model_table import split_name, table_entry

    for name in (chosen.smart, chosen.fast):
        listed = table_entry(*split_name(name))
        assert (
            listed["supports_function_calling"]
            and listed["max_input_tokens"]
            and listed["input_cost_per_token"]
        )


@pytest.mark.parametrize(
    ("kind", "variable", "header", "sent"),
    [
        (AnthropicServer, "ANTHROPIC_AUTH_TOKEN", "authorization", f"Bearer {KEY}"),
        (gemini.GeminiServer, "GOOGLE_API_KEY", "x-goog-api-key", KEY),
    ],
)
async def test_litellms_second_name_for_a_key_works(
    kind, variable, header, sent, serve, connect, heard, monkeypatch
):
    monkeypatch.setenv(variable, KEY)
    server = serve(Error(401), kind=kind)
    with pytest.raises(DagtuiError, match=f"Put a valid key in {variable}"):
        await connect(server).complete(asking(), heard)
    assert server.calls[0].headers[header] == sent and "x-api-key" not in server.calls[0].headers


@pytest.mark.parametrize("kind", [OpenAIServer, OllamaServer])
async def test_a_login_in_an_address_is_sent_and_never_shown(kind, serve, connect, folders):
    server = serve("OK", Error(401), kind=kind, pages={"/v1/models": {"data": [{"id": "m"}]}})
    address = server.api_base.replace("//", "//me:p%40ss@")
    note = (await connect(api_base=address).choose()).note
    findings = [(await check_models(Settings(api_base=address), folders))[0] for _ in range(2)]
    assert [finding.ok for finding in findings] == [True, False] and "login" in findings[1].cure
    assert all(f"at {server.api_base}" in text for text in (note, *(one.detail for one in findings)))
    assert server.calls[0].headers["authorization"] == f"Basic {b64encode(b'me:p@ss').decode()}"


async def test_ollamas_model_that_calls_tools_is_chosen_and_answers(connect, ollama, lm_studio, heard):
    models = connect()
    assert (await models.choose()).note == f"Using ollama_chat/tools:4b, found in Ollama at {ollama.address}."
    assert (await models.complete(asking(role="fast"), heard)).text == "From Ollama"
    assert ollama.calls[0].body["model"] == "tools:4b"


async def test_lm_studios_loaded_model_is_chosen_and_answers_for_free(connect, lm_studio, heard):
    assert (await connect().complete(asking(), heard)).text == "From LM Studio"
    assert (lm_studio.calls[0].body["model"], heard.usages[0].cost) == ("qwen/qwen3-4b", 0)


async def test_the_picker_is_offered_all_that_can_be_used(folders, ollama, lm_studio, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    local = ["ollama_chat/tools:4b", "ollama_chat/chat", "lm_studio/qwen/qwen3-4b", "lm_studio/idle"]
    assert [offer.name for offer in await offers(folders)] == [ANTHROPIC.smart, ANTHROPIC.fast, *local]


async def test_an_address_with_no_model_means_that_server(serve, connect, ollama, heard, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    monkeypatch.setenv("ANTHROPIC_API_BASE", (hosted := serve("Hosted", kind=AnthropicServer)).api_base)
    own = serve("Own", pages={"/v1/models": {"data": [{"id": "text-embedding-3"}, {"id": "team/model"}]}})
    models = connect(api_base=own.api_base)
    assert (await models.choose()).note == f"Using openai/team/model, found at {own.api_base}."
    assert (await models.complete(asking(), heard)).text == "Own"
    assert KEY not in str(own.calls[0].headers)
    assert (await connect(api_base=f"{ollama.address}/v1").complete(asking(), heard)).text == "From Ollama"
    with pytest.raises(NoModel, match="lists none"):
        await connect(api_base=serve("Mute").api_base).choose()
    assert hosted.calls == []


async def test_new_settings_hold_from_the_next_call(serve, connect, ollama, heard):
    models = connect()
    await models.choose()
    models.configure(Settings(models={"smart": (deployment(serve("Picked")),)}))
    assert (await models.choose()).note is None
    assert (await models.complete(asking(role="fast"), heard)).text == "Picked"


@pytest.mark.parametrize(
    ("host", "address"),
    [
        ("", "http://127.0.0.1:11434"),
        ("0.0.0.0", "http://127.0.0.1:11434"),
        (":8080", "http://127.0.0.1:8080"),
        ("[::1]", "http://[::1]:11434"),
        ("https://box.example/", "https://box.example"),
    ],
)
def test_ollama_host_is_read_as_ollama_reads_it(host, address, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", host)
    assert ollama_address() == address


async def test_a_kept_key_is_found_by_the_next_process_and_is_in_no_file(folders, ring, monkeypatch):
    await keep_key("ANTHROPIC_API_KEY", KEY, folders)
    monkeypatch.setattr(keys, "_given", {})
    assert ring == {("dagtui", "ANTHROPIC_API_KEY"): KEY}
    assert (await discover(folders)).smart == ANTHROPIC.smart
    assert not any(KEY in file.read_text() for file in folders.data.iterdir())
    assert KEY not in redact(f"echo {KEY}")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "from-the-environment")
    assert await find_key("ANTHROPIC_API_KEY", folders) == "from-the-environment"


async def test_the_keyring_is_not_opened_for_a_key_that_was_never_kept(folders, ring):
    ring["dagtui", "OPENAI_API_KEY"] = KEY
    assert await find_key("OPENAI_API_KEY", folders) is None


async def test_with_no_keyring_a_key_lasts_until_quitting(folders):
    with pytest.raises(DagtuiError, match=r"only until dagtui quits.\nTo keep it, set OPENAI_API_KEY"):
        await keep_key("OPENAI_API_KEY", KEY, folders)
    assert await find_key("OPENAI_API_KEY", folders) == KEY


async def test_a_key_is_tried_with_one_short_call(serve, folders, monkeypatch):
    def answer(call):
        given = call.headers["x-api-key"]
        return Reply("O", cut=Cut.LENGTH) if given == KEY else Error(401, f"invalid x-api-key {given}")

    server = serve(answer, kind=AnthropicServer)
    monkeypatch.setenv("ANTHROPIC_API_BASE", server.api_base)
    with pytest.raises(DagtuiError, match=r"refused the key: invalid x-api-key \[key hidden\]"):
        await check_key(
            Deployment(model=ANTHROPIC.fast), "wrong-0123456", folders
        )  # litellm itself would hide one with sk-
    await check_key(Deployment(model=ANTHROPIC.fast), KEY, folders)
    assert [call.body["max_tokens"] for call in server.calls] == [16, 16]
    assert await find_key("ANTHROPIC_API_KEY", folders) is None


async def test_every_model_that_the_settings_name_is_checked_once(serve, folders, ollama, refusing_address):
    good, dead = (
        serve("OK"),
        Deployment(model="openai/dead", api_base=refusing_address, fallback="ollama_chat/chat"),
    )
    roles = {"smart": (deployment(good), dead), "spare": (Deployment(model="local:nowhere.gguf"),)}
    findings = await check_models(Settings(models=roles, agents={"a": Agent(model="gtp-5")}), folders)
    assert [(finding.role, finding.ok) for finding in findings] == [
        *[("smart", True), ("smart", False), ("fast", True), ("fast", False)],
        *[("spare", False), ("ollama_chat/chat", True), ("gtp-5", False)],
    ]
    assert "assumes a window of 32,768" in findings[0].detail and "window of 16,384" in findings[5].detail
    assert all(finding.cure for finding in findings if not finding.ok)
    assert (len(good.calls), len(ollama.calls)) == (1, 1)


async def test_the_check_says_when_there_is_no_model(folders):
    (finding,) = await check_models(Settings(), folders)
    assert not finding.ok and "--model local" in finding.cure
