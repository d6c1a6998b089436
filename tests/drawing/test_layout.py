"""DAGTUI_TEST_GRAPHS sets how many random plans are read back in each form."""

import itertools
import os
import unicodedata

import pytest
from rich.cells import cell_len

from dagtui.drawing.face import Face
from dagtui.drawing.geometry import Form
from dagtui.drawing.glyphs import glyphs
from dagtui.drawing.gutter import gutter
from dagtui.drawing.ink import Ink
from dagtui.drawing.layered import BOXES, ROWS, TWO_ROWS, WRAPPED_BOXES, layered
from dagtui.drawing.layout import lay_out
from dagtui.drawing.painter import Painter
from dagtui.drawing.shape import Node, Shape
from tests.support.graphs import chain, edges_of, fan, random_plan, step
from tests.support.readback import Drawing

PLANS = int(os.environ.get("DAGTUI_TEST_GRAPHS", "120"))
DIAMOND = [step("n0"), step("n1", "n0"), step("n2", "n0"), step("n3", "n1", "n2")]


def shape_of(steps):
    return Shape.of([Node(s.id, s.dependencies, s.label) for s in steps])


def paint(steps, layout, *, ascii=False, selected=None):
    faces = [Face("o" if ascii else "○", s.title or s.id, "") for s in steps]
    painter = Painter(shape_of(steps), layout, faces.__getitem__, glyphs(ascii))
    return [painter.line(y, selected) for y in range(layout.height)]


def read(steps, layout, ascii=False):
    lines = ["".join(span.text for span in spans) for spans in paint(steps, layout, ascii=ascii)]
    assert {cell_len(line) for line in lines} == {layout.width}
    # As measured by a terminal that knows nothing of emoji sequences.
    assert {sum(map(cell_len, line)) for line in lines} == {layout.width}
    drawing = Drawing(lines)
    assert sorted(drawing.glyphs.values()) == sorted(s.id for s in steps)
    return drawing.edges_in_gutter() if layout.form is Form.LINES else drawing.edges_in_rows()


def left_out(steps, layout):
    return {(steps[p].id, steps[child].id) for child, parents in layout.left_out.items() for p in parents}


@pytest.mark.parametrize("form", ["boxes", "two rows", "rows", "gutter"])
def test_the_lines_are_exactly_the_edges_of_random_plans(form):
    for seed in range(PLANS):
        steps = random_plan(seed)
        shape = shape_of(steps)
        # Widths run from those that squeeze the nodes up to those with room to spare.
        tight = 26 * max(map(len, shape.stages())) + seed % 60
        build = {"boxes": (BOXES, WRAPPED_BOXES)[seed % 2], "two rows": TWO_ROWS, "rows": ROWS}.get(form)
        layout = layered(shape, build, tight) or layered(shape, build, 600) if build else gutter(shape, 80)
        assert read(steps, layout, ascii=seed % 3 == 0) == edges_of(steps), seed


def test_a_narrow_gutter_draws_no_false_edge_and_owns_up_to_the_rest():
    short = 0
    for seed in range(60):
        steps = random_plan(seed, size=30)
        layout = gutter(shape_of(steps), 24 + seed % 20)
        drawn, missing = read(steps, layout, ascii=seed % 3 == 0), left_out(steps, layout)
        assert drawn == edges_of(steps) - missing, seed
        assert missing <= edges_of(steps)
        short += bool(missing)
    assert short > 20


@pytest.mark.parametrize("steps", [chain(300), fan(300)], ids=["chain", "fan"])
def test_a_long_chain_and_a_wide_fan_fit_a_small_gutter(steps):
    assert read(steps, lay_out(shape_of(steps), 30, 20)) == edges_of(steps)


def test_a_large_graph_in_rows_reads_back():
    steps = random_plan(1, size=80, reach=12)
    assert read(steps, layered(shape_of(steps), BOXES, 2000)) == edges_of(steps)


