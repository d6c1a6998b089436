import asyncio
import itertools

import pytest

from dagtui import events as ev
from dagtui.messages import ToolCall
from dagtui.tools.files.read_file import ReadFile
from tests.support.scripted import Gate, plan, step, tool

ONE_STEP = {"plan": plan(step("a"))}


async def test_a_step_sees_the_goal_its_task_and_direct_dependencies_and_nothing_else(trial, workspace):
    (workspace / "agents.md").write_text("Use tabs.")
    steps = [step("grand"), step("parent", "grand"), step("aunt"), step("me", "parent", tool_hint="a-hint")]
    t = trial({"plan": plan(*steps)}, {"run.max_concurrency": 1})
    await t.run("The big goal")
    given = t.prompt("step:me")
    seen = ["The big goal", "Do me", "a-hint", "Use tabs.", "Do parent", "completed", "Result of parent."]
    assert [each for each in seen if each not in given] == []
    assert "grand" not in given and "aunt" not in given
    assert t.step("me").given.split() == given.split()


@pytest.mark.parametrize("spelling", ["./a.txt", "link", "{workspace}/a.txt", "../workspace/a.txt"])
async def test_a_file_is_not_overwritten_on_the_turn_that_first_reads_it(trial, workspace, spelling):
    (workspace / "a.txt").write_text("precious")
    (workspace / "link").symlink_to("a.txt")
    read = tool("read_file", path="a.txt")
    write = tool("write_file", path=spelling.format(workspace=workspace), content="new")
    t = trial({**ONE_STEP, "step:a": [(read, write), (read, write), "Done."]}, {"tools.permissions": "edit"})
    await t.run()
    uses = t.step("a").tool_uses
    assert [use.failed for use in uses] == [False, True, False, False] and uses[2].output == "precious"
    assert "before you had seen what a.txt holds" in uses[1].output
    assert (workspace / "a.txt").read_text() == "new"


async def test_a_change_is_not_overwritten_on_the_turn_that_reads_it(trial, workspace):
    (workspace / "a.txt").write_text("old")
    read, write = tool("read_file", path="a.txt"), tool("write_file", path="a.txt", content="new")

    def after_the_users_edit(request):
        (workspace / "a.txt").write_text("precious")
        return read, write

    t = trial({**ONE_STEP, "step:a": [read, after_the_users_edit, "Done."]}, {"tools.permissions": "edit"})
    await t.run()
    assert (workspace / "a.txt").read_text() == "precious"


async def test_a_file_read_and_edited_in_one_turn_is_known_in_the_next(trial, workspace):
    (workspace / "a.txt").write_text("old")
    first = (tool("read_file", path="a.txt"), tool("edit_file", path="a.txt", old="old", new="edited"))
    turns = [first, tool("write_file", path="a.txt", content="new"), "Done."]
    await trial({**ONE_STEP, "step:a": turns}, {"tools.permissions": "edit"}).run()
    assert (workspace / "a.txt").read_text() == "new"


async def test_too_much_from_dependencies_is_cut_evenly_and_marked(trial):
    results = {"step:a": "apple " * 9000, "step:b": "berry " * 6000, "step:c": "One cherry."}
    t = trial({"plan": plan(*map(step, "abc"), step("z", *"abc")), **results}, window=8192)
    await t.run()
    given = t.prompt("step:z")
    assert given.count("[Dependency context truncated]") == 2 and "One cherry." in given
    assert given.count("apple") == pytest.approx(given.count("berry"), abs=2) and given.count("apple") > 200


async def test_read_result_gives_any_finished_steps_whole_result_in_parts(trial):
    whole = "".join(f"{number} 줄\n" for number in range(9000)).strip()
    parts = []

    def read_on(request):
        if (last := request.messages[-1]).role == "tool":
            part, more, _ = last.text.rpartition("\n[")
            parts.append(part if more else last.text)
            if not more:
                return "Read it all."
        return tool("read_result", step="a", offset=len("".join(parts)))

    t = trial({"plan": plan(step("a"), step("b", "a"), step("c", "b")), "step:a": whole, "step:c": read_on})
    await t.run()
    assert "".join(parts) == whole
    assert len(parts) > 1 and all(len(each.output) <= 30_000 for each in t.of(ev.StepIterated))


async def test_read_result_is_offered_only_when_there_is_a_result_to_read(trial):
    t = trial({"plan": plan(step("a"), step("b", "a"))})
    await t.run()
    a, b = ({spec.name for spec in t.models.calls(f"step:{id}")[0].tools} for id in "ab")
    assert b - a == {"read_result"} and "fail_step" in a


@pytest.mark.parametrize(
    ("call", "told"),
    [
        (tool("read_result", step="a"), "No finished step"),
        (tool("read_result", step="nobody"), "No finished step"),
        (tool("read_file", path="missing.txt"), "missing.txt"),
        (tool("no_such_tool"), "no_such_tool"),
        (ToolCall("1", "read_file", {}, fault="The arguments were not JSON."), "not JSON"),
    ],
)
async def test_a_tools_error_goes_back_to_the_model_and_fails_nothing(trial, call, told):
    t = trial(ONE_STEP | {"step:a": [call, "Never mind."]})
    await t.run()
    result = t.models.calls("step:a")[1].messages[-1]
    assert result.answers == call and told in result.text
    assert t.of(ev.StepIterated)[0].failed and t.statuses == {"a": "completed"}


