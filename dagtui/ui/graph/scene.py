"""The steps that are shown, their positions, and where each arrow key leads."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from dagtui.drawing.geometry import Form, Layout, Way
from dagtui.drawing.shape import Node, Shape
from dagtui.drawing.timeline import timeline_layout
from dagtui.state import RoundState, StepState


class Viewport(NamedTuple):
    width: int
    height: int
    timeline: bool


def shown_steps(round_: RoundState, opened: Collection[str]) -> list[StepState]:
    """A round's steps, each opened fan-out followed by its children."""
    if not opened:
        return list(round_.steps.values())
    return [
        s for step in round_.steps.values() for s in (step, *(step.children if step.id in opened else ()))
    ]


def nodes_of(steps: Sequence[StepState]) -> list[Node]:
    """The children of an opened fan-out stand between it and its dependents, and so do added steps."""
    added_by = {step.id: step.spec.added_by for step in steps if step.spec.added_by}
    children: dict[str, list[str]] = {}
    for step in steps:
        if step.parent:
            children.setdefault(step.parent, []).append(step.id)

    def parents(step: StepState) -> tuple[str, ...]:
        if step.parent:
            return (step.parent,)
        # An added step always waits for the step that added it, so an edge from that one adds nothing.
        implied = {added_by.get(name) for name in step.spec.dependencies}
        direct = (name for name in step.spec.dependencies if name not in implied)
        return tuple(name for needed in direct for name in children.get(needed, [needed]))

    return [Node(s.id, parents(s), s.spec.label, s.parent is not None, s.spec.kept) for s in steps]


class Scene(Struct, frozen=True):
    """A laid-out graph.

    It depends only on the plan's structure and the viewport, never on a step's status.
    """

    nodes: list[Node]
    room: Viewport
    shape: Shape
    layout: Layout
    index: dict[str, int]
    made_for: Viewport

    @classmethod
    def of(cls, nodes: list[Node], room: Viewport) -> "Scene":
        from dagtui.drawing.layout import lay_out  # The first paint has no graph.

        shape = Shape.of(nodes)
        if room.timeline:
            layout = timeline_layout(shape, room.width, {n for n, node in enumerate(nodes) if node.is_item})
        else:
            layout = lay_out(shape, room.width, room.height)
        return cls(nodes, room, shape, layout, {node.id: number for number, node in enumerate(nodes)}, room)

    def within(self, room: Viewport) -> "Scene":
        """Give the scene for another viewport. No node moves for the one line that a question takes."""
        barely_changed = room._replace(height=self.made_for.height) == self.made_for and (
            abs(room.height - self.made_for.height) <= 1
        )
        if barely_changed and self.layout.height <= room.height and len(self.nodes) > 1:
            return replace(self, room=room)
        return self if room == self.room else Scene.of(self.nodes, room)

    def on_line(self, y: int) -> int:
        """The first node on line `y`, or on the nearest line above it that has one."""
        lines = self.layout.nodes_on
        return next(lines[at][0] for at in range(max(0, min(y, len(lines) - 1)), -1, -1) if lines[at])

    def beside(self, node: int, way: Way) -> int:
        """Where an arrow key leads. In a list, left and right follow the edges."""
        places, lines = self.layout.places, self.layout.nodes_on
        here = places[node]
        onward = way in (Way.DOWN, Way.RIGHT)
        joined = self.shape.children[node] if onward else self.shape.parents[node]
        if way in (Way.LEFT, Way.RIGHT):
            if self.layout.form is Form.LINES:
                return min(joined, key=lambda other: abs(places[other].y - here.y), default=node)
            row = lines[here.y]
            return row[max(0, min(len(row) - 1, row.index(node) + (1 if onward else -1)))]
        ys = range(here.y + here.height, len(lines)) if onward else range(here.y - 1, -1, -1)
        row = next((lines[y] for y in ys if lines[y]), [node])

        def distance(other: int) -> tuple[bool, int]:
            return other not in joined, abs(2 * (places[other].x - here.x) + places[other].width - here.width)

        return min(row, key=distance)