@pytest.mark.parametrize(
    ("width", "height", "form", "rows"),
    [
        (60, 14, Form.BOXES, 4),
        (60, 13, Form.ROWS, 2),
        (60, 9, Form.ROWS, 1),
        (60, 6, Form.LINES, 1),
        (30, 40, Form.LINES, 5),
        (30, 8, Form.LINES, 1),
    ],
)
def test_the_form_steps_down_as_the_room_shrinks(width, height, form, rows):
    layout = lay_out(shape_of(DIAMOND), width, height)
    assert (layout.form, layout.places[0].height) == (form, rows)


def test_no_size_is_too_small():
    steps = random_plan(5, size=9)
    for width, height, ascii in itertools.product(range(40), (0, 1, 20, 50), (False, True)):
        layout = lay_out(shape_of(steps), width, height)
        for spans in paint(steps, layout, ascii=ascii, selected=width % 9):
            assert sum(cell_len(span.text) for span in spans) == layout.width <= max(width, 3)


def test_a_cycle_and_a_missing_step_are_drawn_without_a_false_edge():
    steps = [step("n0", "n2", "later"), step("n1", "n0", "n1"), step("n2", "n1")]
    layout = lay_out(shape_of(steps), 80)
    assert read(steps, layout) == {("n0", "n1"), ("n1", "n2")}
    assert left_out(steps, layout) == {("n2", "n0"), ("n1", "n1")}


def test_rows_are_ordered_so_that_lines_do_not_cross():
    steps = [step("n0"), step("n1"), step("n2"), step("n3", "n2"), step("n4", "n1"), step("n5", "n0")]
    places = lay_out(shape_of(steps), 100).places
    assert [place.x for place in places[:3]] == [place.x for place in places[:2:-1]]


@pytest.mark.parametrize("build", [ROWS, None], ids=["rows", "gutter"])
def test_selection_lights_a_node_s_own_edges_and_no_others(build):
    for seed in range(100):
        steps = random_plan(seed)
        shape, node = shape_of(steps), seed % len(steps)
        layout = layered(shape, build, 600) if build else gutter(shape, 80)
        heads = {
            (x + (0, 1, 0, -1)[cell.points], y + bool(build))
            for y in range(layout.height)
            for x, cell in layout.cells(y, node).items()
            if cell.points is not None and cell.arms[0] == 2
        }
        expected = {*shape.children[node], *([node] if shape.parents[node] else [])}
        assert {layout.node_at(x, y) for x, y in heads} == expected, seed


def test_lit_edges_are_heavy_so_that_they_show_without_colour():
    lines = paint(DIAMOND, gutter(shape_of(DIAMOND), 40), selected=1)
    assert ["".join(span.text for span in spans).rstrip() for spans in lines] == [
        "○        n0",
        "┡▸○━┓   ▐n1▌",
        "╰▸○─┨    n2",
        "    ┗▸○  n3",
    ]
    assert [span.text for span in lines[2] if span.ink is Ink.LIT] == ["┨"]


def test_each_joint_has_the_arms_that_unicode_names():
    sides = {"UP": [0], "RIGHT": [1], "DOWN": [2], "LEFT": [3], "VERTICAL": [0, 2], "HORIZONTAL": [1, 3]}
    for weights in list(itertools.product(range(3), repeat=4))[1:]:
        named, weight = [0] * 4, 0
        for part in unicodedata.name(glyphs().joint(*weights)).split(" AND "):
            weight = 2 if "HEAVY" in part else 1 if "LIGHT" in part else weight
            for side in (side for word in part.split() for side in sides.get(word, [])):
                named[side] = weight
        assert tuple(named) == weights


@pytest.mark.parametrize(
    ("ink", "shown"), [(Ink.COMPLETED, "1 min 47 s"), (Ink.FAILED, "1 min 47 s · 1.9k toke…")]
)
def test_a_completed_step_shows_whole_figures_only(ink, shown):
    shape, face = shape_of([step("n0")]), Face("✓", "n0", "1 min 47 s · 1.9k tokens", ink)
    painter = Painter(shape, layered(shape, BOXES, 80), lambda _: face, glyphs())
    assert "".join(span.text for span in painter.line(2)).strip("│ ") == shown
