import pytest

from dagtui.errors import UsageError
from dagtui.ui.chat.pane import EXAMPLES
from dagtui.ui.slash_commands import looks_like_command, read_command
from tests.support.scripted import Gate, plan, prompt_of

CHAT = {"plan": plan(answer="Hello.")}


async def test_a_burst_of_keys_is_applied_in_the_order_it_came(app):
    async with app(CHAT) as user:
        await user.press(
            *"ab하", "backspace", "한", "ㄱ", "backspace", "backspace", *"한글", "enter", *"next"
        )
        await user.see("Hello.")
        assert (user.run.goal, user.typed) == ("ab한글", "next")


async def test_many_lines_typed_or_pasted_are_one_message(app):
    async with app(CHAT) as user:
        await user.press("a", "shift+enter", "b", "ctrl+j")
        await user.ask("c\r\nd\re\x1b]0;title\x07")
        assert [run.goal for run in user.session.runs] == ["a\nb\nc\nd\ne"]


async def test_a_long_paste_is_folded_to_a_label_and_sent_whole(app):
    log = "a line of the log\n" * 1000
    async with app({"plan": plan(answer="Read.")}) as user:
        await user.paste("Why? ")
        await user.paste(log)
        assert "Why? [text 1: 18,000 characters]" in user.screen
        await user.press("backspace")
        assert user.typed == "Why? "
        await user.press("ctrl+z", *"End")
        await user.ask("")
        assert user.run.goal == f"Why? {log}End"
        await user.press("up")
        assert user.typed == user.run.goal
        await user.press("down")
        assert user.typed == ""


async def test_the_invitation_is_back_after_a_prompt_of_many_lines_is_cleared(app):
    async with app() as user:
        await user.paste("line\n" * 40)
        await user.press("ctrl+c")
        assert "Type a goal" in user.screen


async def test_up_and_down_recall_messages_but_never_replace_a_draft(app):
    async with app(CHAT) as user:
        await user.press("up")
        assert user.typed == EXAMPLES[0]
        await user.press("down")
        await user.ask("one")
        await user.ask("two\nlines")
        await user.press("up", "up")
        assert user.typed == "one"
        await user.press("down")
        assert user.typed == "two\nlines"
        await user.press("down", *"draft", "up")
        assert user.typed == "draft"


async def test_a_click_on_an_example_puts_it_in_the_prompt(app):
    async with app() as user:
        await user.click("Run the tests")
        assert user.typed == EXAMPLES[2]
        assert user.app.focused is user.main.prompt


async def test_commands_are_completed_and_a_misspelt_one_is_kept(app):
    async with app() as user:
        await user.press(*"/pe")
        assert "/permissions" in user.screen
        await user.press("tab", *"auto", "enter")
        assert user.session.settings.tools.permissions == "auto"
        await user.press(*"/hel", "enter")
        assert "─ Keys ─" in user.screen
        await user.press("escape")
        await user.send("/histroy")
        assert "Did you mean /history?" in user.chat
        assert (user.typed, user.run) == ("/histroy", None)


async def test_a_file_is_completed_and_goes_with_the_goal_or_the_follow_up(app, workspace):
    (workspace / "회의 기록.md").write_text("Ship on Friday.")
    (workspace / "cart.py").write_text("TAX = 0.1")
    (workspace / ".env").write_text("SECRET=1")
    first = Gate()
    async with app({"plan": [first, plan(answer="Read.")]}) as user:
        await user.press(*"Read @")
        await user.see("@cart.py")
        assert ".env" not in user.screen
        await user.press(*"회의", "enter")
        assert (user.typed, user.run) == ('Read @"회의 기록.md" ', None)
        await user.press("enter")
        await user.until(first.reached.is_set)
        await user.send("@cart.py를 봐")
        await user.see("Read.")
        assert all(text in prompt_of(user.models.calls("plan")[-1]) for text in ("Friday", "TAX = 0.1"))
        assert "+ cart.py" in user.chat


async def test_an_empty_goal_does_nothing_and_an_oversized_one_is_kept(app):
    async with app() as user:
        await user.send("  \n ")
        assert user.run is None
        await user.press("ctrl+c")
        await user.send(huge := ("가" * 400 + "\n") * 900)
        await user.see("over the limit of 1 MB")
        assert (user.typed, user.run) == (huge.strip(), None)


@pytest.mark.parametrize("text", ["/usr/bin is full", "/etc/hosts", " /help me", "a /help"])
def test_a_path_is_no_command(text):
    assert read_command(text) is None and not looks_like_command(text)


def test_a_command_refuses_words_that_it_would_ignore():
    with pytest.raises(UsageError, match="/new takes nothing"):
        read_command("/new parser please")


async def test_a_mention_of_no_file_gets_a_notice(app):
    async with app({"plan:*": plan(answer="Nothing.")}) as user:
        await user.send("Read @notes/gone.md")
        await user.see("names no file or folder")
