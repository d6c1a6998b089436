"""`run_command`, and the commands of a plan file."""

import os
import re
from collections.abc import Mapping
from contextlib import ExitStack, closing
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote

from dagtui.errors import DagtuiError
from dagtui.events import ToolOutput
from dagtui.text import printable
from dagtui.threads import abandonable, to_the_end
from dagtui.tools.context import Attempt
from dagtui.tools.permissions.approvals import PermissionRequest
from dagtui.tools.protocol import STEP_OUTPUT_LIMIT, ToolResult
from dagtui.tools.shell.command_permissions import command_permissions
from dagtui.tools.shell.output import HeadAndTail, LiveOutput
from dagtui.tools.size_limit import SizeLimit
from dagtui.workspace.processes import CommandExit, run_shell

DEFAULT_TIMEOUT = 120.0
_LONGEST_NAME = 255  # bytes
_NAME_KEPT = 200


class Commands:
    def __init__(self, attempt: Attempt, call: str, key_variables: frozenset[str]) -> None:
        self._attempt = attempt
        self._call = call
        self._environment = {name: value for name, value in os.environ.items() if name not in key_variables}
        self._environment.setdefault("PYTHONUNBUFFERED", "1")  # or Python's output would not be live

    async def run_command(self, command: str, timeout: float = 0) -> ToolResult:
        permissions = await abandonable(lambda: command_permissions(command, self._attempt.paths))
        await self._attempt.authorize(PermissionRequest("run_command", "run", command, permissions))
        timeout = timeout or DEFAULT_TIMEOUT
        kept = HeadAndTail(self._attempt.size_limit)
        ending = await self._run(command, timeout, kept)
        lines = [printable(kept.text(" To see the rest, filter it with grep or sed.")).rstrip()]
        if ending.exit_code is None:
            lines.append(f"[Timed out after {timeout:g} s and was stopped. Give a longer timeout if needed.]")
        elif ending.exit_code or not lines[0]:
            lines.append(f"[exit code {ending.exit_code}]")
        if ending.left_running:
            lines.append("[Its background processes were stopped. Start and use them in one command.]")
        return ToolResult("\n".join(filter(None, lines)), ending.exit_code != 0, ending.exit_code)

    async def run_step(self, command: str, item: str | None, results: Mapping[str, str]) -> ToolResult:
        permissions = await abandonable(lambda: command_permissions(command, self._attempt.paths))
        self._attempt.approvals.unmet(
            permissions
        )  # raises if forbidden; to name the plan file was to say yes
        if item is not None:
            self._environment["ITEM"] = item
        kept = HeadAndTail(SizeLimit(STEP_OUTPUT_LIMIT, 4 * STEP_OUTPUT_LIMIT))
        cleanup = ExitStack()
        try:
            self._environment["DAGTUI_RESULTS"] = await to_the_end(lambda: _lay_out(results, cleanup))
            ending = await self._run(command, None, kept)
        finally:
            await to_the_end(cleanup.close)
        output = kept.text()
        return ToolResult(output, ending.exit_code != 0, ending.exit_code, cut=kept.cut)

    async def _run(self, command: str, timeout: float | None, kept: HeadAndTail) -> CommandExit:
        attempt, scope = self._attempt, self._attempt.scope
        live = LiveOutput(lambda text: attempt.emit(ToolOutput(scope.round, scope.step, self._call, text)))

        def output(data: bytes) -> None:
            kept.add(data)
            live.add(data)

        with closing(live):
            return await run_shell(command, attempt.paths.workspace, self._environment, timeout, output)


def _lay_out(results: Mapping[str, str], cleanup: ExitStack) -> str:
    """Write each result to a file named after its step, and give their folder."""
    folder = cleanup.enter_context(TemporaryDirectory(prefix="dagtui-", ignore_cleanup_errors=True))
    for step, result in results.items():
        try:
            with Path(folder, _file_name(step)).open("xb") as file:
                file.write(result.encode(errors="replace"))
        except FileExistsError:
            raise DagtuiError(
                f'In $DAGTUI_RESULTS, the result of step "{step}" would take the file of another step.',
                "Give it an id that differs by more than letter case or percent-encoding.",
            ) from None
    return folder


def _file_name(step: str) -> str:
    name = re.sub(r"[/\0]|^\.(?=\.?$)", lambda unfit: quote(unfit[0], safe="").replace(".", "%2E"), step)
    if len(whole := name.encode()) <= _LONGEST_NAME:
        return name
    return f"{whole[:_NAME_KEPT].decode(errors='ignore')}~{sha256(whole).hexdigest()[:16]}"
