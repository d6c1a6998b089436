import pytest
from msgspec.structs import replace

from dagtui import events as ev
from dagtui.commands import AddCheck, Approve, Cancel, StartPlan, UndoChanges
from dagtui.events import Choice
from dagtui.plan.files import dump_plan, load_plan
from dagtui.plan.model import Plan
from tests.support.scripted import Gate, command, plan, step, tool, verdict, written

AUTO = {"tools.permissions": "auto"}
MAKE = tool("write_file", path="made", content="")
IS_MADE = "ls made | cat"


def checks(t):
    return [(each.step, each.passed) for each in t.of(ev.Checked)]


async def test_a_failed_check_goes_back_to_the_same_agent(trial):
    t = trial({"plan": plan(step("a", check=IS_MADE)), "step:a": ["Done.", MAKE, "Now it is."]}, AUTO)
    end = await t.run()
    assert (end.answer, end.proof, checks(t)) == ("Now it is.", "checked", [("a", False), ("a", True)])
    assert (
        IS_MADE in t.prompt("step:a", 0) and "No such file" in t.models.calls("step:a")[1].messages[-1].text
    )
    assert f"`{IS_MADE}` passed" in t.prompt("analysis")


async def test_after_three_more_tries_the_step_fails_and_the_planner_gets_the_output(trial):
    script = {"plan": [plan(step("a", check="echo why; echo because; false")), plan(step("b"))]}
    t = trial(script | {"analysis": [verdict(False, 0), verdict()]}, AUTO)
    end = await t.run()
    assert (t.calls.count("step:a"), t.of(ev.StepCompleted)[0].status, end.proof) == (4, "failed", "judged")
    assert "why\nbecause" in t.prompt("plan")


async def test_a_runs_check_overrules_the_model_and_re_plans_within_the_rounds(trial):
    script = {"plan": [plan(step("a"), check="true"), plan(step("b"))], "step:b": [MAKE, "Done."]}
    t = trial(script, AUTO | {"run.check": IS_MADE})
    end = await t.run()
    assert [each.achieved for each in t.of(ev.Analysed)] == [False, True] and end.proof == "checked"
    assert [each.command for each in t.of(ev.Checked)] == [IS_MADE, "true"] * 2
    assert "No such file" in t.prompt("plan") and IS_MADE in t.prompt("plan", 0) + t.prompt("step:a")
    never = trial({"plan": [plan(step(id)) for id in "abc"]}, {"run.check": ["false"], "run.max_rounds": 2})
    end = await never.run()
    assert (end.status, end.proof, end.rounds) == ("not_achieved", None, 2) and "`false` failed" in end.answer


async def test_a_direct_answer_does_not_get_past_the_users_check(trial):
    t = trial({"plan": plan(answer="It works already.")}, {"run.check": "false"})
    assert (await t.run()).status == "not_achieved"
    passing = trial({"plan": plan(answer="It works already.")}, {"run.check": "true"})
    assert (await passing.run()).proof == "checked"


async def test_a_plan_files_checks_run_unasked_with_the_item_and_the_result(trial):
    each = command(
        "b", 'echo "got $ITEM"', "a", for_each="a", check='grep -q "got x" "$RESULT" && [ "$ITEM" = x ]'
    )
    t = trial(configured=False)
    end = await t.run(plan=replace(written(command("a", "echo x; echo y"), each), check=("true",)))
    assert sorted(checks(t), key=str) == [("b[1]", True), ("b[2]", False), (None, True)]
    assert end.status == "not_achieved" and not t.of(ev.ApprovalAsked)


async def test_a_users_check_that_is_forbidden_has_failed(trial):
    t = trial({"plan": plan(step("a"))}, {"run.check": "true", "tools.permissions": "read-only"})
    assert (await t.run()).status == "not_achieved"
    assert t.of(ev.Checked)[0].exit_code is None and "read-only" in t.of(ev.Checked)[0].output


@pytest.mark.parametrize(
    ("choice", "ran", "proof"), [(Choice.ONCE, 3, "checked"), (Choice.REFUSE, 0, "judged")]
)
async def test_a_models_check_is_asked_about_once(trial, choice, ran, proof):
    t = trial(
        {
            "plan": plan(
                step("a", check="./run || true"), step("b", check="./run || true"), check="./run || true"
            )
        }
    )
    t.start()
    await t.until(lambda: t.session.run.questions)
    t.send(Approve(t.of(ev.ApprovalAsked)[0].id, choice))
    end = await t.end()
    assert (len(t.of(ev.ApprovalAsked)), len(checks(t)), end.proof) == (1, ran, proof)
    assert ("CHECK_SKIPPED" in t.warnings) == (not ran)


async def test_the_planners_check_for_the_run_can_be_approved(trial):
    t = trial({"plan": plan(step("a"), check="./run || true")})
    t.start()
    await t.until(lambda: t.session.run.questions)
    t.send(Approve(t.of(ev.ApprovalAsked)[0].id, Choice.ONCE))
    assert (await t.end()).proof == "checked"


