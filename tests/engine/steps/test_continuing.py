"""What a step keeps when it goes on from its last turn after a resume."""

import pytest

from dagtui import events as ev
from dagtui.commands import AnswerQuestion, Cancel, UndoChanges
from dagtui.engine.context import evidence
from dagtui.engine.prompts import prompt
from dagtui.models.protocol import ModelError
from dagtui.state import fold
from tests.support.scripted import Gate, plan, step, tool, verdict

ONE_STEP = {"plan": plan(step("a"))}
AUTO = {"tools.permissions": "auto"}


async def quit_at(t, *gates):
    await t.reach(*gates)
    t.send(Cancel())
    await t.end()


@pytest.mark.parametrize("cut_off", [True, False])
async def test_a_step_whose_last_report_never_came_is_not_still_told_to_give_it(trial, cut_off):
    """It would obey, and its report of failure would be taken for a result."""
    report = Gate() if cut_off else ModelError("Down.")
    t = trial(ONE_STEP | {"step:a": [*[tool("list_files")] * 5, report, "Done."], "analysis": verdict(False)})
    t.start()
    await (quit_at(t, report) if cut_off else t.end())
    await t.resume()
    *_, stopped, continued = t.models.calls("step:a")
    assert not stopped.tools_allowed and continued.tools_allowed
    assert continued.messages == stopped.messages[:-1]


async def test_an_answer_that_the_step_had_not_yet_taken_reaches_it(trial):
    held = Gate()
    script = {
        "plan": plan(step("a"), step("b")),
        "step:a": [tool("ask_user", question="Which port?"), "Done."],
        "step:b": [held, "Done."],
    }
    t = trial(script, {"run.max_concurrency": 1}, profile="full")
    t.start()
    await t.reach(held)
    t.send(AnswerQuestion(t.of(ev.QuestionAsked)[0].id, "8123"))
    await quit_at(t)
    await t.resume()
    assert t.prompt("step:a").count("8123") == 1


async def test_it_stays_with_the_member_of_the_team_who_began_it(trial):
    team = {"agents.reader": {"prompt": "Read."}, "agents.writer": {"prompt": "Write."}}
    script = {
        "plan": plan(step("a"), step("b", "a")),
        "step:b": [tool("list_files"), held := Gate(), "Done."],
    }
    t = trial(script, team | {"run.scheduler": "least-busy"})
    t.start()
    await quit_at(t, held)
    await t.resume()
    assert [event.assignee for event in t.of(ev.StepStarted) if event.step == "b"] == ["writer", "writer"]


async def test_it_is_not_told_that_a_change_is_gone_once_it_has_made_it_again(trial):
    write, held = tool("write_file", path="x", content="x"), [Gate(), Gate()]
    t = trial(ONE_STEP | {"step:a": [write, held[0], write, held[1], "Done."]}, AUTO, stored=True)
    t.start()
    await quit_at(t, held[0])
    await t.session.submit(UndoChanges())
    t.task = await t.session.resume()
    await quit_at(t, held[1])
    await t.resume()
    assert len(t.of(ev.FileChanged)) == 2
    assert t.prompt("step:a").count(prompt("resumed_undone", paths="x")) == 1


async def test_a_command_from_before_the_resume_keeps_a_re_plan_from_running_the_step_again(trial, workspace):
    call, held = tool("run_command", command="echo once >> log"), Gate()
    script = {"step:a": [call, held, "Done.", call, "Done."], "analysis": [verdict(False, 0.1), verdict()]}
    t = trial(ONE_STEP | script, AUTO)
    t.start()
    await quit_at(t, held)
    await t.resume()
    assert (workspace / "log").read_text() == "once\n"


@pytest.mark.parametrize("continued", [True, False])
async def test_the_pages_that_it_fetched_before_are_still_its_sources(trial, continued):
    t = trial(ONE_STEP)
    await t.run()
    events = [
        *t.events[: t.of(ev.StepStarted)[0].seq],
        ev.StepIterated(1, "a", "fetch_url", {}, "A page.", sources=("http://localhost/page",)),
        ev.StepsReset(1, ("a",), continued=("a",) * continued),
        ev.StepStarted(1, "a", continued=continued),
        ev.StepCompleted(1, "a", ev.StepStatus.COMPLETED, "Done."),
    ]
    assert evidence.sources(fold(events).last_round.steps.values()) == ["http://localhost/page"] * continued


async def test_if_it_then_fails_the_planner_is_told_what_it_did_before_the_resume(trial):
    replies = [tool("write_file", path="x", content="x"), held := Gate(), tool("fail_step", reason="No.")]
    script = {"plan": [plan(step("a")), plan(step("b"))], "analysis": [verdict(False, 0.1), verdict()]}
    t = trial(script | {"step:a": replies}, AUTO)
    t.start()
    await quit_at(t, held)
    await t.resume()
    assert "changed x" in t.prompt("plan")
