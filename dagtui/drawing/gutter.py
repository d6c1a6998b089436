"""The layout for large graphs: one step a line, with the edges in a gutter, as `git log --graph` has.

A lane is a vertical line. It carries the edges from all the steps that feed it to all the steps that it
branches to. A horizontal line with an arrowhead enters a step, and one without leaves it.
"""

from collections import Counter
from collections.abc import Container
from itertools import accumulate
from typing import Any

from msgspec import Struct

from dagtui.drawing.geometry import Form, Layout, Place, Stroke, Way, share_lines
from dagtui.drawing.shape import Shape

INDENT_COLUMNS = 6  # Up to this many columns are used to put a step to the right of its parents.
_MOST_UNDER_A_NOTE = 3


class _Lane(Struct, eq=False, gc=False):
    """A vertical line. `sources` and `targets` map nodes to their lines, with all sources above."""

    column: int
    y: int
    sources: dict[int, int]
    targets: dict[int, int]
    last: int


class _LaneEnds(Struct, frozen=True, gc=False):
    """The nodes at the ends of the edges that use the piece of a lane just above line `y`."""

    lane: _Lane
    y: int

    def __contains__(self, node: Any) -> bool:
        return self.lane.sources.get(node, self.y) < self.y or self.lane.targets.get(node, -1) >= self.y


class _NodeAndNeighbours(Struct, frozen=True, gc=False):
    """A node, and the other ends of its edges. Sets of them would take memory quadratic in the steps."""

    node: int
    others: tuple[dict[int, int], ...]

    def __contains__(self, node: object) -> bool:
        return node == self.node or any(node in each for each in self.others)


def gutter(shape: Shape, width: int, height: int | None = None) -> Layout:
    """Lay a graph out with a gutter of up to two fifths of the width. Edges with no lane are left out."""
    heights = _heights(shape, height)
    tops = dict(
        zip(shape.order, accumulate((heights[node] for node in shape.order), initial=0), strict=False)
    )
    lanes = _Lanes(shape, max(2, width // 5), tops)
    xs = {node: 2 * lanes.add(node, y) for node, y in tops.items()}
    title_x = 2 * lanes.used
    places = [Place(xs[n], tops[n], max(1, width - xs[n]), heights[n]) for n in range(len(shape))]
    return Layout(Form.LINES, places, lanes.strokes, shape.backward + lanes.left_out, title_x)


def _heights(shape: Shape, height: int | None) -> list[int]:
    """If every step can have a second line, the lines to spare go under the titles, for the steps' work."""
    if height is None or 2 * len(shape) >= height:
        return [1] * len(shape)
    stages, crowds = shape.stages(), [0] * len(shape)
    for stage, crowd in zip(stages, shape.steps_to_run(stages), strict=True):
        for node in set(stage) - shape.kept:
            crowds[node] = crowd
    return [2 + min(spare, _MOST_UNDER_A_NOTE) for spare in share_lines(height - 2 * len(shape), crowds)]


class _Lanes:
    def __init__(self, shape: Shape, limit: int, tops: dict[int, int]) -> None:
        self.strokes: list[Stroke] = []
        self.left_out: list[tuple[int, int]] = []
        self.used = 1
        self._shape = shape
        self._line = tops
        self._free = set(range(limit))
        self._children = [tuple(children) for children in shape.children]
        self._steps_left_by_children = Counter(self._children)
        self._lane_of: dict[int, _Lane] = {}
        self._shared: dict[tuple[int, ...], _Lane] = {}

    def add(self, node: int, y: int) -> int:
        """Draw a node's line, and give the column of its glyph."""
        parents, children = self._shape.parents[node], self._children[node]
        self.left_out += [(parent, node) for parent in parents if parent not in self._lane_of]
        arriving = list(dict.fromkeys(self._lane_of[p] for p in parents if p in self._lane_of))
        taken = [lane.column for lane in arriving]
        free = sorted(self._free)
        self._steps_left_by_children[children] -= 1

        lane = self._shared.get(children)
        column = _between(free, taken, lane.column) if lane else None
        if lane and column is not None:
            self._extend(lane, y)
        else:
            column = self._column(free, taken)
            ending = sum(other.last == y for other in arriving)
            # One column always stays free, for the next glyph.
            lane = self._open(node, y, column, free, taken) if children and len(free) + ending > 1 else None
        if lane:
            self._lane_of[node] = lane
            lane.sources[node] = y
            self._across(column, lane.column, y, _NodeAndNeighbours(node, (lane.targets,)))
        self._arrive(node, y, column, arriving)
        self.used = max(self.used, column + 1, lane.column + 1 if lane else 0)
        return column

    def _column(self, free: list[int], taken: list[int]) -> int:
        last = max(taken, default=-1)
        return next((column for column in free if last < column < max(INDENT_COLUMNS, self.used)), free[0])

    def _open(self, node: int, y: int, column: int, free: list[int], taken: list[int]) -> _Lane:
        """Start a lane under the glyph, or beside it if later steps with the same children can join it."""
        children = self._children[node]
        if self._steps_left_by_children[children] and column > max(taken, default=-1):
            column = next((other for other in free if other > column), column)
        self._free.remove(column)
        targets = {child: self._line[child] for child in children}
        lane = self._shared[children] = _Lane(column, y, {}, targets, max(targets.values()))
        return lane

    def _arrive(self, node: int, y: int, column: int, arriving: list[_Lane]) -> None:
        heads: dict[Way, list[dict[int, int]]] = {}
        for lane in arriving:
            self._extend(lane, y)
            self._across(lane.column, column, y, _NodeAndNeighbours(node, (lane.sources,)))
            way = Way.RIGHT if lane.column < column else Way.LEFT
            heads.setdefault(way, []).append(lane.sources)
            if lane.last == y:
                self._free.add(lane.column)
        for way, sources in heads.items():
            x = 2 * column + (-1 if way is Way.RIGHT else 1)
            self.strokes.append(Stroke(x, y, x, y, _NodeAndNeighbours(node, tuple(sources)), way))

    def _extend(self, lane: _Lane, y: int) -> None:
        self.strokes.append(Stroke(2 * lane.column, lane.y, 2 * lane.column, y, _LaneEnds(lane, y)))
        lane.y = y

    def _across(self, one: int, other: int, y: int, nodes: Container[int]) -> None:
        if one != other:
            self.strokes.append(Stroke(2 * min(one, other), y, 2 * max(one, other), y, nodes))


def _between(free: list[int], taken: list[int], lane: int) -> int | None:
    """Find a free column that has `lane` on one side, and all the arriving lanes on the other."""
    low, high = max(taken, default=-1), min(taken, default=free[-1] + 1)
    on_the_left = (column for column in reversed(free) if low < column < lane)
    on_the_right = (column for column in free if lane < column < high)
    return next(on_the_left, next(on_the_right, None))
