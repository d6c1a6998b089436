"""Changes to a plan under review. Each gives a new plan that can run, or raises with the reason."""

from collections.abc import Sequence
from itertools import count

from msgspec.structs import replace

from dagtui.errors import DagtuiError
from dagtui.plan.model import Step, written_fields
from dagtui.plan.validate import MAX_STEPS, nearest, quoted

Steps = tuple[Step, ...]


def new_id(steps: Steps) -> str:
    taken = {step.id for step in steps}
    return next(name for number in count(len(steps) + 1) if (name := f"s{number}") not in taken)


def put(steps: Steps, step: Step) -> Steps:
    """Add a step, or replace the one with its id."""
    by_id = {other.id: other for other in steps}
    if step.id not in by_id and len(steps) >= MAX_STEPS:
        raise DagtuiError(f"A plan holds at most {MAX_STEPS:,} steps.")
    if not (step.task if step.run is None else step.run).strip():
        raise DagtuiError("Say what the step should do.")
    if step.for_each and step.for_each not in step.dependencies:
        raise DagtuiError(
            f"{quoted(step.label)} fans out over {quoted(step.for_each)}, so it needs that step."
        )
    by_id[step.id] = step
    for name in step.dependencies:
        if name not in by_id:
            near = nearest(name, by_id.keys() - {step.id})
            raise DagtuiError(
                f"No step has the id {quoted(name)}.", f"Did you mean {quoted(near)}?" if near else ""
            )
    if loop := _loop_through(step, by_id):
        raise DagtuiError(f"{quoted(step.label)} would wait for itself{loop}.")
    return tuple(by_id.values())


def delete(steps: Steps, step: Step) -> Steps:
    """Delete a step. Its dependents inherit its dependencies, so the other steps keep their order."""
    if len(steps) == 1:
        raise DagtuiError("A plan needs at least one step.")
    if fan_out := next((other for other in steps if other.for_each == step.id), None):
        raise DagtuiError(f"{quoted(fan_out.label)} fans out over this step.", "Delete that one first.")

    def bridged(other: Step) -> Step:
        if step.id not in other.dependencies:
            return other
        names = (
            new for name in other.dependencies for new in (step.dependencies if name == step.id else [name])
        )
        return replace(other, dependencies=tuple(dict.fromkeys(names)))

    return tuple(bridged(other) for other in steps if other.id != step.id)


def connect(steps: Steps, source: Step, target: Step) -> tuple[Steps, str]:
    """Remove the edge between two steps, or else make `target` wait for `source`. Also says which."""
    if target.id in source.dependencies:
        source, target = target, source
    if source.id in target.dependencies:
        needs, verb = tuple(name for name in target.dependencies if name != source.id), "stop waiting"
    else:
        needs, verb = (*target.dependencies, source.id), "wait"
    outcome = f"{quoted(target.label)} will {verb} for {quoted(source.label)}."
    return put(steps, replace(target, dependencies=needs)), outcome


def _loop_through(step: Step, by_id: dict[str, Step]) -> str:
    """Name the dependency that leads back to the step. The plan had no cycle before the step changed."""
    seen: set[str] = set()
    for first in step.dependencies:
        ahead: list[str] = [first]
        while ahead:
            if (name := ahead.pop()) == step.id:
                return " directly" if first == step.id else f", through {quoted(by_id[first].label)}"
            if name not in seen:
                seen.add(name)
                ahead += by_id[name].dependencies
    return ""


def plain(steps: Sequence[Step]) -> Steps:
    """Give the steps without the fields that belong to a round, such as `stage` and `kept`."""
    return tuple(Step(**written_fields(step)) for step in steps)
