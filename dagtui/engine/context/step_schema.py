"""A step as a model writes it, for the planner and for `add_steps`."""

from collections.abc import Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from dagtui.plan.model import Fault, Step
from dagtui.settings.schema import Settings

TOOLS_ENUMERATED = 16


def step_schema(settings: Settings, tools: Sequence[str] = (), *, checks: bool = True) -> dict[str, Any]:
    """Give the JSON schema. Hints are enums, because small models write whole sentences into free text."""
    text: dict[str, Any] = {"type": "string"}
    required = {"id": text, "title": text, "task": text, "dependencies": {"type": "array", "items": text}}
    optional = {
        "tool_hint": text | {"enum": list(tools)} if 0 < len(tools) <= TOOLS_ENUMERATED else text,
        "model_hint": text | {"enum": settings.roles},
        "for_each": text,
    }
    if checks:
        optional["check"] = text
    if settings.agents:
        optional["assignee"] = text | {"enum": list(settings.agents)}
    return {"type": "object", "properties": required | optional, "required": list(required)}


def on_the_roster(
    steps: Sequence[Step], agents: Mapping[str, object]
) -> tuple[tuple[Step, ...], list[Fault]]:
    """Leave a step to the scheduler when its assignee is nobody on the team."""
    names = {name.lower(): name for name in agents}
    known = tuple(replace(step, assignee=names.get((step.assignee or "").lower())) for step in steps)
    faults = [
        Fault("UNKNOWN_AGENT", f"Step {step.id} was given to {step.assignee!r}, who is not on the team.")
        for step in steps
        if agents and step.assignee and step.assignee.lower() not in names
    ]
    return known, faults
