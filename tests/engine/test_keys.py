"""Keys are hidden where text is stored or shown. What the engine acts on is never rewritten."""

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dagtui import events as ev
from dagtui import redaction
from dagtui.commands import Cancel
from dagtui.settings.folders import Folders
from tests.support.scripted import Gate, command, plan, step, tool, written

WORD = "lm-studio"


@pytest.fixture(autouse=True)
def key_that_is_a_word(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", WORD)


async def test_a_command_its_items_and_its_results_keep_the_word(trial, workspace):
    steps = [
        command("a", f"echo backend={WORD} | tee direct"),
        command("b", 'echo "$ITEM" > item; cp "$DAGTUI_RESULTS/a" result', "a", for_each="a"),
    ]
    t = trial(configured=False, stored=True)
    await t.run(plan=written(*steps))
    assert {(workspace / name).read_text() for name in ("direct", "item", "result")} == {f"backend={WORD}\n"}
    stored = t.session.history.events(t.session.run.id)
    assert WORD not in "".join(map(ev.to_json, [*t.events, *stored])) and stored == t.events


async def test_a_task_and_a_tools_arguments_keep_the_word_and_a_commands_result_does_not(trial, workspace):
    script = {"step:b": [tool("write_file", path="x", content=WORD), "Done."]}
    t = trial(script, {"tools.permissions": "edit"})
    await t.run(plan=written(command("a", "echo lm-$(echo studio)!"), step("b", "a", task=f"Use {WORD}.")))
    assert f"Use {WORD}." in t.prompt("step:b") and "[key hidden]!" in t.prompt("step:b")
    assert (workspace / "x").read_text() == WORD


async def test_an_mcp_servers_password_leaves_the_names_of_steps_and_files_alone(trial):
    server = {"mcp.db": {"command": "false", "env": {"POSTGRES_PASSWORD": "postgres"}}}
    script = {
        "plan": plan(step("postgres")),
        "step:*": [tool("write_file", path="postgres.conf", content=""), "postgres"],
    }
    t = trial(script, server | {"tools.permissions": "edit"})
    end = await t.run()
    assert [(each.step, each.path) for each in t.of(ev.FileChanged)] == [("postgres", "postgres.conf")]
    assert end.answer == "[key hidden]"


@pytest.mark.parametrize("key_now", [WORD, "sk-another-key", None])
async def test_a_resume_fills_in_the_same_key_or_does_not_run_the_command(
    trial, workspace, tmp_path, monkeypatch, key_now
):
    first = trial({"step:a": (held := Gate())}, stored=True)
    first.start(plan=written(step("a"), command("b", f"echo {WORD} > out", "a")))
    await first.reach(held)
    first.send(Cancel())
    await first.end()
    first.session.history.flush()
    assert WORD.encode() not in Folders.at(tmp_path / "home").history_file.read_bytes()
    monkeypatch.setattr(redaction, "_known", ())
    monkeypatch.setenv("OPENAI_API_KEY", key_now or "")
    second = trial(stored=True)
    await second.resume(run=first.session.run.id)
    if key_now == WORD:
        assert (workspace / "out").read_text() == f"{WORD}\n"
    else:
        assert not (workspace / "out").exists() and "held a key" in second.step("b").error


KEYS = ("first-key", 'with"a\\quote', "first-key-and-more")
TEXTS = st.lists(st.sampled_from([*KEYS, redaction.HIDDEN, "[key", " ", "한"]), max_size=6).map("".join)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(TEXTS, st.dictionaries(st.sampled_from(["path", "id", KEYS[0]]), TEXTS))
def test_hiding_keys_is_reversed_exactly_and_a_mark_in_the_text_is_never_filled_in(output, arguments):
    for key in KEYS:
        redaction.remember_secret(key, "NAME")
    event = ev.StepIterated(1, "a", "tool", arguments, output)
    hidden, references = ev.without_keys(event)
    assert not any(
        key in text for key in KEYS for text in [hidden.output, *sum(hidden.arguments.items(), ())]
    )
    assert ev.from_fields(redaction.fill_in_keys(msgspec.to_builtins(hidden), references)) == event
