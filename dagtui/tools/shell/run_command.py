"""The `run_command` tool."""

from typing import Annotated

from msgspec import Meta, Struct

from dagtui.text import printable
from dagtui.threads import abandonable
from dagtui.tools.context import ToolContext
from dagtui.tools.permissions.policy import Access, PermissionRequest
from dagtui.tools.shell.command_permissions import command_permissions
from dagtui.tools.shell.output import HeadAndTail
from dagtui.tools.shell.running import run_live
from dagtui.tools.tool import Tool, ToolResult
from dagtui.workspace.protocol import Command

DEFAULT_TIMEOUT = 120.0


class Arguments(Struct, frozen=True):
    command: str
    timeout: Annotated[float, Meta(ge=0, extra_json_schema={"type": "integer"})] = 0


class RunCommand(Tool[Arguments]):
    name = "run_command"
    description = "Run bash; timeout in seconds"
    arguments = Arguments
    access = Access.ACT

    async def permission(self, arguments: Arguments, context: ToolContext) -> PermissionRequest:
        permissions = await abandonable(lambda: command_permissions(arguments.command, context.attempt.paths))
        return PermissionRequest(self.name, "run", arguments.command, permissions)

    async def run(self, arguments: Arguments, context: ToolContext) -> ToolResult:
        timeout = arguments.timeout or DEFAULT_TIMEOUT
        output = HeadAndTail(context.size_limit)
        ended = await run_live(context, Command(arguments.command, timeout), output.add)
        lines = [printable(output.text(" To see the rest, filter it with grep or sed.")).rstrip()]
        if ended.exit_code is None:
            lines.append(f"[Timed out after {timeout:g} s and was stopped. Give a longer timeout if needed.]")
        elif ended.exit_code or not lines[0]:
            lines.append(f"[exit code {ended.exit_code}]")
        if ended.left_running:
            lines.append("[Its background processes were stopped. Start and use them in one command.]")
        return ToolResult("\n".join(filter(None, lines)), ended.exit_code != 0, ended.exit_code)
