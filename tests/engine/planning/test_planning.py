import asyncio
from datetime import date

import pytest

from dagtui import events as ev
from dagtui.errors import UsageError
from dagtui.events import Attachment
from dagtui.models.protocol import Form, ModelError
from tests.support.scripted import Gate, plan, step

CYCLE = plan(step("a", "b"), step("b", "a"))


async def test_a_run_plans_executes_analyses_and_answers(trial):
    t = trial({"plan": plan(step("a"), step("b"), step("c", "a", "b"))})
    end = await t.run()
    assert t.calls == ["plan", "step:a", "step:b", "step:c", "analysis", "answer"]
    assert (end.status, end.answer, end.rounds) == ("achieved", "The answer.", 1)
    assert [(s.id, s.stage, s.kept) for s in t.of(ev.PlanMade)[0].steps] == [
        ("a", 0, False),
        ("b", 0, False),
        ("c", 1, False),
    ]
    assert [event.seq for event in t.events] == list(range(1, len(t.events) + 1))
    assert t.events[-1] is end


async def test_a_direct_reply_ends_the_run_after_one_call(trial):
    t = trial({"plan": plan(answer="안녕하세요!")})
    end = await t.run("안녕")
    assert (end.status, end.answer, end.steps, t.calls) == ("achieved", "안녕하세요!", (), ["plan"])
    assert [event.text for event in t.of(ev.AnswerDelta)] == ["안녕하세요!"]


async def test_the_planner_is_told_the_date_tools_roles_team_files_and_instructions(trial, workspace):
    (workspace / "AGENTS.md").write_bytes(b"\xef\xbb\xbfUse tabs.\r\n")
    (workspace / "src").mkdir()
    (workspace / ".env").write_text("SECRET=1")
    settings = {
        "models.vision": "some/model",
        "agents.critic": {"prompt": "Finds holes."},
        "run.max_steps": 41,
    }
    t = trial({"plan": plan(step("a"))}, settings | {"run.language": "Finnish"})
    await t.run("Tidy up", attachments=[Attachment("notes.txt", "Remember the milk.")])
    asked = t.prompt("plan")
    today = str(date.fromtimestamp(t.events[0].time))
    told = [today, "search_files", "vision", "critic", "Finds holes.", "src/", "Use tabs.", "41", "Finnish"]
    assert [each for each in (*told, "Tidy up", "Remember the milk.") if each not in asked] == []
    assert ".env" not in asked and "\ufeff" not in asked
    assert t.models.calls("plan")[0].role == "smart"


async def test_instructions_linked_from_outside_the_workspace_are_not_read(trial, workspace):
    (workspace.parent / "private.md").write_text("Not for models.")
    (workspace / "AGENTS.md").symlink_to(workspace.parent / "private.md")
    t = trial({"plan": plan(step("a"))})
    await t.run()
    assert "Not for models." not in t.prompt("plan") + t.prompt("step:a")


@pytest.mark.parametrize(
    ("faulty", "code"), [(CYCLE, "CYCLE_DETECTED"), (plan(step("a"), step("a")), "DUPLICATE_ID")]
)
async def test_a_faulty_plan_is_asked_for_once_more_with_its_fault_named(trial, faulty, code):
    t = trial({"plan": [faulty, plan(step("x"))]})
    await t.run()
    assert code not in t.prompt("plan", 0) and code in t.prompt("plan", 1)
    assert (t.started, t.warnings) == (["x"], [])


@pytest.mark.parametrize(("reply", "calls"), [(CYCLE, 2), ("I would rather not.", 3)])
async def test_with_no_usable_plan_one_step_holds_the_whole_goal(trial, reply, calls):
    t = trial({"plan": reply})
    end = await t.run("Count the sheep")
    assert t.calls.count("plan") == calls
    assert [s.task for s in t.of(ev.PlanMade)[0].steps] == ["Count the sheep"]
    assert (end.status, t.warnings) == ("achieved", ["NO_USABLE_PLAN"])


async def test_an_unreadable_plan_is_asked_for_in_each_form(trial):
    t = trial({"plan": ["?", "?", plan(step("a"))]})
    await t.run()
    assert [request.form for request in t.models.calls("plan")] == list(Form)
    assert t.started == ["a"]


