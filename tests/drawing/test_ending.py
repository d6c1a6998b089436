import pytest
from msgspec.structs import replace

from dagtui import events as ev
from dagtui.drawing.ending import ending, times
from dagtui.events import Choice, Phase, RunStatus, StepStatus, Usage
from tests.drawing.test_faces import PLAN, STARTED, ended, run_of


def finished(time, status=RunStatus.ACHIEVED, proof=None):
    return ev.RunFinished(status, "", 1, Usage(), (), proof=proof, time=time)


def waits(name, start, end):
    asked = ev.ApprovalAsked(1, name, name, "run_command", "run", "ls", time=start)
    return asked, ev.ApprovalAnswered(1, name, name, Choice.ONCE, time=end)


DONE = STARTED, ended("a", 4)
SIDE_BY_SIDE = STARTED, ev.StepStarted(1, "b", time=0)


@pytest.mark.parametrize(
    ("events", "line"),
    [
        ([*DONE, finished(4, proof="judged")], "Achieved · judged, not checked · 4.0 s"),
        ([*DONE, finished(4, proof="checked")], "Achieved · checked step by step · 4.0 s"),
        (
            [
                ev.Checked(1, None, "pytest", 0, ""),
                ev.Warned("TESTS_CHANGED", "…"),
                finished(4, proof="checked"),
            ],
            "Achieved · checked: pytest · existing tests changed · 4.0 s",
        ),
        (
            [ev.Checked(1, None, "pytest", 1, ""), finished(4, RunStatus.NOT_ACHIEVED)],
            "Not achieved · check failed: pytest · 4.0 s",
        ),
        (
            [
                *SIDE_BY_SIDE,
                ev.ChangesHeld(1, "b", "record", 2),
                ended("b", 3, StepStatus.FAILED),
                ended("c", 3, StepStatus.SKIPPED),
                ended("a", 4),
                finished(4),
            ],
            "Achieved · 1 step failed · 1 step skipped · 2 files held · 4.0 s · side by side saved 3.0 s",
        ),
        (
            [STARTED, ev.CacheHit(1, "a", "old", Usage(9, 9, 0.5), 70), ended("a", 0), finished(1)],
            "Achieved · 1.0 s · 1 cached result saved $0.50 and 1 min 10 s of work",
        ),
    ],
)
def test_the_end_of_a_run_in_one_line(events, line):
    assert " · ".join(span.text for span in ending(run_of(*events))) == line


@pytest.mark.parametrize(
    ("events", "seconds", "saved"),
    [
        ([STARTED, *waits("a", 1, 99), ended("a", 100)], 2, 0),
        ([*SIDE_BY_SIDE, *waits("a", 1, 99), ended("a", 100), ended("b", 100)], 100, 2),
        ([*SIDE_BY_SIDE, ended("b", 1), *waits("a", 1, 99), ended("a", 100)], 2, 1),
        ([ev.PhaseEntered(1, Phase.REVIEWING, time=3), ev.PhaseEntered(1, Phase.EXECUTING, time=98)], 5, 0),
        ([STARTED, waits("a", 1, 99)[0], ended("a", 100, StepStatus.CANCELLED)], 1, 0),
        ([*DONE, ev.PlanMade(2, (replace(PLAN[0], kept=True),), time=5)], 100, 0),
    ],
    ids=["alone", "another works", "the other is done", "review", "never answered", "kept"],
)
def test_times_leave_out_the_waits_for_the_user(events, seconds, saved):
    assert times(run_of(*events, finished(100))) == (seconds, saved)
