import pytest

from dagtui.commands import MessageStep, Pause, RetryStep, StopStep
from dagtui.events import Paused, RunStatus, StepStatus
from tests.support import scripted
from tests.support.scripted import Gate, ScriptedModels, plan, prompt_of, tool
from tests.support.user import User
from tests.ui.graph import states
from tests.ui.graph.stage import DIAMOND, Stage, step


@pytest.fixture
def stage(tmp_path):
    return Stage(tmp_path)


async def test_a_running_step_can_be_messaged_and_stopped(stage):
    async with stage.plan(DIAMOND).start("top").showing():
        # In one burst: the letters of the message are keys of the graph too.
        await stage.press("r", "u", "y", "m", *"retry x 한글", "enter", "x", "p")
        assert stage.asked == [MessageStep("top", "retry x 한글"), StopStep("top"), Pause(True)]


async def test_a_step_that_has_ended_can_be_retried_undone_and_copied(stage):
    stage.plan(DIAMOND).start("top").change("top", "cart.py", states.DIFF).end("top")
    async with stage.start("left").fail("left", "No luck").finish().showing():
        await stage.press("x", "m", "p", "u", "y", "r")
        assert stage.asked == [("copy", "No luck"), RetryStep("left")]
        stage.asked.clear()
        await stage.press("up", "u", "y", "r")
        assert "Retry top?" in stage.screen
        await stage.press("escape")
        assert stage.asked == [("undo", "top"), ("copy", "Result of top.")]
        await stage.press("r", "enter")
        assert stage.asked[-1] == RetryStep("top")


async def test_retrying_a_blocked_step_offers_the_step_that_failed(stage):
    stage.plan(DIAMOND).start("top").fail("top", "No luck")
    for name, blocker in (("left", "top"), ("right", "top"), ("end", "left")):
        stage.end(name, status=StepStatus.SKIPPED, blocked_by=blocker)
    async with stage.finish().showing():
        await stage.press("end", "r")
        assert "Retry top?" in stage.screen
        assert "It blocks end." in stage.screen
        await stage.press("enter")
        assert stage.asked == [RetryStep("top")]


async def test_the_pause_key_is_named_for_what_it_will_do(stage):
    async with stage.plan(DIAMOND).showing((140, 30)):
        await stage.press("enter")
        assert "p pause" in stage.screen
        await stage.emit(Paused(True)).show()
        assert "p continue" in stage.screen


async def test_editing_sends_only_what_changed(stage):
    async with stage.plan([step("a", task="Two\r\nlines"), step("b", "a", task="", run="ls")]).showing():
        await stage.press("e", "tab", "down", "down", "enter")
        await stage.press("e", "ctrl+j", *"more", "tab", *"openai/big", "enter")
        await stage.press("down", "e", "backspace", "backspace", "enter")
        assert "Say what the step should do." in stage.screen
        await stage.press(*"pwd", "enter")
        assert stage.asked == [
            RetryStep("a", None, "fast"),
            RetryStep("a", "Two\nlines\nmore", "openai/big"),
            RetryStep("b", "pwd", None),
        ]


async def test_a_rebound_key_works_in_the_graph_and_in_a_step(tmp_path):
    stage = Stage(tmp_path, {"keys.stop_step": "ctrl+k"})
    async with stage.plan(DIAMOND).start("top").showing():
        await stage.press("x", "ctrl+k", "enter", "x", "ctrl+k")
        assert stage.asked == [StopStep("top")] * 2
        assert "^k stop step" in stage.screen


async def test_a_replay_sends_no_command(stage):
    async with stage.plan(DIAMOND).do("top").start("left").showing():
        stage.pane.read_only = True
        await stage.press(*"xmep", "up", *"reuy", "enter", *"reuy")
        assert stage.asked == [("copy", "Result of top.")] * 2


async def test_in_the_app_a_step_is_stopped_then_edited_after_the_run_and_undone(tmp_path):
    (workspace := tmp_path / "shop").mkdir()
    gate = Gate()
    models = ScriptedModels(
        {
            "plan": plan(scripted.step("a"), scripted.step("b", "a"), scripted.step("c", "b")),
            "step:b": [gate, tool("write_file", path="new.txt", content="hi"), "Written."],
        }
    )
    user = User.of(workspace, tmp_path / "home", models, settings={"tools.permissions": "edit"})
    async with user.at_screen():
        await user.send("Goal")
        await user.until(gate.reached.is_set)
        await user.press("tab", "x")
        await user.until(lambda: not user.session.running)
        assert user.run.step(1, "b").status is StepStatus.CANCELLED

        await user.press("e", *" again", "tab", *"fast", "enter")
        await user.until(lambda: user.run.step(1, "c").result and not user.session.running)
        again = models.calls("step:b")[-1]
        assert ("Do b again" in prompt_of(again), again.role) == (True, "fast")
        assert (len(models.calls("step:a")), user.run.status) == (1, RunStatus.ACHIEVED)
        assert "attempt 2" in user.screen

        await user.press("enter", "u")
        await user.see("new.txt")
        await user.press("enter")
        await user.until(lambda: not (workspace / "new.txt").exists())
