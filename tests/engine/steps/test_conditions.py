"""`retries`, `timeout`, `optional`, `when`, `confirm` and `--sample`, and what a resume runs after them."""

import random

import pytest

from dagtui import events as ev
from dagtui.commands import AnswerQuestion, Approve, Cancel
from dagtui.errors import UsageError
from dagtui.models.protocol import AccountError, ModelError
from dagtui.state.conditions import awaiting_yes
from tests.support.scripted import Gate, command, step, tool, written

GIVE_UP = tool("fail_step", reason="Unreadable.")


def listing(count):
    return command("list", f"seq {count}")


async def test_a_failed_item_is_tried_again_and_told_why(trial):
    script = {"step:each[2]": [GIVE_UP, ModelError("Down."), "Fine."], "step:each[3]": GIVE_UP}
    t = trial(script)
    end = await t.run(plan=written(listing(3), step("each", for_each="list", retries=2)))
    assert [t.started.count(f"each[{n}]") for n in (1, 2, 3)] == [1, 3, 3]
    assert (t.statuses["each[2]"], t.statuses["each[3]"], end.status) == (
        "completed",
        "failed",
        "not_achieved",
    )
    assert t.started.count("each") == 1
    assert "The last attempt at this task failed: Unreadable." in t.prompt("step:each[2]", 1)


async def test_a_fault_that_ends_the_run_is_not_retried(trial):
    t = trial({"step:a": AccountError("No credit.")})
    assert (await t.run(plan=written(step("a", retries=3)))).status == "failed"
    assert t.started == ["a"]


async def test_a_steps_own_timeout_wins_and_each_retry_has_all_of_it(trial):
    t = trial({"step:a": [Gate(), "Done."]}, {"run.step_timeout": 600})
    await t.run(plan=written(step("a", timeout=0.2, retries=1)))
    assert [end.error for end in t.of(ev.StepCompleted)] == [
        "Timed out after 0.2 s (the step's timeout).",
        None,
    ]


async def test_dependents_of_an_optional_fan_out_get_what_completed_and_are_told_of_the_rest(trial):
    t = trial({"step:each[2]": GIVE_UP})
    plan = written(
        listing(3),
        step("each", for_each="list", optional=True),
        command("shell", 'echo "$DAGTUI_FAILED"; ls "$DAGTUI_RESULTS"; cat "$DAGTUI_RESULTS/each"', "each"),
        step("agent", "each"),
        command("more", 'echo "$ITEM"', for_each="each"),
        goal="Count",
    )
    assert (await t.run(plan=plan)).status == "achieved"
    assert t.step("shell").result == (
        "each\neach\neach[1]\neach[3]\n"
        "each[1] 1\nResult of each[1].\n\neach[2] 2\n[failed: Unreadable.]\n\neach[3] 3\nResult of each[3]."
    )
    assert "Result of each[3]." in t.prompt("step:agent") and "Error: Unreadable." in t.prompt("step:agent")
    assert [child.item for child in t.step("more").children] == ["Result of each[1].", "Result of each[3]."]
    assert "each[2] (failed, which the plan allows)" in t.prompt("analysis")


CONDITIONAL = (
    command("build", "test -e ready && echo built"),
    command("ship", "echo shipped", "build"),
    command("alert", 'cat "$DAGTUI_RESULTS/ship"', "ship", when="failed"),
    command("page", "echo paged", "alert"),
    command("tidy", "echo tidied", "ship", "alert", when="always"),
)


async def test_steps_that_are_not_needed_fail_nothing(trial, workspace):
    (workspace / "ready").touch()
    t = trial()
    end = await t.run(plan=written(*CONDITIONAL))
    assert (t.started, end.status, end.answer) == (["build", "ship", "tidy"], "achieved", "tidied")
    assert (t.step("alert").cause, t.step("page").cause) == ("when", "when")


async def test_after_a_failure_they_run_and_a_resume_decides_again(trial, workspace):
    t = trial()
    assert (await t.run(plan=written(*CONDITIONAL))).status == "not_achieved"
    assert set(t.started) == {"build", "alert", "page", "tidy"}
    assert t.step("alert").result == "Skipped — build did not complete"
    (workspace / "ready").touch()
    assert (await t.resume()).status == "achieved"
    assert t.started[4:] == ["build", "ship", "tidy"]


async def test_a_cancelled_run_starts_no_step_for_a_failure(trial):
    t = trial({"step:a": (gate := Gate())})
    t.start(plan=written(step("a"), command("alert", "true", "a", when="failed")))
    await t.reach(gate)
    t.send(Cancel())
    await t.end()
    assert t.started == ["a"]


GATED = (
    command("lint", "false", optional=True),
    command("ship", "echo shipped", "lint", confirm="Ship it?"),
    command("alert", "true", "ship", when="failed"),
    command("tidy", "echo tidied", "ship", when="always"),
    step("other"),
)


async def test_with_nobody_to_ask_the_run_waits_and_a_resume_runs_only_what_waited(trial):
    t = trial(interactive=False)
    end = await t.run(plan=written(*GATED, goal="Ship"))
    assert (set(t.started), t.calls, end.status) == ({"lint", "other"}, ["step:other"], "not_achieved")
    assert "`ship`: Waits for a yes: Ship it?" in end.answer
    assert (await t.resume()).status == "not_achieved"
    with pytest.raises(UsageError, match="The steps that do are: ship"):
        await t.resume(yes=["shp"])
    assert (await t.resume(yes=["ship"])).status == "achieved"
    assert t.started[2:] == ["ship", "tidy"]


