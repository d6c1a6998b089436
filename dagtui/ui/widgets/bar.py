"""The line above the prompt that shows what is waiting for the user. It never takes the focus."""

from textual.content import Content
from textual.widget import Widget

from dagtui.events import QuestionAsked
from dagtui.state import RunState
from dagtui.text import one_line
from dagtui.ui.widgets.hints import Hint, hint_line


def oldest_question(run: RunState) -> str:
    """Say in one line what the first step in the queue is waiting to ask, or nothing if none is."""
    if (asked := next(iter(run.questions.values()), None)) is None:
        return ""
    step = run.step(asked.round, asked.step)
    who = step.spec.label if step else "The run"
    if isinstance(asked, QuestionAsked):
        return f"{one_line(who, 24)} asks: {asked.question}"
    return f"{who} wants to {asked.action}: {asked.target}"


class QuestionBar(Widget):
    DEFAULT_CSS = "QuestionBar { display: none; height: 1; padding: 0 1; background: $warning 14%; }"
    ALLOW_SELECT = False

    def __init__(self) -> None:
        super().__init__()
        self.question = ""
        self._more = 0
        self._hint: Hint = ("", "")

    def show(self, question: str, hint: Hint, more: int = 0) -> None:
        if (question, hint, more) != (self.question, self._hint, self._more):
            self.question, self._hint, self._more = question, hint, more
            self.display = bool(question)
            self.refresh()

    async def on_click(self) -> None:
        await self.app.run_action("approve")

    def render(self) -> Content:
        more = f"  +{self._more} more" if self._more else ""
        right = Content.assemble((more, "$text-warning"), "  ", hint_line([self._hint]))
        left = Content.assemble(("? ", "bold $text-warning"), one_line(self.question, 400))
        return left.truncate(max(2, self.size.width - right.cell_length), ellipsis=True, pad=True) + right
