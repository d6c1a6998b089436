"""What the graph asks of the screen that holds it."""

from dataclasses import dataclass

from textual.message import Message

from dagtui.commands import Command
from dagtui.state import StepState


@dataclass
class Send(Message):
    command: Command


@dataclass
class Undo(Message):
    """Take back the file changes of a step."""

    step: StepState


@dataclass
class Copy(Message):
    text: str


class Zoom(Message):
    """Give the graph the whole screen, or take it back."""
