"""The characters that drawings are made of, in Unicode and in ASCII."""

import re
from collections.abc import Mapping

from msgspec import Struct
from rich.cells import cell_len, set_cell_size

from dagtui.events import StepStatus

FRAMES_A_SECOND = 10

# The box-drawing characters. An index is a number in base 3 whose digits are the weights (none, light, heavy)
# of the arms up, right, down and left.
_JOINTS = (
    " ╴╸╷╮┑╻┒┓╶─╾╭┬┭┎┰┱╺╼━┍┮┯┏┲┳"
    "╵╯┙│┤┥╽┧┪╰┴┵├┼┽┟╁╅┕┶┷┝┾┿┢╆╈"
    "╹┚┛╿┦┩┃┨┫┖┸┹┞╀╃┠╂╉┗┺┻┡╄╇┣╊╋"
)  # fmt: skip

# Joiners, emoji selectors, keycaps and skin tones.
_EMOJI_MODIFIERS = re.compile("[\u200d\ufe0f\u20e3\U0001f3fb-\U0001f3ff]")


def steady(text: str) -> str:
    """Split compound emoji into simple ones. Terminals disagree on their width, which would shift lines."""
    return _EMOJI_MODIFIERS.sub("", text)


class Glyphs(Struct, frozen=True):
    """One set of characters. `arrows` point up, right, down and left. A box is 4 corners, top and side."""

    ascii: bool
    status: Mapping[StepStatus, str]
    frames: str
    asking: str
    retrying: str
    paused: str
    drafted: str
    critical: str
    called: str
    edited: str
    said: str
    minus: str
    arrows: str
    box: str
    selected_box: str
    draft_box: str
    brackets: tuple[str, str]
    sides: tuple[str, str]
    selected_brackets: tuple[str, str]
    full: str
    empty: str
    solid: str
    thin: str
    dot: str
    ellipsis: str

    def spinner(self, now: float) -> str:
        return self.frames[int(now * FRAMES_A_SECOND) % len(self.frames)]

    def bar(self, fraction: float, width: int) -> str:
        filled = int(fraction * width)
        return self.full * filled + self.empty * (width - filled)

    def joint(self, up: int, right: int, down: int, left: int) -> str:
        """The character whose arms have these weights: 0 for none, 1 for light, 2 for heavy."""
        if not self.ascii:
            return _JOINTS[27 * up + 9 * right + 3 * down + left]
        if not (left or right):
            return "|"
        return "+" if up and down else "'" if up else "." if down else "=" if 2 in (left, right) else "-"

    def clip(self, text: str, width: int) -> str:
        """Cut one line of printable text to at most `width` cells."""
        text = steady(text)
        if cell_len(text) <= width:
            return text
        ending = self.ellipsis if width > len(self.ellipsis) else ""
        return set_cell_size(text, max(0, width - len(ending))).rstrip() + ending


_UNICODE = Glyphs(
    ascii=False,
    status=dict(zip(StepStatus, "○●✓✗⊘■", strict=True)),
    frames="⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏",
    asking="?",
    retrying="↻",
    paused="‖",
    drafted="◌",
    critical="◆",
    called="•",
    edited="✎",
    said="›",
    minus="−",
    arrows="▲▸▼◂",
    box="╭╮╰╯─│",
    selected_box="┏┓┗┛━┃",
    draft_box="╭╮╰╯╌╎",
    brackets=("[", "]"),
    sides=("▏", "▕"),
    selected_brackets=("▐", "▌"),
    full="━",
    empty="─",
    solid="▆",
    thin="━",
    dot=" · ",
    ellipsis="…",
)
_ASCII = Glyphs(
    ascii=True,
    status=dict(zip(StepStatus, "o@*x/#", strict=True)),
    frames="@@@%%%",
    asking="?",
    retrying="~",
    paused='"',
    drafted=":",
    critical="!",
    called="-",
    edited="- edit",
    said=">",
    minus="-",
    arrows="^>v<",
    box="..''-|",
    selected_box="####=#",
    draft_box="..''-:",
    brackets=("[", "]"),
    sides=("[", "]"),
    selected_brackets=(">", "<"),
    full="#",
    empty="-",
    solid="#",
    thin="=",
    dot=", ",
    ellipsis="..",
)


def glyphs(ascii: bool = False) -> Glyphs:
    return _ASCII if ascii else _UNICODE
