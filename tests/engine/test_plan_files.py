import asyncio
import json

import pytest

from dagtui import events as ev
from dagtui.commands import RetryStep, Steer, StopStep
from dagtui.plan.files import load_plan
from tests.support.scripted import Gate, ScriptedModels, command, plan, step, verdict, written


async def test_commands_run_unasked_with_no_model_and_the_final_result_is_the_answer(trial):
    t = trial(configured=False)
    steps = [command("a", "echo 하나"), command("b", 'cat "$DAGTUI_RESULTS/a"; echo two', "a")]
    end = await t.run(plan=written(*steps))
    assert (end.status, end.answer, end.usage) == ("achieved", "하나\ntwo", ev.Usage())
    assert not t.of(ev.ApprovalAsked | ev.Analysed)


async def test_several_final_results_come_under_their_ids_in_fences_they_cannot_close(trial):
    steps = [
        command("first", "echo hidden"),
        command("a", "echo '```'", "first"),
        command("b", "true", "first"),
    ]
    end = await trial(configured=False).run(plan=written(*steps))
    assert end.answer == "**a**\n\n````\n```\n````\n\n---\n\n**b**\n\n(no output)"


async def test_a_non_zero_exit_fails_the_step_and_keeps_its_output(trial):
    t = trial(configured=False)
    steps = [command("a", "echo broken; exit 3"), command("b", "true", "a"), command("c", "echo fine")]
    end = await t.run(plan=written(*steps))
    assert (end.status, t.statuses) == ("not_achieved", {"a": "failed", "b": "skipped", "c": "completed"})
    assert (t.step("a").result, t.step("b").blocked_by) == ("broken\n", "a")
    assert "status 3: broken" in end.answer and "fine" in end.answer


@pytest.mark.parametrize(
    "settings", [{"tools.permissions": "read-only"}, {"tools.deny": ["run_command:touch *"]}]
)
async def test_read_only_and_deny_rules_stop_a_command_step(trial, workspace, settings):
    t = trial(settings=settings, configured=False)
    await t.run(plan=written(command("a", "touch made")))
    assert t.statuses == {"a": "failed"} and not (workspace / "made").exists()


async def test_a_command_step_times_out(trial, held_command):
    t = trial(settings={"run.step_timeout": 0.05}, configured=False)
    await t.run(plan=written(command("a", held_command.text)))
    assert t.statuses == {"a": "failed"} and "step_timeout" in t.step("a").error


async def test_the_answer_names_a_step_that_the_user_stopped(trial, held_command):
    t = trial(configured=False)
    t.start(plan=written(command("a", held_command.text)))
    await t.until(lambda: t.started)
    t.send(StopStep("a"))
    assert "- `a`: Stopped by the user" in (await t.end()).answer


async def test_with_a_goal_it_is_analysed_and_answered_but_never_planned(trial):
    t = trial()
    end = await t.run(plan=written(command("a", "echo 42"), step("b", "a"), goal="Is it ready?"))
    assert (t.calls, end.answer) == (["step:b", "analysis", "answer"], "The answer.")
    assert "42" in t.prompt("step:b") and "exit code 0" in t.prompt("analysis")
    assert "Is it ready?" in t.prompt("analysis")


async def test_without_a_goal_it_is_not_analysed(trial):
    t = trial()
    end = await t.run(plan=written(step("a"), step("b", "a")))
    assert (t.calls, end.status, end.answer) == (["step:a", "step:b"], "achieved", "Result of b.")


async def test_it_does_not_replan_on_its_own(trial):
    t = trial({"analysis": verdict(False, 0.1)})
    end = await t.run(plan=written(step("a"), goal="A goal"))
    assert (end.status, t.decisions) == ("not_achieved", ["stop_fixed_plan"])


async def test_the_files_own_warnings_come_once_with_its_plan(trial, workspace):
    steps = [command("a", "echo x"), command("b", "echo {item}", for_each="a"), command("alone", "true")]
    (path := workspace / "plan.json").write_text(json.dumps({"steps": steps}))
    t = trial(configured=False)
    await t.run(plan=load_plan(path))
    assert t.warnings == ["ITEM_IN_COMMAND", "DISCONNECTED_NODE"]


async def test_a_goal_with_no_model_to_judge_it_warns(trial):
    t = trial(configured=False)
    end = await t.run(plan=written(command("a", "echo one"), goal="A goal"))
    assert (end.status, end.answer, t.warnings) == ("achieved", "one", ["NOT_ANALYSED"])


async def test_a_missing_model_is_found_out_before_any_command_runs(trial):
    t = trial(configured=False)
    end = await t.run(plan=written(command("a", "true"), step("b", "a")))
    assert (end.status, t.started) == ("failed", []) and "No model is set" in end.error


@pytest.mark.parametrize(
    ("faulty", "code"),
    [
        ([command("b", "true", "nobody")], "UNKNOWN_DEPENDENCY"),
        ([command("b", "true", "c"), command("c", "true", "b")], "CYCLE_DETECTED"),
        ([command("a", "false")], "DUPLICATE_ID"),
    ],
)
async def test_a_faulty_plan_runs_nothing(trial, faulty, code):
    t = trial()
    end = await t.run(plan=written(command("a", "true"), *faulty))
    assert (end.status, t.started) == ("failed", []) and code in end.error


async def test_a_follow_up_replans_with_smart_and_keeps_the_commands_result(trial):
    t = trial({"step:b": (held := Gate()), "plan": plan(step("d", "a"))})
    t.start(plan=written(command("a", "echo 42"), step("b", "a"), command("c", "true", "b")))
    await t.reach(held)
    t.send(Steer("Do something else"))
    await t.until(lambda: t.step("c").finished)
    held.open()
    assert (await t.end()).status == "achieved"
    assert t.started == ["a", "b", "d"] and "42" in t.prompt("step:d")


async def test_with_no_model_a_follow_up_is_refused_and_the_plan_goes_on(trial, held_command):
    t = trial(configured=False)
    t.start(plan=written(command("a", held_command.text), command("b", "echo went on", "a")))
    await t.until(lambda: t.started)
    t.send(Steer("Do something else"))
    await t.until(lambda: t.of(ev.FollowUpRefused))
    held_command.release()
    assert (await t.end()).answer == "went on"
    (refused,) = t.of(ev.FollowUpRefused)
    assert refused.text == "Do something else" and "No model is set" in refused.reason


async def test_editing_a_command_step_changes_its_command(trial):
    t = trial(configured=False)
    await t.run(plan=written(command("a", "false")))
    end = await t.resume(retry=RetryStep("a", task="echo mended"))
    assert (end.status, end.answer, t.warnings) == ("achieved", "mended", [])


async def test_a_failed_step_leaves_the_goal_unachieved_whatever_the_model_says(trial):
    t = trial()
    end = await t.run(plan=written(command("a", "true"), command("b", "false"), goal="Is it ready?"))
    assert (end.status, t.of(ev.Analysed)[0].achieved) == ("not_achieved", False)
    assert "Step b did not complete" in end.answer


async def test_a_command_does_not_wait_for_the_model_of_an_agent_beside_it(trial):
    loaded = asyncio.Event()

    class SlowToLoad(ScriptedModels):
        async def describe(self, role):
            await loaded.wait()
            return await super().describe(role)

    t = trial(models=SlowToLoad())
    t.start(plan=written(step("a"), command("b", "true")))
    await t.until(lambda: t.of(ev.StepCompleted))
    loaded.set()
    assert (await t.end()).status == "achieved" and t.started == ["b", "a"]
