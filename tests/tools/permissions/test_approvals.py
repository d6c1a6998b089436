import asyncio

import pytest

from dagtui.errors import DagtuiError
from dagtui.events import ApprovalAnswered, ApprovalAsked, Choice, Warned
from dagtui.settings.load import load_settings
from dagtui.settings.schema import Permissions, ToolSettings


@pytest.fixture
def bench(make):
    return make("ask", interactive=True)


async def test_without_a_screen_the_flag_is_named_and_warned_of_once(make):
    bench = make("ask")
    for word in ("a", "b"):
        said = await bench.refuses("run_command", command=f"echo {word}")
        assert "--allow 'run_command:echo *' or --permissions auto" in said
    assert "--permissions edit" in await bench.refuses("write_file", path="f", content="")
    assert (await bench.refuses("write_file", path=".env", content="")).endswith("--allow write_file:.env.")
    assert [warning.code for warning in bench.heard(Warned)] == ["PERMISSION_NEEDED"] * 3
    assert not bench.heard(ApprovalAsked)
    assert not list(bench.workspace.iterdir())
    assert await bench.step("a").confirm("for_each", "start", "30 steps") is Choice.ONCE


async def test_a_failed_edit_does_not_show_a_secret(make):
    bench = make()
    bench.put(".env", "TOKEN=hunter2\n")
    assert "hunter2" not in await bench.refuses("edit_file", path=".env", old="TOKEN=x", new="")


async def test_a_question_shows_the_diff_and_once_is_once(bench):
    path = bench.put("f", "one\n")
    task, question = await bench.asking("edit_file", path="f", old="one", new="two")
    assert (question.step, question.action, question.target) == ("a", "edit", "f")
    assert question.diff == "--- a/f\n+++ b/f\n@@ -1,1 +1,1 @@\n-one\n+two\n"
    assert path.read_text() == "one\n"
    bench.answer(question, Choice.ONCE)
    await task
    with pytest.raises(DagtuiError, match="no longer waiting"):
        bench.answer(question, Choice.ONCE)
    task, question = await bench.asking("edit_file", path="f", old="two", new="three")
    bench.answer(question, Choice.REFUSE, "Two is right.")
    assert "Two is right." in (await task).output
    assert path.read_text() == "two\n"


async def test_what_changes_while_a_question_waits_is_not_overwritten(bench, tmp_path):
    created, first = await bench.asking("write_file", path="f", content="x")
    linked, second = await bench.asking("write_file", path="sub/f", content="x")
    path = bench.put("f", "the user's")
    (bench.workspace / "sub").symlink_to(tmp_path)
    bench.answer(first, Choice.ONCE)
    bench.answer(second, Choice.ONCE)
    assert [(await task).failed for task in (created, linked)] == [True, True]
    assert path.read_text() == "the user's"
    assert not (tmp_path / "f").exists()


async def test_an_answer_settles_what_it_covers_for_this_run_only(bench):
    first, question = await bench.asking("run_command", command="echo 1")
    second, _ = await bench.asking("run_command", step="b", command="echo 2")
    other, _ = await bench.asking("run_command", step="c", command="echo 3; touch f")
    bench.answer(question, Choice.RUN)
    assert [(await task).output for task in (first, second)] == ["1", "2"]
    assert [answered.step for answered in bench.heard(ApprovalAnswered)] == ["a", "b"]
    other.cancel()
    await asyncio.wait([other])
    assert (bench.events[-1].step, bench.events[-1].choice) == ("c", Choice.REFUSE)
    bench.new_run()
    again, _ = await bench.asking("run_command", command="echo 1")
    again.cancel()


async def test_always_holds_for_later_runs_and_is_saved(bench):
    task, question = await bench.asking("run_command", command="echo 1")
    bench.answer(question, Choice.ALWAYS)
    await task
    bench.new_run()
    assert await bench.says("run_command", command="echo 2") == "2"
    assert load_settings(bench.workspace, bench.folders).tools.allow == ("run_command:echo *",)


async def test_a_change_of_mode_settles_waiting_questions(bench):
    write, _ = await bench.asking("write_file", path="f", content="x")
    command, _ = await bench.asking("run_command", command="touch g")
    bench.run.permit(ToolSettings(permissions=Permissions.EDIT))
    assert not (await write).failed
    bench.run.permit(ToolSettings(permissions=Permissions.READ_ONLY))
    assert "read-only" in (await command).output


async def test_the_engines_own_question_is_settled_by_no_rule(bench):
    task = asyncio.create_task(bench.step("a").confirm("for_each", "start", "30 steps"))
    await bench.until(lambda: bench.events)
    bench.run.permit(ToolSettings(permissions=Permissions.AUTO))
    bench.answer(bench.events[0], Choice.REFUSE)
    assert await task is Choice.REFUSE
