import pkgutil
import re
from pathlib import Path

from dagtui.ui.actions import ACTIONS, COMMANDS
from dagtui.ui.key_list import action_names
from dagtui.ui.keys import read_keymap, to_latin_key
from dagtui.ui.screens.conversation import ConversationScreen
from tests.support.scripted import plan, step, tool


def test_every_letter_has_a_korean_twin():
    twins = {to_latin_key(f"ctrl+{chr(jamo)}") for jamo in range(0x3131, 0x3164)}
    assert {f"ctrl+{letter}" for letter in "abcdefghijklmnopqrstuvwxyz"} <= twins
    assert to_latin_key("ctrl+ㅊ") == "ctrl+c"


def test_every_flow_exists_and_every_action_is_in_the_manual():
    assert all(pkgutil.resolve_name(f"dagtui.ui.flows.{a.flow}") for a in ACTIONS.values() if a.flow)
    manual = set(re.findall(r"`([^` ]+)", (Path(__file__).parents[2] / "docs" / "keys.md").read_text()))
    assert action_names() | {f"/{name}" for name in COMMANDS} <= manual


def test_keys_are_read_as_people_write_them():
    wanted = {"history": "Ctrl+O, F3", "help": "?", "new": "shift+ctrl+n", "back": "Esc", "send": "Ctrl-S"}
    keymap, faults = read_keymap(wanted | {"histroy": "f4", "quit": "ctrl+banana"}, ACTIONS)
    assert keymap == {
        "history": "ctrl+o,f3",
        "help": "?",
        "new": "ctrl+shift+n",
        "back": "escape",
        "send": "ctrl+s",
    }
    assert "Did you mean history?" in faults[0]
    assert "ctrl+banana" in faults[1]


async def test_rebound_keys_work_and_are_the_ones_shown(app, home):
    keys = 'history = "f3"\nsend = "ctrl+s"\nnewline = "enter"\nusage = "f4"\n'
    keys += 'allow_once = "o"\nzoom = "f"\nnope = "x"'
    (home / "config.toml").write_text(f"[keys]\n{keys}")
    async with app(
        {"plan": plan(step("a")), "step:a": [tool("run_command", command="date"), "Done."]}
    ) as user:
        assert "unknown action, nope" in user.chat
        assert "f3 history" in user.screen
        await user.press("ctrl+r", "f", "enter", "b", "ctrl+s")
        await user.see("wants to run")
        assert user.run.goal == "f\nb"
        await user.press("ctrl+y")
        assert "o  Allow once" in user.screen
        await user.press("o")
        await user.see("Achieved")
        for key, title in (("f3", "History"), ("f4", "Usage")):
            await user.press(key)
            assert f"─ {title} ─" in user.screen
            await user.press("escape")
        await user.press("tab")
        await user.press("f")
        assert user.main.zoomed


async def test_the_palette_holds_every_action_that_applies_and_runs_it(app):
    async with app({"plan": plan(step("a"), step("b", "a"))}) as user:
        await user.ask("Go")
        await user.press("ctrl+p")
        listed = {choice.label for choice in user.app.screen.choices}
        missing = {action.id for action in ConversationScreen.ACTIONS if action.title not in listed}
        assert missing == {"palette", "interrupt", "cancel", "replan_now", "resume", "new_key"}
        await user.press(*"graph zoom", "enter")
        assert "─ Chat" not in user.screen
        await user.press("escape")
        assert "─ Chat" in user.screen
        await user.press("ctrl+p", *"keys", "enter")
        assert "─ Keys" in user.screen


async def test_escape_or_a_paste_returns_to_the_prompt(app):
    async with app() as user:
        await user.press("shift+tab")
        await user.press("escape", *"hi")
        assert user.typed == "hi"
        await user.press("tab")
        await user.paste(" there")
        assert (user.typed, user.app.focused) == ("hi there", user.main.prompt)


async def test_an_action_gives_up_a_key_that_the_user_gave_to_another(app, home):
    (home / "config.toml").write_text('[keys]\nhistory = "ctrl+y"\nzoom = "ctrl+n"\nrename = "ctrl+p"')
    async with app() as user:
        await user.press("ctrl+y")
        assert "─ History ─" in user.screen
        await user.press("escape")
        await user.press("tab")
        await user.press("ctrl+n")
        assert user.main.zoomed
        await user.press("ctrl+p")
        assert "/new" in user.screen
        assert "^n or /new" not in user.screen
