"""Running a model's command, and saying how it ended."""

import os
import re
import shutil
import signal
from collections.abc import Awaitable, Callable
from contextlib import ExitStack
from tempfile import TemporaryFile

from msgspec import Struct
from msgspec.structs import replace

from dagtui import posix
from dagtui.redaction import redact
from dagtui.text import one_line, printable
from dagtui.threads import to_the_end
from dagtui.tools.context import ToolContext
from dagtui.tools.shell.output import HeadAndTail
from dagtui.tools.tool import ToolResult
from dagtui.workspace.protocol import Command, CommandExit

# A stage ends with this status when the next has read all that it wants, as `yes` does in `yes | head`.
_BROKEN_PIPE = 128 + signal.SIGPIPE
_LOWEST_DESCRIPTOR = 100  # Scripts use the single digits, and bash those from 10 up.
_REPORT_BYTES_READ = 65_536
_STAGES_NAMED = 5
_FAILED_CONFINED = (
    "[This ran confined: no network, no secrets, no writing outside the workspace or in .git. Only if that "
    "is why it failed, call again with unconfined: true, which asks the user.]"
)


class Outcome(Struct, frozen=True):
    """`failed_stages` holds the text and the status of each stage whose failure a pipeline would hide."""

    command: Command
    ended: CommandExit
    failed_stages: tuple[tuple[str, int], ...] = ()

    def result(self, output: HeadAndTail, context: ToolContext) -> ToolResult:
        """If the shell exits with 0 though a stage failed, that stage's status is the result's exit code."""
        exit_code, notes = self.ended.exit_code, self._stage_notes()
        if exit_code is None:
            seconds = self.command.timeout
            notes.append(f"[Timed out after {seconds:g} s and was stopped. Give a longer timeout if needed.]")
        elif exit_code or (output.is_blank() and not self.failed_stages):
            notes.append(f"[exit code {exit_code}]")
        elif self.failed_stages:
            exit_code = self.failed_stages[0][1]
        if self.ended.left_running:
            notes.append(f"[Its background processes were stopped. {context.profile.server_advice}]")
        confined = self.command.confinement is not None
        advice = [_FAILED_CONFINED] if confined and exit_code != 0 else []
        text = shown(output, reserved="\n".join([*self._stage_notes(), *advice]))
        lines = filter(None, [text, *notes, *advice])
        return ToolResult("\n".join(lines), exit_code != 0, exit_code, confined=confined)

    def _stage_notes(self) -> list[str]:
        notes = [
            f"[In a pipeline, `{one_line(stage, 80)}` failed with exit code {status}.]"
            for stage, status in self.failed_stages[:_STAGES_NAMED]
        ]
        more = len(self.failed_stages) - len(notes)
        return [*notes, f"[{more} more stages failed.]"] if more else notes


def shown(output: HeadAndTail, reserved: str = "") -> str:
    return printable(output.text(" To see the rest, filter it with grep or sed.", reserved)).rstrip()


async def run_watching_pipelines(
    command: Command, run: Callable[[Command], Awaitable[CommandExit]]
) -> Outcome:
    if "|" not in command.script:
        return Outcome(command, await run(command))
    with ExitStack() as files:
        watched, stages = await to_the_end(lambda: _with_reports(command, files))
        ended = await run(watched)
        reports = os.pread(watched.pass_fds[-1], _REPORT_BYTES_READ, 0) if stages else b""
    if ended.exit_code is None:  # Stages that were stopped at the timeout did not fail by themselves.
        return Outcome(command, ended)
    statuses = sorted({(int(index), int(status)) for index, status in re.findall(rb"(\d+) (\d+)\n", reports)})
    failed = [(redact(stages[index]), status) for index, status in statuses if status != _BROKEN_PIPE]
    return Outcome(command, ended, tuple(failed))


def _with_reports(command: Command, files: ExitStack) -> tuple[Command, list[str]]:
    """Reports go to a file with no name, which a confined command can write and no crash leaves behind."""
    from dagtui.tools.shell.pipelines import with_stage_reports

    if not shutil.which("bash"):  # A plain sh knows only the descriptors up to 9.
        return command, []
    with TemporaryFile("a+b") as file:
        descriptor = posix.duplicate(file.fileno(), _LOWEST_DESCRIPTOR)
    files.callback(os.close, descriptor)
    script, stages = with_stage_reports(command.script, descriptor)
    return replace(command, script=script, pass_fds=(*command.pass_fds, descriptor)), stages
