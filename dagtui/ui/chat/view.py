"""A scrolling view of entries that draws only those near what is in sight."""

from bisect import bisect_right
from collections.abc import Sequence
from typing import Any

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style
from textual.geometry import Region, Size
from textual.scroll_view import ScrollView
from textual.selection import Selection
from textual.strip import Strip

from dagtui.ui.chat.entries import Entry, Lines, ThemeStyles

_SCREENS_AHEAD = 2
_PIECES_KEPT = 200


class EntryView(ScrollView, can_focus=True):
    """While `following`, the view stays at its end. Otherwise the text being read stays where it is."""

    DEFAULT_CSS = """
    EntryView {
        border: round $border-blurred;
        border-title-color: $text-muted;
        border-subtitle-color: $text-muted;
        padding-left: 1;
        overflow: hidden scroll;
        scrollbar-size-vertical: 1;
        &:focus {
            border: round $border;
            border-title-color: $text-primary;
            border-title-style: bold;
        }
    }
    """

    def __init__(self, *, id: str) -> None:
        super().__init__(id=id)
        self.entries: list[Entry] = []
        self.following = True
        self.look = ThemeStyles(self.app.theme_variables)
        self._shown: list[Entry] = []
        self._tops: list[int] = []
        self._lines: Lines = []
        self._drawn_for: tuple[ThemeStyles, int] | None = None
        self._hidden = 0
        self._ground = Style()
        self._placing = self._more_below = self._goes_on = False

    def pieces(self) -> Sequence[Entry]:
        return [piece for entry in self.entries for piece in entry.pieces]

    def reached_start(self) -> None:
        """Called when the user scrolls near the first entry. Override it to load earlier entries."""

    def on_mount(self) -> None:
        self.app.theme_changed_signal.subscribe(self, self._change_look)

    def on_resize(self) -> None:
        self.redraw()

    def _change_look(self, _: object) -> None:
        self.look = ThemeStyles(self.app.get_css_variables())
        self.redraw()

    def redraw(self) -> None:
        """Show the entries as they are now."""
        width = self.scrollable_content_region.width - 1
        if width <= 0:
            return
        if not all(entry.prepare() for entry in self.entries):
            self._redraw_soon()
            return
        pieces = self.pieces()
        held, offset = self._reading(pieces)
        first, last = self._to_draw(pieces, held, offset, width)
        self._shown, self._tops = list(pieces[first:last]), []
        lines: Lines = []
        self._more_below = last < len(pieces)
        for piece in self._shown:
            self._tops.append(len(lines))
            lines += piece.lines(self.look, width)[bool(piece.gap and piece is pieces[0]) :]
        changed = lines != self._lines
        self._lines, self._hidden, self._drawn_for = lines, first, (self.look, width)
        self._placing = True
        self.virtual_size = Size(width, len(lines))
        top = self.max_scroll_y if held is None else self._tops[held - first] + offset
        self.scroll_target_y = self.scroll_y = top
        self._placing = False
        if changed:
            self.refresh()
        if first == 0 and self.scroll_y < self.size.height:
            self.reached_start()

    def _reading(self, pieces: Sequence[Entry]) -> tuple[int | None, int]:
        """Give the index of the piece at the top of the view, and how far into it the view starts."""
        if self.following or not self._shown or not pieces:
            return None, 0
        row = bisect_right(self._tops, self.scroll_y) - 1
        offset = round(self.scroll_y) - self._tops[row]
        if self._shown[row] in pieces:
            was_first = self._hidden + row == 0 and self._shown[0] is not pieces[0]
            return pieces.index(self._shown[row]), offset + (was_first and self._shown[0].gap)
        return min(self._hidden + row, len(pieces) - 1), offset

    def _to_draw(self, pieces: Sequence[Entry], held: int | None, offset: int, width: int) -> tuple[int, int]:
        """Give the bounds of the pieces that are within a few screens of the view."""
        height = max(self.size.height, 10)
        reach, allowance = _SCREENS_AHEAD * height, height

        def lines_of(piece: Entry) -> int:
            nonlocal allowance
            was_drawn, count = piece.is_drawn(self.look, width), len(piece.lines(self.look, width))
            allowance -= 0 if was_drawn else count
            return count

        def goes_on(piece: Entry, past_the_view: int) -> bool:
            if past_the_view >= reach:
                return False
            # Drawing is slow, so what is out of sight waits once this frame has drawn a screenful.
            if past_the_view >= 0 and allowance <= 0 and not piece.is_drawn(self.look, width):
                self._redraw_soon()
                return False
            return True

        first = last = len(pieces) if held is None else held
        above, below = (-height, 0) if held is None else (0, -offset - height)
        while last < len(pieces) and goes_on(pieces[last], below):
            below += lines_of(pieces[last])
            last += 1
        while first and goes_on(pieces[first - 1], above):
            first -= 1
            above += lines_of(pieces[first])
        # Keep the pieces already drawn, up to a limit, so that a selection and the scrollbar hold still.
        kept = min(first, self._hidden), max(last, min(len(pieces), self._hidden + len(self._shown)))
        can_keep = self._drawn_for == (self.look, width) and kept[1] - kept[0] <= _PIECES_KEPT
        if can_keep and all(piece.is_drawn(self.look, width) for piece in pieces[slice(*kept)]):
            return kept
        return first, last

    def _redraw_soon(self) -> None:
        """Go on after the next paint, so that keys get their turn in between."""

        def go_on() -> None:
            self._goes_on = False
            self.redraw()

        if not self._goes_on:
            self._goes_on = self.call_after_refresh(go_on)

    def scroll_to(self, x: float | None = None, y: float | None = None, **options: Any) -> None:
        """Scroll without animation.

        Even an instant one lands a frame later, when a redraw may have moved `y`.
        """
        options["animate"] = False
        super().scroll_to(x, y, **options)

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        if not self._placing:
            self.following = new_value >= self.max_scroll_y and not self._more_below
            near_top = new_value < min(old_value, self.size.height)
            if near_top or (self._more_below and new_value > self.max_scroll_y - self.size.height):
                self.call_later(self.redraw)

    def action_scroll_home(self) -> None:
        self.following, self._placing = False, True
        self._shown, self._tops, self._hidden, self.scroll_y = list(self.pieces()[:1]), [0], 0, 0
        self.redraw()
        self._placing = False

    def action_scroll_end(self) -> None:
        self.following = True
        self.redraw()

    def entry_at(self, row: int) -> Entry | None:
        y = row + round(self.scroll_y)
        return self._shown[bisect_right(self._tops, y) - 1] if 0 <= y < len(self._lines) else None

    def redraw_last(self) -> None:
        """Repaint only the last entry, with no new layout. Its height must not have changed."""
        if self._shown and self._drawn_for:
            lines = self._shown[-1].lines(*self._drawn_for)[self._shown[-1].gap :]
            self._lines[-len(lines) :] = lines
            self.refresh_lines(len(self._lines) - len(lines), len(lines))

    @property
    def text(self) -> str:
        """What is drawn, without its styles."""
        return "\n".join("".join(segment.text for segment in line).rstrip() for line in self._lines)

    def get_selection(self, selection: Selection) -> tuple[str, str]:
        return selection.extract(self.text + "\n\n"), "\n"

    def render_lines(self, crop: Region) -> list[Strip]:
        self._ground = self.rich_style  # Textual would compute this again for each line.
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        y += round(self.scroll_y)
        if y >= len(self._lines):
            return Strip.blank(self.size.width, self._ground)
        strip = Strip(self._lines[y]).apply_style(self._ground)
        if self.text_selection and (span := self.text_selection.get_span(y)):
            strip = self._highlight(strip, *span)
        return strip.adjust_cell_length(self.size.width, self._ground).apply_offsets(0, y)

    def _highlight(self, strip: Strip, start: int, end: int) -> Strip:
        left, right = cell_len(strip.text[:start]), cell_len(strip.text if end == -1 else strip.text[:end])
        style = self.look.style("selected" if not self.app.no_color else "reverse")
        inside = Strip(Segment.apply_style(strip.crop(left, right), post_style=style))
        return Strip.join([strip.crop(0, left), inside, strip.crop(right)])
