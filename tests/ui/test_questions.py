"""Answering a step's question in the app."""

from dagtui import events as ev
from dagtui.history.export import export
from dagtui.settings.folders import Folders
from dagtui.settings.schema import Settings
from dagtui.ui.app import DagtuiApp
from dagtui.ui.screens.replay import ReplayScreen
from tests.support.scripted import ScriptedModels, plan, step, tool
from tests.support.user import SMALL, User


def asking(*questions):
    calls = [tool("ask_user", question=question, options=options) for question, options in questions]
    return ScriptedModels(
        {"plan": plan(step("a", title="Round")), "step:a": [*calls, "Done."]}, profile="full"
    )


def answers(user):
    return [event.text for event in user.session.events if isinstance(event, ev.QuestionAnswered)]


async def test_each_way_to_answer_even_when_the_keys_come_in_one_burst(app):
    options = ["Half up", "Half to even"]
    ways = [
        (options, ["2"], "Half to even"),
        (options, ["enter"], "Half up"),
        (options, ["down", "enter"], "Half to even"),
        (options, [*"소수 2자리", "enter"], "소수 2자리"),
        (options, ["tab", *"2 places", "enter"], "2 places"),
        (options, ["3", "enter"], "3"),
        (options, ["up", "enter"], ""),
        ([], ["enter", *"1.5", "enter"], "1.5"),
    ]
    async with app(
        models=asking(*((f"Rule {n}?", way[0]) for n, way in enumerate(ways))), size=SMALL
    ) as user:
        await user.send("Go")
        for number, (_, keys, _) in enumerate(ways):
            await user.see(f"Round asks: Rule {number}?")
            await user.press("ctrl+y", *keys)
        await user.see("Achieved")
        assert answers(user) == [answer for _, _, answer in ways]
        assert (user.typed, user.run.follow_ups) == ("", [])


async def test_a_long_question_with_nine_long_options_can_be_read_at_80x24(app):
    question = "\n".join(f"줄 {number}" for number in range(40))
    options = [f"{'아주 긴 선택지 ' * 8}끝{number}" for number in range(1, 10)]
    async with app(models=asking((question, options)), size=SMALL) as user:
        await user.send("Go")
        await user.see("Round asks")
        await user.press("ctrl+y")
        assert all(text in user.screen for text in ("줄 0", "끝1", "Or type your answer", "esc later"))
        await user.press(*["pagedown"] * 20, "up", "up")
        assert "줄 39" in user.screen and "끝9" in user.screen


async def test_a_question_can_wait_and_its_dialog_closes_when_the_run_ends(app):
    async with app(models=asking(("Which?", []))) as user:
        await user.send("Go")
        await user.see("Waiting for your answer")
        await user.press("ctrl+y", "escape")
        assert (answers(user), user.app.window_title) == ([], "Answer needed - dagtui")
        await user.press("ctrl+y")
        user.main.action_cancel()
        await user.see("Cancelled")
        assert user.app.screen is user.main
        assert "- Answer: none was given" in export(user.session.events, "markdown")


async def test_the_replay_and_the_report_keep_question_and_answer_as_text(app, home):
    question = "[bold]Up[/] or <b>even</b>?\x1b]0;x\x07"
    async with app(models=asking((question, ["*Up*"]))) as user:
        await user.send("Go")
        await user.see("Round asks")
        await user.press("ctrl+y")
        assert "[bold]Up[/] or <b>even</b>?" in user.screen
        await user.press("1")
        await user.see("Achieved")
    events = user.session.stored.events(user.run.id)
    report = export(events, "markdown")
    assert "- Asked: \\[bold\\]Up\\[/\\] or \\<b\\>even" in report and "- Answer: \\*Up\\*" in report
    assert "\x1b" not in report
    app = DagtuiApp(lambda: ReplayScreen(events, "Replay"), Settings(), Folders.at(home))
    async with User(app).at_screen() as viewer:
        await viewer.press("$")
        assert "Round asks: [bold]Up[/]" in viewer.chat and "To Round: *Up*" in viewer.chat
