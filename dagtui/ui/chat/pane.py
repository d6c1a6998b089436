"""The chat pane."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from textual import events
from textual.binding import Binding, BindingType
from textual.message import Message

from dagtui.ui.chat.activity import Activity
from dagtui.ui.chat.entries import Entry, Facts, Line
from dagtui.ui.chat.narrator import Narrator
from dagtui.ui.chat.view import EntryView

EXAMPLES = (
    "Explain how this project is put together.",
    "Find the three riskiest parts of this code, and say why.",
    "Run the tests, and fix what fails.",
)
_WAITING = ("?", "warning")


def _welcome() -> list[Entry]:
    return [
        Line("What do you want done?", "mark", indent=0),
        Line(
            "dagtui plans your goal as a graph of steps, runs them side by side and checks the result. "
            "Type at any time to steer it.",
            indent=0,
            gap=True,
        ),
        Line("Press ↑ or click to try one:", "muted", indent=0, gap=True),
        *(Line(goal, "accent", ("›", "muted"), indent=0, goal=goal, gap=True) for goal in EXAMPLES),
    ]


class ChatPane(EntryView):
    BORDER_TITLE = "Chat"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("y", "screen.flow('copy_answer')", "copy answer", id="chat_copy_answer"),
        Binding("c", "screen.flow('copy_code')", "copy code", id="chat_copy_code"),
        Binding("k", "scroll_up", show=False),
        Binding("j", "scroll_down", show=False),
    ]

    @dataclass
    class Picked(Message):
        line: Line | Facts

    class EarlierWanted(Message):
        """The user has scrolled near the first run that is loaded."""

    def __init__(self, *, id: str) -> None:
        super().__init__(id=id)
        self.narrator = Narrator(self.entries)
        self.welcome = _welcome()
        self.has_earlier = False
        self._activity: Line | None = None

    def replace(self, entries: list[Entry], narrator: Narrator | None = None) -> None:
        """Show another conversation, or with no entries a new one."""
        self.entries, self.narrator = entries, narrator or Narrator(entries)
        self.welcome = [] if entries else _welcome()
        self.following, self.has_earlier, self._activity = True, False, None
        self.redraw()

    def prepend(self, entries: Sequence[Entry], *, more: bool) -> None:
        self.entries[:0] = entries
        self.has_earlier = more
        self.redraw()

    def say(self, line: Line) -> None:
        """Add a line that comes from the app itself and is not stored with any run."""
        line.gap = True
        if self.welcome:
            line.indent = 0
        self.entries.append(line)
        self.redraw()

    def show_activity(self, doing: Activity | None, spinner: str) -> None:
        """Set the last line, which says what a live run is doing, and redraw."""
        if doing is None:
            self._activity = None
        elif self._activity is None or self._activity.text != doing.text:
            mark = _WAITING if doing.waiting else (spinner, "primary")
            self._activity = Line(doing.text, mark[1], mark, gap=True)
        self.redraw()

    def spin(self, spinner: str) -> None:
        if self._activity and self._activity.mark not in (_WAITING, (spinner, "primary")):
            self._activity.mark, self._activity.drawn = (spinner, "primary"), None
            if self._shown[-1:] == [self._activity]:
                self.redraw_last()

    def pieces(self) -> Sequence[Entry]:
        return [*self.welcome, *super().pieces(), *([self._activity] if self._activity else [])]

    def reached_start(self) -> None:
        if self.has_earlier:
            self.has_earlier = False
            self.post_message(self.EarlierWanted())

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset is not None and isinstance(line := self.entry_at(offset.y), Line | Facts):
            self.post_message(self.Picked(line))
