"""The set-ups of docs/models.md, as written there, with loopback servers in place of the real ones."""

import re
from pathlib import Path

import pytest

from dagtui.models.checks import check_models
from dagtui.models.local import files
from dagtui.models.providers import PROVIDERS
from dagtui.models.structured import ask_structured
from dagtui.settings.load import load_settings
from tests.support.providers import AnthropicServer, GeminiServer, OllamaServer, OpenAIServer, Tool
from tests.support.providers.calling import PLAN, READ_FILE, asking

PAGE = (Path(__file__).parents[3] / "docs/models.md").read_text(encoding="utf-8")
SET_UPS = dict(re.findall(r"^### ([^\n]+).*?```toml\n(.*?)```", PAGE, re.DOTALL | re.MULTILINE))


@pytest.mark.parametrize("title", SET_UPS)
async def test_every_model_of_a_set_up_answers(title, serve, folders, tmp_path, monkeypatch):
    servers = []

    def stand_in(address):
        servers.append(serve("OK", kind=OpenAIServer if address[0].endswith("/v1") else OllamaServer))
        return servers[-1].api_base

    monkeypatch.setattr(files, "find_spec", lambda name: True)
    monkeypatch.setenv("ANTHROPIC_API_BASE", serve("OK", kind=AnthropicServer).api_base)
    monkeypatch.setenv("LM_STUDIO_API_BASE", serve("OK").api_base)
    for variable in ("ANTHROPIC_API_KEY", "TEAM_LLM_KEY"):
        monkeypatch.setenv(variable, "made-up-0123456")
    folders.config.mkdir()
    folders.config_file.write_text(re.sub(r'https?://[^"]+', stand_in, SET_UPS[title]))
    findings = await check_models(load_settings(tmp_path, folders), folders)
    assert len(findings) >= 2 and [one.detail for one in findings if not one.ok] == []
    assert all(server.purposes == ["check"] for server in servers)


def test_the_page_names_the_defaults():
    rows = re.findall(r"^\| `(\w+_API_KEY)` \| `(.+)` \| `(.+)` \|$", PAGE, re.MULTILINE)
    assert rows == [(provider.key_variable, provider.smart, provider.fast) for provider in PROVIDERS]
    assert files.DEFAULT_FILE in PAGE and len(SET_UPS) == PAGE.count("```toml")


@pytest.mark.parametrize("provider", PROVIDERS, ids=lambda provider: provider.prefix)
async def test_a_key_is_enough_to_plan_and_to_call_a_tool(provider, serve, connect, heard, monkeypatch):
    kind = {"anthropic": AnthropicServer, "gemini": GeminiServer}.get(provider.prefix, OpenAIServer)
    plan = {"steps": [{"id": "a", "task": "Look"}]}
    server = serve(plan, Tool("read_file", {"path": "a.md"}), kind=kind)
    monkeypatch.setenv(provider.key_variable, "made-up-0123456")
    monkeypatch.setenv(f"{provider.prefix.upper()}_API_BASE", server.api_base)
    models = connect()
    planned = await ask_structured(models, asking(call="plan", tools=[PLAN]), lambda data: data, heard)
    reply = await models.complete(asking(role="fast", tools=[READ_FILE]), heard)
    assert (planned.value, reply.tool_calls[0].arguments) == (plan, {"path": "a.md"})
    assert [usage.cost > 0 for usage in heard.usages] == [True, True]
