import pytest
from msgspec.structs import replace

from dagtui import events as ev
from dagtui.events import Decision, Phase, RunStatus, StepStatus, Usage
from dagtui.plan.model import PlannedStep
from dagtui.state import Heard, Said, fold
from dagtui.state.log import LIVE_OUTPUT_LIMIT


def spec(id, **fields):
    return PlannedStep(**{"id": id, "task": f"Do {id}", "stage": 0, "kept": False} | fields)


def after(*events):
    """Fold a run whose first plan has the steps a and b. Each event comes a second after the last."""
    opening = (ev.RunStarted("run", "talk", "A goal"), ev.PlanMade(1, (spec("a"), spec("b"))))
    numbered = enumerate((*opening, *events), 1)
    return fold(replace(event, seq=seq, time=float(seq)) for seq, event in numbered)


def ran(id, status=StepStatus.COMPLETED, round=1):
    outcome = {"result": f"Result of {id}"} if status is StepStatus.COMPLETED else {"error": "Broken"}
    return ev.StepStarted(round, id), ev.StepCompleted(round, id, status, **outcome)


def finished(status=RunStatus.CANCELLED):
    return ev.RunFinished(status, "The answer", 1, Usage(), ())


def asked(id, step):
    return ev.ApprovalAsked(1, step, id, "run_command", "run", "ls")


@pytest.mark.parametrize("events", [[], [ev.AnswerReset()]])
def test_a_run_opens_with_run_started(events):
    with pytest.raises(ValueError, match="run_started"):
        fold(events)


def test_a_steps_clock_runs_until_it_ends():
    started, completed = ran("a")
    running, done = after(started).step(1, "a"), after(started, completed).step(1, "a")
    assert (running.status, running.finished, running.elapsed(now=10)) == ("running", False, 7)
    assert (done.result, done.finished, done.elapsed(now=10)) == ("Result of a", True, 1)
    assert after().step(1, "a").elapsed(now=10) == 0


def test_the_log_keeps_text_calls_and_messages_in_order_and_matches_results_by_call():
    said, first, second, heard, last = (
        after(
            ev.StepText(1, "a", "Let me "),
            ev.StepText(1, "a", "look."),
            ev.ToolStarted(1, "a", "1", "read_file", {"path": "x"}),
            ev.ToolStarted(1, "a", "2", "read_file", {"path": "y"}),
            ev.StepMessaged(1, "a", "Hurry"),
            ev.StepIterated(1, "a", "read_file", {"path": "x"}, "No such file", "1", failed=True),
            ev.StepText(1, "a", "Done."),
        )
        .step(1, "a")
        .log
    )
    assert (said, heard, last) == (Said("Let me look."), Heard("Hurry"), Said("Done."))
    assert (first.target, first.done, first.failed, first.output) == ("x", True, True, "No such file")
    assert (second.target, second.done) == ("y", False)


def test_live_output_keeps_its_tail_until_the_result_replaces_it():
    live = [ev.ToolStarted(1, "a", "1", "run_command", {}), ev.ToolOutput(1, "a", "1", "x" * 40_000 + "end")]
    (use,) = after(*live).step(1, "a").tool_uses
    assert len(use.output) == LIVE_OUTPUT_LIMIT and use.output.endswith("end")
    (use,) = after(*live, ev.StepIterated(1, "a", "run_command", {}, "All", "1")).step(1, "a").tool_uses
    assert use.output == "All"


def test_a_retry_withdraws_the_steps_text_and_shows_until_more_comes():
    cut = [ev.StepText(1, "a", "Half"), ev.Retrying(1, "step:a", "a", "Rate limited", 2)]
    waiting, again = after(*cut), after(*cut, ev.StepText(1, "a", "Whole")).step(1, "a")
    assert (waiting.step(1, "a").retrying.reason, waiting.retrying) == ("Rate limited", None)
    assert (again.log, again.retrying) == ([Said("Whole")], None)


def test_questions_queue_oldest_first_and_leave_with_their_answer_or_their_step():
    queue = [asked("1", "b"), asked("2", "a"), asked("3", "b")]
    assert list(after(*queue).questions) == ["1", "2", "3"]
    assert list(after(*queue, ev.ApprovalAnswered(1, "b", "1", ev.Choice.ONCE)).questions) == ["2", "3"]
    assert list(after(*queue, ev.StepCompleted(1, "b", StepStatus.CANCELLED)).questions) == ["2"]


