"""The dialog for a step's question: its options, each on a digit, and a field for any other answer."""

from collections.abc import Callable, Sequence
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.widgets import Static

from dagtui.commands import AnswerQuestion
from dagtui.events import QuestionAsked
from dagtui.text import displayable
from dagtui.ui.dialogs.inbox import InboxDialog
from dagtui.ui.widgets.field import Field
from dagtui.ui.widgets.hints import Hint


class AnswerField(Field):
    """`intercept` sees each piece of typed text first, and gives True to keep it out of the field."""

    def __init__(self, placeholder: str, intercept: Callable[[str], bool]) -> None:
        super().__init__(placeholder=placeholder)
        self._intercept = intercept

    def type_text(self, text: str) -> None:
        if not self._intercept(text):
            super().type_text(text)


class QuestionDialog(InboxDialog):
    """The field always has the focus, so that no key is lost between the list and it.

    Enter sends the highlighted option, or else the field's text. Typing removes the highlight.
    """

    KIND = "Question"
    asked: QuestionAsked
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up", "move(-1)", priority=True),
        Binding("down", "move(1)", priority=True),
        Binding("tab", "write", priority=True),
    ]

    def __init__(self, asked: QuestionAsked, step: str, typed: str = "") -> None:
        super().__init__(asked, step)
        self._by_digit = {str(number): option for number, option in enumerate(asked.options, 1)}
        self._answers = [*asked.options, ""]
        self._field = AnswerField(f"{'Or type' if asked.options else 'Type'} your answer", self._on_typed)
        self._digits_answer, self._typed = True, typed

    def heading(self) -> Content:
        return Content("asks:")

    def compose_body(self) -> ComposeResult:
        yield Static(Content.styled(displayable(self.asked.question), "bold"))

    def compose_answers(self) -> ComposeResult:
        yield self.options
        yield self._field

    def answer_hints(self) -> Sequence[Hint]:
        count = len(self.asked.options)
        digits = [(f"1-{count}" if count > 1 else "1", "choose"), ("tab", "type a number")] if count else []
        return [*digits, ("⏎", "answer")]

    def prepare(self) -> None:
        self.set_focus(self._field)
        self._field.insert_text_at_cursor(self._typed)
        self.options.highlighted = 0 if self.asked.options and not self._typed else None

    def rows(self, width: int) -> list[Content]:
        """Wrap each option beside its digit. An option is never cut, since its end may be what matters."""
        rows = []
        for digit, option in self._by_digit.items():
            lines = Text(" ".join(displayable(option).split())).wrap(self.app.console, width - len("1  "))
            text = "\n   ".join(line.plain.rstrip() for line in lines)
            rows.append(Content.assemble((f"{digit}  ", "bold $text-primary"), text))
        return [*rows, Content.styled(f"{'   ' if rows else ''}Leave it to the agent", "$text-muted")]

    def _on_typed(self, text: str) -> bool:
        if self._digits_answer and not self._field.value and text in self._by_digit:
            self._answer(self._by_digit[text])
            return True
        self.options.highlighted = None
        return False

    def action_write(self) -> None:
        """Let the user type an answer that starts with an option's digit."""
        self._digits_answer, self.options.highlighted = False, None

    def action_accept(self) -> None:
        if (index := self.options.highlighted) is not None:
            self._answer(self._answers[index])
        elif text := self._field.value.strip():
            self._answer(text)

    def _answer(self, text: str) -> None:
        if not self.is_too_soon():
            self.finish(AnswerQuestion(self.asked.id, text))
