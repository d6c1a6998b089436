import pytest

from dagtui import events as ev
from dagtui.events import Decision
from dagtui.models.protocol import ModelError
from tests.support.scripted import plan, step, tool, verdict

ONE_ROUND = {"run.max_rounds": 1}
NEW_EACH_TIME = [plan(step(name)) for name in "abcde"]
UNSURE = verdict(False, 0.3, "Something is missing.")


@pytest.mark.parametrize(
    ("reply", "achieved", "confidence", "reasoning"),
    [
        (verdict("false", "85%", "Why."), False, 0.85, "Why."),
        (verdict("True", "0.7", "Why."), True, 0.7, "Why."),
        (verdict(True, 1.2, "Why."), True, 1.0, "Why."),
        *((verdict(False, mark, ""), False, 0.3, "") for mark in (30, "30", "3/10", 3, "3 out of 10", "0,3")),
        (verdict(False, "1/0", ""), False, 0.0, ""),
        (verdict(False, -1, ["One.", "Two."]), False, 0.0, "One.\nTwo."),
        (verdict("partly", float("nan"), None), False, 0.0, ""),
        ({"Achieved": True}, True, 0.0, ""),
        ({"result": verdict(True, "high", "Why.")}, True, 0.9, "Why."),
        (
            '<think>achieved: true?</think>```json\n{"achieved": false, "confidence": 0.5}\n```',
            False,
            0.5,
            "",
        ),
        ('{"achieved": true, "confidence": 0.9, "reasoning": "It is cut o', True, 0.9, "It is cut o"),
        ("**Achieved**: no\nConfidence: 40%\nReasoning: Nothing was read.", False, 0.4, "Nothing was read."),
        ("It looks fine to me.", False, 0.0, "Could not parse analysis response"),
    ],
)
async def test_odd_verdicts_are_read(trial, reply, achieved, confidence, reasoning):
    t = trial({"plan": plan(step("a")), "analysis": reply}, ONE_ROUND)
    await t.run()
    (analysis,) = t.of(ev.Analysed)
    assert (analysis.achieved, analysis.confidence, analysis.reasoning) == (achieved, confidence, reasoning)


async def test_the_analysis_sees_10000_characters_of_each_result(trial):
    t = trial({"plan": plan(step("a"), step("b")), "step:a": "x" * 9997 + "END" + "BEYOND"})
    await t.run("The goal")
    asked = t.prompt("analysis")
    assert "x" * 9997 + "END" in asked and "BEYOND" not in asked
    assert "The goal" in asked and "Result of b." in asked


async def test_the_analysis_sees_what_the_tools_recorded(trial):
    calls = (tool("write_file", path="made.txt", content="x"), tool("run_command", command="exit 3"))
    t = trial({"plan": plan(step("a")), "step:a": [calls, "All tests pass."]}, {"tools.permissions": "auto"})
    await t.run()
    assert "changed made.txt" in t.prompt("analysis") and "exit 3 (exit code 3)" in t.prompt("analysis")
    assert "Changed in made.txt:\n+x" in t.prompt("analysis")


async def test_the_analysis_is_told_when_nothing_was_written(trial):
    t = trial({"plan": plan(step("a")), "step:a": "I fixed it."})
    await t.run()
    assert "No change to a file was recorded" in t.prompt("analysis")


async def test_achieved_answers_however_unsure(trial):
    t = trial({"plan": NEW_EACH_TIME, "analysis": verdict(True, 0.1)}, ONE_ROUND)
    assert (await t.run()).status == "achieved"


@pytest.mark.parametrize(("settings", "rounds"), [({}, 3), (ONE_ROUND, 1), ({"run.max_rounds": 4}, 4)])
async def test_max_rounds_counts_the_first_plan(trial, settings, rounds):
    t = trial({"plan": NEW_EACH_TIME, "analysis": UNSURE}, settings)
    end = await t.run()
    assert (end.status, end.rounds, t.calls.count("plan")) == ("not_achieved", rounds, rounds)
    assert t.decisions == [Decision.REPLAN] * (rounds - 1) + [Decision.STOP_OUT_OF_ROUNDS]
    assert [(each.round, each.reason) for each in t.of(ev.Replanning)] == [
        (number, "Something is missing.") for number in range(2, rounds + 1)
    ]


async def test_confidence_at_the_threshold_stops(trial):
    t = trial({"plan": NEW_EACH_TIME, "analysis": [verdict(False, 0.79), verdict(False, 0.8)]})
    await t.run()
    assert t.decisions == [Decision.REPLAN, Decision.STOP_CONFIDENT]


@pytest.mark.parametrize("planner", ["single", "rules"])
async def test_a_plan_without_a_planning_model_does_not_replan_on_its_own(trial, planner):
    t = trial({"analysis": UNSURE}, {"run.planner": planner})
    assert (await t.run()).status == "not_achieved"
    assert t.decisions == [Decision.STOP_FIXED_PLAN] and "plan" not in t.calls


async def test_a_failed_analysis_call_keeps_the_results_and_a_resume_makes_only_that_call(trial):
    t = trial({"plan": plan(step("a")), "analysis": [ModelError("The server is down."), verdict()]})
    end = await t.run()
    assert end.status == "failed" and "Result of a." in end.answer
    assert (await t.resume()).status == "achieved"
    assert t.calls == ["plan", "step:a", "analysis", "analysis"]
