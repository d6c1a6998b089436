"""What the inbox's dialogs share. Each shows one request, and the next takes its place."""

import time
from collections.abc import Sequence
from enum import Enum, auto
from typing import ClassVar

from textual.app import ComposeResult
from textual.containers import VerticalScroll
from textual.content import Content
from textual.geometry import Size
from textual.widget import Widget
from textual.widgets import OptionList, Static

from dagtui.commands import AnswerQuestion, Approve
from dagtui.events import ApprovalAsked, QuestionAsked
from dagtui.settings.schema import Permissions
from dagtui.ui.actions import ACTIONS
from dagtui.ui.dialogs.dialog import Dialog
from dagtui.ui.widgets.diff_view import DiffView
from dagtui.ui.widgets.hints import Hint, hint_line

# A dialog that the user did not open takes no answer for this long, which outlasts a held key's first repeat.
GUARD_SECONDS = 0.6
_WIDTH = 110
_SIDES = 6  # the border and the padding
_TALL_FROM = 30


class Move(Enum):
    NEXT = auto()


# An answer, the mode that the user chose so as not to be asked again, or the wish to see the next one.
Outcome = Approve | AnswerQuestion | Permissions | Move


class InboxDialog(Dialog[Outcome]):
    """A step's title, a body that scrolls, and the ways to answer, which are always on the screen.

    It stays up after it has been answered, until it is replaced or `leave` is called. So no key that is
    pressed between two dialogs reaches the prompt.
    """

    AUTO_FOCUS = ""
    KIND: ClassVar[str]
    # The rows that a long list of answers must leave for the body.
    BODY_ROWS = 5

    def __init__(self, asked: ApprovalAsked | QuestionAsked, step: str) -> None:
        super().__init__(self.KIND)
        self.asked, self._step = asked, step
        self.options = OptionList(markup=False)
        self.options.can_focus = False
        self._heading = Static()
        self._body = VerticalScroll(id="body", can_focus=False)
        self._place = (1, 1)
        self._guarded_since: float | None = None
        self._overflows = self._was_too_soon = self._is_leaving = False

    def heading(self) -> Content:
        """Give the words that follow the step's title, such as "wants to run"."""
        raise NotImplementedError

    def compose_body(self) -> ComposeResult:
        raise NotImplementedError

    def compose_answers(self) -> ComposeResult:
        yield self.options

    def rows(self, width: int) -> list[Content]:
        """Give the list's answers."""
        raise NotImplementedError

    def prepare(self) -> None:
        """Set the highlight and the focus, once the list is filled."""
        raise NotImplementedError

    def answer_hints(self) -> Sequence[Hint]:
        return [("⏎", "choose")]

    def compose_box(self) -> ComposeResult:
        yield self._heading
        with self._body:
            yield from self.compose_body()
        yield from self.compose_answers()

    def key_hints(self) -> Sequence[Hint]:
        hints = list(self.answer_hints())
        if self._overflows:
            hints.append(("pgdn", "more"))
        if self._place[1] > 1:
            hints.append((self.app.key_label(ACTIONS["approve"].binding()), "next"))
        return [*hints, ("esc", "later")]

    async def ask_after(self, previous: "InboxDialog | None", *, guarded: bool) -> Outcome | None:
        """Take the place of the `previous` dialog, if there is one."""
        if previous and previous.is_active:
            await self.app.switch_screen(self)
        else:
            if previous:
                previous.leave()
            await self.app.push_screen(self)
        if guarded:
            self._guarded_since = time.monotonic()
        self.app.dialog_opened.set()
        return await self._result

    def move_on(self) -> None:
        self.finish(Move.NEXT)

    def leave(self) -> None:
        self._is_leaving = True
        self.on_screen_resume()

    def is_finished(self) -> bool:
        return self._is_leaving

    def show_place(self, number: int, waiting: int) -> None:
        if (number, waiting) != self._place:
            self._place = number, waiting
            self._show_frame()

    def is_too_soon(self) -> bool:
        """Say whether a key was meant for the dialog before this one. Each such key makes the guard last."""
        now = time.monotonic()
        if self._guarded_since is None or now - self._guarded_since >= GUARD_SECONDS:
            return False
        self._guarded_since, self._was_too_soon = now, True
        self._show_frame()
        return True

    def _show_frame(self) -> None:
        number, waiting = self._place
        for box in self.query("#box"):
            box.border_title = Content(self.KIND if waiting == 1 else f"{self.KIND} · {number} of {waiting}")
            if self._was_too_soon:
                box.border_subtitle = "That key came too soon to be for this one. Read it, then answer."
        for keys in self.query("#keys").results(Static):
            keys.update(hint_line([(self.app.spelled(key), does) for key, does in self.key_hints()]))

    def on_mount(self) -> None:
        self.divide_height()
        self.prepare()

    def divide_height(self) -> None:
        """Give the body the rows that the title and the answers leave."""
        screen, box = self.app.size, self.query_one("#box")
        width, is_tall = max(20, min(screen.width, _WIDTH) - _SIDES), screen.height >= _TALL_FROM
        box.styles.width = width + _SIDES
        box.styles.padding = (int(is_tall), 2, 0, 2)

        title, heading = Content.styled(self._step, "bold").truncate(width, ellipsis=True), self.heading()
        gap = " " if title.cell_length + heading.cell_length < width else "\n"
        self._heading.update(title + gap + heading)

        highlighted, rows = self.options.highlighted, self.rows(width - len("  |"))
        self.options.set_options(rows)
        self.options.highlighted = highlighted

        others = [
            child for child in box.children if child.display and child not in (self._body, self.options)
        ]
        room = (
            screen.height - len("──") - 3 * is_tall - sum(_height(child, screen, width) for child in others)
        )
        room -= self._body.styles.margin.top + self.options.styles.margin.top
        listed = min(sum(row.plain.count("\n") + 1 for row in rows), max(1, room - self.BODY_ROWS))
        self.options.styles.max_height = listed
        self._body.styles.max_height = room = max(1, room - listed)

        def needed() -> int:
            return sum(_height(child, screen, width) for child in self._body.children)

        for diff in self._body.query(DiffView):
            diff.fit(width, room - (needed() - _height(diff, screen, width)))
        self._overflows = needed() > room
        self._show_frame()

    def action_move(self, direction: int) -> None:
        self.options.action_cursor_down() if direction > 0 else self.options.action_cursor_up()

    def on_option_list_option_selected(self) -> None:
        self.action_accept()


def _height(widget: Widget, screen: Size, width: int) -> int:
    inside = width - widget.styles.padding.width
    return max(1, widget.get_content_height(screen, screen, inside)) + widget.styles.margin.top
