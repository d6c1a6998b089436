"""Where the user types."""

import re
from collections.abc import Iterable

from textual.widgets import TextArea

from dagtui.figures import counted
from dagtui.text import printable
from dagtui.ui.widgets.completion import Completions
from dagtui.ui.widgets.ordered_input import OrderedInput

# A text area takes seconds to wrap a megabyte, and again at each key. Longer text is folded to a label.
FOLDED_FROM = 10_000
_LABEL = re.compile(r"\[text \d+: [\d,]+ characters\]")


class Prompt(OrderedInput, TextArea):
    """A text area of several lines. ↑ and ↓ recall earlier messages, or move through open `completions`."""

    DEFAULT_CSS = """
    Prompt, Prompt:focus { height: auto; max-height: 8; border: none; padding: 0; background: transparent; }
    Prompt { min-height: 1; scrollbar-size-vertical: 1; }
    Prompt .text-area--placeholder { color: $text-muted; }
    """

    def __init__(self, completions: Completions, placeholder: str) -> None:
        super().__init__(highlight_cursor_line=False, placeholder=placeholder)
        self.cursor_blink = self.match_cursor_bracket = False
        self.completions = completions
        self._earlier: list[str] = []
        self._recalled = 0
        self._folded: dict[str, str] = {}

    @property
    def message(self) -> str:
        """The text, with each label of a long paste replaced by that paste."""
        return _LABEL.sub(lambda label: self._folded.get(label[0], label[0]), self.text)

    def _fold(self, text: str) -> str:
        if len(text) < FOLDED_FROM:
            return text
        label = f"[text {len(self._folded) + 1}: {counted(len(text), 'character')}]"
        self._folded[label] = text
        return label

    def action_delete_left(self) -> None:
        """Delete the label of a long paste all at once, since part of a label would stand for nothing."""
        row, column = self.cursor_location
        before = self.document.get_line(row)[:column]
        label = next((label for label in self._folded if before.endswith(label)), "")
        if label and self.selection.is_empty:
            self.delete((row, column - len(label)), (row, column))
        else:
            super().action_delete_left()

    def type_text(self, text: str) -> None:
        text = printable(text.replace("\r\n", "\n").replace("\r", "\n"))
        self.replace(self._fold(text), *self.selection, maintain_selection_offset=False)

    def put(self, text: str) -> None:
        """Replace the text, in a way that Ctrl+Z takes back."""
        self.replace(self._fold(printable(text)), (0, 0), self.document.end, maintain_selection_offset=False)
        self.move_cursor(self.document.end)

    def give_back(self, text: str) -> None:
        """Return text that could not be sent, ahead of whatever has been typed since."""
        if text not in self.message:
            self.put(f"{text}\n{self.message}" if self.text else text)

    def take(self) -> str:
        """Empty the prompt, and keep its text for recall."""
        text = self.message
        if text.strip() and self._earlier[-1:] != [text]:
            self._earlier.append(text)
        self.put("")
        return text

    def recall_from(self, messages: Iterable[str]) -> None:
        self._earlier = list(messages)

    def suggest(self) -> bool:
        """Bring the completions up to date, and say whether there are any."""
        row, column = self.cursor_location
        before = self.document.get_line(row)[max(0, column - 300) : column]
        recalled = 0 < self._recalled <= len(self._earlier) and self.message == self._earlier[-self._recalled]
        return self.completions.update_for(
            before if self.has_focus and not recalled else "", first_line=row == 0
        )

    def complete(self) -> bool:
        """Insert the highlighted completion.

        Give False if there is none, or if it was already typed in full.
        """
        if not self.suggest():
            return False
        typed, chosen = self.completions.choice
        row, column = self.cursor_location
        self.replace(chosen + " ", (row, column - len(typed)), (row, column), maintain_selection_offset=False)
        return typed != chosen

    def on_text_area_selection_changed(self) -> None:
        self.suggest()

    def on_blur(self) -> None:
        self.completions.update_for("", first_line=False)

    def action_cursor_up(self, select: bool = False) -> None:
        if select or not self._step(-1):
            super().action_cursor_up(select)

    def action_cursor_down(self, select: bool = False) -> None:
        if select or not self._step(1):
            super().action_cursor_down(select)

    def _step(self, direction: int) -> bool:
        """Move through the completions, or the earlier messages while the prompt holds nothing else."""
        if self.suggest():
            self.completions.move(direction)
            return True
        shown = ["", *reversed(self._earlier)]
        if not self.text:
            self._recalled = 0
        elif self._recalled >= len(shown) or self.message != shown[self._recalled]:
            return False
        self._recalled = max(0, min(self._recalled - direction, len(shown) - 1))
        self.put(shown[self._recalled])
        return True
