"""The general dialogs: a list of choices, a line of text, and a sheet to read."""

import asyncio
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Generic, TypeVar

from msgspec import Struct
from textual import events, getters
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container, VerticalScroll
from textual.content import Content
from textual.screen import ModalScreen
from textual.visual import VisualType
from textual.widgets import OptionList, Static

from dagtui.text import displayable, one_line
from dagtui.ui.base_app import BaseApp
from dagtui.ui.widgets.field import Field
from dagtui.ui.widgets.hints import Hint, hint_line

T = TypeVar("T")
_CHROME = 7  # the border, the padding, the line of keys and a margin
_LONGEST_LIST = 18
_REWRITE = 0.5


class Dialog(ModalScreen[None], Generic[T]):
    """A box over the screen. `await dialog.ask()` gives its result, or None if it was closed."""

    CSS_PATH = Path(__file__).with_suffix(".tcss")
    SCOPED_CSS = False
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "close", priority=True),
        Binding("enter", "accept", priority=True),
        Binding("pageup", "page(-1)", priority=True),
        Binding("pagedown", "page(1)", priority=True),
    ]
    HINTS: ClassVar[Sequence[Hint]] = (("⏎", "choose"), ("esc", "close"))
    # The rows that a long list must leave for the text above it.
    BODY_ROWS: ClassVar[int] = 4

    if TYPE_CHECKING:
        app = getters.app(BaseApp)

    def __init__(self, title: str) -> None:
        super().__init__()
        self._title = one_line(title)
        self._result: asyncio.Future[T | None] = asyncio.get_running_loop().create_future()

    def compose_box(self) -> ComposeResult:
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        with Container(id="box") as box:
            box.border_title = Content(self._title)
            yield from self.compose_box()
            hints = [(self.app.spelled(key), does) for key, does in self.key_hints()]
            yield Static(hint_line(hints), id="keys")

    def key_hints(self) -> Sequence[Hint]:
        return self.HINTS

    def on_resize(self) -> None:
        self.divide_height()

    def divide_height(self) -> None:
        """Divide the height between the text and the list. A box of automatic height ignores `vh`."""
        room = self.app.size.height - _CHROME - 2 * len(self.query("Field"))
        bodies = self.query("#body")
        for options in self.query("#box > OptionList").results(OptionList):
            options.styles.max_height = rows = max(1, min(_LONGEST_LIST, room - self.BODY_ROWS * len(bodies)))
            room -= min(rows, options.option_count) + 1
        for body in bodies:
            body.styles.max_height = max(1, room)

    async def ask(self) -> T | None:
        await self.app.push_screen(self)
        if self.focused is None:
            self.focus_next()
        self.app.dialog_opened.set()
        return await self._result

    def finish(self, result: T | None) -> None:
        if not self._result.done():
            self._result.set_result(result)
            self.on_screen_resume()

    def is_finished(self) -> bool:
        return self._result.done()

    def on_screen_resume(self) -> None:
        # Only the top screen can be dismissed. One that finished under another is dismissed when it resumes.
        if self.is_finished() and self.is_active:
            self.dismiss()

    def action_close(self) -> None:
        self.finish(None)

    def action_accept(self) -> None:
        self.finish(None)

    def action_page(self, direction: int) -> None:
        for body in self.query("#body"):
            body.scroll_relative(y=direction * max(1, body.size.height - 1), animate=False, immediate=True)

    def on_click(self, event: events.Click) -> None:
        if event.widget is self:
            self.action_close()


class Choice(Struct, Generic[T], frozen=True):
    value: T
    label: str
    note: str = ""


