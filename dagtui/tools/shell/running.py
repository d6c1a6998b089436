"""Running a command for a call, with its output shown live."""

from collections.abc import Callable
from contextlib import closing

from dagtui.events import ToolOutput
from dagtui.tools.context import ToolContext
from dagtui.tools.shell.output import LiveOutput
from dagtui.workspace.protocol import Command, CommandExit


async def run_live(context: ToolContext, command: Command, keep: Callable[[bytes], None]) -> CommandExit:
    """Run a command in the attempt's workspace. Its output goes to `keep`, and to the screen as events."""
    attempt, scope = context.attempt, context.attempt.scope
    live = LiveOutput(lambda text: attempt.emit(ToolOutput(scope.round, scope.step, context.call, text)))

    def on_output(data: bytes) -> None:
        keep(data)
        live.add(data)

    with closing(live):
        return await context.workspace.run(command, on_output)