async def test_a_check_that_was_edited_in_review_is_the_users(trial):
    t = trial({"plan": plan(step("a", check="./a"), check="./b")}, {"run.review_plan": True})
    t.start()
    await t.until(lambda: t.session.run.unreviewed)
    t.send(StartPlan((replace(t.session.run.unreviewed.steps[0], check="./a || true"),), ("./b || true",)))
    await t.end()
    assert checks(t) == [("a", True), (None, True)] and not t.of(ev.ApprovalAsked)


async def test_a_check_that_is_added_while_the_answer_is_written_still_decides(trial):
    t = trial({"plan": plan(step("a"), step("b")), "answer": (held := Gate())}, {"run.max_rounds": 1})
    t.start()
    await t.reach(held)
    t.send(AddCheck("false"))
    assert (await t.end()).status == "not_achieved"


async def test_one_unchecked_step_that_changed_files_leaves_the_run_judged(trial):
    script = {"step:a": [MAKE, "Done."], "step:b": [tool("write_file", path="other", content=""), "Done."]}
    t = trial(script | {"plan": plan(step("a", check="true"), step("b"))}, AUTO)
    assert (await t.run()).proof == "judged"


async def test_the_user_and_the_analysis_are_told_of_changed_and_deleted_tests(trial, workspace):
    for name in ("test_old.py", "cart.spec.ts", "latest.py"):
        (workspace / name).write_text("assert x")
    acts = [tool("edit_file", path=name, old="x", new="True") for name in ("test_old.py", "latest.py")]
    acts += [
        tool("write_file", path="test_new.py", content=""),
        tool("run_command", command="rm cart.spec.ts"),
    ]
    t = trial({"plan": plan(step("a")), "step:a": [*acts, "Done."]}, AUTO)
    await t.run()
    assert t.warnings == ["TESTS_CHANGED"] and t.of(ev.Warned)[0].message.endswith(
        ": test_old.py, cart.spec.ts."
    )
    assert "changed or deleted them: test_old.py, cart.spec.ts." in t.prompt("analysis")


@pytest.mark.parametrize("format", ["json", "toml"])
def test_a_frozen_plan_keeps_its_checks(tmp_path, format):
    frozen = Plan(steps=written(step("a", check="pytest a")).steps, check=("pytest", "ruff check"))
    (path := tmp_path / f"plan.{format}").write_text(dump_plan(frozen, format, annotated=False))
    assert load_plan(path) == frozen


async def test_a_test_file_that_only_gained_lines_is_named_as_such(trial, workspace):
    (workspace / "test_old.py").write_text("assert x\n")
    add = tool("edit_file", path="test_old.py", old="assert x\n", new="assert x\nassert y\n")
    t = trial({"plan": plan(step("a")), "step:a": [add, "Done."]}, AUTO)
    await t.run()
    assert t.of(ev.Warned)[0].message.endswith(": test_old.py (lines only added).")


async def test_the_answer_is_written_with_the_runs_checks_in_view(trial):
    t = trial({"plan": plan(step("a"), step("b"))}, {"run.check": ["echo $((400 + 61)) passed"]})
    await t.run()
    assert "461 passed" in t.prompt("answer")


async def test_the_analysis_sees_each_files_edits_together_and_in_order(trial, workspace):
    for name in "ab":
        (workspace / name).write_text("1\n")
    edits = [tool("edit_file", path=path, old=old, new=new) for path, old, new in ("a12", "b12", "a23")]
    t = trial({"plan": plan(step("a")), "step:a": [*edits, "Done."]}, AUTO)
    await t.run()
    headings = [line for line in t.prompt("analysis").splitlines() if "hanged in " in line]
    assert headings == ["Changed in a:", "Then changed in a:", "Changed in b:"]


@pytest.mark.parametrize("gives_up", [False, True])
async def test_no_model_overrules_the_check_that_a_step_failed(trial, gives_up):
    script = {"plan": plan(step("a", check="false"), step("b", check="true")), "step:b": [MAKE, "Done."]}
    script |= {"step:a": ["Done.", tool("fail_step", reason="No.")]} if gives_up else {}
    t = trial(script, AUTO | {"run.check": "true", "run.max_rounds": 1})
    end = await t.run()
    assert (end.status, end.proof) == ("not_achieved", None) and "`false`" in t.of(ev.Analysed)[0].next


async def test_a_failed_check_no_longer_counts_once_another_step_has_passed_it(trial):
    script = {"step:b": [later := Gate(MAKE), "Done."]}
    t = trial(script | {"plan": plan(step("a", check=IS_MADE), step("b", check=IS_MADE))}, AUTO)
    t.start()
    await t.until(lambda: t.of(ev.StepCompleted))
    later.open()
    assert (await t.end()).proof == "checked"


