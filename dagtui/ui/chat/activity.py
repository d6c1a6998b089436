"""The chat's last line, which says what a live run is doing now."""

from math import ceil
from typing import NamedTuple

from dagtui.events import Phase, QuestionAsked, StepStatus
from dagtui.figures import counted
from dagtui.state import RunState
from dagtui.text import one_line


class Activity(NamedTuple):
    """No spinner is shown while the run is `waiting` for the user."""

    text: str
    waiting: bool = False


def activity(run: RunState, now: float) -> Activity:
    planned = run.rounds[-1].steps.values() if run.rounds else ()
    running_steps = sum(s.status is StepStatus.RUNNING for step in planned for s in step.children or [step])
    steps = counted(running_steps, "step")
    if retry := run.retrying:
        left = ceil(retry.time + retry.delay - now)
        return Activity(f"Trying again{f' in {left} s' if left > 0 else ''}: {one_line(retry.reason)}")
    if run.paused:
        return Activity(f"Paused, with {steps} still running") if running_steps else Activity("Paused", True)
    if run.follow_up_waiting and running_steps:
        return Activity(f"Got it. Re-planning after {counted(running_steps, 'running step')}.")
    if busy := run.condensing:
        return Activity(
            f"Condensing {counted(busy.results, 'result')}: {busy.done} of {busy.batches} batches"
        )
    match run.phase:
        case Phase.REVIEWING:
            return Activity("Start the plan, edit it, or ask for a change.", True)
        case Phase.EXECUTING if not running_steps and _condenses(run):
            return Activity("Condensing results")
        case Phase.EXECUTING:
            asking = len({question.step for question in run.questions.values()})
            if asking and asking >= running_steps:
                questions = any(isinstance(asked, QuestionAsked) for asked in run.questions.values())
                return Activity(f"Waiting for your {'answer' if questions else 'approval'}", True)
            held = f", {asking} waiting for you" if asking else ""
            return Activity(f"Running {counted(running_steps - asking, 'step')}{held}")
        case Phase.ANALYSING if run.questions:
            return Activity("Waiting for your approval", True)
        case Phase.ANALYSING if run.last_round and (check := run.last_round.checking):
            return Activity(f"Checking: {one_line(check, 80)}")
        case Phase.ANALYSING:
            return Activity("Analysing the results")
        case Phase.ANSWERING:
            return Activity("Answering")
        case _:
            return Activity("Got it. Planning again" if run.follow_up_waiting else "Planning")


def _condenses(run: RunState) -> bool:
    return any(step.condensing for step in run.rounds[-1].all_steps())
