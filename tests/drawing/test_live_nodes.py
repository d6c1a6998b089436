import random

import pytest
from msgspec.structs import replace
from rich.cells import cell_len

from dagtui import events as ev
from dagtui.drawing.face import Faces
from dagtui.drawing.glyphs import glyphs
from dagtui.drawing.node_rows import node_rows
from dagtui.drawing.painter import Painter, room_for_rows
from dagtui.events import StepStatus
from dagtui.ui.graph.scene import Scene, Viewport, nodes_of
from tests.drawing.test_faces import STARTED, ended, run_of
from tests.support.graphs import step


def called(tool, output="", call="1", exit_code=None, **arguments):
    return ev.StepIterated(1, "a", tool, arguments, output, call, exit_code=exit_code)


EDITED = called("edit_file", "Changed shop/cart.py (+6 -2 lines).", path="shop/cart.py")
TESTED = called("run_command", "..F\n=== 1 failed ===\n[exit code 1]", exit_code=1, command="pytest")
SERVED = called("run_command", "Started.", "bg", command="serve", background=True)
CHECKING = ev.CheckStarted(1, "a", "pytest")
HELD = ev.ChangesHeld(1, "a", "record", 2)
WORK = (
    STARTED, SERVED, ev.StepText(1, "a", "장바구니를 **고칩니다** 👩‍💻\x1b[2J " * 9), EDITED, TESTED,
    ev.ToolOutput(1, "a", "bg", "GET /\t200\n"), ev.QuestionAsked(1, "a", "q", "Which of the two?"),
    ev.QuestionAnswered(1, "a", "q", "Both"), CHECKING, ev.Checked(1, "a", "pytest", 0, "9 passed"),
    ev.LandingConflict(1, "a", ("cart.py",)), ended("a", 9, result="All done. " * 30),
)  # fmt: skip


def rows(*events, width=24, height=3):
    run = run_of(STARTED, *events)
    face = Faces(run.rounds[0], run, glyphs()).of(state := run.step(1, "a"), now=5)
    return ["".join(span.text for span in row) for row in node_rows(state, face, width, height, glyphs())]


@pytest.mark.parametrize(
    ("events", "shown"),
    [
        ([], ["thinking", "", ""]),
        ([EDITED, TESTED], ["$ pytest", "  ..F", "  1 failed"]),
        ([TESTED, EDITED], ["$ pytest", "  1 failed", "✎ shop/cart.py  +6 −2"]),
        ([ev.StepText(1, "a", "# One\n\n`two` " + "x" * 30)], ["One", "two " + "x" * 20, "x" * 10]),
        ([SERVED, ev.ToolOutput(1, "a", "bg", "10%\r99%\n")], ["$ serve", "  99%", "thinking"]),
        ([CHECKING, ev.ToolOutput(1, "a", "check", "...")], ["$ checking: pytest", "  ...", ""]),
        (
            [EDITED, ev.ApprovalAsked(1, "a", "q", "run_command", "run", "make")],
            ["✎ shop/cart.py  +6 −2", "needs approval to run:", "make"],
        ),
        (
            [ev.StepText(1, "a", "- a\n| b |\n| --: |"), ev.MessagesReplaced(1, "a", ())],
            ["• a", "| b |", "• shortened its older t…"],
        ),
        ([EDITED, ev.LandingStarted(1, "a")], ["✎ shop/cart.py  +6 −2", "landing", ""]),
        (
            [CHECKING, ev.Checked(1, "a", "pytest", 0, "14 passed"), ended("a", 3, result="Fixed.")],
            ["checked: 14 passed", "3.0 s", "Fixed."],
        ),
        ([EDITED, HELD, ended("a", 3, StepStatus.FAILED, error="No luck")], ["No luck", "holding 2 files"]),
    ],
)
def test_a_node_shows_its_latest_work(events, shown):
    assert rows(*events) == shown


def test_a_background_command_stays_in_sight_until_it_is_stopped():
    events = [SERVED, *[EDITED] * 5, ev.ToolOutput(1, "a", "bg", "Listening\n")]
    assert rows(*events, height=4)[:2] == ["& serve", "  Listening"]
    assert "& serve" not in rows(*events, called("stop_command", id=1), height=4)


def test_a_large_node_shows_an_edit_that_has_not_landed():
    edit = called("edit_file", "Changed a (+2 -1 lines).", path="a", old="x\ny\nz", new="x\n1\n2\nz")
    assert rows(edit, height=12)[1:5] == ["✎ a  +2 −1", "  - y", "  + 1", "  + 2"]


def test_a_step_is_busy_while_its_inputs_are_condensed():
    run = run_of(ev.Condensing(1, "a", 100, 2, 5))
    face = Faces(run.rounds[0], run, glyphs()).of(run.step(1, "a"), now=0)
    assert (face.glyph, face.note) == ("⠋", "condensing 100 results · 2/5")


def scene_of(run, width, height):
    return Scene.of(nodes_of(list(run.rounds[0].steps.values())), Viewport(width, height, False))


def test_a_lone_step_fills_the_pane():
    assert scene_of(run_of(steps=(step("a"),)), 76, 22).layout.places == [(0, 0, 76, 22)]


@pytest.mark.parametrize("width", [30, 76], ids=["list", "boxes"])
def test_no_node_moves_when_a_question_takes_a_line(width):
    scene = scene_of(run_of(), width, 14)
    assert scene.within(Viewport(width, 13, False)).layout is scene.layout
    assert scene.within(Viewport(width, 9, False)).layout.height <= 9


def test_whatever_a_step_does_stays_inside_its_node():
    rng = random.Random(0)
    for _ in range(150):
        steps = (
            replace(step("a"), title="가격 조회 fix " * rng.randint(1, 6)),
            step("b"),
            step("c", "a", "b"),
        )
        run = run_of(*WORK[: rng.randint(0, len(WORK))], steps=steps[: rng.randint(1, 3)])
        scene, marks = scene_of(run, rng.randint(3, 90), rng.randint(0, 30)), glyphs(rng.random() < 0.3)
        faces = []
        for node, state in enumerate(run.rounds[0].steps.values()):
            face = Faces(run.rounds[0], run, marks).of(state, now=5)
            width, height = room_for_rows(scene.layout, node, face.title, marks)
            shown = node_rows(state, face, width, height, marks) if height else ()
            texts = ["".join(span.text for span in row) for row in shown]
            assert len(texts) <= height
            assert all(cell_len(text) <= width and text.isprintable() for text in texts), (width, texts)
            faces.append(replace(face, rows=shown))
        painter = Painter(scene.shape, scene.layout, faces.__getitem__, marks)
        for y in range(scene.layout.height):
            assert sum(cell_len(span.text) for span in painter.line(y, 0)) == scene.layout.width