class Picker(Dialog[T]):
    """A list to choose from.

    `filter` is the placeholder of a search field, and `other` makes a choice of its text.
    """

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up", "move(-1)", priority=True),
        Binding("down", "move(1)", priority=True),
    ]

    def __init__(
        self,
        title: str,
        choices: Iterable[Choice[T]],
        *,
        about: str = "",
        current: T | None = None,
        filter: str = "",
        typed: str = "",
        other: Callable[[str], Choice[T]] | None = None,
        preview: Callable[[T], None] | None = None,
    ) -> None:
        super().__init__(title)
        self.choices = list(choices)
        self.options = OptionList(markup=False)
        self.field = Field(typed, filter) if filter else None
        self._about, self._current, self._other, self._preview = about, current, other, preview
        self._listed: list[Choice[T]] = []
        self._listed_for: str | None = None

    def compose_box(self) -> ComposeResult:
        if self._about:
            yield VerticalScroll(Static(Content(displayable(self._about))), id="body", can_focus=False)
        if self.field is not None:
            yield self.field
        yield self.options

    def on_mount(self) -> None:
        self.list_choices()

    def on_input_changed(self) -> None:
        self.list_choices()

    def matching(self, typed: str) -> list[Choice[T]]:
        words = typed.lower().split()
        found = [c for c in self.choices if all(word in f"{c.label} {c.note}".lower() for word in words)]
        return [*found, self._other(typed)] if self._other and typed else found

    @property
    def typed(self) -> str:
        return self.field.value.strip() if self.field is not None else ""

    def list_choices(self, *, afresh: bool = False) -> None:
        typed = self.typed
        if typed == self._listed_for and not afresh:
            return
        self._listed, self._listed_for = self.matching(typed), typed
        self.options.set_options(self.rows(self._listed))
        values = [choice.value for choice in self._listed]
        if values:
            self.options.highlighted = values.index(self._current) if self._current in values else 0

    def rows(self, choices: Sequence[Choice[T]]) -> list[Content]:
        labels = [Content(one_line(choice.label)) for choice in choices]
        column = min(48, max((label.cell_length for label in labels), default=0))
        return [
            Content.assemble(label, " " * (max(0, column - label.cell_length) + 3), (note, "$text-muted"))
            for label, note in zip(labels, (one_line(choice.note) for choice in choices), strict=True)
        ]

    @property
    def highlighted(self) -> Choice[T] | None:
        self.list_choices()
        index = self.options.highlighted
        return None if index is None else self._listed[index]

    def action_move(self, direction: int) -> None:
        self.list_choices()
        self.options.action_cursor_down() if direction > 0 else self.options.action_cursor_up()

    def action_page(self, direction: int) -> None:
        if not self.query("#body"):
            turn: Callable[[], None] = (
                self.options.action_page_down if direction > 0 else self.options.action_page_up
            )
            turn()
        super().action_page(direction)

    def action_accept(self) -> None:
        if choice := self.highlighted:
            self.finish(choice.value)

    def on_option_list_option_selected(self) -> None:
        self.action_accept()

    def on_option_list_option_highlighted(self) -> None:
        if self._preview and not self._result.done() and (choice := self.highlighted):
            self._preview(choice.value)


class Palette(Picker[T]):
    """A picker that is fixed to the top of the screen, so that it does not move as its list shrinks."""


async def confirm(title: str, about: str, yes: str, *, safe: bool = False) -> bool:
    """Ask yes or no. The highlighted answer is no, unless saying yes is `safe`."""
    choices = [Choice(True, yes), Choice(False, "Not now")]
    return bool(await Picker(title, choices, about=about, current=safe).ask())


class TextDialog(Dialog[str]):
    HINTS = (("⏎", "done"), ("esc", "close"))

    def __init__(self, title: str, about: str, value: str = "", *, secret: bool = False) -> None:
        super().__init__(title)
        self._about, self._field = about, Field(value, password=secret)

    def compose_box(self) -> ComposeResult:
        yield VerticalScroll(Static(Content(displayable(self._about))), id="body", can_focus=False)
        self._field.styles.margin = 0
        yield self._field

    def action_accept(self) -> None:
        self.finish(self._field.value.strip())


class Sheet(Dialog[None]):
    HINTS = (("↑↓", "scroll"), ("esc", "close"))

    def __init__(self, title: str, content: VisualType) -> None:
        super().__init__(title)
        self._page = Static(content)

    def compose_box(self) -> ComposeResult:
        yield VerticalScroll(self._page, id="body")


class LiveSheet(Sheet):
    """A sheet whose content is refreshed while it is open."""

    def __init__(self, title: str, write: Callable[[], VisualType]) -> None:
        super().__init__(title, write())
        self._write = write

    def on_mount(self) -> None:
        self.set_interval(_REWRITE, self._rewrite)

    def _rewrite(self) -> None:
        if (content := self._write()) != self._page.content:
            self._page.update(content)
