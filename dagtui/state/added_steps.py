"""How a round's graph grows when a step adds steps, and shrinks again when that step is to run anew."""

from collections.abc import Sequence

from msgspec.structs import replace

from dagtui.plan.graph import stages
from dagtui.plan.model import PlannedStep
from dagtui.state.step import StepState


def join(steps: dict[str, StepState], caller: str, added: Sequence[PlannedStep]) -> None:
    """Put the added steps in the graph. Whatever depended on the caller now waits for them too."""
    names = tuple(spec.id for spec in added)
    for step in steps.values():
        if caller in step.spec.dependencies:
            _set_dependencies(step, (*step.spec.dependencies, *names))
    steps.update((spec.id, StepState(spec, assignee=spec.assignee)) for spec in added)
    _restage(steps)


def withdraw(steps: dict[str, StepState], caller: StepState) -> list[StepState]:
    """Take out the steps that the caller added, and those that they added, and give them."""
    gone: dict[str, StepState] = {}
    for step in steps.values():  # A step always stands after the one that added it.
        if step.spec.added_by == caller.id or step.spec.added_by in gone:
            gone[step.id] = step
    for name in gone:
        del steps[name]
    for step in steps.values():
        if not gone.keys().isdisjoint(step.spec.dependencies):
            remaining = tuple(name for name in step.spec.dependencies if name not in gone)
            _set_dependencies(step, remaining)
    _restage(steps)
    return list(gone.values())


def _set_dependencies(step: StepState, names: tuple[str, ...]) -> None:
    """A fan-out may have children from an earlier attempt, and they depend on whatever it does."""
    for each in (step, *step.children):
        each.spec = replace(each.spec, dependencies=names)


def _restage(steps: dict[str, StepState]) -> None:
    for name, stage in stages(step.spec for step in steps.values()).items():
        if steps[name].spec.stage != stage:
            steps[name].spec = replace(steps[name].spec, stage=stage)
