"""Where the nodes and lines of a drawing lie, in cells."""

from collections import Counter
from collections.abc import Container, Iterable, Sequence
from enum import Enum, IntEnum, auto
from typing import NamedTuple

from msgspec import Struct, field

MOST_SPARE_LINES = 7


class Form(Enum):
    """How nodes are drawn: as boxes, as rows with no top or bottom border, or as one step a line."""

    BOXES = auto()
    ROWS = auto()
    LINES = auto()


class Way(IntEnum):
    """A direction on the screen."""

    UP = 0
    RIGHT = 1
    DOWN = 2
    LEFT = 3


class Place(NamedTuple):
    x: int
    y: int
    width: int
    height: int


class Stroke(Struct, frozen=True, gc=False):
    """A straight piece of line, from its top or left end. If `points` is set, it is an arrowhead instead.

    `nodes` are the ends of the edges that run along it; it is highlighted when one of them is selected. A
    vertical stroke joins other strokes only at its ends, and crosses all that it passes.
    """

    x0: int
    y0: int
    x1: int
    y1: int
    nodes: Container[int]
    points: Way | None = None


class Cell(Struct):
    """A cell that lines run through. `arms` has a weight for each `Way`: 0 none, 1 plain, 2 highlighted."""

    arms: list[int] = field(default_factory=lambda: [0, 0, 0, 0])
    points: Way | None = None

    def reach(self, way: Way, weight: int) -> None:
        self.arms[way] = max(self.arms[way], weight)


class Layout:
    """The places of a drawing's nodes and lines, without any text.

    `left_out` maps a node to the parents whose edges are not drawn. In `Form.LINES`, a node's place starts
    at its status glyph, and its title starts at `title_x`.
    """

    def __init__(
        self,
        form: Form,
        places: list[Place],
        strokes: Iterable[Stroke] = (),
        left_out: Iterable[tuple[int, int]] = (),
        title_x: int = 0,
    ) -> None:
        self.form, self.places, self.title_x = form, places, title_x
        self.width = max((place.x + place.width for place in places), default=0)
        self.height = max((place.y + place.height for place in places), default=0)
        self.nodes_on: list[list[int]] = [[] for _ in range(self.height)]
        for node in sorted(range(len(places)), key=places.__getitem__):
            for y in range(places[node].y, places[node].y + places[node].height):
                self.nodes_on[y].append(node)
        self._strokes_on: list[list[Stroke]] = [[] for _ in range(self.height)]
        for stroke in strokes:
            self.width = max(self.width, stroke.x1 + 1)
            for line in self._strokes_on[stroke.y0 : stroke.y1 + 1]:
                line.append(stroke)
        self.left_out: dict[int, list[int]] = {}
        for parent, child in left_out:
            self.left_out.setdefault(child, []).append(parent)

    def cells(self, y: int, lit: int | None = None) -> dict[int, Cell]:
        """Give the cells of line `y` that edges run through. At a crossing only the vertical line shows."""
        cells: dict[int, Cell] = {}
        over: dict[int, Cell] = {}
        for stroke in self._strokes_on[y]:
            weight = 2 if lit is not None and lit in stroke.nodes else 1
            if stroke.points is not None:
                over[stroke.x0] = Cell([weight] * 4, stroke.points)
            elif stroke.y0 < y < stroke.y1:
                over[stroke.x0] = Cell([weight, 0, weight, 0])
            elif stroke.y0 < stroke.y1:
                cells.setdefault(stroke.x0, Cell()).reach(Way.DOWN if y == stroke.y0 else Way.UP, weight)
            else:
                for x in range(stroke.x0, stroke.x1):
                    cells.setdefault(x, Cell()).reach(Way.RIGHT, weight)
                    cells.setdefault(x + 1, Cell()).reach(Way.LEFT, weight)
        return cells | over

    def node_at(self, x: int, y: int) -> int | None:
        for node in self.nodes_on[y] if 0 <= y < self.height else ():
            place = self.places[node]
            if self.form is Form.LINES or place.x <= x < place.x + place.width:
                return node
        return None


def share_lines(lines: int, crowds: Sequence[int]) -> list[int]:
    """Share spare lines among rows of nodes, sooner where a larger crowd of steps will run side by side.

    One line stays free, so that the layout still fits when a question appears under the pane.
    """
    turns = sorted(
        ((line + 1) / min(crowd, 3), row)
        for row, crowd in enumerate(crowds)
        for line in range(MOST_SPARE_LINES if crowd else 0)
    )
    given = Counter(row for _, row in turns[: max(0, lines - 1)])
    return [given[row] for row in range(len(crowds))]
