"""The `command_output` tool."""

import asyncio
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import replace

from dagtui.tools.arguments import SECONDS
from dagtui.tools.context import ToolContext
from dagtui.tools.shell.background import BackgroundCommands
from dagtui.tools.tool import Tool, ToolResult


class Arguments(Struct, frozen=True):
    id: int
    wait: Annotated[
        float,
        SECONDS,
        Meta(ge=0, le=300, description="Seconds to wait first, at most 300. Returns early if it ends."),
    ] = 0


class CommandOutput(Tool[Arguments]):
    name = "command_output"
    description = "Get what a background command has printed since you last asked, and its status."
    arguments = Arguments
    access = None
    offered_with = "run_command"

    async def run(self, arguments: Arguments, context: ToolContext) -> ToolResult:
        command = context.attempt.state(BackgroundCommands).find(arguments.id)
        if was_running := not command.task.done():
            await asyncio.wait([command.task], timeout=arguments.wait)
        return replace(command.report(context), waited=was_running)
