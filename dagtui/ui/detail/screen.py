"""The screen of one step."""

from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.screen import ModalScreen


class StepScreen(ModalScreen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "dismiss", "Close", id="close_step")]
