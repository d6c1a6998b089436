import json
import shlex
import unicodedata

import pytest

from dagtui import events as ev
from dagtui.commands import RetryStep
from dagtui.redaction import remember_secret
from tests.support.scripted import command, step, tool, verdict, written

EDIT = {"tools.permissions": "edit"}


def calling(*calls):
    """Give an agent that makes these calls in turn, and whose result is all that they showed it."""

    def reply(request):
        seen = [message.text for message in request.messages if message.role == "tool"]
        return calls[len(seen)] if len(seen) < len(calls) else " | ".join(seen) or "Done."

    return reply


@pytest.fixture
def run(trial):
    async def once(steps, script=None, settings=None, *, goal=None, attachments=(), **options):
        t = trial(script, settings, **{"profile": "full", "interactive": False} | options)
        t.finished = await t.run(plan=written(*steps, goal=goal), attachments=attachments)
        t.misses = [event.reason for event in t.of(ev.CacheMissed)]
        return t

    return once


async def test_a_week_later_only_new_changed_and_failed_items_are_paid_for(run, workspace):
    def agent(request):
        path = request.messages[1].text.partition("Your task: Read ")[2].partition("\n")[0]
        reply = calling(tool("read_file", path=path))(request)
        return tool("fail_step", reason="Unreadable.") if reply == "1\tbad" else reply

    for name in "bcde":
        (workspace / f"{name}.txt").write_text("bad" if name == "e" else name)
    steps = command("files", "ls"), step("each", "files", for_each="files", task="Read {item}", cache=True)
    first = await run(steps, {"step:*": agent})
    (workspace / "a.txt").write_text("a")
    (workspace / "c.txt").write_text("C")
    t = await run(steps, {"step:*": agent})
    assert sorted(set(t.calls)) == ["step:each[1]", "step:each[3]", "step:each[5]"]
    assert [child.result for child in t.step("each").children][:4] == ["1\ta", "1\tb", "1\tC", "1\td"]
    assert t.misses == ["c.txt changed"]
    assert sorted(event.step for event in t.of(ev.StepCompleted) if event.cached) == ["each[2]", "each[4]"]
    assert {hit.run for hit in t.of(ev.CacheHit)} == {first.session.run.id}
    assert (t.finished.saved.steps, t.finished.saved.usage.tokens) == (2, 4 * 460)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"a": {"task": "Another"}}, "its task changed"),
        ({"a": {"check": "true"}}, "its check changed"),
        ({"a": {"model_hint": "fast"}}, "the model changed"),
        ({"goal": "Another"}, "the goal changed"),
        ({"attachments": [ev.Attachment("log", "More")]}, "the attachments changed"),
        ({"script": {"step:before": "Other"}}, "the result of before changed"),
        ({"file": "AGENTS.md"}, "the instructions changed"),
        ({"file": "docs/AGENTS.md"}, "the instructions for docs changed"),
        ({"file": "docs/a.txt"}, "docs/a.txt changed"),
        ({"file": "lists/new.txt"}, "the list of files in lists changed"),
        ({"file": "new.txt"}, "the matches of needle changed"),
        ({"settings": {"tools.deny": ["read_file:docs/*"]}}, "it may not read docs/a.txt without asking"),
        ({"file": "unrelated.csv"}, None),
        ({"a": {"id": "renamed", "title": "A title", "retries": 2}}, None),
    ],
)
async def test_a_miss_says_why(run, workspace, change, reason):
    for path in ("docs/a.txt", "lists/a.txt"):
        (workspace / path).parent.mkdir()
        (workspace / path).write_text("Hay")
    looks = tool("read_file", path="docs/a.txt"), tool("list_files", path="lists")
    agent = calling(*looks, tool("search_files", pattern="needle", glob="*.txt"))
    script, cached = {"step:*": agent, "step:before": "First"}, step("a", "before", cache=True)
    await run([step("before"), cached], script)
    options = dict(change)
    if file := options.pop("file", None):
        (workspace / file).write_text("A needle")
    steps = [step("before"), cached | options.pop("a", {})]
    t = await run(steps, script | options.pop("script", {}), **options)
    assert (t.misses, t.finished.saved.steps) == (([reason], 0) if reason else ([], 1))


