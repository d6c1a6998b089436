import json

import pytest

from dagtui.redaction import redact
from dagtui.settings.layer import from_keys, to_settings
from dagtui.settings.record import for_resume, record, recorded_models
from dagtui.settings.secrets import remember_keys


def settings(values):
    return to_settings(from_keys(values, "test"))


def test_a_resume_keeps_the_runs_own_settings_except_those_named():
    stored = record(settings({"run.max_rounds": 7, "run.max_tokens": 100}))
    present = settings({"run.max_rounds": 2, "run.max_tokens": 900, "run.max_cost": 1})
    run = for_resume(stored, present, {"run.max_tokens"}).run
    assert (run.max_rounds, run.max_tokens, run.max_cost) == (7, 900, None)


@pytest.mark.parametrize(
    ("own", "present", "named", "resumed"),
    [
        ("auto", "ask", (), "ask"),
        ("read-only", "auto", (), "read-only"),
        ("ask", "auto", ("tools.permissions",), "auto"),
    ],
)
def test_a_resume_is_never_permitted_more_than_now(own, present, named, resumed):
    stored = record(
        settings({"tools.permissions": own, "tools.allow": ["write_file"], "tools.deny": ["web_search"]})
    )
    tools = for_resume(stored, settings({"tools.permissions": present}), named).tools
    assert (tools.permissions, tools.allow, tools.deny) == (resumed, (), ("web_search",))


@pytest.mark.parametrize(
    ("own", "present", "named", "resumed", "confines"),
    [
        ("sandbox", "auto", (), "sandbox", True),
        ("auto", "sandbox", (), "sandbox", True),
        ("sandbox", "ask", (), "ask", True),
        ("edit", "sandbox", (), "edit", True),
        ("edit", "ask", (), "ask", False),
        ("sandbox", "edit", ("tools.permissions",), "edit", False),
    ],
)
def test_a_resume_never_takes_commands_out_of_the_sandbox_unasked(own, present, named, resumed, confines):
    stored = record(settings({"tools.permissions": own}))
    first = for_resume(stored, settings({"tools.permissions": present}), named)
    assert (first.tools.permissions, first.tools.confines) == (resumed, confines)
    assert for_resume(record(first), settings({}), ()).tools.confines == confines


def test_keys_of_a_later_version_are_passed_over():
    stored = {
        "run": {"max_rounds": 9, "later": 1},
        "agents": {"writer": {"prompt": "Write.", "later": 1}},
        "models": {"smart": [{"model": "m", "later": 1}]},
        "later": {},
    }
    resumed = for_resume(stored, settings({}), ())
    assert (resumed.run.max_rounds, resumed.agents["writer"].prompt) == (9, "Write.")
    assert recorded_models(stored) == {"models.smart": [{"model": "m"}]}


def test_secrets_are_neither_recorded_nor_shown(monkeypatch):
    monkeypatch.setenv("GATEWAY_PASS", "from-the-variable")
    secret = settings(
        {
            "models.smart": {
                "model": "m",
                "api_key_env": "GATEWAY_PASS",
                "params": {
                    "api_key": "from-the-params",
                    "extra_headers": {"Authorization": "Bearer from-the-header"},
                },
            },
            "models.fast": {"model": "m", "api_base": "https://me:from-the-address@gateway/v1"},
            "mcp.notes": {"command": "notes", "env": {"TOKEN": "from-the-server"}},
        }
    )
    assert "from-the" not in json.dumps(record(secret))
    remember_keys(secret)
    assert redact("from-the-variable from-the-params from-the-address") == " ".join(["[key hidden]"] * 3)
    assert redact("from-the-header") == "[key hidden]"
    assert recorded_models(record(secret))["models.fast"] == [
        {"model": "m", "api_base": "https://gateway/v1"}
    ]


def test_a_key_in_an_address_is_not_stored():
    given = settings({"models.smart": {"model": "openai/a", "api_base": "http://h/v1?api-key=0123456789ab"}})
    remember_keys(given)
    assert "0123456789ab" not in json.dumps(record(given))
