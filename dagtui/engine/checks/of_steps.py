"""The steps' own checks, as they bear on the verdict of a round and on the next plan."""

from collections.abc import Sequence

from msgspec.structs import replace

from dagtui.events import Checked, StepStatus
from dagtui.plan.model import Step
from dagtui.state import RoundState, RunState
from dagtui.state.conditions import ended_well


def still_failing(round_: RoundState) -> Checked | None:
    """Give a check that a step failed with, unless another step or the run has passed it since."""
    runs = [(step.item, check) for step in round_.all_steps() for check in step.checks]
    runs += [(None, check) for check in round_.checks]
    runs.sort(key=lambda run: run[1].seq)
    passed = {(item, check.command): check.seq for item, check in runs if check.passed}
    unexcused = (step for step in round_.steps.values() if not ended_well(step))
    for step in (leaf for each in unexcused for leaf in each.children or [each]):
        tries = [check for attempt in (*step.earlier, step) for check in attempt.checks]
        for last in tries[-1:] if step.status is StepStatus.FAILED else ():
            is_open = not last.passed and passed.get((step.item, last.command), 0) < last.seq
            if is_open and last.command == step.spec.check:
                return last
    return None


def with_earlier_checks(steps: Sequence[Step], state: RunState) -> tuple[Step, ...]:
    """A step that a re-plan gives again keeps its check. The planner may replace only one that it wrote."""
    before = state.last_round.steps if state.last_round else {}

    def checked(step: Step) -> Step:
        was = before[step.id].spec if step.id in before else None
        if not (was and was.check and was.task.split() == step.task.split()):
            return step
        return replace(step, check=was.check) if was.check in state.users_checks or not step.check else step

    return tuple(map(checked, steps))
