"""The `run_command` tool."""

import shlex
from collections.abc import Mapping
from typing import Annotated, Any

from msgspec import Meta, Struct

from dagtui.errors import DagtuiError
from dagtui.threads import abandonable
from dagtui.tools.arguments import SECONDS, read_arguments
from dagtui.tools.context import ToolContext
from dagtui.tools.permissions.paths import ResolvedPath
from dagtui.tools.permissions.policy import Access, PermissionRequest
from dagtui.tools.profiles import ShortSpec
from dagtui.tools.shell.authorizing import authorize_command, terms_for
from dagtui.tools.shell.background import BackgroundCommands
from dagtui.tools.shell.command_permissions import command_permissions
from dagtui.tools.shell.outcome import run_watching_pipelines
from dagtui.tools.shell.output import HeadAndTail
from dagtui.tools.shell.running import run_live
from dagtui.tools.tool import Tool, ToolResult, ToolSpec
from dagtui.workspace.protocol import Command

DEFAULT_TIMEOUT = 120.0
LONGEST_TIMEOUT = 3600


class Arguments(Struct, frozen=True):
    command: str
    timeout: Annotated[
        float,
        SECONDS,
        Meta(ge=0, le=LONGEST_TIMEOUT, extra_json_schema={"type": "integer"}),
        Meta(description="Seconds, at most 3600. Default 120, or none in the background."),
    ] = 0
    directory: Annotated[str, Meta(description="Folder to run in. Default: the workspace.")] = ""
    background: Annotated[
        bool,
        Meta(
            description="Return at once with an id for command_output, for a server or a long job. "
            "It is stopped when your step ends."
        ),
    ] = False
    unconfined: Annotated[
        bool, Meta(description="If commands are sandboxed: ask to run outside, to install or commit.")
    ] = False


class RunCommand(Tool[Arguments]):
    name = "run_command"
    description = (
        "Run a bash command and get its output and errors. A non-zero exit code is reported, also for a "
        "stage of a pipeline. Each call is a new shell with no input or terminal: cd and variables do not "
        "carry over, and processes started with & end with it. Long output loses its middle. To read, "
        "search or edit files, prefer the file tools, which need fewer approvals."
    )
    short = ShortSpec("Run bash; timeout in seconds", ("command", "timeout"))
    arguments = Arguments
    access = Access.ACT
    authorizes_itself = True

    def spec_in_sandbox(self, profile: str) -> ToolSpec:
        """A small model is shown `unconfined` only where it means something."""
        spec = self.spec(profile)
        spec.parameters["properties"].setdefault("unconfined", {"type": "boolean"})
        return spec

    def read_arguments(self, given: Mapping[str, Any], profile: str) -> Arguments:
        if (short := self._short_in(profile)) and "unconfined" in given:
            return read_arguments(self.name, Arguments, given, (*short.arguments, "unconfined"))
        return super().read_arguments(given, profile)

    async def permission(self, arguments: Arguments, context: ToolContext) -> PermissionRequest:
        request = await self._request(arguments, context)
        return (await terms_for(context, request, unconfined=arguments.unconfined)).request

    async def is_confined(self, arguments: Arguments, context: ToolContext) -> bool:
        request = PermissionRequest(self.name, "run", arguments.command)
        return (await terms_for(context, request, unconfined=arguments.unconfined)).confinement is not None

    async def _request(self, arguments: Arguments, context: ToolContext) -> PermissionRequest:
        directory, paths = await _directory(arguments, context), context.attempt.paths
        start = str(directory.path) if directory else ""
        permissions = await abandonable(lambda: command_permissions(arguments.command, paths, start))
        # The user is shown all that the call does, in the shell's own words.
        shown = f"cd {shlex.quote(directory.name)}; {arguments.command}" if directory else arguments.command
        action = "run in the background" if arguments.background else "run"
        return PermissionRequest(self.name, action, shown, permissions)

    async def run(self, arguments: Arguments, context: ToolContext) -> ToolResult:
        request = await self._request(arguments, context)
        confinement = await authorize_command(context, request, unconfined=arguments.unconfined)
        directory = await _directory(arguments, context)
        if directory and not await abandonable(context.workspace.on_disk(directory.path).is_dir):
            raise DagtuiError(f"The directory {directory.name} does not exist, or is not a folder.")
        timeout = arguments.timeout or (None if arguments.background else DEFAULT_TIMEOUT)
        command = Command(
            arguments.command, timeout, directory.path if directory else None, confinement=confinement
        )
        if arguments.background:
            id = context.attempt.state(BackgroundCommands).start(command, context)
            return ToolResult(
                f"Started in the background with id {id}. Check on it with command_output.",
                confined=confinement is not None,
            )
        output = HeadAndTail(context.size_limit)
        outcome = await run_watching_pipelines(
            command, lambda watched: run_live(context, watched, output.add)
        )
        return outcome.result(output, context)


async def _directory(arguments: Arguments, context: ToolContext) -> ResolvedPath | None:
    """Give None for the workspace's root."""
    if not arguments.directory:
        return None
    directory = await context.resolve(arguments.directory, Access.READ)
    return None if directory.path == context.workspace.root else directory
