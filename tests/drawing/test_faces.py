import pytest

from dagtui import events as ev
from dagtui.drawing.face import Faces
from dagtui.drawing.glyphs import glyphs
from dagtui.drawing.shape import Node, Shape
from dagtui.drawing.timeline import Timing
from dagtui.events import StepStatus
from dagtui.state import fold
from tests.support.graphs import step

PLAN = (step("a"), step("b"), step("c", "a", "b"))
STARTED = ev.StepStarted(1, "a", time=0)


def run_of(*events, steps=PLAN):
    return fold([ev.RunStarted("run", "talk", "Goal"), ev.PlanMade(1, steps), *events])


def ended(name, time, status=StepStatus.COMPLETED, **fields):
    return ev.StepCompleted(1, name, status, time=time, **fields)


@pytest.mark.parametrize(
    ("events", "name", "glyph", "note"),
    [
        ([], "c", "○", "waits for 2 steps"),
        ([STARTED, ended("a", 1)], "c", "○", "waits for Do b"),
        ([], "a", "○", "waits for a slot"),
        ([ev.Paused(True)], "a", "○", "paused"),
        ([STARTED], "a", "⠋", "thinking"),
        ([STARTED, ev.StepText(1, "a", "So")], "a", "⠋", "writing"),
        (
            [STARTED, ev.ToolStarted(1, "a", "1", "edit_file", {"path": "cart.py"})],
            "a",
            "⠋",
            "edit cart.py",
        ),
        ([STARTED, ev.ApprovalAsked(1, "a", "q", "run_command", "run", "ls")], "a", "?", "needs approval"),
        (
            [STARTED, ev.Retrying(1, "step:a", "a", "rate limit", 8, time=1)],
            "a",
            "↻",
            "retry in 4 s: rate limit",
        ),
        ([STARTED, ended("a", 3, usage=ev.Usage(1200, 100))], "a", "✓", "3.0 s · 1.3k tokens"),
        ([STARTED, ended("a", 3, StepStatus.FAILED, error="No\nluck")], "a", "✗", "No luck"),
        ([ended("c", 3, StepStatus.SKIPPED, blocked_by="a")], "c", "⊘", "blocked by Do a"),
        ([STARTED, ended("a", 3), ev.StepsReset(1, ("a",))], "a", "○", "attempt 2 · waits for a slot"),
        ([STARTED, ev.FannedOut(1, "a", ("x", "y")), ended("a[1]", 2)], "a", "⠋", "1/2 ━━━───"),
        (
            [
                STARTED,
                ev.FannedOut(1, "a", ("x", "y")),
                ended("a[1]", 2),
                *(ended(name, 3, StepStatus.FAILED) for name in ("a[2]", "a")),
            ],
            "a",
            "✗",
            "1 of 2 failed",
        ),
        (
            [STARTED, ev.FannedOut(1, "a", ("x", "y")), ended("a[1]", 2), ev.Paused(True)],
            "a",
            "‖",
            "1/2 ━━━───",
        ),
    ],
)
def test_a_node_says_what_it_does_or_why_it_waits(events, name, glyph, note):
    run = run_of(*events)
    face = Faces(run.rounds[0], run, glyphs()).of(run.step(1, name), now=5)
    assert (face.glyph, face.note) == (glyph, note)


def test_a_command_shows_its_latest_line_of_output():
    output = ev.ToolOutput(1, "a", "1", "one\n10%\r\x1b[1m99%\n\x1b[0m\n")
    run = run_of(STARTED, ev.ToolStarted(1, "a", "1", "run_command", {}), steps=(step("a", run="make"),))
    faces = Faces(run.rounds[0], run, glyphs())
    assert faces.of(run.step(1, "a"), now=5).note == "$ make"
    run.apply(output)
    face = faces.of(run.step(1, "a"), now=65)
    assert (face.note, face.time) == ("99%", "1:05")


@pytest.mark.parametrize(("output", "note"), [("ok\n2 failed\n", "exit 3: 2 failed"), ("", "exit 3")])
def test_a_failed_command_shows_its_exit_status_and_last_words(output, note):
    exited = ev.StepIterated(1, "a", "run_command", {}, output, "1", True, 3)
    failed = ended("a", 1, StepStatus.FAILED, error="The command exited with status 3.")
    run = run_of(STARTED, exited, failed, steps=(step("a", run="make"),))
    assert Faces(run.rounds[0], run, glyphs()).of(run.step(1, "a"), now=5).note == note


@pytest.mark.parametrize("ascii", [False, True])
def test_no_two_statuses_share_a_glyph(ascii):
    marks = glyphs(ascii)
    every = [*marks.status.values(), marks.asking, marks.retrying, marks.paused, marks.drafted]
    assert len(set(every)) == len(every)
    assert not set(marks.frames) & (set(every) - {marks.status[StepStatus.RUNNING]})


def timing_of(run, nodes):
    return Timing(run.rounds[0], Shape.of(nodes), [run.step(1, node.id) for node in nodes], now=0)


def test_the_timeline_finds_the_critical_path_and_leaves_out_idle_time():
    side_by_side = STARTED, ev.StepStarted(1, "b", time=0), ended("a", 4), ended("b", 10)
    run = run_of(*side_by_side, ev.StepStarted(1, "c", time=9000), ended("c", 9005))
    timing = timing_of(run, [Node(s.id, s.dependencies, s.id) for s in PLAN])
    assert (timing.critical, timing.critical_seconds, timing.wall, timing.work) == ({1, 2}, 15, 15, 19)
    assert timing.interval(run.step(1, "c")) == (10, 15)


def test_an_opened_fan_out_counts_once_on_the_critical_path():
    items = [ev.StepStarted(1, name, time=0) for name in ("a[1]", "a[2]")]
    run = run_of(
        STARTED, ev.FannedOut(1, "a", ("x", "y")), *items, ended("a[1]", 2), ended("a[2]", 6), ended("a", 6)
    )
    timing = timing_of(run, [Node("a", (), "a"), Node("a[1]", ("a",), "x"), Node("a[2]", ("a",), "y")])
    assert (timing.critical_seconds, timing.wall, timing.work) == (6, 6, 8)
