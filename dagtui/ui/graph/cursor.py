"""The selected step, and a view that follows the work until the user moves."""

from collections.abc import Callable

from textual import events

from dagtui.drawing.geometry import Way
from dagtui.events import StepStatus
from dagtui.plan.model import PlannedStep
from dagtui.state import StepState
from dagtui.ui.graph.scene import Scene
from dagtui.ui.graph.view import GraphView

_MARGIN = 2


class SelectableGraph(GraphView):
    """The selection is kept as a step's id, so it survives a new layout. It shows only with the focus."""

    def __init__(self, clock: Callable[[], float], ascii: bool, id: str | None) -> None:
        super().__init__(clock, ascii, id)
        self.following = True
        self._selected: str | None = None
        self._reveal_wanted = self._scrolling_itself = False

    @property
    def _node(self) -> int | None:
        return self.scene.index.get(self._selected or "") if self.scene else None

    @property
    def selected(self) -> StepState | None:
        return None if self._node is None else self.steps[self._node]

    def select(self, step: str) -> None:
        """Select a step that the user chose, and stop following the running steps."""
        self._selected, self.following, self._reveal_wanted = step, False, True
        self.update_view()

    def steps_in_order(self) -> list[StepState]:
        """Give the steps in reading order: top to bottom, and left to right."""
        places = self.scene.layout.places if self.scene else []
        nodes = sorted(range(len(places)), key=lambda node: (places[node].y, places[node].x))
        return [self.steps[node] for node in nodes]

    def follow(self) -> None:
        self._selected, self.following = None, True

    def place_cursor(self) -> None:
        """Update the selection and scroll to it if need be. Call this after each drawing."""
        if self.scene is None or self.laying_out:
            return
        if self.following:
            work = self._work()
            self._reveal(work, self.scene.room.height // 4)
            # A key must not hit another step than the one that the user sees selected.
            if not self.has_focus or self._node not in set(self.nodes_in_view()):
                self._selected = self.steps[work].id
        elif self._node is None:
            self._selected = self.steps[self.scene.on_line(self.lines_in_view.start)].id
        elif self._reveal_wanted:
            self._reveal(self._node, _MARGIN)
        self._reveal_wanted = False
        self.light(self._node if self.has_focus else None)

    def _use_scene(self, scene: Scene, steps: list[StepState], specs: list[PlannedStep]) -> None:
        """When steps are added or removed, keep the step that the user is looking at on the same row."""
        old, top = self.scene, self.scroll_offset.y
        if old is None or self.following or old.room != scene.room:
            super()._use_scene(scene, steps, specs)
            return
        in_view = sorted(self.nodes_in_view(), key=lambda node: node != self._node)
        anchor = next((node for node in in_view if old.nodes[node].id in scene.index), None)
        super()._use_scene(scene, steps, specs)
        if anchor is not None:
            moved = scene.layout.places[scene.index[old.nodes[anchor].id]].y - old.layout.places[anchor].y
            self._scroll_to_line(top + moved)

    def _work(self) -> int:
        """Choose the step to follow: one that asks, or else runs, or else failed, or else ended last."""
        assert self.scene
        steps, places, index = self.steps, self.scene.layout.places, self.scene.index
        in_view = set(self.nodes_in_view())

        def urgency(node: int) -> tuple[int, float, int]:
            step, place = steps[node], places[node]
            first = -(place.y * 10_000 + place.x)
            if step.questions:
                return 4, 0, first
            if step.children and step.children[0].id in index:
                return 0, 0, first
            if step.status is StepStatus.RUNNING:
                return 3, node in in_view, first  # Prefer one in view, so that the view does not jump.
            if step.status is StepStatus.FAILED and not self.moving:
                return 2, 0, first
            return 1, (step.ended or 0) if step.started and not step.spec.kept else -step.spec.kept, first

        return max(range(len(steps)), key=urgency)

    def _reveal(self, node: int, margin: int) -> None:
        assert self.scene
        y, lines = self.scene.layout.places[node].y, self.lines_in_view
        margin = min(margin, max(0, len(lines) - 1) // 2)
        lowest = y + 1 + margin * (2 if self.following else 1) - len(lines)
        top = min(max(lines.start, lowest), y - min(margin, _MARGIN))
        self._scroll_to_line(top)

    def _scroll_to_line(self, top: int) -> None:
        """Scroll for a reason of our own, which does not count as the user moving away."""
        self._scrolling_itself = True
        self.scroll_target_y = self.scroll_y = max(0, top)
        self.vertical_scrollbar.position = self.scroll_y  # The scrollbar may be about to appear.
        self._scrolling_itself = False

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        clamped = old_value > self.max_scroll_y
        if self.following and not (self._scrolling_itself or clamped):
            self.following = False
            self.call_later(self.update_view)

    def on_resize(self) -> None:
        self._reveal_wanted = True
        self.update_view()

    def watch_has_focus(self, has_focus: bool) -> None:
        super().watch_has_focus(has_focus)
        self.update_view()

    def on_mouse_down(self, event: events.MouseDown) -> None:
        if (node := self.node_at(event.get_content_offset(self))) is not None:
            self._selected, self.following = self.steps[node].id, False
            self.update_view()

    def action_move(self, way: str) -> None:
        if self.scene and self._node is not None:
            self.select(self.steps[self.scene.beside(self._node, Way[way])].id)

    def action_page(self, direction: int) -> None:
        if self.scene and self._node is not None:
            self._go_to_line(self.scene.layout.places[self._node].y + direction * self.scene.room.height)

    def action_go_to_top(self) -> None:
        self._go_to_line(0)

    def action_go_to_bottom(self) -> None:
        self._go_to_line(self.virtual_size.height)

    def _go_to_line(self, y: int) -> None:
        if self.scene:
            self.select(self.steps[self.scene.on_line(y)].id)
