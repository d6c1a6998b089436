"""The blocks of text on a step's page. They are wrapped at once, and highlighted only when they are shown."""

from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from typing import Literal

from msgspec import Struct
from rich.cells import cell_len
from rich.segment import Segment

from dagtui.drawing.glyphs import steady
from dagtui.text import displayable
from dagtui.ui.appearance.highlight import Mark, highlight, highlight_numbered
from dagtui.ui.chat.entries import ThemeStyles

_FOLDED_ROWS = 10
_MOST_RENDERED, _MOST_LINES_RENDERED = 20_000, 300  # Rendering is slow, so more is only highlighted.
Fold = Literal["head", "tail", "all"] | None


class Block(Struct, frozen=True):
    """`language` is a lexer's name or a file suffix. `fold` says which end of a long block is shown folded.

    If a block has `marks`, its text must already be safe to show. A block with a `section` is a heading that
    the user can jump to. Each line of a `numbered` block starts with its line number.
    A `bullet` stands before the first row, and the other rows are indented to match. With a `fold` of
    "all", no row is shown. A `rendered` block is Markdown, which is laid out as the chat lays out an answer.
    """

    text: str = ""
    tone: str = ""
    language: str = ""
    marks: tuple[Mark, ...] = ()
    quoted: bool = False
    fold: Fold = None
    section: str = ""
    from_terminal: bool = False
    numbered: bool = False
    bullet: str = ""
    rendered: bool = False


def styled_block(*pieces: tuple[str, str], section: str = "", fold: Fold = None) -> Block:
    """Make a block from pieces of text, each with the name of its style. The text must be safe to show."""
    marks, start = [], 0
    pieces = tuple((steady(text), tone) for text, tone in pieces)
    for text, tone in pieces:
        marks.append((start, start + len(text), tone))
        start += len(text)
    return Block("".join(text for text, _ in pieces), marks=tuple(marks), section=section, fold=fold)


class Wrapped:
    """A block wrapped to one width. `rows` holds the start and end of each row in `text`."""

    def __init__(self, block: Block, width: int, look: ThemeStyles) -> None:
        self.block = block
        self.folded_rows = 0 if block.fold == "all" else _FOLDED_ROWS
        is_short = len(block.text) <= _MOST_RENDERED and block.text.count("\n") <= _MOST_LINES_RENDERED
        if block.rendered and is_short:
            block = _rendered(block.text, width, look)
        self._given_marks = block.marks
        self.text = block.text if block.marks else _as_shown(block)
        self.rows = list(_rows(self.text, max(2, width - 2 * block.quoted - len(block.bullet))))

    @cached_property
    def marks(self) -> list[Mark]:
        if self.block.numbered:
            return highlight_numbered(self.text, self.block.language)
        return list(self._given_marks) or highlight(self.text, self.block.language)

    @property
    def foldable(self) -> bool:
        return self.block.fold is not None and len(self.rows) > self.folded_rows + 2

    def row_at(self, offset: int) -> int:
        return bisect_right(self.rows, offset, key=lambda row: row[0]) - 1

    def marks_in(self, start: int, end: int) -> Iterator[Mark]:
        for index in range(bisect_right(self.marks, start, key=lambda mark: mark[1]), len(self.marks)):
            if self.marks[index][0] >= end:
                return
            yield self.marks[index]


def _rendered(markdown: str, width: int, look: ThemeStyles) -> Block:
    from dagtui.ui.chat.markdown import Answer

    lines = [line for piece in Answer(markdown).pieces for line in piece.lines(look, width + 2)][1:]
    # The chat indents an answer, with the first segment of each line.
    segments = [segment for line in lines for segment in (Segment("\n"), *_unpadded(line[1:]))]
    return styled_block(*((segment.text, str(segment.style or "")) for segment in segments[1:]))


def _unpadded(line: list[Segment]) -> list[Segment]:
    """Drop the spaces that fill out a line, unless they carry the background of a block of code."""
    if not line or (line[-1].style and line[-1].style.bgcolor):
        return line
    return Segment.adjust_line_length(line, cell_len("".join(segment.text for segment in line).rstrip()))


def _as_shown(block: Block) -> str:
    """Give a block's text as it is shown.

    Of a line that a progress bar redrew, only the last state is kept.
    """
    text = block.text
    if block.from_terminal and "\r" in text:
        text = "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in text.split("\n"))
    return steady(displayable(text)).expandtabs(4).strip("\n")


def _rows(text: str, width: int) -> Iterator[tuple[int, int]]:
    start = 0
    for line in text.split("\n"):
        end = start + len(line)
        while end - start > width or (not line.isascii() and cell_len(text[start:end]) > width):
            piece = text[start : min(end, start + width)]
            while not piece.isascii() and (excess := cell_len(piece) - width) > 0:
                piece = piece[: -((excess + 1) // 2)]
            space = piece.rfind(" ") + 1
            length = space if space > len(piece) // 2 else len(piece)
            yield start, start + length
            start += length
        yield start, end
        start = end + 1