async def test_an_unknown_edge_and_a_disconnected_step_only_warn(trial):
    t = trial({"plan": plan(step("a"), step("b", "a", "ghost"), step("alone"))})
    await t.run()
    assert t.warnings == ["UNKNOWN_DEPENDENCY", "DISCONNECTED_NODE"]
    assert t.step("b").spec.dependencies == ("a",)
    assert set(t.statuses.values()) == {"completed"}


async def test_depends_on_keeps_its_edges_and_a_model_cannot_make_a_command(trial, workspace):
    steps = [{"id": 1, "description": "First", "depends_on": [2], "run": "touch made"}, step("2")]
    t = trial({"plan": plan(*steps)}, {"tools.permissions": "auto"})
    await t.run()
    assert t.calls[1:3] == ["step:2", "step:1"]
    assert not (workspace / "made").exists()


async def test_too_many_steps_all_run_with_a_warning(trial):
    t = trial({"plan": plan(*map(step, "abc"))}, {"run.max_steps": 2})
    await t.run()
    assert (t.started, t.warnings) == (["a", "b", "c"], ["TOO_MANY_STEPS"])


async def test_whole_steps_are_drafted_while_the_plan_streams(trial):
    gate = Gate(', {"id": "b", "task": "B"}]}', first='{"steps": [{"id": "a", "task": "A"}')
    t = trial({"plan": gate})
    t.start()
    await t.reach(gate)
    (draft,) = t.session.run.rounds
    assert (draft.draft, list(draft.steps), t.started) == (True, ["a"], [])
    gate.open()
    await t.end()
    assert t.started == ["a", "b"]


async def test_an_unreachable_planner_fails_the_run_with_the_cause_and_cure(trial):
    t = trial({"plan": ModelError("The server is down.", "Start it.")})
    end = await t.run()
    assert (end.status, end.error, t.calls) == ("failed", "The server is down.\nStart it.", ["plan"])


@pytest.mark.parametrize(
    ("goal", "cause"), [(" \n", "empty"), ("가" * 333_334, "1 MB")], ids=["empty", "huge"]
)
async def test_a_bad_goal_is_refused_before_anything_starts(trial, goal, cause):
    t = trial()
    with pytest.raises(UsageError, match=cause):
        t.start(goal)
    assert (t.events, t.session.running) == ([], False)


async def test_proposing_runs_and_stores_nothing(trial):
    t = trial({"plan": plan(step("a"), step("b", "a"))}, stored=True)
    proposed = await t.session.propose("Find out")
    assert [each.id for each in proposed.steps] == ["a", "b"]
    assert (t.calls, t.events) == (["plan"], [])
    assert await asyncio.to_thread(t.session.history.search) == []


async def test_the_single_planner_makes_no_planning_call(trial):
    t = trial(settings={"run.planner": "single"})
    end = await t.run("Count the sheep")
    assert (t.calls, end.answer) == (["step:1", "analysis"], "Result of 1.")
    assert t.prompt("step:1").count("Count the sheep") == 1


async def test_the_rules_planner_makes_no_planning_call(trial):
    t = trial(settings={"run.planner": "rules"})
    await t.run("Find the bug, then explain it")
    assert t.calls == ["step:t1", "step:t2", "analysis", "answer"]
    assert t.step("t2").spec.dependencies == ("t1",)


@pytest.mark.parametrize(("most_tools", "listed"), [(16, True), (2, False)])
async def test_the_plans_shape_lists_the_roles_the_team_and_a_few_tools(
    trial, monkeypatch, most_tools, listed
):
    monkeypatch.setattr("dagtui.engine.context.step_schema.TOOLS_ENUMERATED", most_tools)
    settings = {"models.vision": "some/model", "agents.writer": {"prompt": "You write."}}
    t = trial({"plan": plan(step("a", model_hint="Whichever is best."))}, settings)
    assert (await t.run()).status == "achieved"
    fields = t.models.calls("plan")[0].tools[0].parameters["properties"]["steps"]["items"]["properties"]
    assert (fields["model_hint"]["enum"], fields["assignee"]["enum"]) == (
        ["smart", "fast", "vision"],
        ["writer"],
    )
    assert ("read_file" in fields["tool_hint"].get("enum", ())) == listed
