"""The `fail_step` tool. Its result is the reason, with which `AgentTools` then ends the step."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from dagtui.tools.profiles import ShortSpec
from dagtui.tools.tool import Tool, ToolResult

if TYPE_CHECKING:
    from dagtui.tools.context import ToolContext


class Arguments(Struct, frozen=True):
    reason: str


class FailStep(Tool[Arguments]):
    name = "fail_step"
    description = (
        "End your step as failed, when the task cannot be done. Say what you tried and what is in the way."
    )
    short = ShortSpec("Give up the task.", ("reason",))
    arguments = Arguments
    access = None

    def read_arguments(self, given: Mapping[str, Any], profile: str) -> Arguments:
        """A model that gives up is not sent back to mend its arguments."""
        return Arguments(str(given.get("reason") or "The step gave up, with no reason given."))

    async def run(self, arguments: Arguments, context: "ToolContext") -> ToolResult:
        return ToolResult(arguments.reason)