@pytest.mark.parametrize(("answer", "runs"), [("Yes", True), ("네", True), ("No", False), ("", False)])
async def test_a_confirm_is_a_question_that_holds_no_slot(trial, answer, runs):
    t = trial(settings={"run.max_concurrency": 1})
    t.start(plan=written(*GATED))
    await t.until(lambda: t.of(ev.QuestionAsked) and t.step("other").finished)
    (asked,) = t.of(ev.QuestionAsked)
    assert (asked.step, asked.question, asked.confirm, "ship" in t.started) == (
        "ship",
        "Ship it?",
        True,
        False,
    )
    t.send(AnswerQuestion(asked.id, answer))
    assert ((await t.end()).status == "achieved", "ship" in t.started) == (runs, runs)
    assert "alert" not in t.started and t.session.run.answers == []


async def test_a_sample_projects_each_fan_out_and_a_resume_does_the_rest(trial):
    t = trial({"step:first[1]": "a\nb", "step:first[2]": "c\nd"})
    plan = written(
        listing(10), step("first", for_each="list"), step("second", for_each="first"), step("sum", "second")
    )
    end = await t.run(plan=plan, sample=2)
    first, second = t.of(ev.Projected)
    assert (first.done, first.left, first.usage) == (2, 8, ev.Usage(3200, 480, pytest.approx(0.016)))
    assert (second.done, second.left, len(t.calls), end.status) == (2, 18, 4, "not_achieved")
    assert "Tried 2 of 10 items. The other 8 should take about 3.7k tokens, $0.02 and " in end.answer
    assert (await t.resume()).status == "achieved"
    assert len(t.calls) == len(set(t.calls)) == 10 + 12 + 1


async def test_the_question_before_a_large_fan_out_lists_items_and_offers_a_sample(trial):
    t = trial()
    t.start(plan=written(listing(30), step("each", for_each="list")))
    await t.until(lambda: t.of(ev.ApprovalAsked))
    (asked,) = t.of(ev.ApprovalAsked)
    assert asked.why.split("\n") == [*(f"• {item}" for item in range(1, 9)), "… and 22 more"]
    assert asked.sample == 3
    t.send(Approve(asked.id, ev.Choice.SAMPLE))
    assert ((await t.end()).status, len(t.calls)) == ("not_achieved", 3)
    assert ((await t.resume()).status, len(t.calls)) == ("achieved", 30)


async def test_a_failed_stage_of_a_pipeline_is_a_warning_or_with_stop_on_error_a_failure(trial):
    t = trial()
    await t.run(
        plan=written(
            command("lax", "false | cat"),
            command("pipe", "false | cat", stop_on_error=True),
            command("lines", "false\necho on", stop_on_error=True),
        )
    )
    assert t.statuses == {"lax": "completed", "pipe": "failed", "lines": "failed"}
    assert [(each.code, "`false`" in each.message) for each in t.of(ev.Warned)] == [("PIPELINE_FAILED", True)]


async def test_a_run_that_ended_before_its_sample_still_takes_one(trial):
    t = trial({"step:each[1]": [AccountError("No credit."), "Done."]}, {"run.max_concurrency": 1})
    assert (await t.run(plan=written(listing(9), step("each", for_each="list")), sample=2)).status == "failed"
    await t.resume()
    assert [(each.done, each.left) for each in t.of(ev.Projected)] == [(2, 7)]


def expected_to_run(steps, failing):
    """Follow the manual's rules through steps that are listed after their dependencies."""
    ends = {}
    for each in steps:
        before = [ends[name] for name in each["dependencies"]]
        if each["when"] == "failed":
            runs = any(end not in ("completed", "not needed") for end in before)
        else:
            runs = each["when"] == "always" or all(end in ("completed", "excused") for end in before)
        if runs:
            failure = "excused" if each["optional"] else "failed"
            ends[each["id"]] = failure if each["id"] in failing else "completed"
        else:
            ends[each["id"]] = "not needed" if each["when"] or "not needed" in before else "blocked"
    ran = {name for name, end in ends.items() if end in ("completed", "excused", "failed")}
    return ran, "failed" not in ends.values()


async def test_random_graphs_follow_the_rules_whether_or_not_they_stop_for_a_yes(trial):
    for seed in range(40):
        chance, steps = random.Random(seed), []
        for number in range(6):
            needs = chance.sample([each["id"] for each in steps], min(number, chance.randint(0, 2)))
            when = chance.choice([None, None, "failed", "always"]) if needs else None
            confirm = chance.choice([None, None, "Go?"])
            steps.append(
                step(f"s{number}", *needs, when=when, confirm=confirm, optional=chance.random() < 0.3)
            )
        failing = {each["id"] for each in steps if chance.random() < 0.25}
        t = trial({f"step:{name}": GIVE_UP for name in failing}, interactive=False)
        end = await t.run(plan=written(*steps))
        while asking := awaiting_yes(t.session.run):
            end = await t.resume(yes=[each.id for each in asking])
        ran, achieved = expected_to_run(steps, failing)
        assert (sorted(t.started), end.status == "achieved") == (sorted(ran), achieved), seed
