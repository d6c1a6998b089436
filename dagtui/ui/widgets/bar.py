"""The line above the prompt that shows what is waiting for the user. It never takes the focus."""

from textual.content import Content
from textual.widget import Widget

from dagtui.events import ApprovalAsked, QuestionAsked
from dagtui.state import RunState
from dagtui.text import one_line
from dagtui.ui.widgets.hints import Hint, hint_line

_SHORTEST_TITLE = 16


def asker(run: RunState, asked: ApprovalAsked | QuestionAsked) -> str:
    step = run.step(asked.round, asked.step)
    return step.spec.label if step else "The run"


class QuestionBar(Widget):
    DEFAULT_CSS = "QuestionBar { display: none; height: 1; padding: 0 1; background: $warning 14%; }"
    ALLOW_SELECT = False

    def __init__(self) -> None:
        super().__init__()
        self.question = self._asker = ""
        self._more = 0
        self._hint: Hint = ("", "")

    def show(self, question: str, hint: Hint, more: int = 0, asker: str = "") -> None:
        if (question, hint, more, asker) != (self.question, self._hint, self._more, self._asker):
            self.question, self._hint, self._more, self._asker = question, hint, more, asker
            self.display = bool(question)
            self.refresh()

    def show_oldest(self, run: RunState, hint: Hint) -> None:
        """Say what the first step in the queue is waiting to ask, or nothing if none is."""
        match next(iter(run.questions.values()), None):
            case None:
                self.show("", hint)
                return
            case QuestionAsked() as asked:
                question = f"asks: {asked.question}"
            case asked:
                question = f"wants to {asked.action}: {asked.target}"
        self.show(question, hint, len(run.questions) - 1, asker(run, asked))

    async def on_click(self) -> None:
        await self.app.run_action("approve")

    def render(self) -> Content:
        more = f"  +{self._more} more" if self._more else ""
        right = Content.assemble((more, "$text-warning"), "  ", hint_line([self._hint]))
        room = max(2, self.size.width - right.cell_length)
        question = Content(one_line(self.question, 400))
        # What is asked matters more than who asks, so a long title gives way first.
        title_room = max(_SHORTEST_TITLE, room - len("?  ") - question.cell_length)
        title = Content(self._asker).truncate(title_room, ellipsis=True) + " " if self._asker else Content()
        left = Content.assemble(("? ", "bold $text-warning"), title.stylize("bold"), question)
        return left.truncate(room, ellipsis=True, pad=True) + right
