"""The rules for steps that a step adds to its round."""

from collections.abc import Sequence

from msgspec.structs import replace

from dagtui.engine.context.step_schema import on_the_roster
from dagtui.engine.steps.attempt import Attempt
from dagtui.errors import DagtuiError
from dagtui.events import StepStatus
from dagtui.plan.graph import placed
from dagtui.plan.model import Plan, PlannedStep, Step
from dagtui.plan.validate import DISCONNECTED_NODE, find_faults
from dagtui.state import RoundState, StepState

DEEPEST = 3
MOST_IN_A_RUN = 200


def may_add_steps(attempt: Attempt) -> bool:
    """A plan that no model made runs as written. An item of a fan-out has no place to put steps."""
    step, depth = attempt.step, 0
    if step.parent or not (step.spec.may_add_steps or attempt.scope.planned_by_model(attempt.round)):
        return False
    while step.spec.added_by:
        step, depth = attempt.round.steps[step.spec.added_by], depth + 1
    return depth < DEEPEST


def known_ids(attempt: Attempt) -> list[str]:
    """List what a new step may depend on, besides the steps that come with it.

    A step that has not completed is left out: it may itself come to wait for the caller's steps.
    """
    caller = attempt.step
    completed = (step.id for step in attempt.round.steps.values() if step.status is StepStatus.COMPLETED)
    earlier = [step.id for step in caller.progress.proposed]
    return [caller.id, *earlier, *(name.removeprefix(f"{caller.id}.") for name in earlier), *completed]


def validated(attempt: Attempt, plan: Plan) -> tuple[Step, ...]:
    """Give the steps under their full names and with their edges, or raise what is wrong with them."""
    caller, proposed = attempt.step, attempt.step.progress.proposed
    steps, faults = on_the_roster(plan.steps, attempt.scope.settings.agents)
    steps = _named_under(caller, steps)
    outside = set(known_ids(attempt)) & attempt.round.steps.keys()
    # Steps that wait are here only so that their ids count as taken.
    taken = {step.id for step in steps} & attempt.round.steps.keys()
    graph = [*(Step(id=name) for name in sorted(outside | taken)), *proposed, *steps]
    faults += [*plan.warnings, *(each for each in find_faults(graph) if each.code != DISCONNECTED_NODE)]
    problems = [str(fault) for fault in faults]
    if not steps:
        problems.append("Give at least one step, with an id and a task.")
    waiting = sum(len(step.progress.proposed) for step in attempt.round.steps.values() if not step.finished)
    if len(steps) > (left := max(0, MOST_IN_A_RUN - attempt.scope.state.steps_added - waiting)):
        problems.append(f"At most {MOST_IN_A_RUN} steps can be added to a run, and {left} are left.")
    if problems:
        raise DagtuiError("No step was added. " + " ".join(problems), "Mend that, and call add_steps again.")
    return steps


def joining(round_: RoundState, caller: StepState) -> tuple[PlannedStep, ...]:
    """Give the caller's proposed steps as they join the round.

    A step that they were to depend on may have been reset since. That edge goes, as it could close a cycle.
    """
    proposed = caller.progress.proposed
    completed = {step.id for step in round_.steps.values() if step.status is StepStatus.COMPLETED}
    usable = completed | {caller.id, *(step.id for step in proposed)}
    steps = [
        replace(
            step,
            dependencies=tuple(name for name in step.dependencies if name in usable),
            for_each=step.for_each if step.for_each in usable else None,
        )
        for step in proposed
    ]
    whole = placed([*(step.spec for step in round_.steps.values()), *steps])
    return tuple(replace(step, added_by=caller.id) for step in whole[-len(steps) :])


def _named_under(caller: StepState, steps: Sequence[Step]) -> tuple[Step, ...]:
    """Name each step `<caller>.<id>`, and make it depend on the caller."""
    prefix = f"{caller.id}."
    ids = [step.id for step in (*caller.progress.proposed, *steps)]
    full = {name: prefix + short for id in ids for short in [id.removeprefix(prefix)] for name in (id, short)}
    return tuple(
        replace(
            step,
            id=full[step.id],
            dependencies=tuple(
                dict.fromkeys([caller.id, *(full.get(name, name) for name in step.dependencies)])
            ),
            for_each=step.for_each and full.get(step.for_each, step.for_each),
            may_add_steps=caller.spec.may_add_steps,
        )
        for step in steps
    )
