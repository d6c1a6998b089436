"""Cancelling, pausing, and one step at a time."""

import asyncio
import logging

import pytest

from dagtui import events as ev
from dagtui.commands import Cancel, MessageStep, Pause, RetryStep, Steer, StopStep
from dagtui.errors import DagtuiError
from tests.support.scripted import Gate, plan, step, tool, verdict
from tests.support.workbench import is_running

DIAMOND = {"plan": plan(step("a"), step("b", "a"), step("c", "a"), step("d", "b", "c"))}
GIVE_UP = tool("fail_step", reason="No luck.")


async def settle():
    for _ in range(50):
        await asyncio.sleep(0)


@pytest.mark.parametrize("call", ["plan", "step:b", "analysis", "answer"])
@pytest.mark.parametrize("how", ["command", "task", "close"])
async def test_cancelling_closes_the_stream_and_stores_the_run_as_cancelled(trial, call, how):
    t = trial(DIAMOND | {call: (gate := Gate(first="So far"))}, stored=True)
    t.start()
    await t.reach(gate)
    if how == "close":
        await t.session.aclose()
    else:
        t.send(Cancel()) if how == "command" else t.task.cancel()
    await asyncio.wait([t.task])
    (end,) = t.of(ev.RunFinished)
    assert gate.dropped.is_set() and end is t.events[-1] and end.status == "cancelled"
    assert call == "plan" or "Result of a." in end.answer
    assert await asyncio.to_thread(t.session.history.load, t.session.run.id) == t.session.run
    if call == "step:b":
        assert (t.statuses["a"], t.statuses["b"], t.statuses["d"]) == ("completed", "cancelled", "cancelled")


async def test_a_task_cancelled_before_its_first_line_still_ends_the_run(trial):
    t = trial(DIAMOND)
    t.start()
    t.task.cancel()
    await asyncio.wait([t.task])
    assert (t.events[-1].status, t.session.running, t.calls) == ("cancelled", False, [])


async def test_cancelling_ends_a_steps_process(trial):
    script = {"plan": plan(step("a")), "step:a": tool("run_command", command="echo $$; exec sleep 100")}
    t = trial(script, {"tools.permissions": "auto"})
    t.start()
    await t.until(lambda: t.of(ev.ToolOutput))
    t.send(Cancel())
    with pytest.raises(DagtuiError, match="ending"):
        t.send(Steer("Too late."))
    await t.end()
    # The command is not dagtui's own child, so it may linger as a zombie until init reaps it.
    assert not is_running(int(t.of(ev.ToolOutput)[0].text))


async def test_while_paused_no_step_and_no_model_call_starts(trial):
    a, b = Gate(), Gate(tool("read_result", step="a"))
    t = trial({"plan": plan(step("a"), step("b"), step("c", "a")), "step:a": a, "step:b": [b, "Done."]})
    t.start()
    await t.reach(a, b)
    t.send(Pause())
    a.open(), b.open()
    await t.until(lambda: t.of(ev.StepIterated) and t.statuses["a"] == "completed")
    await settle()
    assert t.calls == ["plan", "step:a", "step:b"] and t.statuses["c"] == "pending"
    t.send(Pause(False))
    assert (await t.end()).status == "achieved"
    assert [event.paused for event in t.of(ev.Paused)] == [True, False]


@pytest.mark.parametrize("stopped", ["b", "d"])
async def test_stopping_a_running_or_waiting_step_leaves_the_others(trial, stopped):
    t = trial(DIAMOND | {"step:b": (gate := Gate())})
    t.start()
    await t.reach(gate)
    t.send(StopStep(stopped))
    gate.open()
    await t.end()
    after = {"b": "cancelled", "d": "skipped"} if stopped == "b" else {"b": "completed", "d": "cancelled"}
    assert t.statuses == {"a": "completed", "c": "completed", **after}
    assert t.step(stopped).error == "Stopped by the user"


async def test_a_listener_can_stop_a_step_as_soon_as_it_is_planned(trial):
    t = trial(DIAMOND)
    t.session.listen(lambda event: isinstance(event, ev.PlanMade) and t.send(StopStep("a")))
    await t.run()
    assert t.started == [] and t.statuses["d"] == "skipped"


