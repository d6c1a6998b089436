"""A round's graph as the protocol's plan, which is a list whose entries have only three states."""

from typing import Literal

from acp import schema

from dagtui.events import StepStatus
from dagtui.state import RoundState, StepState
from dagtui.text import one_line

_STATES: dict[StepStatus, Literal["in_progress", "completed"]] = {
    StepStatus.RUNNING: "in_progress",
    StepStatus.COMPLETED: "completed",
}
_MOST_NAMED = 3


def plan_of(round_: RoundState) -> schema.AgentPlanUpdate:
    """A step that failed or was skipped is still to do, so it is `pending`, and its text says why."""
    entries = [
        schema.PlanEntry(
            content=_text(step, round_), priority="medium", status=_STATES.get(step.status, "pending")
        )
        for step in round_.steps.values()
    ]
    return schema.AgentPlanUpdate(entries=entries)


def _text(step: StepState, round_: RoundState) -> str:
    notes = []
    if step.finished and step.status is not StepStatus.COMPLETED:
        notes.append(f"{step.status}: {one_line(step.error, 120)}" if step.error else step.status.value)
    elif step.status is StepStatus.PENDING and (awaited := step.spec.dependencies):
        names = [round_.steps[name].spec.label for name in awaited[:_MOST_NAMED] if name in round_.steps]
        others = f" and {len(awaited) - _MOST_NAMED} more" if len(awaited) > _MOST_NAMED else ""
        notes.append(f"after {', '.join(names)}{others}")
    if step.children:
        done = sum(child.status is StepStatus.COMPLETED for child in step.children)
        notes.append(f"{done:,} of {len(step.children):,} done")
    if step.cached:
        notes.append("cached")
    if step.held:
        notes.append(f"`/land {step.id}` merges its changes")
    return one_line(f"{step.spec.label} ({'; '.join(notes)})" if notes else step.spec.label)
