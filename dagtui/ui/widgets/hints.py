"""The bottom line: the keys that matter now."""

from collections.abc import Sequence

from textual.content import Content
from textual.widget import Widget

Hint = tuple[str, str]
"""A key as it is written, and what it does."""


def hint_line(hints: Sequence[Hint]) -> Content:
    parts = (
        Content.assemble((key, "bold $text-primary"), (f" {does}", "$text-muted")) for key, does in hints
    )
    return Content("   ").join(parts)


class Hints(Widget):
    DEFAULT_CSS = "Hints { height: 1; padding: 0 1; text-wrap: nowrap; }"
    ALLOW_SELECT = False

    def __init__(self) -> None:
        super().__init__()
        self._hints: list[Hint] = []
        self._urgent = ""

    def show(self, hints: Sequence[Hint], urgent: str = "") -> None:
        """Show the last hint, and as many of the others as fit. An `urgent` message replaces them all."""
        hints = [hint for hint in hints if hint[0]]
        if (hints, urgent) != (self._hints, self._urgent):
            self._hints, self._urgent = hints, urgent
            self.refresh()

    def render(self) -> Content:
        if self._urgent:
            return Content.styled(self._urgent, "bold $text-warning")
        hints = list(self._hints)
        while len(hints) > 1 and hint_line(hints).cell_length > self.size.width:
            del hints[-2]
        return hint_line(hints)
