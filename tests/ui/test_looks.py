import re

import pytest
from textual.color import Color

from dagtui.ui.appearance.themes import load_themes, shipped_themes
from tests.support.scripted import plan, step

DARK = (shipped_themes() / "dagtui-dark.toml").read_text()


def contrast(one, other):
    def luminance(color):
        linear = (
            c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in Color.parse(color).normalized
        )
        return sum(weight * c for weight, c in zip((0.2126, 0.7152, 0.0722), linear, strict=True))

    low, high = sorted(map(luminance, (one, other)))
    return (high + 0.05) / (low + 0.05)


def test_every_shipped_theme_meets_wcag_aa_for_text(home):
    themes, faults = load_themes(home)
    assert (len(themes), faults) == (4, [])
    for theme in themes.values():
        for name, color in theme.variables.items():
            if name.startswith("text"):
                assert min(contrast(color, theme.background), contrast(color, theme.surface)) >= 4.5, (
                    theme.name,
                    name,
                )


@pytest.mark.parametrize(
    "saved",
    [
        b"\xef\xbb\xbf" + DARK.replace("\n", "\r\n").encode(),
        DARK.replace("[colors]", "[Colors]")
        .replace("primary", "PRIMARY")
        .replace("7fa8ff", "7FA8FF ")
        .encode(),
    ],
)
def test_a_theme_reads_the_same_however_it_was_saved(home, saved):
    (home / "mine.TOML").write_bytes(saved)
    themes, faults = load_themes(home)
    assert (faults, themes["mine"].variables) == ([], themes["dagtui-dark"].variables)


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("[colors", "line 1|end of document"),
        (DARK.replace("#7fa8ff", "bleu"), "primary.*bleu"),
        (DARK.replace("muted", "mutted"), "mutted"),
        (DARK.replace('error = "#ff8590"', ""), "error"),
        (DARK.replace("#7fa8ff", "ansi_red"), "primary.*ansi_red"),
    ],
)
def test_a_broken_theme_is_named_and_skipped(home, text, fault):
    (home / "mine.toml").write_text(text)
    themes, [told] = load_themes(home)
    assert "mine" not in themes
    assert re.search(f"mine.toml.*({fault})", told)


async def test_a_theme_is_previewed_switched_and_remembered(app, home):
    (home / "themes").mkdir()
    (home / "themes" / "[mine.toml").write_text(DARK.replace("#12141c", "#001100"))
    (home / "themes" / "broken.toml").write_text("[colors")
    async with app() as user:
        assert "was skipped" in user.chat
        await user.send("/theme")
        await user.press("down")
        assert user.app.theme == "dagtui-high-contrast"
        await user.press("escape")
        assert user.app.theme == "dagtui-dark"
        await user.send("/theme light")
        assert user.main.chat.look.style("primary").color.name.upper() == user.app.current_theme.primary
        await user.send("/theme [mine")
    async with app() as user:
        assert user.main.styles.background == Color(0, 0x11, 0)


async def test_ascii_mode_switches_live_and_keeps_korean(app, home):
    answer = "- a\n\n| a |\n| - |\n| 1 |\n\n---\n\n> q"
    async with app({"plan": plan(step("a", title="한글"), step("b", "a")), "answer": answer}) as user:
        await user.ask("Go")
        await user.choose("ascii")
        for key in ("tab", "t", "enter", "f1"):
            await user.press(key)
            assert user.screen.replace("한글", "").isascii()
    assert "ascii = true" in (home / "saved.toml").read_text()


async def test_no_color_paints_no_color_and_still_shows_the_choice(app, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    async with app({"plan": plan(step("a"), step("b", "a"))}) as user:
        await user.ask("Go")
        for keys in ((), ("ctrl+p",)):
            await user.press(*keys)
            segments = [segment for strip in user.app.screen._compositor.render_strips() for segment in strip]
            colors = [
                color for s in segments if s.style for color in (s.style.color, s.style.bgcolor) if color
            ]
            assert all(color.is_default for color in colors)
        assert any(s.style.underline and "new conversation" in s.text for s in segments)
