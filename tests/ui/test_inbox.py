"""The inbox: one key for each request, and no key that answers something unseen or re-plans the run."""

import pytest

from dagtui import events as ev
from dagtui.ui.appearance.numbered_diff import read_diff, with_context
from dagtui.ui.dialogs import inbox
from dagtui.ui.dialogs.rule_words import in_words
from dagtui.workspace.diffs import diff
from tests.support.scripted import Gate, ScriptedModels, plan, step, tool
from tests.support.user import SMALL

TWO_WRITES = {
    "plan": plan(step("a"), step("b")),
    **{f"step:{name}": [tool("write_file", path=name, content=name), "Done."] for name in "ab"},
}


def written(workspace):
    return len(list(workspace.iterdir()))


async def test_the_next_comes_up_by_itself_and_a_doubled_key_does_not_answer_it(app, workspace, monkeypatch):
    monkeypatch.setattr(inbox, "GUARD_SECONDS", 3600)
    async with app(TWO_WRITES) as user:
        await user.send("Go")
        await user.see("+1 more")
        await user.press("ctrl+y", "y", "y", "enter")
        await user.until(lambda: written(workspace))
        await user.press("a")
        assert "too soon" in user.screen
        assert (len(user.run.questions), user.typed) == (1, "")
        monkeypatch.setattr(inbox, "GUARD_SECONDS", 0)
        await user.press("y")
        await user.see("Achieved")
        assert (written(workspace), user.app.screen) == (2, user.main)


async def test_a_request_can_be_passed_over_and_comes_round_again(app):
    async with app(TWO_WRITES) as user:
        await user.send("Go")
        await user.see("+1 more")
        first, second = user.run.questions
        await user.press("ctrl+y", "ctrl+y", "y")
        await user.until(lambda: second not in user.run.questions)
        assert user.main.controller.inbox.asked.id == first


@pytest.mark.parametrize(("word", "files"), [("y", 1), ("네", 1), ("No.", 0)])
async def test_a_bare_yes_or_no_opens_the_inbox_and_never_re_plans(app, workspace, word, files):
    slow = Gate("Done.")
    script = {"plan": plan(step("a")), "step:a": [tool("write_file", path="a", content="a"), slow]}
    async with app(script) as user:
        await user.send("Go")
        await user.see("wants to write")
        await user.send(word)
        assert "Allow once" in user.screen and not written(workspace)
        await user.press("enter", *["enter"] * (not files))
        await user.until(lambda: len(user.models.calls("step:a")) == 2)
        await user.send(word)
        await user.see("was not sent")
        assert (written(workspace), user.run.follow_ups) == (files, [])


async def test_text_sent_while_a_question_waits_is_an_answer_or_a_follow_up_as_the_user_says(app):
    asks = tool("ask_user", question="Which?", options=["Up", "Even"])
    models = ScriptedModels({"plan": plan(step("a")), "step:a": [asks, asks, "Done."]}, profile="full")
    async with app(models=models) as user:
        await user.send("Go")
        await user.see("asks: Which?")
        await user.send("2")
        await user.press("escape")
        assert user.typed == "2"
        await user.press("enter", "enter")
        await user.until(lambda: len(models.calls("step:a")) == 2 and user.run.questions)
        await user.send("Leave the tests alone")
        await user.press("down", "enter")
        answers = [event.text for event in user.session.events if isinstance(event, ev.QuestionAnswered)]
        assert (answers, [one.text for one in user.run.follow_ups]) == (["Even"], ["Leave the tests alone"])


async def test_a_change_deep_among_long_lines_shows_at_once_at_80x24(app, workspace):
    (workspace / "a.txt").write_text("".join(f"{'word ' * 30}\n" for _ in range(40)) + "old\nend\n")
    calls = [tool("read_file", path="a.txt"), tool("edit_file", path="a.txt", old="old", new="new")]
    async with app({"plan": plan(step("a")), "step:a": calls}, size=SMALL) as user:
        await user.send("Go")
        await user.see("wants to edit")
        await user.press("ctrl+y")
        assert all(
            text in user.screen for text in ("41 - old", "41 + new", "editing any file in this folder")
        )


def test_a_diff_is_numbered_as_its_files_are_and_loses_no_changed_line():
    before = [f"line {number}" for number in range(1, 31)]
    before[4] = "-- a comment"
    after = [*before[:4], "++ x", "@@ -1 +1 @@", *before[5:24], *before[25:]]
    lines = read_diff(diff("a", "\n".join(before).encode(), "\n".join(after).encode()).text)
    assert [(line.sign, line.number, line.text) for line in with_context(lines, 1)] == [
        (" ", 4, "line 4"),
        ("-", 5, "-- a comment"),
        ("+", 5, "++ x"),
        ("+", 6, "@@ -1 +1 @@"),
        (" ", 7, "line 6"),
        (" ", None, "…"),
        (" ", 25, "line 24"),
        ("-", 25, "line 25"),
        (" ", 26, "line 26"),
    ]


@pytest.mark.parametrize(
    ("rules", "words"),
    [
        (["run_command:rm [*]"], ["this exact command"]),
        (["run_command:ls *", "run_unconfined:ls *"], ["`ls` with any arguments, outside the sandbox"]),
        (["read_file:.env", "fetch_url:a.example"], ["reading .env", "fetching any page of a.example"]),
        (["notes_add"], ["any call of notes_add"]),
    ],
)
def test_rules_in_words(rules, words):
    assert in_words(rules, "rm *") == words
