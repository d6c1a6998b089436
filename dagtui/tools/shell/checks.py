"""Running a check: a command whose exit status decides whether work is done."""

from contextlib import ExitStack

from dagtui.redaction import redact
from dagtui.text import printable
from dagtui.threads import abandonable, to_the_end
from dagtui.tools.context import ToolContext
from dagtui.tools.permissions.policy import PermissionRequest
from dagtui.tools.scope import CheckCommand
from dagtui.tools.shell.authorizing import authorize_command
from dagtui.tools.shell.command_permissions import command_permissions
from dagtui.tools.shell.command_step import write_results
from dagtui.tools.shell.output import HeadAndTail
from dagtui.tools.shell.running import run_live
from dagtui.tools.tool import ToolResult
from dagtui.workspace.protocol import Command


async def authorize_check(context: ToolContext, script: str) -> ToolResult:
    """A check that a model wrote needs the same permission as any command. Raises if it is refused."""
    await authorize_command(context, await _request(context, script))
    return ToolResult("")


async def run_check(context: ToolContext, check: CheckCommand) -> ToolResult:
    """Run a check that the user wrote or has allowed, as a plan file's commands are run."""
    confinement = await authorize_command(context, await _request(context, check.script), users_own=True)
    output, cleanup = HeadAndTail(context.size_limit), ExitStack()
    try:
        folder = await to_the_end(lambda: write_results({"result": check.result}, cleanup))
        variables = {**check.variables, "RESULT": str(folder / "result")}
        # Without -e, only the last line of several would decide. One line may use `$?`, so it goes without.
        options = "-e -o pipefail" if "\n" in check.script.strip() else "-o pipefail"
        command = Command(
            f"set {options}; {check.script}",
            check.timeout,
            variables=variables,
            extra_folders=(folder,),
            confinement=confinement,
        )
        ended = await run_live(context, command, output.add)
    finally:
        await to_the_end(cleanup.close)
    text = redact(printable(output.text())).rstrip()
    if ended.exit_code is None:
        text += f"\n[The check was stopped after {check.timeout:g} s.]"
    return ToolResult(text.strip(), ended.exit_code != 0, ended.exit_code, confined=confinement is not None)


async def _request(context: ToolContext, script: str) -> PermissionRequest:
    permissions = await abandonable(lambda: command_permissions(script, context.attempt.paths))
    return PermissionRequest(context.tool, "check the work with", script, permissions)
