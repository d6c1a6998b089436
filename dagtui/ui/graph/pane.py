"""The plan's pane."""

from collections.abc import Callable, Sequence
from typing import ClassVar

from textual.binding import Binding, BindingType

from dagtui.drawing.face import Ink
from dagtui.drawing.geometry import Way
from dagtui.drawing.glyphs import glyphs
from dagtui.drawing.painter import Span
from dagtui.state import RunState, StepState
from dagtui.ui.graph.messages import Zoom
from dagtui.ui.graph.scene import shown_steps
from dagtui.ui.graph.view import GraphView


class PlanPane(GraphView):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,k", "move(0)", "Up", show=False, id="step_up"),
        Binding("right,l", "move(1)", "Right", show=False, id="step_right"),
        Binding("down,j", "move(2)", "Down", show=False, id="step_down"),
        Binding("left,h", "move(3)", "Left", show=False, id="step_left"),
        Binding("z", "zoom", "Zoom", id="zoom"),
    ]

    def __init__(self, clock: Callable[[], float], ascii: bool = False, id: str | None = None) -> None:
        super().__init__(clock, ascii, id)
        self.run: RunState | None = None
        self.read_only = self.connecting = False
        self._node = 0
        self.border_title = "Plan"

    @property
    def selected(self) -> StepState | None:
        return self.steps[self._node] if self._node < len(self.steps) else None

    @property
    def reviewing(self) -> bool:
        return bool(self.run and self.run.rounds and self.run.rounds[-1].held)

    def show(self, run: RunState | None) -> None:
        self.run = run
        self.update_view()

    def offer(self, models: Sequence[str], agents: Sequence[str]) -> None:
        self.models, self.agents = models, agents

    def set_ascii(self, ascii: bool) -> None:
        self.glyphs = glyphs(ascii)
        self.update_view()

    def open_step(self, step: str, round_number: int) -> None:
        self._node = self.scene.index.get(step, 0) if self.scene else 0

    def update_view(self) -> None:
        if self.run and self.run.rounds and self.run.rounds[-1].steps:
            self.draw(self.run.rounds[-1], self.run, shown_steps(self.run.rounds[-1], ()), [])
            self.light(self._node if self.has_focus else None)
        else:
            self.draw_nothing(Span("The plan will be drawn here.", Ink.MUTED))

    def action_move(self, way: int) -> None:
        if self.scene and self.selected:
            self._node = self.scene.beside(self._node, Way(way))
            self.update_view()

    def action_zoom(self) -> None:
        self.post_message(Zoom())
