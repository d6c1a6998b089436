from dagtui import events as ev
from dagtui.events import Decision
from tests.support.scripted import plan, step, tool, verdict

AGAIN = {"analysis": [verdict(False, 0.3, "The figures are missing."), verdict()]}
GIVE_UP = tool("fail_step", reason="No luck.")


def second_round(t):
    return [(s.id, s.kept, s.dependencies) for s in t.of(ev.PlanMade)[1].steps]


async def test_the_planner_gets_the_reasoning_and_500_characters_of_each_step(trial):
    plans = [plan(step("a"), step("b")), plan(step("c"))]
    t = trial(AGAIN | {"plan": plans, "step:a": "x" * 497 + "ENDBEYOND", "step:b": GIVE_UP})
    await t.run()
    asked = t.prompt("plan")
    told = ["The figures are missing.", "a (completed)", "Do a", "x" * 497 + "END", "b (failed)", "No luck."]
    assert [each for each in told if each not in asked] == [] and "BEYOND" not in asked


async def test_completed_steps_are_kept_and_new_ones_may_depend_on_them(trial):
    t = trial(AGAIN | {"plan": [plan(step("a"), step("b")), plan(step("c", "a"))], "step:b": GIVE_UP})
    end = await t.run()
    assert second_round(t) == [("a", True, ()), ("c", False, ("a",))]
    assert "Result of a." in t.prompt("step:c") and "Result of a." in t.prompt("analysis")
    assert t.started == ["a", "b", "c"]
    assert [(s.id, s.result) for s in end.steps] == [("a", "Result of a."), ("c", "Result of c.")]


async def test_a_restated_step_is_not_paid_for_again(trial):
    first = [step("a"), step("b", "a")]
    t = trial(AGAIN | {"plan": [plan(*first), plan(*first, step("c", "b"))]})
    await t.run()
    assert t.started == ["a", "b", "c"]


async def test_a_restated_step_runs_again_if_a_dependency_does(trial):
    t = trial(AGAIN | {"plan": [plan(step("a"), step("b", "a")), plan(step("new"), step("b", "a", "new"))]})
    await t.run()
    assert t.started == ["a", "b", "new", "b"]


async def test_with_nothing_else_to_run_restated_steps_that_only_read_run_again(trial):
    t = trial(AGAIN | {"plan": plan(step("a")), "step:a": [tool("list_files"), "Nothing.", "Something."]})
    end = await t.run()
    assert (t.started, end.status, t.step("a").result) == (["a", "a"], "achieved", "Something.")


async def test_with_nothing_else_to_run_a_restated_step_that_wrote_stops_the_run(trial):
    script = {"plan": plan(step("a")), "step:a": [tool("write_file", path="x", content="x"), "Written."]}
    t = trial(AGAIN | script, {"tools.permissions": "edit"})
    end = await t.run()
    assert (t.started, end.status, end.rounds) == (["a"], "not_achieved", 1)
    assert t.decisions == [Decision.STOP_NOTHING_NEW]


async def test_a_new_step_owns_a_kept_steps_id(trial):
    plans = [plan(step("a"), step("b", "a")), plan(step("a", task="Something else"), step("c", "a", "b"))]
    t = trial(AGAIN | {"plan": plans, "step:a": ["Old.", "New."]})
    await t.run()
    assert second_round(t)[:3] == [("r1.a", True, ()), ("b", True, ("r1.a",)), ("a", False, ())]
    assert (t.step("r1.a").result, t.step("a").result) == ("Old.", "New.")
    assert "New." in t.prompt("step:c") and "Old." not in t.prompt("step:c")


async def test_a_discarded_result_stays_in_its_own_round_only(trial):
    t = trial(AGAIN | {"plan": [plan(step("a"), step("b")), plan(step("c"), discard=["a"])]})
    await t.run()
    assert list(t.statuses) == ["b", "c"]
    assert "Result of a." not in t.prompt("analysis") + t.prompt("answer")
    assert t.session.run.rounds[0].steps["a"].result == "Result of a."


async def test_a_failed_step_that_is_planned_again_is_told_what_it_changed(trial):
    turns = [tool("write_file", path="half.txt", content="x"), GIVE_UP, "Done."]
    t = trial(AGAIN | {"plan": plan(step("a")), "step:a": turns}, {"tools.permissions": "edit"})
    await t.run()
    assert "changed half.txt" in t.prompt("plan") and "changed half.txt" in t.prompt("step:a")
    assert [attempt.status for attempt in t.step("a").earlier] == ["failed"]