async def test_a_hit_makes_its_change_again_only_over_what_the_file_held_before(run, workspace):
    (file := workspace / "a.txt").write_text("old")
    calls = tool("list_files"), tool("edit_file", path="a.txt", old="old", new="new")
    script = {"step:a": calling(*calls, tool("write_file", path="out/b.txt", content="made"))}
    steps = [step("a", cache=True)]
    await run(steps, script, EDIT)
    t = await run(steps, script, EDIT)
    assert (t.calls, t.of(ev.FileChanged)) == ([], [])
    file.write_text("old")
    (workspace / "out/b.txt").unlink()
    t = await run(steps, script, EDIT)
    assert (t.calls, file.read_text(), (workspace / "out/b.txt").read_text()) == ([], "new", "made")
    assert [change.path for change in t.step("a").changes] == ["a.txt", "out/b.txt"]
    file.write_text("old")
    t = await run(steps, script, {"tools.permissions": "ask"})
    assert file.read_text() == "old" and t.misses[0].startswith("a.txt could not be written again")
    file.write_text("the user's own")
    t = await run(steps, script, EDIT)
    assert (t.misses, file.read_text()) == (["a.txt changed"], "the user's own")


async def test_a_hit_runs_its_check_again_and_a_failure_sends_the_agent_to_work(run, workspace):
    steps = [step("a", cache=True, check='grep -qf wanted "$RESULT"')]
    (workspace / "wanted").write_text("one")
    await run(steps, {"step:a": "one"})
    t = await run(steps)
    assert t.calls == [] and [check.passed for check in t.of(ev.Checked)] == [True]
    (workspace / "wanted").write_text("two")
    t = await run(steps, {"step:a": "two"})
    assert (t.finished.answer, t.step("a").cached, t.finished.saved.steps) == ("two", False, 0)
    assert t.misses == ["its earlier result no longer passes its check"]


async def test_what_cannot_be_traced_is_cached_only_with_sources(run, workspace):
    script, auto = (
        {"step:a": calling(tool("run_command", command="cat data/*"))},
        {"tools.permissions": "auto"},
    )
    (workspace / "data").mkdir()
    (workspace / "data/a").write_text("a")
    for _ in range(2):
        t = await run([step("a", cache=True)], script, auto)
        assert t.calls and t.warnings == ["NOT_CACHED"] and "sources" in t.of(ev.Warned)[0].message
        assert "cache = false" in t.of(ev.Warned)[0].message
    steps = [step("a", cache=True, sources=["data"])]
    assert [bool((await run(steps, script, auto)).calls) for _ in range(2)] == [True, False]
    (workspace / "data/.b").write_text("b")
    assert (await run(steps, script, auto)).misses == ["data/.b is new"]
    assert (await run([step("a", cache=True, sources=["dta/*"])])).warnings == ["SOURCE_UNMATCHED"]


async def test_a_cached_command_is_not_run_and_its_output_is_put_back(run, workspace, tmp_path):
    source, output, count = workspace / "in[1].txt", workspace / "out.txt", tmp_path / "count"
    script = f'echo ran >> {shlex.quote(str(count))}; tr a-z A-Z < "$ITEM" > out.txt'
    listing = step("list", task="List")
    steps = listing, command("up", script, "list", for_each="list", cache=True, sources=["{item}"])
    items = {"step:list": json.dumps([source.name])}
    source.write_text("abc")
    await run(steps, items)
    output.unlink()
    assert (await run(steps, items)).step("up").cached
    assert (output.read_text(), count.read_text()) == ("ABC", "ran\n")
    source.write_text("Abc")  # The command now writes what the file holds already, so no change is recorded.
    assert (await run(steps, items)).misses == ["in[1].txt changed"]
    output.unlink()
    assert (await run(steps, items)).misses == ["out.txt is gone"] and output.read_text() == "ABC"


