"""A diff with line numbers. A long line wraps, and only the rows on show are coloured."""

from itertools import accumulate

from rich.cells import cell_len, chop_cells
from textual.content import Content
from textual.geometry import Size
from textual.strip import Strip
from textual.visual import Visual
from textual.widget import Widget

from dagtui.ui.appearance.highlight import language_of
from dagtui.ui.appearance.numbered_diff import TONES, DiffLine, coloured, read_diff, with_context

Row = tuple[DiffLine, int, int]
"""A line, and the start and the end of the part of it that one row holds."""


class DiffView(Widget):
    """It is as tall as the diff, so it belongs in a container that scrolls. `diff` must be fit to show."""

    DEFAULT_CSS = "DiffView { height: auto; background: $surface; }"
    ALLOW_SELECT = False

    def __init__(self, path: str, diff: str) -> None:
        super().__init__()
        self.lines = self._shown = read_diff(diff)
        self._language = language_of(path)
        self._digits = len(str(max((line.number or 0 for line in self.lines), default=0)))
        self._wrapped: tuple[int, list[Row]] = (-1, [])

    def fit(self, width: int, height: int) -> None:
        """Leave out unchanged lines, down to one beside each change, if the whole does not fit."""
        for context in (3, 2, 1):
            self._shown, self._wrapped = with_context(self.lines, context), (-1, [])
            if len(self._shown) <= height and len(self.rows(width)) <= height:
                break
        self.refresh(layout=True)

    def rows(self, width: int) -> list[Row]:
        if self._wrapped[0] != width:
            room, rows = max(8, width - self._digits - len(" " + " + ")), []
            for line in self._shown:
                parts = chop_cells(line.text, room) if cell_len(line.text) > room else [line.text]
                ends = list(accumulate(map(len, parts)))
                rows += [(line, start, end) for start, end in zip([0, *ends], ends, strict=False)]
            self._wrapped = width, rows
        return self._wrapped[1]

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(self.rows(width))

    def render_line(self, y: int) -> Strip:
        width = self.size.width
        if y >= len(rows := self.rows(width)):
            return Strip.blank(width, self.rich_style)
        line, start, end = rows[y]
        tone = TONES.get(line.sign)
        number = "" if start or line.number is None else line.number
        row = Content.assemble(
            (f" {number:>{self._digits}} ", f"$text-{tone or 'muted'}"),
            ("↳ " if start else f"{line.sign} ", f"bold $text-{tone or 'muted'}"),
            coloured(line, self._language)[start:end],
        ).truncate(width, pad=True)
        row = row.stylize_before(f"on ${tone} 12%") if tone else row
        return Visual.to_strips(self, row, width, 1, self.visual_style)[0]
