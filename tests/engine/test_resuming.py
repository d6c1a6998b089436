from collections import Counter

import pytest

from dagtui import events as ev
from dagtui.commands import Cancel, RetryStep, Steer, StopStep
from dagtui.errors import DagtuiError
from dagtui.models.protocol import AccountError, ModelError
from dagtui.state import fold
from tests.support.scripted import Gate, command, plan, step, tool, verdict, written

AUTO = {"tools.permissions": "auto"}
CHAIN = {"plan": plan(step("a"), step("b", "a"), step("c", "b"))}


def after_crash(fresh, events):
    """Give a trial the run as a new process would find it, had only these events been stored."""
    state = fold(events)
    state.mark_interrupted()
    fresh.session.runs = [state]
    return fresh


def up_to(events, kind):
    return events[: next(place for place, event in enumerate(events, 1) if isinstance(event, kind))]


def repeated(t):
    return [warning.message for warning in t.of(ev.Warned) if warning.code == "COMMAND_REPEATED"]


async def test_after_a_crash_at_any_event_only_the_unfinished_calls_are_made(trial):
    steps = [step("list"), step("each", for_each="list"), step("side", "list"), step("sum", "each", "side")]
    script = {"plan": plan(*steps), "step:list": "one\ntwo"}
    whole = trial(script)
    await whole.run()
    for cut in range(1, len(whole.events)):
        stored = whole.events[:cut]
        paid = {f"step:{event.step}" for event in stored if isinstance(event, ev.StepCompleted)}
        said = [event for event in stored if isinstance(event, ev.MessageAdded)]
        paid |= {f"step:{event.step}" for event in said if event.message.role == "assistant"}
        paid |= {"plan" for event in stored if isinstance(event, ev.PlanMade)}
        paid |= {"analysis" for event in stored if isinstance(event, ev.Analysed)}
        t = after_crash(trial(script), stored)
        end = await t.resume()
        assert (end.status, end.answer) == ("achieved", "The answer."), cut
        assert Counter(t.calls) == Counter(set(whole.calls) - paid), cut
        assert isinstance(t.events[0], ev.RunResumed) and t.events[0].seq == cut + 1
        assert fold([*stored, *t.events]) == t.session.run


async def test_a_step_that_starts_anew_is_told_what_it_had_done(trial):
    acts = [tool("write_file", path="notes.txt", content="x"), tool("run_command", command="echo sent")]
    t = trial(CHAIN | {"step:b": [*acts, held := Gate(), "Done."]}, AUTO)
    t.start()
    await t.reach(held)
    t.send(Cancel())
    await t.end()
    assert (await t.resume(retry=RetryStep("b"))).status == "achieved"
    assert len(t.models.calls("step:b")[-1].messages) == 2
    assert "changed notes.txt" in t.prompt("step:b") and "echo sent" in t.prompt("step:b")
    assert t.calls.count("step:a") == 1 and ["echo sent" in each for each in repeated(t)] == [True]


@pytest.mark.parametrize("last", [ev.ToolStarted, ev.StepIterated])
async def test_a_command_cut_off_by_a_crash_is_named_before_it_runs_again(trial, last):
    first = trial(configured=False)
    await first.run(plan=written(command("a", "echo sent")))
    t = after_crash(trial(configured=False), up_to(first.events, last))
    await t.resume()
    assert repeated(t) == ["Step a was cut off after it began `echo sent`, which will now run again."]
    assert t.of(ev.Warned)[0].seq < t.of(ev.ToolStarted)[0].seq


async def test_a_command_cut_off_by_its_timeout_is_named_and_one_that_exited_is_not(trial, held_command):
    first = trial(settings={"run.step_timeout": 0.05}, configured=False)
    await first.run(plan=written(command("a", held_command.text)))
    await first.resume()
    assert [held_command.text in each for each in repeated(first)] == [True]
    second = trial(configured=False)
    await second.run(plan=written(command("a", "false")))
    await second.resume()
    assert (second.started, repeated(second)) == (["a", "a"], [])


