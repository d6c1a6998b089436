import pytest

from dagtui.session.demo import demo_events
from dagtui.settings.folders import Folders
from dagtui.settings.schema import Settings
from dagtui.ui.app import DagtuiApp
from dagtui.ui.screens import replay
from tests.support.scripted import ScriptedModels, make_session, plan, step
from tests.support.user import SMALL, Clock, User


@pytest.fixture
async def recording(workspace, home):
    clock = Clock()

    def slowly(request):
        clock.now += 1
        return "Done."

    models = ScriptedModels({"plan": plan(step("a", title="First"), step("b", "a")), "step:*": slowly})
    session = make_session(workspace, models, home=home, clock=clock, stored=False)
    await session.start("Tidy up")
    return session.events


def watching(events, home, wall):
    screen = lambda: replay.ReplayScreen(events, "Recording of a real run", wall)  # noqa: E731
    return User(DagtuiApp(screen, Settings(), Folders.at(home)))


async def test_a_replay_is_labelled_and_pauses_steps_and_speeds_up(recording, home):
    wall = Clock()
    async with watching(recording, home, wall).at_screen() as user:
        await user.see("Running 1 step")
        assert "Recording of a real run" in user.screen
        assert "● recording" in user.screen
        await user.press("space")
        wall.now += 100
        await user.press(".")
        assert "Paused" in user.screen
        assert "✓ First" in user.chat
        await user.press(",")
        assert "✓ First" not in user.chat
        await user.press("+", "+", "space")
        assert "4×" in user.screen
        wall.now += 0.6
        await user.see("Ended")
        assert "The answer." in user.chat
        await user.press("r", "x", "u", "0")
        assert "The answer." not in user.chat
        await user.press("$")
        assert "Achieved" in user.chat


async def test_a_recording_that_was_cut_off_ends_as_interrupted(recording, home):
    cut = recording[: next(n for n, event in enumerate(recording) if getattr(event, "step", "") == "b") + 1]
    async with watching(cut, home, Clock()).at_screen(SMALL) as user:
        await user.press("$")
        assert "Interrupted" in user.screen
        await user.press("ctrl+c")
        assert user.app.return_code == 0


async def test_the_demo_offers_no_undo(home):
    async with watching(demo_events(), home, Clock()).at_screen() as user:
        await user.press("$")
        assert "Changed 5 files" in user.chat
        assert "/undo" not in user.chat


async def test_the_demo_ends_with_its_answer_given_the_width(home):
    async with watching(demo_events(), home, Clock()).at_screen() as user:
        await user.press("$")
        assert user.main.chat.size.width > user.main.plan.size.width
