import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from dagtui import events as ev
from dagtui.errors import DagtuiError
from dagtui.events import RunStatus, StepStatus
from dagtui.history.run_locks import LiveElsewhere
from tests.support.stored import finished, record, started

OPENING = """
import pathlib, sys
from dagtui import events as ev
from dagtui.history.store import History
from dagtui.plan.model import PlannedStep
from dagtui.settings.folders import Folders
from tests.support.stored import *
history = History(Folders.at(pathlib.Path(sys.argv[1])))
history.on_fault = print
"""
LIVE_RUN = """
steps = tuple(PlannedStep(id=name, task="Do", stage=0, kept=False) for name in "ab")
record(history, "r", started("r"), ev.PlanMade(1, steps), completed("Kept"), ev.StepStarted(1, "b"))
history.flush()
print("ready", flush=True)
sys.stdin.read()
"""
MANY_RUNS = """
print("ready", flush=True)
sys.stdin.read()
for number in range(15):
    run = f"{sys.argv[2]}-{number}"
    store(history, run, run, completed("A result"), conversation=run if number % 5 == 4 else "shared")
    history.flush()
    assert "interrupted" not in {summary.status for summary in history.search()}
history.close()
"""


@contextmanager
def process(script, *arguments):
    command = [sys.executable, "-c", OPENING + script, *map(str, arguments)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=Path(__file__).parents[2], text=True, **pipes) as child:
        try:
            assert child.stdout.readline() == "ready\n"
            yield child
        finally:
            child.kill()


def statuses(history):
    """Give the status of run `r` by each way of asking for it."""
    return {history.search()[0].status, history.turns("of-r")[0].status, history.load("r").status}


def test_a_run_is_its_process_s_own_until_that_dies(history, folders):
    with process(LIVE_RUN, folders.data):
        assert statuses(history) == {RunStatus.RUNNING}
        with pytest.raises(LiveElsewhere, match="live in another dagtui"):
            history.claim("r")
        with pytest.raises(DagtuiError, match="is live"):
            history.delete("of-r")
    assert statuses(history) == {RunStatus.INTERRUPTED}
    steps = history.load("r").last_round.steps
    assert (steps["a"].result, steps["b"].status) == ("Kept", StepStatus.CANCELLED)
    history.delete("of-r")
    assert list((folders.data / "live").iterdir()) == []


def test_a_claim_lasts_until_the_attempt_ends_or_is_given_up(open_history):
    first, second = open_history(), open_history()
    record(first, "r", started("r"))
    first.close()

    first.claim("r")
    assert statuses(first) == {RunStatus.INTERRUPTED}
    with pytest.raises(LiveElsewhere):
        second.claim("r")
    first.release("r")

    second.claim("r")
    record(second, "r", ev.RunResumed("r"), first=2)
    assert statuses(second) == statuses(first) == {RunStatus.RUNNING}
    record(second, "r", finished(), first=3)
    second.flush()
    first.claim("r")
    assert statuses(first) == {RunStatus.ACHIEVED}


def test_several_processes_create_and_fill_one_history_at_once(history, folders):
    with ExitStack() as stack:
        children = [stack.enter_context(process(MANY_RUNS, folders.data, name)) for name in "abcd"]
        for child in children:
            child.stdin.close()
        assert [(child.stdout.read(), child.wait()) for child in children] == [("", 0)] * 4
    assert history.check().startswith("60 runs in 13 conversations")
    runs = history.search("result")
    assert len(runs) == 60
    assert all([event.seq for event in history.events(run.run)] == [1, 2, 3] for run in runs)
