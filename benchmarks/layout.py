"""Laying a graph out and painting a screenful of it, and keeping a large one live in its pane."""

import asyncio
import gc
import random
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks.rows import Row
from dagtui.drawing.face import Face
from dagtui.drawing.geometry import Layout
from dagtui.drawing.glyphs import glyphs
from dagtui.drawing.layered import BOXES, layered
from dagtui.drawing.layout import lay_out
from dagtui.drawing.painter import Painter
from dagtui.drawing.shape import Node, Shape
from dagtui.ui.run_screen import FRAME
from tests.ui.graph.stage import Stage, step

WIDTH, HEIGHT = 120, 40
ENDLESS = 10_000
NOTICEABLE_MS = 100
CHANGES = 100
TURNS = 15

Placing = Callable[[Shape], Layout | None]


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


def _milliseconds(nodes: Sequence[Node], place: Placing, paint: bool = False, times: int = 1) -> float:
    started = time.process_time()
    for _ in range(times):
        shape = Shape.of(nodes)
        layout = place(shape)
        assert layout is not None
        painter = Painter(shape, layout, lambda n: Face("○", nodes[n].title, "waits for a slot"), glyphs())
        for y in range(min(HEIGHT, layout.height) if paint else 0):
            painter.line(y)
    return (time.process_time() - started) / times * 1000


def _growth(what: str, make: Callable[[int], list[Node]], paint: bool = False) -> Row:
    """The sizes take turns of equal length, so that a busy moment or a collection is as likely in each."""
    place, large, small = partial(lay_out, width=WIDTH, height=HEIGHT), make(5000), make(500)
    turns = [
        (_milliseconds(large, place, paint), _milliseconds(small, place, paint, 10)) for _ in range(TURNS)
    ]
    whole, tenth = map(median, zip(*turns, strict=True))
    return Row(f"lay out 5,000 steps {what}", whole, "ms", "500 steps", tenth, 12)


async def _longest_stall(stage: Stage) -> float:
    """Show the stage's plan. Give the most CPU time for which a key would have waited, in milliseconds."""
    longest, opening = 0.0, asyncio.ensure_future(stage.show())
    while not opening.done():
        before = time.process_time()
        await asyncio.sleep(0.001)
        longest = max(longest, time.process_time() - before)
    await opening
    return longest * 1000


async def _in_the_pane(home: Path, size: int) -> tuple[float, float, int]:
    """Give the longest stall on opening, the cost of a status change, and the layouts made for those."""
    stage, nodes = Stage(home), scattered(size)
    async with stage.showing((WIDTH, HEIGHT)):
        stage.plan([step(node.id, *node.dependencies, title=node.title) for node in nodes])
        stall = await _longest_stall(stage)
        layouts, seconds = 0, 0.0
        for change in range(CHANGES):
            scene = stage.pane.scene
            (stage.end if change % 2 else stage.start)(str(change // 2))
            started = time.process_time()
            stage.pane.show(stage.state)
            seconds += time.process_time() - started
            await stage.until(lambda: not stage.pane.laying_out)
            layouts += stage.pane.scene is not scene
    return stall, seconds / CHANGES * 1000, layouts


def _pane_rows() -> list[Row]:
    with tempfile.TemporaryDirectory() as home:
        stall, change, layouts = asyncio.run(_in_the_pane(Path(home), 5000))
    return [
        Row("longest stall while 5,000 steps open", stall, "ms", "a delay that is noticed", NOTICEABLE_MS, 1),
        Row("take in a status change among 5,000 steps", change, "ms", "a frame", FRAME * 1000, 0.5),
        Row("layouts made for status changes", layouts, "", "status changes", CHANGES, 0),
    ]


def measure() -> list[Row]:
    gc.freeze()  # as the app does, or each collection would go through all that other benchmarks loaded
    in_boxes = partial(layered, style=BOXES, width=ENDLESS)
    rows = [
        Row(
            f"lay out {size} steps as boxes",
            _milliseconds(scattered(size), in_boxes, times=TURNS),
            "ms",
            "the limit",
            limit,
            1,
        )
        for size, limit in ((30, 20), (200, 150))
    ]
    rows += [_growth("in a chain", chain), _growth("in a fan", fan), _growth("at random", scattered)]
    return [*rows, _growth("and paint a screenful", scattered, paint=True), *_pane_rows()]
