"""The set-up screen and the model picker, with the real client against loopback servers."""

import tomllib
from contextlib import asynccontextmanager

import keyring
import pytest

from dagtui.models.client import ModelClient
from dagtui.models.local import files
from dagtui.models.setup import discovery, keys
from dagtui.session.model_setup import deployment_for
from dagtui.settings.folders import Folders
from dagtui.settings.schema import Deployment, Settings
from tests.support.providers import AnthropicServer, Error, OpenAIServer
from tests.support.scripted import plan
from tests.support.site import serving
from tests.support.user import SMALL

pytestmark = pytest.mark.filterwarnings("ignore::pydantic.PydanticDeprecatedSince211", "ignore:.*`ReadOnly`")
KEY = "right-0123456789"


@pytest.fixture
def real_app(app, home, monkeypatch):
    monkeypatch.setattr(keys, "_given", {})

    @asynccontextmanager
    async def open_app(**options):
        models = ModelClient(Settings(), Folders.at(home))
        try:
            async with app(models=models, size=SMALL, **options) as user:
                yield user
        finally:
            await models.aclose()

    return open_app


def saved_models(home):
    saved = home / "saved.toml"
    return tomllib.loads(saved.read_text()).get("models") if saved.exists() else None


async def test_a_key_is_tried_before_it_is_kept_and_then_the_goal_runs(real_app, home, monkeypatch):
    def model(call):
        return plan(answer="Hello.") if call.headers["x-api-key"] == KEY else Error(401, "invalid x-api-key")

    ring = {}
    monkeypatch.setattr(keyring, "set_password", lambda _, name, key: ring.update({name: key}))
    monkeypatch.setattr(keyring, "get_password", lambda _, name: ring.get(name))
    with AnthropicServer(model) as server:
        monkeypatch.setenv("ANTHROPIC_API_BASE", server.api_base)
        async with real_app() as user:
            await user.send("Say hello")
            await user.see("What you have typed is kept.")
            assert "esc close" in user.screen
            await user.press("down", "down", "down", "enter")
            await user.send("wrong-0123456789")
            await user.see("Paste the key again")
            assert (ring, saved_models(home)) == ({}, None)
            await user.paste(f" {KEY}\n")
            assert KEY not in user.screen
            await user.press("enter")
            await user.see("Achieved")
            assert "Hello." in user.chat
            assert user.run.goal == "Say hello"
    assert ring == {"ANTHROPIC_API_KEY": KEY}
    assert saved_models(home)["smart"]["model"].startswith("anthropic/")
    assert not any(KEY.encode() in file.read_bytes() for file in home.rglob("*") if file.is_file())


async def test_a_server_of_ones_own_is_found_with_its_key_and_a_refused_key_is_asked_for_again(
    real_app, home, monkeypatch
):
    valid, ring = [KEY], {}

    def model(call):
        is_valid = call.headers.get("authorization") == f"Bearer {valid[0]}"
        return plan(answer="Hello.") if is_valid else Error(401, "Invalid key")

    async def listed(url, key=None, body=None):
        return {"data": [{"id": "m"}]} if url == f"{server.api_base}/models" and key == KEY else None

    monkeypatch.setattr(keyring, "set_password", lambda _, name, key: ring.update({name: key}))
    monkeypatch.setattr(keyring, "get_password", lambda _, name: ring.get(name))
    monkeypatch.setattr(discovery, "fetch", listed)
    with OpenAIServer(model) as server:
        async with real_app() as user:
            await user.press("ctrl+y", "up", "enter")
            await user.see("leave the demo")
            await user.press("escape")
            await user.see("Watch the demo")
            await user.press("down", "down", "down", "enter")
            await user.send(address := server.api_base.removeprefix("http://").removesuffix("/v1"))
            await user.see("lists no model")
            await user.send(KEY)
            await user.see("Which model?")
            await user.press("enter")
            await user.see("Using openai/m")
            valid[0] = "newer-0123456789"
            await user.send("Say hello")
            await user.see("Paste your key")
            await user.press("escape")
            assert user.typed == "Say hello" and "needs a key that works" in user.screen
            await user.press("ctrl+y")
            await user.send(valid[0])
            await user.see("Achieved")
            assert user.typed == ""
    variable = f"SERVER_127_0_0_1_{address.partition(':')[2]}_API_KEY"
    assert ring == {variable: valid[0]}
    assert saved_models(home) == {
        "smart": {"model": "openai/m", "api_base": server.api_base, "api_key_env": variable}
    }


async def test_a_server_that_is_set_up_with_no_key_is_not_sent_a_providers(real_app, monkeypatch):
    sent = []

    def model(call):
        sent.append(call.headers.get("authorization", ""))
        return plan(answer="Hello.")

    async def listed(url, key=None, body=None):
        return {"data": [{"id": "m"}]} if url == f"{server.api_base}/models" else None

    monkeypatch.setattr(discovery, "fetch", listed)
    with OpenAIServer(model) as server:
        async with real_app() as user:
            await user.see("No model is set up yet.")
            monkeypatch.setenv("OPENAI_API_KEY", KEY)
            await user.press("ctrl+y", "down", "down", "enter")
            await user.send(server.api_base)
            await user.see("Which model?")
            await user.press("enter")
            await user.see("Using openai/m")
            await user.send("Say hello")
            await user.see("Achieved")
    assert len(sent) == 2 and not any(KEY in header for header in sent)


async def test_the_built_in_model_is_fetched_only_after_a_yes(real_app, home, monkeypatch):
    monkeypatch.setattr(files, "find_spec", lambda name: True)
    with serving() as hub:
        monkeypatch.setenv("HF_ENDPOINT", hub.address())
        wanted = files.locate("local", Folders.at(home))
        async with real_app() as user:
            await user.see("No model is set up yet.")
            await user.press("ctrl+y", "enter")
            await user.see("2.5 GB")
            assert hub.requests == []
            await user.press("enter")
            await user.see("404")
            assert saved_models(home) is None
            hub.add(wanted.url.removeprefix(hub.address()), b"GGUF" * 100, "application/octet-stream")
            await user.press("enter")
            await user.press("enter")
            await user.see("Using local as the smart model.")
            assert "No model is set up yet." not in user.screen
    assert wanted.path.read_bytes() == b"GGUF" * 100
    assert saved_models(home) == {"smart": {"model": "local"}}


async def test_a_model_is_tried_on_the_same_server_before_it_is_remembered(real_app, home):
    def model(call):
        return Error(404, "No such model") if call.body["model"] == "smal" else "OK"

    with OpenAIServer(model) as server:
        async with real_app(settings={"models.smart": server.model, "api_base": server.api_base}) as user:
            await user.send("/model openai/smal")
            await user.see("The smart model is as it was.")
            assert saved_models(home) is None
            await user.send("/model")
            await user.press("down", "enter")
            await user.see("The fast model")
            await user.send("openai/small")
            await user.see("Using openai/small as the fast model.")
            assert "test-model · small" in user.screen
    assert saved_models(home) == {"fast": {"model": "openai/small", "api_base": server.api_base}}


@pytest.mark.parametrize(
    ("name", "inherits"), [("openai/b", True), ("b", True), ("anthropic/b", False), ("local", False)]
)
def test_a_server_and_its_key_pass_only_to_a_model_of_the_same_provider(name, inherits):
    server = {"api_base": "http://127.0.0.1:1/v1", "api_key_env": "GATEWAY_KEY"}
    settings = Settings(models={"smart": (Deployment(model="openai/a", context_window=4096, **server),)})
    assert deployment_for(name, "smart", settings) == Deployment(model=name, **(server if inherits else {}))