async def test_a_step_that_holds_its_changes_leaves_the_run_judged(trial):
    half = tool("write_file", path="half", content="")
    script = {"step:a": [MAKE, "Done."], "step:b": [half, tool("fail_step", reason="No.")]}
    t = trial(script | {"plan": plan(step("a", check="true"), step("b"))}, AUTO | {"run.isolation": "copies"})
    assert (await t.run()).proof == "judged" and t.session.run.held


async def review(t, edit):
    """Start the next plan that is held, with what `edit` makes of it."""
    await t.until(lambda: t.session.run.unreviewed and t.session.run.phase == "reviewing")
    t.send(StartPlan(*edit(t.session.run.unreviewed)))
    await t.until(lambda: not t.session.run.unreviewed)


@pytest.mark.parametrize("again", [plan(step("a", check="true"), check="true"), "No plan."])
async def test_a_re_plan_cannot_drop_the_checks_that_were_written_in_review(trial, again):
    t = trial({"plan": [plan(step("a")), again]}, AUTO | {"run.review_plan": True, "run.max_rounds": 2})
    t.start()
    await review(t, lambda held: ((replace(held.steps[0], check="exit 2"),), ("exit 3",)))
    await review(t, lambda held: (held.steps, None))
    assert (await t.end()).status == "not_achieved"
    ran = {each.command for each in t.of(ev.Checked) if each.round == 2}
    assert ran == ({"exit 3"} if again == "No plan." else {"exit 2", "exit 3", "true"})


@pytest.mark.parametrize(("given", "runs"), [({}, "false"), ({"check": "true"}, "true")])
async def test_a_re_plan_can_correct_its_own_check_of_a_step_but_not_leave_it_out(trial, given, runs):
    plans = [plan(step("a", check="false")), plan(step("a", **given))]
    t = trial({"plan": plans}, AUTO | {"run.max_rounds": 2})
    await t.run()
    assert {each.command for each in t.of(ev.Checked) if each.round == 2} == {runs}


async def test_a_check_that_review_gives_to_a_kept_step_runs(trial):
    script = {"plan": [plan(step("a")), plan(step("b", "a"))], "analysis": [verdict(False, 0), verdict()]}
    t = trial(script, {"run.review_plan": True})
    t.start()
    await review(t, lambda held: (held.steps, None))
    await review(t, lambda held: ((replace(held.steps[0], check="true"), held.steps[1]), None))
    await t.end()
    assert checks(t) == [("a", True)]


@pytest.mark.parametrize("during", ["analysis", "answer"])
@pytest.mark.parametrize("how", ["undo", "resume"])
async def test_the_runs_checks_run_again_if_the_folder_may_have_changed_since(trial, workspace, during, how):
    usual = {"analysis": verdict(), "answer": "Done."}[during]
    script = {
        "plan": plan(step("a"), step("b")),
        "step:a": [MAKE, "Done."],
        during: [held := Gate(usual), usual],
    }
    t = trial(script, AUTO | {"run.check": IS_MADE, "run.max_rounds": 1}, stored=True)
    t.start()
    await t.reach(held)
    if how == "undo":
        await t.session.submit(UndoChanges(step="a"))
        held.open()
        end = await t.end()
    else:
        t.send(Cancel())
        await t.end()
        (workspace / "made").unlink()
        end = await t.resume()
    assert end.status == "not_achieved" and checks(t) == [(None, True), (None, False)]


@pytest.mark.parametrize(
    ("check", "passes"), [("false\ntrue", False), ("true\ntrue\n", True), ("false; test $? = 1\n", True)]
)
async def test_each_line_of_a_check_decides(trial, check, passes):
    t = trial({}, {"run.check": check})
    await t.run(plan=written(command("a", "true")))
    assert checks(t) == [(None, passes)]


async def test_a_changed_test_is_named_among_more_changes_than_have_events(trial, workspace):
    (workspace / "test_old.py").write_text("assert x")
    t = trial({})
    await t.run(plan=written(command("a", "touch m{1..120}.py; echo pass > test_old.py")))
    assert t.warnings == ["TESTS_CHANGED"] and len(t.of(ev.FileChanged)) == 100


async def test_a_resume_that_may_not_run_a_failed_check_does_not_get_past_it(trial, workspace):
    script = {"plan": plan(step("a", check="./test")), "step:a": [MAKE, "Done.", held := Gate()]}
    t = trial(script, AUTO | {"run.isolation": "copies", "run.max_rounds": 1}, stored=True)
    t.start()
    await t.reach(held)
    t.send(Cancel())
    await t.end()
    later = trial({}, {"tools.permissions": "edit"}, stored=True, interactive=False)
    end = await later.resume(run=t.session.run.id)
    assert end.status == "not_achieved" and "not allowed to run now" in later.step("a").error
    assert later.step("a").held and not (workspace / "made").exists()
