"""Steps that add steps."""

import pytest

from dagtui import events as ev
from dagtui.commands import Cancel, RetryStep
from tests.support.scripted import Gate, plan, step, tool, verdict, written


def adding(*steps):
    return tool("add_steps", steps=list(steps))


def tools_of(t, name):
    return {spec.name for spec in t.models.calls(f"step:{name}")[0].tools}


async def test_added_steps_follow_the_caller_and_come_before_its_dependents(trial):
    scout = [adding(step("x"), step("y", "x")), "The briefing."]
    t = trial({"plan": plan(step("scout"), step("report", "scout")), "step:scout": scout}, profile="full")
    assert (await t.run()).status == "achieved"
    assert t.started == ["scout", "scout.x", "scout.y", "report"]
    (added,) = t.of(ev.StepsAdded)
    assert [(s.id, s.dependencies, s.stage) for s in added.steps] == [
        ("scout.x", ("scout",), 1),
        ("scout.y", ("scout", "scout.x"), 2),
    ]
    assert t.step("report").spec.stage == 3 and "The briefing." in t.prompt("step:scout.x")
    assert all(f"Result of scout.{name}." in t.prompt("step:report") for name in "xy")


async def test_a_second_call_may_depend_on_the_first_and_fan_out_over_the_caller(trial):
    scout = [adding(step("x")), adding(step("each", "x", for_each="scout")), "Prose.", '["a", "b"]']
    t = trial({"plan": plan(step("scout")), "step:scout": scout}, profile="full")
    await t.run()
    assert t.started == ["scout", "scout.x", "scout.each", "scout.each[1]", "scout.each[2]"]
    assert "add_steps" not in tools_of(t, "scout.each[1]")


async def test_they_are_dropped_if_the_caller_does_not_complete(trial):
    scout = [adding(step("x")), tool("fail_step", reason="No.")]
    t = trial({"plan": plan(step("scout")), "step:scout": scout}, profile="full")
    await t.run()
    assert t.statuses == {"scout": "failed"} and not t.of(ev.StepsAdded)


@pytest.mark.parametrize(
    ("steps", "told"),
    [
        ([step("x", "y"), step("y", "x")], "CYCLE_DETECTED"),
        ([step("x"), step("x")], "DUPLICATE_ID"),
        ([step("x", "nobody")], "UNKNOWN_DEPENDENCY"),
        ([step("x", "report")], "UNKNOWN_DEPENDENCY"),
        ([step("x"), {"id": "y"}], "EMPTY_STEP"),
        ([], "at least one step"),
        (["x"] * 201, "At most 200"),
    ],
)
async def test_a_fault_goes_back_to_the_model_and_adds_nothing(trial, steps, told):
    script = {
        "plan": plan(step("scout"), step("report", "scout")),
        "step:scout": [adding(*steps), "Never mind."],
    }
    t = trial(script, profile="full")
    await t.run()
    assert told in t.models.calls("step:scout")[1].messages[-1].text
    assert t.statuses == {"scout": "completed", "report": "completed"}


async def test_steps_may_be_added_three_deep(trial):
    def add_one(request):
        return "Done." if request.messages[-1].role == "tool" else adding(step("x"))

    t = trial({"plan": plan(step("a"), step("z", "a")), "step:*": add_one, "step:z": "Done."}, profile="full")
    await t.run()
    assert t.started == ["a", "a.x", "a.x.x", "a.x.x.x", "z"]
    assert "add_steps" in tools_of(t, "a.x.x") - tools_of(t, "a.x.x.x")


async def test_a_plan_file_has_the_tool_only_where_it_says_so_and_a_small_model_never(trial):
    t = trial(profile="full")
    await t.run(plan=written(step("a"), step("b", may_add_steps=True)))
    assert tools_of(t, "b") - tools_of(t, "a") == {"add_steps"}
    small = trial({"plan": plan(step("a"))})
    await small.run()
    assert not tools_of(small, "a") & {"add_steps", "ask_user"}


async def test_retrying_the_caller_takes_its_steps_out_again(trial):
    scout = [adding(step("x")), "First.", adding(step("y")), "Second."]
    t = trial({"plan": plan(step("scout"), step("report", "scout")), "step:scout": scout}, profile="full")
    await t.run()
    await t.resume(retry=RetryStep("scout"))
    assert t.statuses == dict.fromkeys(["scout", "report", "scout.y"], "completed")
    assert t.step("report").spec.dependencies == ("scout", "scout.y")


async def test_proposed_steps_outlast_a_quit(trial):
    t = trial(
        {"plan": plan(step("a")), "step:a": [adding(step("x")), held := Gate(), "Done."]}, profile="full"
    )
    t.start()
    await t.reach(held)
    t.send(Cancel())
    await t.end()
    await t.resume()
    assert t.statuses == {"a": "completed", "a.x": "completed"}


async def test_a_re_plan_keeps_added_steps(trial):
    script = {
        "plan": [plan(step("a")), plan(step("b", "a.x"))],
        "step:a": [adding(step("x")), "Done."],
        "analysis": [verdict(False, 0.1), verdict()],
    }
    t = trial(script, profile="full")
    await t.run()
    assert t.started == ["a", "a.x", "b"] and "Result of a.x." in t.prompt("step:b")


@pytest.mark.parametrize("adds_first", [True, False])
async def test_a_fan_outs_children_follow_what_its_source_adds_on_a_retry(trial, adds_first):
    adding, plain = [tool("add_steps", steps=[step("x")]), '["one"]'], ['["one"]']
    script = {"plan": plan(step("a"), step("each", "a", for_each="a"))}
    t = trial(script | {"step:a": adding + plain if adds_first else plain + adding}, profile="full")
    await t.run()
    await t.resume(retry=RetryStep("a"))
    assert t.statuses["each[1]"] == "completed"
    assert ("Result of a.x" in t.prompt("step:each[1]")) is not adds_first
