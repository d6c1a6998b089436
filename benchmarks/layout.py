"""Laying a graph out and painting a screenful of it."""

import random
import time
from collections.abc import Callable, Sequence
from functools import partial

from benchmarks.rows import Row
from dagtui.drawing.face import Face
from dagtui.drawing.geometry import Layout
from dagtui.drawing.glyphs import glyphs
from dagtui.drawing.layered import BOXES, layered
from dagtui.drawing.layout import lay_out
from dagtui.drawing.painter import Painter
from dagtui.drawing.shape import Node, Shape

WIDTH, HEIGHT = 120, 40
ENDLESS = 10_000


def chain(size: int) -> list[Node]:
    return [Node(str(n), (str(n - 1),) if n else (), f"Step {n}") for n in range(size)]


def fan(size: int) -> list[Node]:
    middle = [Node(str(n), ("first",), f"Step {n}") for n in range(size - 2)]
    return [Node("first", (), "First"), *middle, Node("last", tuple(node.id for node in middle), "Last")]


def scattered(size: int) -> list[Node]:
    """Each step needs up to three of any of those before it."""
    rng = random.Random(size)
    parents = (rng.sample(range(n), min(n, rng.randint(0, 3))) for n in range(size))
    return [Node(str(n), tuple(map(str, own)), f"결제 step {n}") for n, own in enumerate(parents)]


def _milliseconds(nodes: Sequence[Node], place: Callable[[Shape], Layout | None], paint: bool) -> float:
    times = []
    for _ in range(5):
        started = time.process_time()
        shape = Shape.of(nodes)
        layout = place(shape)
        assert layout is not None
        painter = Painter(shape, layout, lambda n: Face("○", nodes[n].title, "waits for a slot"), glyphs())
        for y in range(min(HEIGHT, layout.height) if paint else 0):
            painter.line(y)
        times.append(time.process_time() - started)
    return min(times) * 1000


def measure() -> list[Row]:
    in_boxes = partial(layered, build=BOXES, width=ENDLESS)
    in_a_pane = partial(lay_out, width=WIDTH, height=HEIGHT)
    rows = [
        Row(
            f"lay out {size} steps as boxes",
            _milliseconds(scattered(size), in_boxes, False),
            "ms",
            "the limit",
            limit,
            1,
        )
        for size, limit in ((30, 20), (200, 150))
    ]
    for name, make in (("in a chain", chain), ("in a fan", fan), ("at random", scattered)):
        large, small = (_milliseconds(make(size), in_a_pane, False) for size in (5000, 500))
        rows.append(Row(f"lay out 5,000 steps {name}", large, "ms", "500 steps", small, 12))
    large, small = (_milliseconds(scattered(size), in_a_pane, True) for size in (5000, 500))
    return [*rows, Row("lay out 5,000 steps and paint a screenful", large, "ms", "500 steps", small, 12)]
