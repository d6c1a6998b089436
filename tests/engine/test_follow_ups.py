import pytest

from dagtui import events as ev
from dagtui.commands import Pause, ReplanNow, Steer
from dagtui.errors import DagtuiError
from dagtui.events import Decision
from dagtui.models.protocol import ModelError
from tests.support.scripted import Gate, plan, step, tool, verdict

SKIPPED = "Skipped — user changed requirements"
FIRST, SECOND = plan(step("a"), step("b")), plan(step("new"))


async def steered_at(t, gate, *texts):
    t.start("The goal")
    await t.reach(gate)
    for text in texts or ["Be brief."]:
        t.send(Steer(text))
        assert t.of(ev.FollowUp)[-1].text == text


async def test_while_planning_the_call_is_dropped_and_made_again(trial):
    gate = Gate(FIRST)
    t = trial({"plan": [gate, SECOND]})
    await steered_at(t, gate, "One.", "Two.")
    end = await t.end()
    assert gate.dropped.is_set() and (t.started, end.rounds) == (["new"], 1)
    for call in ("plan", "step:new", "analysis"):
        assert "The goal\n\n[User follow-up]: One.\n\n[User follow-up]: Two." in t.prompt(call)


async def test_steps_queued_for_a_slot_are_skipped_and_running_ones_finish(trial):
    gate = Gate()
    t = trial({"plan": [plan(*(step(str(n)) for n in range(1, 13)), step("z", "1")), SECOND], "step:*": gate})
    t.start()
    await t.until(lambda: len(t.started) == 5)
    t.send(Steer("Be brief."))
    skipped = [(each.step, each.status, each.error) for each in t.of(ev.StepCompleted)]
    assert skipped == [(id, "skipped", SKIPPED) for id in [*map(str, range(6, 13)), "z"]]
    gate.open()
    await t.end()
    assert t.started == [*"12345", "new"]
    assert t.statuses == dict.fromkeys([*"12345", "new"], "completed")


async def test_a_running_step_hears_it_at_its_next_turn(trial):
    gate = Gate(tool("list_files"))
    t = trial({"plan": [plan(step("a")), SECOND], "step:a": [gate, tool("read_result", step="x"), "Done."]})
    await steered_at(t, gate)
    gate.open()
    await t.end()
    assert [message.role for message in t.models.calls("step:a")[1].messages[-2:]] == ["tool", "user"]
    assert [t.prompt("step:a", turn).count("Be brief.") for turn in range(3)] == [0, 1, 1]


async def test_the_interrupted_rounds_analysis_runs_beside_the_new_plan_and_its_steps(trial):
    working, analysis, planning = Gate(), Gate(verdict(True, 1.0, "Slow thoughts.")), Gate(SECOND)
    t = trial({"plan": [FIRST, planning], "step:a": working, "analysis": [analysis, verdict()]})
    await steered_at(t, working)
    working.open()
    await t.reach(analysis, planning)
    planning.open()
    await t.until(lambda: t.statuses.get("new") == "completed")
    analysis.open()
    await t.end()
    assert [each.round for each in t.of(ev.Analysed)] == [1, 2]
    assert t.decisions == [Decision.REPLAN_FOR_USER, Decision.ANSWER]


async def test_while_analysing_it_wins_over_an_achieved_verdict_and_the_analysis_is_kept(trial):
    gate = Gate(verdict(True, 1.0))
    t = trial({"plan": [FIRST, SECOND], "analysis": [gate, verdict()]})
    await steered_at(t, gate)
    await t.until(lambda: "new" in t.started)
    gate.open()
    end = await t.end()
    assert (end.rounds, t.calls.count("analysis"), t.calls.count("answer")) == (2, 2, 1)
    assert t.session.run.rounds[0].analysis.achieved and "Be brief." in t.prompt("answer")


async def test_while_answering_the_answer_is_withdrawn_and_made_again(trial):
    gate = Gate(first="Half an ans")
    t = trial({"plan": [FIRST, SECOND], "answer": [gate, "Brief."]})
    await steered_at(t, gate)
    end = await t.end()
    assert gate.dropped.is_set() and end.answer == "Brief."
    kinds = [type(event) for event in t.of(ev.AnswerDelta | ev.AnswerReset | ev.Replanning)]
    assert kinds == [ev.AnswerDelta, ev.AnswerReset, ev.Replanning, ev.AnswerDelta]
    assert "The results cover the goal." in t.prompt("plan")


async def test_one_that_needs_no_new_step_is_answered_from_the_kept_ones(trial):
    gate = Gate()
    t = trial({"plan": [FIRST, FIRST], "answer": [gate, "Brief."]})
    await steered_at(t, gate)
    assert (await t.end()).answer == "Brief."
    assert t.started == ["a", "b"]


async def test_it_costs_no_round_of_the_budget(trial):
    gate = Gate()
    plans = [plan(step(name)) for name in "abcd"]
    t = trial({"plan": plans, "step:a": gate, "analysis": verdict(False, 0.1)}, {"run.max_rounds": 2})
    await steered_at(t, gate)
    gate.open()
    await t.end()
    assert t.decisions == [Decision.REPLAN_FOR_USER, Decision.REPLAN, Decision.STOP_OUT_OF_ROUNDS]


async def test_a_follow_up_at_any_event_is_planned_for_or_refused_outright(trial):
    script = {"plan": [plan(step("a"), step("b", "a")), SECOND]}
    whole = trial(script)
    await whole.run()
    refused = []
    for seq in range(1, len(whole.events) + 1):
        t = trial(script)

        def steer(event, t=t, seq=seq):
            if event.seq == seq:
                try:
                    t.send(Steer("Be brief."))
                except DagtuiError:
                    refused.append(seq)

        t.session.listen(steer)
        assert (await t.run()).status == "achieved"
        assert seq in refused or "[User follow-up]: Be brief." in t.prompt("plan")
    assert refused == [whole.events[-1].seq]


async def test_replan_now_stops_the_steps_that_a_follow_up_waits_for(trial):
    gate = Gate()
    t = trial({"plan": [plan(step("a")), SECOND], "step:a": gate})
    t.start()
    await t.reach(gate)
    t.send(ReplanNow())
    t.send(Pause())
    assert t.statuses == {"a": "running"}
    t.send(Steer("Be brief."))
    t.send(ReplanNow())
    assert (await t.end()).status == "achieved"
    assert gate.dropped.is_set() and t.session.run.rounds[0].steps["a"].error == "Stopped to re-plan"


async def test_a_fault_in_the_interrupted_rounds_analysis_only_warns(trial):
    gate = Gate()
    t = trial({"plan": [FIRST, SECOND], "step:a": gate, "analysis": [ModelError("Down."), verdict()]})
    await steered_at(t, gate)
    gate.open()
    assert ((await t.end()).status, t.warnings) == ("achieved", ["ANALYSIS_FAILED"])


@pytest.mark.parametrize("planner", ["single", "rules"])
async def test_it_replans_with_smart_whatever_made_the_first_plan(trial, planner):
    gate = Gate()
    t = trial({"plan": SECOND, "step:*": gate}, {"run.planner": planner})
    await steered_at(t, gate)
    gate.open()
    await t.end()
    assert t.started[-1] == "new" and t.calls.count("plan") == 1
