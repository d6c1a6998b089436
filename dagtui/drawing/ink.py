"""Styled text, as drawings are made of it."""

from enum import StrEnum
from typing import NamedTuple

from rich.cells import cell_len

from dagtui.drawing.glyphs import Glyphs


class Ink(StrEnum):
    """The role of a piece of a drawing, which the screen maps to a colour."""

    TEXT = "text"
    TITLE = "title"
    MUTED = "muted"
    EDGE = "edge"
    LIT = "lit"
    SELECTED = "selected"
    RUNNING = "running"
    WARNING = "warning"
    COMPLETED = "completed"
    FAILED = "failed"


class Span(NamedTuple):
    """A piece of text in one style. A `raised` span has a background colour of its own."""

    text: str
    ink: Ink = Ink.TEXT
    raised: bool = False


Row = tuple[Span, ...]


def wrapped(text: str, width: int, count: int, glyphs: Glyphs) -> list[str]:
    """Break one line of printable text into at most `count` lines, between words where it can be."""
    lines: list[str] = []
    while len(lines) < count - 1 and cell_len(first := text[: width + 1]) > width:
        while len(first) > 1 and cell_len(first) > width:
            first = first[:-1]
        if not text.startswith(" ", len(first)) and first.rfind(" ") > len(first) // 4:
            first = first[: first.rfind(" ")]
        lines.append(first.rstrip())
        text = text[len(first) :].lstrip()
    return [*lines, glyphs.clip(text, width)] if text and count > 0 else lines
