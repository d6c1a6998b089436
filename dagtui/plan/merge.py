"""Merging a new plan with the steps that the round before completed."""

from collections import Counter
from collections.abc import Mapping, Sequence

from msgspec import Struct

from dagtui.plan.model import Plan, Step, written_fields


class Merged(Struct, frozen=True):
    """The next round's steps, the kept ones first.

    `kept` maps a kept step's id to its id in the round before. `restated` are the finished steps that the
    plan asked for again, whether or not they are to run again.
    """

    steps: tuple[Step, ...]
    kept: dict[str, str]
    restated: tuple[str, ...]


def merge(
    completed: Sequence[Step], plan: Plan, round_number: int, *, rerun_restated: bool = False
) -> Merged:
    """Carry the completed steps of round `round_number` into a plan. The result still needs validating."""
    discarded = set(plan.discard)
    old = {step.id: step for step in completed if step.id not in discarded}
    restated = _restated(old, plan.steps)
    new = [step for step in plan.steps if rerun_restated or step.id not in restated]

    # If a new step has the id of a finished one, the finished one is renamed.
    taken = {step.id for step in new}
    in_use = taken | old.keys()
    renamed = {step.id: step.id for step in completed}
    for id in renamed:
        if id in taken:
            while renamed[id] in in_use:
                renamed[id] = f"r{round_number}.{renamed[id]}"
            in_use.add(renamed[id])

    surviving = {id: renamed[id] for id in old}
    steps = [_rewired(step, surviving[id], surviving) for id, step in old.items()]
    for step in new:
        # A step cannot depend on itself, so its own id there means the finished step that had that id.
        names = {name: name for name in step.dependencies} | {step.id: renamed.get(step.id, step.id)}
        steps.append(_rewired(step, step.id, names))
    kept = {now: before for before, now in surviving.items()}
    return Merged(tuple(steps), kept, tuple(step.id for step in plan.steps if step.id in restated))


def _restated(old: Mapping[str, Step], steps: Sequence[Step]) -> set[str]:
    """Find the new steps that repeat a finished one: the same id and task, and no dependency to run."""
    count = Counter(step.id for step in steps)
    restated = {
        step.id
        for step in steps
        if count[step.id] == 1
        and step.id in old
        and _same_work(step, old[step.id])
        and all(name in old for name in step.dependencies)
    }
    dependents: dict[str, list[str]] = {}
    for step in steps:
        for name in step.dependencies:
            dependents.setdefault(name, []).append(step.id)
    running = [id for id in count if id not in restated]
    while running:
        stale = restated.intersection(dependents.get(running.pop(), ()))
        restated -= stale
        running += stale
    return restated


def _same_work(step: Step, before: Step) -> bool:
    same_items = step.for_each in (None, before.for_each)
    return step.task.split() == before.task.split() and step.run == before.run and same_items


def _rewired(step: Step, id: str, names: Mapping[str, str]) -> Step:
    """Copy a step with this id. Its edges are renamed by `names`, and dropped if `names` lacks them."""
    fields = written_fields(step)
    fields["id"] = id
    fields["dependencies"] = tuple(dict.fromkeys(names[name] for name in step.dependencies if name in names))
    fields["for_each"] = names.get(step.for_each) if step.for_each else None
    return Step(**fields)