def test_one_unknown_price_makes_the_total_unknown_and_leaves_the_known_part():
    state = after(
        ev.StepStarted(1, "a", assignee="writer"),
        ev.Spent(1, "plan", None, "smart", "big", Usage(10, 1, 0.5)),
        ev.Spent(1, "step:a", "a", "fast", "small", unpriced := Usage(20, 2, None)),
    )
    assert (state.usage, state.known_cost) == (Usage(30, 3, None), 0.5)
    assert state.usage_by_role == {"smart": Usage(10, 1, 0.5), "fast": unpriced}
    assert (state.usage_by_agent, state.step(1, "a").usage) == ({"writer": unpriced}, unpriced)


def test_a_draft_is_no_round_and_goes_when_planning_starts_over():
    draft = ev.PlanDrafted(2, (spec("c"),))
    assert (len(after(draft).rounds), after(draft).last_round.number) == (2, 1)
    assert len(after(draft, ev.PhaseEntered(2, Phase.PLANNING)).rounds) == 1
    assert [list(each.steps) for each in after(draft, ev.PlanMade(2, (spec("d"),))).rounds[1:]] == [["d"]]


def test_a_held_plan_outlasts_its_attempt():
    state = after(ev.PlanDrafted(2, (spec("c"),), held=True), finished())
    assert (len(state.rounds), state.unreviewed.steps) == (1, (spec("c"),))


@pytest.mark.parametrize(
    ("then", "waiting", "kept"),
    [
        (ev.PlanDrafted(2, ()), True, 1),
        (ev.PlanMade(2, ()), False, 1),
        (ev.FollowUpRefused("More", "No model"), False, 0),
    ],
)
def test_a_follow_up_waits_until_a_plan_is_made_or_it_is_refused(then, waiting, kept):
    state = after(ev.FollowUp("More"), then)
    assert (state.follow_up_waiting, len(state.follow_ups)) == (waiting, kept)


def test_a_kept_step_brings_its_result_under_its_new_id_and_running_it_again_leaves_the_past():
    second = [*ran("a"), ev.PlanMade(2, (spec("r1.a", kept=True, kept_from="a"), spec("a")))]
    assert [after(*second).step(2, id).result for id in ("r1.a", "a")] == ["Result of a", None]
    state = after(*second, ev.StepsReset(2, ("r1.a",)), ev.StepText(2, "r1.a", "Again"))
    assert (state.step(1, "a").result, state.step(1, "a").log) == ("Result of a", [])
    assert not state.step(2, "r1.a").spec.kept


def test_a_reset_keeps_earlier_attempts_edits_only_its_first_step_and_withdraws_the_verdict():
    judged = [ev.Analysed(1, False, 0.9, "No"), ev.Decided(1, Decision.STOP_CONFIDENT)]
    reset = ev.StepsReset(1, ("a", "b"), task="Try this", model="fast")
    round_ = after(*ran("a", StepStatus.FAILED), *ran("b"), *judged, reset).last_round
    a, b = round_.steps.values()
    assert (a.status, a.spec.task, a.chosen_model, a.error) == ("pending", "Try this", "fast", None)
    assert (b.spec.task, b.chosen_model) == ("Do b", None)
    assert [(each.spec.task, each.error) for each in a.earlier] == [("Do a", "Broken")]
    assert (round_.analysis, round_.decision, round_.has_results) == (None, None, False)


def test_fanning_out_again_keeps_only_the_children_whose_item_is_the_same():
    first = [ev.FannedOut(1, "a", ("x", "y", "z")), *ran("a[1]"), *ran("a[2]")]
    round_ = after(*first, ev.FannedOut(1, "a", ("x", "other"))).last_round
    seen = [(step.id, step.item, step.finished) for step in round_.all_steps()]
    assert seen == [("a", None, False), ("a[1]", "x", True), ("a[2]", "other", False), ("b", None, False)]
    assert round_.find("a[3]") is None


def test_the_answer_is_the_deltas_since_the_last_reset():
    assert (
        after(ev.AnswerDelta("No"), ev.AnswerReset(), ev.AnswerDelta("Y"), ev.AnswerDelta("es")).answer
        == "Yes"
    )


def test_in_an_interrupted_run_nothing_runs_or_asks():
    state = after(
        ev.PhaseEntered(1, Phase.EXECUTING), ev.StepStarted(1, "a"), asked("1", "a"), ev.Paused(True)
    )
    state.mark_interrupted()
    assert (state.status, state.phase, state.paused, state.questions) == ("interrupted", None, False, {})
    assert [step.status for step in state.last_round.all_steps()] == ["cancelled", "pending"]


def test_a_resume_opens_the_run_again_and_its_clock_leaves_out_the_gap():
    state = after(finished())
    assert (state.running, state.elapsed(now=50)) == (False, 2)
    state.apply(ev.RunResumed("run", seq=4, time=100))
    assert (state.running, state.answer, state.seq, state.elapsed(now=105)) == (True, "", 4, 7)
