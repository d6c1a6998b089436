"""A list of one-line rows, of which one is selected. Only the rows on show are made."""

from collections.abc import Callable
from dataclasses import dataclass

from textual import events
from textual.content import Content
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.visual import Visual


class RowList(ScrollView, can_focus=True, inherit_bindings=False):
    """`row` is given an index and a width, and makes that row."""

    ALLOW_SELECT = False
    DEFAULT_CSS = """
    RowList {
        border: round $border-blurred;
        border-title-color: $text-muted;
        border-subtitle-color: $text-muted;
        overflow: hidden auto;
        scrollbar-size-vertical: 1;
        &:focus { border: round $border; border-title-color: $text-primary; border-title-style: bold; }
    }
    """

    @dataclass
    class Clicked(Message):
        rows: "RowList"
        index: int

    def __init__(self, title: str, row: Callable[[int, int], Content], *, id: str) -> None:
        super().__init__(id=id)
        self.border_title = title
        self.count = self.index = 0
        self._row = row

    def show(self, count: int, index: int) -> None:
        self.count, self.index = count, max(0, min(index, count - 1))
        self.virtual_size = Size(0, count)
        self.border_subtitle = f"{self.index + 1:,} of {count:,}" if count > 1 else ""
        self.on_resize()
        self.refresh()

    def on_resize(self) -> None:
        if self.size.height:
            self.scroll_to_region(Region(0, self.index, 1, 1), animate=False, force=True, immediate=True)

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset is not None and (index := offset.y + self.scroll_offset.y) < self.count:
            self.post_message(self.Clicked(self, index))

    def render_line(self, y: int) -> Strip:
        index, width = y + self.scroll_offset.y, self.scrollable_content_region.width
        if index >= self.count or width < 3:
            return Strip.blank(width, self.rich_style)
        # The bar shows the selection on a screen with no colour.
        bar = Content.styled("▌", "$text-primary") if index == self.index else Content(" ")
        row = (bar + self._row(index, width - 2)).truncate(width, pad=True)
        if index == self.index:
            row = row.stylize_before("on $primary 20%" if self.has_focus else "on $surface")
        return Visual.to_strips(self, row, width, 1, self.visual_style)[0]
