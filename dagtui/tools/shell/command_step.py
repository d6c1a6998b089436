"""Running the command of a plan file's step, which no model is involved in."""

import re
from collections.abc import Mapping
from contextlib import ExitStack
from hashlib import sha256
from pathlib import Path
from urllib.parse import quote

from msgspec.structs import replace

from dagtui.errors import DagtuiError
from dagtui.events import Warned
from dagtui.temporary import temporary_folder
from dagtui.text import one_line
from dagtui.threads import abandonable, to_the_end
from dagtui.tools.context import ToolContext
from dagtui.tools.permissions.policy import PermissionRequest
from dagtui.tools.scope import STEP_OUTPUT_LIMIT
from dagtui.tools.shell.authorizing import authorize_command
from dagtui.tools.shell.command_permissions import command_permissions
from dagtui.tools.shell.outcome import run_watching_pipelines
from dagtui.tools.shell.output import HeadAndTail
from dagtui.tools.shell.running import run_live
from dagtui.tools.size_limit import SizeLimit
from dagtui.tools.tool import ToolResult
from dagtui.workspace.protocol import Command, CommandExit

_LONGEST_FILE_NAME = 255  # in bytes
_BYTES_KEPT_OF_A_LONG_NAME = 200


async def run_command_step(
    context: ToolContext,
    script: str,
    given: Mapping[str, str],
    results: Mapping[str, str],
    stop_on_error: bool,
) -> ToolResult:
    """The user agreed to the command by naming the plan file, so it runs unasked."""
    permissions = await abandonable(lambda: command_permissions(script, context.attempt.paths))
    request = PermissionRequest(context.tool, "run", script, permissions)
    confinement = await authorize_command(context, request, users_own=True)
    output = HeadAndTail(SizeLimit(STEP_OUTPUT_LIMIT, 4 * STEP_OUTPUT_LIMIT))
    cleanup = ExitStack()
    try:
        folder = await to_the_end(lambda: write_results(results, cleanup))
        variables = {**given, "DAGTUI_RESULTS": str(folder)}
        command = Command(
            script,
            variables=variables,
            extra_folders=(folder,),
            confinement=confinement,
            is_step=not context.attempt.scope.exact_changes,
        )
        ended = await _run(context, command, output, stop_on_error)
    finally:
        await to_the_end(cleanup.close)
    # Keys stay in the result, which feeds other commands. A result that is cut must hide them first.
    uncut = output.uncut()
    text = output.text() if uncut is None else uncut
    return ToolResult(
        text, ended.exit_code != 0, ended.exit_code, cut=uncut is None, confined=confinement is not None
    )


async def _run(
    context: ToolContext, command: Command, output: HeadAndTail, stop_on_error: bool
) -> CommandExit:
    if stop_on_error:
        return await run_live(
            context, replace(command, script=f"set -e -o pipefail; {command.script}"), output.add
        )
    outcome = await run_watching_pipelines(command, lambda watched: run_live(context, watched, output.add))
    if outcome.failed_stages and outcome.ended.exit_code == 0:
        stage, status = outcome.failed_stages[0]
        message = (
            f"In step {context.attempt.scope.step}, `{one_line(stage, 80)}` exited with status {status} "
            "inside a pipeline, which hid it. Set stop_on_error = true to have that fail the step."
        )
        context.attempt.emit(Warned("PIPELINE_FAILED", message))
    return outcome.ended


def write_results(results: Mapping[str, str], cleanup: ExitStack) -> Path:
    """Write each result to a file named after its step, and give their temporary folder."""
    folder = cleanup.enter_context(temporary_folder())
    for step, result in results.items():
        try:
            with (folder / _file_name(step)).open("xb") as file:
                file.write(result.encode(errors="replace"))
        except FileExistsError:
            raise DagtuiError(
                f'In $DAGTUI_RESULTS, the result of step "{step}" would take the file of another step.',
                "Give it an id that differs by more than letter case or percent-encoding.",
            ) from None
    return folder


def _file_name(step: str) -> str:
    """Percent-encode what a file's name cannot hold. A name that is too long ends in a hash of the whole."""
    name = re.sub(r"[/\0]|^\.(?=\.?$)", lambda unfit: quote(unfit[0], safe="").replace(".", "%2E"), step)
    if len(whole := name.encode()) <= _LONGEST_FILE_NAME:
        return name
    return f"{whole[:_BYTES_KEPT_OF_A_LONG_NAME].decode(errors='ignore')}~{sha256(whole).hexdigest()[:16]}"
