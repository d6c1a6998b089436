"""Blocks in a view that scrolls, folds and searches. Only the rows on screen are ever styled."""

import re
from bisect import bisect_left, bisect_right
from itertools import accumulate, islice

from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual import events
from textual.geometry import Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.selection import Selection
from textual.strip import Strip

from dagtui.ui.chat.entries import ThemeStyles
from dagtui.ui.detail.blocks import Block, Wrapped

MOST_MATCHES = 10_000
_HIDDEN = {"head": "more lines", "tail": "earlier lines", "all": "lines"}
_FOLD = -1  # stands for the row that says how much is folded away


class Page(ScrollView, can_focus=True, inherit_bindings=False):
    """While `following`, the page stays at its end.

    Each of `matches` is a block's index, a start and an end.
    """

    DEFAULT_CSS = "Page { height: 1fr; overflow: hidden auto; scrollbar-size-vertical: 1; }"

    class Scrolled(Message):
        pass

    def __init__(self) -> None:
        super().__init__()
        self.following = self.unfolded = False
        self.matches: list[tuple[int, int, int]] = []
        self.match = 0
        self.unfold_key = ""
        self._look = ThemeStyles(self.app.theme_variables)
        self._blocks: list[Block] = []
        self._wrapped: list[Wrapped] = []
        self._wrapped_for = 0
        self._tops = [0]
        self._opened: set[int] = set()
        self._pattern: re.Pattern[str] | None = None
        self._wanted_section = ""
        self._placing = False

    def on_resize(self) -> None:
        self._arrange()

    def show(self, blocks: list[Block]) -> None:
        if blocks != self._blocks:
            self._blocks = blocks
            self._arrange()

    def start_at(self, blocks: list[Block], section: str | None) -> None:
        """Show other blocks, scrolled to the start of a section, or to the end if `section` is None."""
        self._blocks, self._wrapped, self._opened = blocks, [], set()
        self.following, self._wanted_section, self.match = section is None, section or "", 0
        self._arrange()

    def _arrange(self) -> None:
        """Wrap what is new, and keep the text at the top of the view where it is."""
        width = self.size.width - 2
        if width <= 0:
            return
        number, row = self._row_at(self.scroll_offset.y) or (0, 0)
        offset = self._wrapped[number].rows[max(0, row)][0] if self._wrapped else 0
        if self._wrapped and not (self.following or self._wrapped[number].foldable):
            self._opened.add(number)  # live output must not fold away under someone reading it
        known = {each.block: each for each in self._wrapped} if width == self._wrapped_for else {}
        self._wrapped = [known.get(block) or Wrapped(block, width, self._look) for block in self._blocks]
        self._wrapped_for = width
        self._find()
        self._measure()
        if self.following:
            self._scroll_itself(self.max_scroll_y)
        elif self._wanted_section in self.sections:
            self._scroll_itself(self.sections[self._wanted_section])
        else:
            self._scroll_itself(self._y_of(number, offset) if number < len(self._wrapped) else 0)
        self._wanted_section = ""

    def _measure(self) -> None:
        heights = (w.folded_rows + 1 if self._folded(n) else len(w.rows) for n, w in enumerate(self._wrapped))
        self._tops = [0, *accumulate(heights)]
        self._placing = True
        self.virtual_size = Size(self._wrapped_for, self._tops[-1])
        self._placing = False
        self.refresh()

    def _scroll_itself(self, y: int) -> None:
        self._placing = True
        self.scroll_target_y = self.scroll_y = y
        self.vertical_scrollbar.position = self.scroll_y  # The scrollbar may be about to appear.
        self._placing = False
        self.post_message(self.Scrolled())

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        if not self._placing:
            self.following = new_value >= self.max_scroll_y
            self.post_message(self.Scrolled())

    # Rows

    def _folded(self, number: int) -> bool:
        return self._wrapped[number].foldable and not self.unfolded and number not in self._opened

    def _row_at(self, y: int) -> tuple[int, int] | None:
        """Give the index of the block on line `y`, and the row within that block."""
        if not (self._wrapped and 0 <= y < self._tops[-1]):
            return None
        number = bisect_right(self._tops, y) - 1
        wrapped, row = self._wrapped[number], y - self._tops[number]
        if self._tops[number + 1] - self._tops[number] == len(wrapped.rows):
            return number, row
        if wrapped.block.fold != "tail":
            return number, _FOLD if row == wrapped.folded_rows else row
        return number, _FOLD if row == 0 else len(wrapped.rows) - wrapped.folded_rows + row - 1

    def _y_of(self, number: int, offset: int) -> int:
        wrapped = self._wrapped[number]
        row = wrapped.row_at(offset)
        if self._folded(number):
            hidden = len(wrapped.rows) - wrapped.folded_rows
            row = max(0, row - hidden + 1) if wrapped.block.fold == "tail" else min(row, wrapped.folded_rows)
        return self._tops[number] + row

    @property
    def sections(self) -> dict[str, int]:
        return {
            w.block.section: y for w, y in zip(self._wrapped, self._tops, strict=False) if w.block.section
        }

    @property
    def can_unfold(self) -> bool:
        return any(wrapped.foldable for wrapped in self._wrapped)

    def go_to_line(self, y: int) -> None:
        self._scroll_itself(y)
        self.following = False

    def toggle_folds(self) -> None:
        self.unfolded, self._opened = not self.unfolded, set()
        self._arrange()

    def on_click(self, event: events.Click) -> None:
        if (found := self._row_at(event.y + self.scroll_offset.y)) and found[1] == _FOLD:
            self.following = False
            self._opened.add(found[0])
            self._measure()

    # Searching

    def search(self, text: str) -> None:
        """Look for text in any letter case, folded text included, from the top of the view on."""
        self._pattern = re.compile(re.escape(text), re.IGNORECASE) if text else None
        self._find()
        number, row = self._row_at(self.scroll_offset.y) or (0, 0)
        here = (number, self._wrapped[number].rows[max(0, row)][0] if self._wrapped else 0, 0)
        self.go_to_match(bisect_left(self.matches, here))

    def _find(self) -> None:
        pattern = self._pattern
        texts = enumerate(wrapped.text for wrapped in self._wrapped)
        found = (
            ((n, *match.span()) for n, text in texts for match in pattern.finditer(text)) if pattern else ()
        )
        self.matches = list(islice(found, MOST_MATCHES))
        self.match = min(self.match, max(0, len(self.matches) - 1))

    def go_to_match(self, index: int) -> None:
        if self.matches:
            self.match = index % len(self.matches)
            number, start, _ = self.matches[self.match]
            self._opened.add(number)
            self._measure()
            y, top = self._y_of(number, start), self.scroll_offset.y
            self.go_to_line(top if top <= y < top + self.size.height else y - self.size.height // 3)
        self.refresh()

    # Painting

    def _text_of(self, y: int, *, styled: bool = True) -> Text:
        if (found := self._row_at(y)) is None:
            return Text()
        number, row = found
        wrapped, style = self._wrapped[number], self._look.style
        line = Text.assemble(("│ ", style("line"))) if wrapped.block.quoted else Text()
        if row == _FOLD:
            hidden = f"{len(wrapped.rows) - wrapped.folded_rows:,} {_HIDDEN[wrapped.block.fold or 'all']}"
            return line.append(f"… {hidden} ({self.unfold_key} shows all)", style("muted"))
        if bullet := wrapped.block.bullet:
            line.append(" " * len(bullet) if row else bullet, style("muted"))
        start, end = wrapped.rows[row]
        shift = len(line) - start
        line.append(wrapped.text[start:end], style(wrapped.block.tone))
        if styled:
            for left, right, tone in wrapped.marks_in(start, end):
                line.stylize(style(tone), max(left, start) + shift, min(right, end) + shift)
            first = max(0, bisect_left(self.matches, (number, start, 0)) - 1)
            for index in range(first, bisect_left(self.matches, (number, end, 0))):
                block, left, right = self.matches[index]
                if block == number and right > start:
                    look = style("warning") + Style(
                        reverse=index == self.match, underline=index != self.match
                    )
                    line.stylize(look, max(left, start) + shift, min(right, end) + shift)
        return line

    @property
    def text(self) -> str:
        return "\n".join(self._text_of(y, styled=False).plain for y in range(self._tops[-1]))

    def get_selection(self, selection: Selection) -> tuple[str, str]:
        return selection.extract(self.text + "\n" * self.size.height), "\n"

    def render_line(self, y: int) -> Strip:
        y += self.scroll_offset.y
        line = self._text_of(y)
        if self.text_selection and (span := self.text_selection.get_span(y)):
            look = self._look.style("reverse" if self.app.no_color else "selected")
            line.stylize(look, span[0], None if span[1] == -1 else span[1])
        segments = Segment.apply_style(line.render(self._look.console), self.rich_style)
        return Strip(segments).adjust_cell_length(self.size.width, self.rich_style).apply_offsets(0, y)
