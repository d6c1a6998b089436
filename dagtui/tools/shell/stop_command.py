"""The `stop_command` tool."""

import asyncio

from msgspec import Struct

from dagtui.tools.context import ToolContext
from dagtui.tools.shell.background import BackgroundCommands
from dagtui.tools.tool import Tool, ToolResult


class Arguments(Struct, frozen=True):
    id: int


class StopCommand(Tool[Arguments]):
    name = "stop_command"
    description = "Stop a background command and its children, and get its last output."
    arguments = Arguments
    access = None
    offered_with = "run_command"

    async def run(self, arguments: Arguments, context: ToolContext) -> ToolResult:
        command = context.attempt.state(BackgroundCommands).find(arguments.id)
        command.task.cancel()
        await asyncio.wait([command.task])
        return command.report(context)