@pytest.mark.parametrize(
    ("fields", "role"),
    [
        ({}, "smart"),
        ({"model_hint": "fast"}, "fast"),
        ({"model_hint": "Vision"}, "vision"),
        ({"model_hint": "gpt-9"}, "smart"),
        ({"model_hint": "fast", "assignee": "own"}, "some/other"),
    ],
)
async def test_the_model_is_the_agents_else_the_hinted_role_else_smart(trial, fields, role):
    team = {"agents.plain": {"prompt": "Plain."}, "agents.own": {"model": "some/other"}}
    t = trial({"plan": plan(step("a", **fields))}, team | {"models.vision": "some/model"})
    await t.run()
    assert (t.models.calls("step:a")[0].role, t.step("a").model) == (role, f"{role}-model")


async def test_a_step_fails_after_200_model_turns_and_one_for_its_report(trial):
    numbers = itertools.count()
    t = trial(ONE_STEP | {"step:a": lambda _: tool("read_result", step=str(next(numbers)))})
    await t.run()
    assert (t.calls.count("step:a"), t.statuses) == (201, {"a": "failed"})
    assert "200" in t.step("a").error


async def test_a_step_fails_on_the_same_call_with_the_same_result_five_times(trial):
    t = trial(ONE_STEP | {"step:a": lambda _: tool("list_files")})
    await t.run()
    assert (t.calls.count("step:a"), t.statuses) == (
        5 + 1,
        {"a": "failed"},
    )  # The last turn is for its report.


async def test_the_same_call_is_no_repeat_once_a_file_has_changed(trial):
    edits = [(tool("write_file", path="x", content=str(n)), tool("list_files")) for n in range(6)]
    t = trial(ONE_STEP | {"step:a": [*edits, "Done."]}, {"tools.permissions": "edit"})
    await t.run()
    assert t.statuses == {"a": "completed"}


async def test_fail_step_fails_the_step_and_runs_no_later_call(trial, workspace):
    calls = (tool("fail_step", reason="There is no such file."), tool("write_file", path="x", content=""))
    t = trial(ONE_STEP | {"step:a": calls}, {"tools.permissions": "edit"})
    await t.run()
    assert (t.statuses, t.step("a").error) == ({"a": "failed"}, "There is no such file.")
    assert not (workspace / "x").exists()


async def test_calls_that_only_read_run_together_and_a_write_runs_alone(trial, workspace, monkeypatch):
    both, read_file = asyncio.Barrier(2), ReadFile.run

    async def read_when_both_have_begun(*arguments, **named):
        await both.wait()
        return await read_file(*arguments, **named)

    monkeypatch.setattr(ReadFile, "run", read_when_both_have_begun)
    for name in "ab":
        (workspace / name).write_text(f"old {name}")
    reads = [tool("read_file", path=name) for name in "abab"]
    calls = (*reads[:2], tool("edit_file", path="a", old="old", new="new"), *reads[2:])
    t = trial(ONE_STEP | {"step:a": [calls, "Done."]}, {"tools.permissions": "edit"})
    await t.run()
    begun = [isinstance(event, ev.ToolStarted) for event in t.of(ev.ToolStarted | ev.StepIterated)]
    assert begun == [True, True, False, False, True, False, True, True, False, False]
    results = t.models.calls("step:a")[1].messages[-5:]
    assert tuple(message.answers for message in results) == calls
    assert [results[place].text[:5] for place in (0, 1, 3, 4)] == ["old a", "old b", "new a", "old b"]


async def test_prompts_keep_a_stable_prefix(trial):
    turns = [tool("list_files"), tool("read_result", step="x"), "Done."]
    t = trial({"plan": plan(step("a"), step("b", "a")), "step:a": turns})
    await t.run("The shared goal")
    for before, after in itertools.pairwise(t.models.calls("step:a")):
        assert (after.messages[: len(before.messages)], after.tools) == (before.messages, before.tools)
    a, b = t.models.calls("step:a")[0], t.models.calls("step:b")[0]
    assert (a.messages[0], a.tools) == (b.messages[0], b.tools[: len(a.tools)])
    assert a.messages[1].text.partition("\n")[0] == b.messages[1].text.partition("\n")[0]
    await t.run("Another goal")
    first, second = t.models.calls("plan")
    assert (first.messages[0], first.tools) == (second.messages[0], second.tools)


async def test_a_retried_call_withdraws_its_text_and_the_step_says_why(trial):
    class Retried(Gate):
        async def passed(self, watcher):
            watcher.text("Half a rep")
            watcher.retrying("Rate limited", 2.0)
            return await super().passed(watcher)

    t = trial(ONE_STEP | {"step:a": (gate := Retried())})
    t.start()
    await t.reach(gate)
    assert (t.step("a").log, t.step("a").retrying.reason) == ([], "Rate limited")


async def test_keys_and_broken_text_reach_neither_events_nor_a_tools_result(trial, workspace, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-test-engine-12345")
    (workspace / "notes").write_text("The key is sk-test-engine-12345.")
    t = trial(ONE_STEP | {"step:a": [tool("read_file", path="notes"), "Half a pair: \ud83d"]})
    end = await t.run("Is sk-test-engine-12345 in the notes?")
    assert (
        "sk-test" not in "".join(map(ev.to_json, t.events)) + t.models.calls("step:a")[-1].messages[-1].text
    )
    assert end.answer == "Half a pair: ?"
