"""The dialog for a step's question: its options, each on a digit, and a field for any other answer."""

from collections.abc import Callable, Sequence
from typing import ClassVar

from rich.cells import cell_len
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.content import Content
from textual.widgets import OptionList, Static

from dagtui.commands import AnswerQuestion
from dagtui.events import QuestionAsked
from dagtui.text import displayable
from dagtui.ui.dialogs.dialog import Dialog
from dagtui.ui.widgets.field import Field
from dagtui.ui.widgets.hints import Hint

_WIDTH = 96  # as in dialog.tcss
_SHORT_QUESTION = 200
_MARGINS = 12  # the border, the padding, the scrollbar and an option's digit


class AnswerField(Field):
    """`intercept` sees each piece of typed text first, and gives True to keep it out of the field."""

    def __init__(self, placeholder: str, intercept: Callable[[str], bool]) -> None:
        super().__init__(placeholder=placeholder)
        self._intercept = intercept

    def type_text(self, text: str) -> None:
        if not self._intercept(text):
            super().type_text(text)


class QuestionDialog(Dialog[AnswerQuestion]):
    """The field always has the focus, so that no key is lost between the list and it.

    Enter sends the highlighted option, or else the field's text. Typing removes the highlight.
    """

    BODY_ROWS = 7
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up", "move(-1)", priority=True),
        Binding("down", "move(1)", priority=True),
        Binding("tab", "write", priority=True),
    ]

    def __init__(self, asked: QuestionAsked, step: str, waiting: int) -> None:
        super().__init__("Question" if waiting == 1 else f"Question · 1 of {waiting}")
        self.asked, self._step = asked, step
        self._by_digit = {str(number): option for number, option in enumerate(asked.options, 1)}
        self._answers = [*asked.options, ""]
        self._options = OptionList(markup=False)
        self._options.can_focus = False
        self._field = AnswerField(f"{'Or type' if asked.options else 'Type'} your answer", self._on_typed)
        self._digits_answer = True

    def compose_box(self) -> ComposeResult:
        with VerticalScroll(id="body", can_focus=False):
            yield Static(Content.assemble((self._step, "bold"), " asks:"))
            yield Static(Content(displayable(self.asked.question)), id="question")
        yield self._options
        yield self._field

    def key_hints(self) -> Sequence[Hint]:
        count = len(self.asked.options)
        digits = [(f"1-{count}" if count > 1 else "1", "choose"), ("tab", "type a number")] if count else []
        question = self.asked.question
        scroll = [("pgdn", "scroll")] if cell_len(question) > _SHORT_QUESTION or "\n" in question else []
        return [*digits, ("⏎", "answer"), *scroll, ("esc", "later")]

    def on_mount(self) -> None:
        self._options.set_options(self._rows())
        # A plan asks before what cannot be taken back, so a stray Enter must not say yes.
        first = len(self.asked.options) - 1 if self.asked.confirm else 0
        self._options.highlighted = first if self.asked.options else None

    def on_resize(self) -> None:
        highlighted = self._options.highlighted
        self._options.set_options(self._rows())
        self._options.highlighted = highlighted

    def list_height(self, options: OptionList) -> int:
        return sum(row.plain.count("\n") + 1 for row in self._rows())

    def _rows(self) -> list[Content]:
        """Wrap each option beside its digit. An option is never cut, since its end may be what matters."""
        width, rows = max(10, min(self.app.size.width, _WIDTH) - _MARGINS), []
        for digit, option in self._by_digit.items():
            lines = Text(" ".join(displayable(option).split())).wrap(self.app.console, width)
            text = "\n   ".join(line.plain.rstrip() for line in lines)
            rows.append(Content.assemble((f"{digit}  ", "bold $text-primary"), text))
        if self.asked.confirm:  # No agent is there to leave it to.
            return rows
        return [*rows, Content.styled(f"{'   ' if rows else ''}Leave it to the agent", "$text-muted")]

    def _on_typed(self, text: str) -> bool:
        if self._digits_answer and not self._field.value and text in self._by_digit:
            self.finish(AnswerQuestion(self.asked.id, self._by_digit[text]))
            return True
        self._options.highlighted = None
        return False

    def action_write(self) -> None:
        """Let the user type an answer that starts with an option's digit."""
        self._digits_answer, self._options.highlighted = False, None

    def action_move(self, direction: int) -> None:
        self._options.action_cursor_down() if direction > 0 else self._options.action_cursor_up()

    def action_accept(self) -> None:
        if (index := self._options.highlighted) is not None:
            self.finish(AnswerQuestion(self.asked.id, self._answers[index]))
        elif text := self._field.value.strip():
            self.finish(AnswerQuestion(self.asked.id, text))

    def on_option_list_option_selected(self) -> None:
        self.action_accept()