async def test_after_an_empty_account_the_failed_step_goes_on_and_repeats_no_command(trial):
    replies = [tool("run_command", command="echo sent"), AccountError("The account is empty."), "Done."]
    t = trial(CHAIN | {"step:b": replies}, AUTO)
    assert (await t.run()).status == "failed"
    assert (await t.resume()).status == "achieved"
    assert t.started == ["a", "b", "b", "c"] and (len(t.of(ev.ToolStarted)), repeated(t)) == (1, [])


async def test_a_follow_up_that_was_waiting_is_planned_for_and_the_cut_off_command_is_named(
    trial, held_command
):
    t = trial({"plan": plan(step("other"))}, {"models.smart": "some/model"})
    t.start(plan=written(command("a", held_command.text)))
    await t.until(lambda: t.of(ev.ToolStarted))
    t.send(Steer("Do something else"))
    t.send(Cancel())
    await t.end()
    await t.resume()
    assert t.started == ["a", "other"] and "Do something else" in t.prompt("plan")
    assert ["may now run again" in each for each in repeated(t)] == [True]


async def test_steps_that_failed_or_were_stopped_before_a_cancel_stand(trial):
    steps = [step("bad"), step("after", "bad"), step("stopped"), step("cut")]
    stopped, cut = Gate(), Gate()
    replies = {"step:bad": ModelError("Down."), "step:stopped": stopped, "step:cut": [cut, "Done."]}
    t = trial({"plan": plan(*steps), **replies})
    t.start()
    await t.reach(stopped, cut)
    t.send(StopStep("stopped"))
    await t.until(lambda: t.step("stopped").finished and t.step("after").finished)
    t.send(Cancel())
    await t.end()
    await t.resume()
    assert t.statuses == {"bad": "failed", "after": "skipped", "stopped": "cancelled", "cut": "completed"}


async def test_it_keeps_the_runs_own_limits_and_the_rounds_already_spent(trial):
    script = {"plan": [plan(step(id)) for id in "abcd"], "analysis": verdict(False, 0.1)}
    first = trial(script, {"run.max_rounds": 2})
    await first.run()
    t = after_crash(trial(script | {"plan": plan(step("b"))}), up_to(first.events, ev.Replanning))
    end = await t.resume()
    assert (end.rounds, t.decisions) == (2, ["replan", "stop_out_of_rounds"])


@pytest.mark.parametrize(("then", "now"), [("auto", "read-only"), ("read-only", "auto")])
async def test_permissions_are_the_narrower_of_then_and_now(trial, workspace, then, now):
    first = trial(CHAIN, {"tools.permissions": then})
    await first.run()
    replies = {"step:a": [tool("write_file", path="made", content=""), "Done."]}
    await after_crash(trial(replies, {"tools.permissions": now}), up_to(first.events, ev.PlanMade)).resume()
    assert not (workspace / "made").exists()


async def test_a_live_run_and_an_achieved_one_cannot_be_resumed(trial):
    first, second = trial(CHAIN | {"step:a": (held := Gate())}, stored=True), trial(stored=True)
    first.start()
    await first.reach(held)
    with pytest.raises(DagtuiError, match="another dagtui"):
        await second.session.resume(first.session.run.id)
    held.open()
    await first.end()
    with pytest.raises(DagtuiError, match="no step left"):
        await first.session.resume()


async def test_a_resume_takes_an_agent_as_the_settings_now_have_it(trial):
    def reply(request):
        return "Done." if request.role == "right" else AccountError("There is no such model.")

    script = {"plan": plan(step("a", assignee="writer"), step("b", "a", assignee="gone")), "step:a": reply}
    first = trial(script, {"agents.writer": {"model": "rihgt"}, "agents.gone": {"prompt": "You check."}})
    assert (await first.run()).status == "failed"
    second = trial(script, {"agents.writer": {"model": "right"}})
    second.session.runs = [fold(first.events)]
    assert (await second.resume()).status == "achieved"
    assert "You check." in second.prompt("step:b")
