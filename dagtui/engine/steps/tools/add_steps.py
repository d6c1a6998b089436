"""The `add_steps` tool."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from dagtui.engine.context.step_schema import step_schema
from dagtui.engine.steps.attempt import Attempt
from dagtui.engine.steps.growth import known_ids, validated
from dagtui.events import StepsProposed
from dagtui.plan.model import Plan
from dagtui.plan.reply_parser import read_plan
from dagtui.tools.tool import Tool, ToolResult, ToolSpec

if TYPE_CHECKING:
    from dagtui.tools.context import ToolContext


class AddSteps(Tool[Plan]):
    """Its arguments are read by the planner's own reader, so a step is written the same way in both."""

    name = "add_steps"
    description = (
        "Hand work to other agents, when it splits into substantial, independent parts. Do small or coupled "
        "work yourself. The steps start side by side once you give your result, which is their briefing. "
        "Give each a complete task and its own files. dependencies: ids of other new steps. check: a command "
        "that must pass for it to complete. for_each: a step that returns a list, to run once per {item}."
    )
    arguments = Plan
    access = None

    def __init__(self, attempt: Attempt) -> None:
        self._attempt = attempt

    def spec(self, profile: str = "full") -> ToolSpec:
        step = step_schema(self._attempt.scope.settings)
        del step["properties"]["tool_hint"]
        steps = {"steps": {"type": "array", "items": step}}
        return ToolSpec(
            self.name, self.description, {"type": "object", "properties": steps, "required": ["steps"]}
        )

    def read_arguments(self, given: Mapping[str, Any], profile: str) -> Plan:
        return read_plan(dict(given), known_ids(self._attempt))

    async def run(self, arguments: Plan, context: "ToolContext") -> ToolResult:
        steps = validated(self._attempt, arguments)
        self._attempt.emit(StepsProposed(*self._attempt.address, steps))
        return ToolResult(
            f"Accepted: {', '.join(step.id for step in steps)}. They start when you give your result, "
            "so do not do their work or wait for them. Put in your result what they need to know."
        )
