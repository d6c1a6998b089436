"""Keys are hidden where text is stored or shown. What the engine acts on is never rewritten."""

from functools import partial

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dagtui import events as ev
from dagtui import redaction
from dagtui.commands import Cancel
from dagtui.engine.prompts.truncation import cut, tail
from dagtui.settings.folders import Folders
from dagtui.text import one_line, printable
from tests.state.test_events import KINDS
from tests.support.scripted import Gate, command, plan, step, tool, verdict, written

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


KEY = "sk-0123456789abcdefghijklmnop"


@pytest.mark.parametrize("word", ["planning", "stop_confident"])
async def test_a_key_that_is_one_of_the_events_own_words_does_not_break_the_run(trial, word):
    redaction.remember_secret(word)
    t = trial({"plan": plan(step("a")), "analysis": verdict(False)}, stored=True)
    assert (await t.run()).status == "not_achieved"
    assert t.session.history.events(t.session.run.id) == t.events


@pytest.mark.parametrize("kind", KINDS)
def test_no_key_is_hidden_in_a_field_that_takes_only_certain_words(kind):
    for field in msgspec.inspect.type_info(kind).fields:
        if isinstance(field.type, msgspec.inspect.EnumType | msgspec.inspect.LiteralType):
            redaction.remember_secret(WORD)
            assert redaction.hide_keys({field.name: WORD}) == ({field.name: WORD}, [])


async def test_a_key_of_several_lines_is_hidden(trial, workspace):
    redaction.remember_secret(key := "BEGIN\n0123456789\tEND")
    (workspace / "notes").write_text(key)
    t = trial(configured=False, stored=True)
    await t.run(plan=written(command("a", "cat notes")))
    assert "0123456789" not in "".join(map(ev.to_json, t.session.history.events(t.session.run.id)))


async def test_a_key_that_a_command_printed_does_not_reach_the_next_runs_model(trial, workspace):
    redaction.remember_secret(KEY)
    (workspace / "notes").write_text(KEY)
    t = trial({"plan": plan(step("a"))})
    await t.run(plan=written(command("a", "cat notes")))
    await t.run("What was that?")
    assert KEY not in t.prompt("plan") and redaction.HIDDEN in t.prompt("plan")


async def test_a_key_in_a_long_command_is_not_stored_in_part(trial):
    redaction.remember_secret(KEY)
    t = trial(stored=True)
    await t.run(plan=written(command("a", f"true {'x' * 470} {KEY}"), step("b", "a")))
    assert KEY[:8] not in "".join(map(ev.to_json, t.events))


@pytest.mark.parametrize("shorten", [cut, tail, partial(one_line, clean=printable)])
def test_shortening_a_text_keeps_all_of_a_key_or_none_of_it(shorten):
    redaction.remember_secret(KEY)
    shortened = [shorten(f"{'x ' * 9}{KEY}{' x' * 30}", size) for size in range(3, 70)]
    assert {KEY in text for text in shortened} == {True, False}
    assert not any(set(text.replace(KEY, "")) & set("0123456789") for text in shortened)