async def test_a_file_that_changes_while_it_is_in_use_is_not_cached(run, workspace):
    (file := workspace / "a.txt").write_text("one")
    read = tool("read_file", path="a.txt")
    t = await run(
        [step("a", cache=True)], {"step:a": [read, lambda _: file.write_text("two") and read, "Done."]}
    )
    assert "a.txt changed while it was in use" in t.of(ev.Warned)[0].message
    assert (await run([step("a", cache=True)])).calls == ["step:a"]


async def test_no_cache_and_a_retry_run_the_step_and_store_its_new_result(run):
    steps = [step("a", cache=True)]
    await run(steps, {"step:a": "one"})
    assert (await run(steps, {"step:a": "two"}, {"run.cache": False})).finished.answer == "two"
    t = await run(steps, {"step:a": "three"})
    assert t.finished.answer == "two"
    assert (await t.resume(retry=RetryStep("a"))).answer == "three"
    assert (await run(steps)).finished.answer == "three"


async def test_deleting_a_conversation_erases_its_results_and_no_others(run, tmp_path):
    t = await run([step("a", cache=True)], {"step:a": "A private result"}, stored=True)
    await run([step("b", cache=True)], stored=True)
    await t.session.aclose()
    t.session.history.delete(t.session.conversation)
    assert b"private result" not in (tmp_path / "home/cache.db").read_bytes()
    assert (await run([step("a", cache=True), step("b", cache=True)])).calls == ["step:a"]


async def test_a_key_is_never_stored_and_a_damaged_cache_fails_nothing(run, tmp_path):
    file = tmp_path / "home/cache.db"
    remember_secret("sk-in-a-result-1234")
    t = await run([step("a", cache=True), step("b", cache=True)], {"step:a": "sk-in-a-result-1234"})
    assert t.warnings == ["NOT_CACHED"] and b"sk-in" not in file.read_bytes()
    file.write_bytes(b"Not a database. " * 100)
    t = await run([step("b", cache=True)])
    assert (t.finished.status, t.warnings) == ("achieved", ["CACHE_UNAVAILABLE"])


async def test_two_steps_with_one_task_keep_their_own_results(run):
    steps = [step(name, task="Give an opinion", cache=True) for name in "ab"]
    for calls in (["step:a", "step:b"], []):
        t = await run(steps, settings={"run.max_concurrency": 1})
        assert (t.calls, t.step("a").result, t.step("b").result) == (calls, "Result of a.", "Result of b.")


async def test_the_verdict_and_the_answer_are_reused_only_for_the_same_work(run, workspace):
    (workspace / "a.txt").write_text("one")
    steps = [step("a", cache=True), command("b", "cat b.txt || true")]
    script = {"step:a": [tool("read_file", path="a.txt"), "Done."]}
    await run(steps, script, goal="Report")
    t = await run(steps, script, goal="Report")
    assert (t.calls, t.finished.answer, t.of(ev.Analysed)[0].cached) == ([], "The answer.", True)
    (workspace / "a.txt").write_text("two")
    await run(steps, script | {"analysis": verdict(False)}, goal="Report")
    t = await run(steps, script, goal="Report")
    assert t.calls == ["analysis", "answer"] and "read_file a.txt" in t.prompt("analysis")
    (workspace / "b.txt").write_text("New")
    assert (await run(steps, script, goal="Report")).calls == ["analysis", "answer"]


@pytest.mark.parametrize(
    ("source", "name"),
    [
        ("data/*.{csv,tsv}", "data/a.tsv"),
        ("Q1 [final]/*.csv", "Q1 [final]/a.csv"),
        ("data/[ab].csv", "data/a.csv"),
        ("자료/회의*", "자료/" + unicodedata.normalize("NFD", "회의록.txt")),
    ],
)
async def test_a_source_matches_what_its_writer_meant(run, workspace, source, name):
    (file := workspace / name).parent.mkdir()
    for text in ("old", "new"):
        file.write_text(text)
        t = await run([step("a", cache=True, sources=[source])])
    assert (t.misses, t.warnings) == ([f"{name} changed"], [])