async def test_a_message_reaches_only_its_step_even_in_its_last_turn(trial):
    t = trial(DIAMOND | {"step:b": [gate := Gate("First thoughts."), "Second thoughts."]})
    t.start()
    await t.reach(gate)
    t.send(MessageStep("b", "Look again."))
    t.send(MessageStep("d", "Use metres."))
    gate.open()
    end = await t.end()
    assert t.step("b").result == "Second thoughts." and end.rounds == 1
    assert "Look again." in t.prompt("step:b") and "Use metres." not in t.prompt("step:b")
    assert "Use metres." in t.prompt("step:d", 0) and "Look again." not in t.prompt("step:d")


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (StopStep("a"), "already ended"),
        (MessageStep("a", "Hello."), "already ended"),
        (MessageStep("b", " "), "empty"),
        (StopStep("nobody"), "no step nobody"),
        (RetryStep("b", task=" "), "empty"),
        (RetryStep("d"), "blocked by c"),
    ],
)
async def test_a_command_that_does_not_apply_is_refused_and_changes_nothing(trial, command, cause):
    t = trial(DIAMOND | {"step:b": Gate(), "step:c": GIVE_UP})
    t.start()
    await t.until(lambda: t.of(ev.StepCompleted) and t.statuses["d"] == "skipped")
    before = len(t.events)
    with pytest.raises(DagtuiError, match=cause):
        t.send(command)
    assert len(t.events) == before


async def test_a_retry_mid_run_brings_back_what_the_failure_skipped(trial):
    t = trial(DIAMOND | {"step:b": (gate := Gate()), "step:c": [GIVE_UP, "Better."]})
    t.start()
    await t.until(lambda: t.of(ev.StepCompleted) and t.statuses["d"] == "skipped")
    t.send(RetryStep("c"))
    await t.until(lambda: t.statuses["c"] == "completed")
    gate.open()
    await t.end()
    assert t.started == ["a", "b", "c", "c", "d"]
    assert [(attempt.status, attempt.error) for attempt in t.step("c").earlier] == [("failed", "No luck.")]


async def test_a_retry_stops_what_runs_downstream_and_skips_nothing(trial):
    t = trial(DIAMOND | {"step:a": ["Old.", "New."], "step:b": [gate := Gate(), "Done."]})
    t.start()
    await t.reach(gate)
    t.send(RetryStep("a"))
    await t.end()
    assert gate.dropped.is_set() and "New." in t.prompt("step:b") and "New." in t.prompt("step:c")
    assert "skipped" not in [event.status for event in t.of(ev.StepCompleted)]


@pytest.mark.parametrize("call", ["analysis", "answer"])
async def test_a_retry_while_analysing_or_answering_makes_them_again(trial, call):
    gate = Gate()
    t = trial(
        DIAMOND | {"step:d": ["Old.", "New."], call: [gate, verdict() if call == "analysis" else "Ok."]}
    )
    t.start()
    await t.reach(gate)
    t.send(RetryStep("d"))
    await t.end()
    assert gate.dropped.is_set() and "New." in t.prompt("analysis") and "New." in t.prompt("answer")


async def test_an_edit_after_the_end_is_a_new_attempt_that_runs_exactly_what_lies_downstream(trial):
    t = trial(DIAMOND | {"answer": ["First.", "Second."]}, stored=True)
    first = await t.run()
    t.models.requests.clear()
    end = await t.resume(retry=RetryStep("b", task="Do b in metres", model="fast"))
    assert t.calls == ["step:b", "step:d", "analysis", "answer"]
    assert "Do b in metres" in t.prompt("step:b") and t.models.requests[0].role == "fast"
    assert isinstance(t.events[first.seq], ev.RunResumed) and t.events[first.seq].seq == first.seq + 1
    assert (end.answer, end.rounds, end.usage.input_tokens) == ("Second.", 1, 11 * 400)
    assert [attempt.spec.task for attempt in t.step("b").earlier] == ["Do b"]


async def test_one_run_at_a_time_and_no_command_without_one(trial):
    t = trial({"plan": Gate()})
    with pytest.raises(DagtuiError, match="No run"):
        t.send(Steer("Hello."))
    t.start()
    with pytest.raises(DagtuiError, match="in progress"):
        t.start()


async def test_a_listener_that_fails_or_is_refused_does_not_harm_the_run(trial, caplog):
    t = trial(DIAMOND)
    t.session.listen(lambda event: isinstance(event, ev.Analysed) and t.send(StopStep("a")))
    t.session.listen(lambda event: isinstance(event, ev.StepCompleted) and 1 / 0)
    assert ((await t.run()).status, t.warnings) == ("achieved", ["COMMAND_REFUSED"])
    assert [record.levelno for record in caplog.records] == [logging.ERROR] * 4
    caplog.clear()
