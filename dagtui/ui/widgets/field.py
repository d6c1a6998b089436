"""A line of text to type in a dialog."""

from textual.widgets import Input

from dagtui.text import printable
from dagtui.ui.widgets.ordered_input import OrderedInput


class Field(OrderedInput, Input):
    DEFAULT_CSS = """
    Field, Field:focus {
        height: 1;
        border: none;
        padding: 0 1;
        background: $surface;
        background-tint: initial;
    }
    Field > .input--placeholder { color: $text-muted; }
    """

    def __init__(self, value: str = "", placeholder: str = "", *, password: bool = False) -> None:
        super().__init__(printable(value), placeholder, password=password, select_on_focus=False)
        self.cursor_blink = False

    def type_text(self, text: str) -> None:
        self.replace(" ".join(printable(text).splitlines()), *self.selection)
