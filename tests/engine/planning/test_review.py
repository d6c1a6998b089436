import pytest
from msgspec.structs import replace

from dagtui import events as ev
from dagtui.commands import Cancel, EditPlan, StartPlan, Steer
from dagtui.errors import DagtuiError
from dagtui.plan.model import Step
from tests.support.scripted import command, plan, step, verdict, written

REVIEW = {"run.review_plan": True}
FIRST = plan(step("a"), step("b", "a"))


async def held(t, times=1):
    def drafts():
        return [draft for draft in t.of(ev.PlanDrafted) if draft.held]

    await t.until(lambda: len(drafts()) == times)
    return drafts()[-1].steps


async def test_the_plan_is_held_and_runs_as_the_user_left_it(trial):
    t = trial({"plan": FIRST}, REVIEW)
    t.start()
    a, _ = await held(t)
    assert (t.session.run.phase, t.calls, t.of(ev.PlanMade)) == ("reviewing", ["plan"], [])
    t.send(StartPlan((replace(a, task="Do it well", dependencies=("new",)), Step(id="new", task="Go first"))))
    await t.end()
    assert t.started == ["new", "a"] and "Do it well" in t.prompt("step:a")
    assert [each.stage for each in t.of(ev.PlanMade)[0].steps] == [1, 0]


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda a, b: (), "no steps"),
        (lambda a, b: (b,), "UNKNOWN_DEPENDENCY"),
        (lambda a, b: (replace(a, dependencies=("b",)), b), "CYCLE_DETECTED"),
        (lambda a, b: (replace(a, task=" "), b), "Step a has no task"),
    ],
)
async def test_a_faulty_edit_is_refused_and_the_plan_stays_held(trial, edit, cause):
    t = trial({"plan": FIRST}, REVIEW)
    t.start()
    steps = await held(t)
    with pytest.raises(DagtuiError, match=cause):
        t.send(StartPlan(edit(*steps)))
    t.send(StartPlan(steps))
    with pytest.raises(DagtuiError, match="No plan is waiting"):
        t.send(StartPlan(steps))
    assert (await t.end()).status == "achieved"


async def test_a_change_in_words_starts_from_the_users_edits_and_is_held_again(trial):
    t = trial({"plan": [FIRST, plan(step("c"))]}, REVIEW)
    t.start()
    a, _ = await held(t)
    t.send(EditPlan((replace(a, task="My own words"),)))
    t.send(Steer("Make it shorter"))
    t.send(StartPlan(await held(t, 2)))
    end = await t.end()
    asked = t.prompt("plan")
    assert "My own words" in asked and "Make it shorter" in asked and "Do b" not in asked
    assert (t.started, end.rounds) == (["c"], 1)


@pytest.mark.parametrize(("task", "again"), [("Do a", ["c"]), ("Do a better", ["a", "b", "c"])])
async def test_a_replan_is_held_too_and_a_kept_step_runs_again_only_if_edited(trial, task, again):
    t = trial({"plan": [FIRST, plan(step("c", "b"))], "analysis": [verdict(False, 0.1), verdict()]}, REVIEW)
    t.start()
    t.send(StartPlan(await held(t)))
    a, *others = await held(t, 2)
    t.send(StartPlan((replace(a, task=task), *others)))
    await t.end()
    assert t.started == ["a", "b", *again]


async def test_a_direct_reply_is_not_held(trial):
    assert (await trial({"plan": plan(answer="Hello.")}, REVIEW).run()).answer == "Hello."


async def test_a_plan_file_is_held_before_its_commands_run(trial, workspace):
    t = trial(settings=REVIEW, configured=False)
    t.start(plan=written(command("a", "touch made")))
    steps = await held(t)
    assert not (workspace / "made").exists()
    t.send(StartPlan(steps))
    await t.end()
    assert (workspace / "made").exists()


async def test_a_resume_holds_the_same_plan_without_paying_for_it_again(trial):
    t = trial({"plan": FIRST}, REVIEW)
    t.start()
    steps = await held(t)
    t.send(Cancel())
    assert (await t.end()).status == "cancelled"
    await t.session.resume()
    assert (await held(t, 2), t.calls) == (steps, ["plan"])
