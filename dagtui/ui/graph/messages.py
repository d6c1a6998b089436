"""What the graph asks of the screen that holds it."""

from textual.message import Message

from dagtui.commands import Command
from dagtui.state import StepState


class Send(Message):
    def __init__(self, command: Command) -> None:
        super().__init__()
        self.command = command


class Undo(Message):
    """Take back the file changes of a step."""

    def __init__(self, step: StepState, round_number: int) -> None:
        super().__init__()
        self.step, self.round_number = step, round_number


class Copy(Message):
    def __init__(self, text: str) -> None:
        super().__init__()
        self.text = text


class Zoom(Message):
    """Switch between the graph alone on the screen and the usual panes."""
