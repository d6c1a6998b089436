"""Run a command in a process group of its own, and leave nothing of it behind."""

import asyncio
import subprocess
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from dagtui import posix
from dagtui.threads import abandonable
from dagtui.workspace.protocol import Command, CommandExit
from dagtui.workspace.sandbox.view import View

_TIME_TO_TIDY_UP = 0.1
_TICK = 0.25
_TIME_TO_DRAIN = 0.2


class _Child(asyncio.SubprocessProtocol):
    """Reports the exit and the end of the output separately. asyncio's `Process.wait` waits for both."""

    def __init__(self, output: Callable[[bytes], None]) -> None:
        self._output = output
        self.exited = asyncio.get_running_loop().create_future()
        self.drained = asyncio.get_running_loop().create_future()

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        self._output(data)

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        if fd == 1:
            self.drained.set_result(None)

    def process_exited(self) -> None:
        self.exited.set_result(None)


async def _wait_for_exit(child: _Child, timeout: float | None) -> None:
    """Wait until the child exits, or for `timeout` seconds in which this process was not suspended.

    A suspended dagtui reads no output, so the command may have been held up on a full pipe for all that time.
    The time is therefore counted in short ticks, and one that took far longer than it should is left out.
    """
    if timeout is None:
        await asyncio.wait([child.exited])
        return
    clock, left = asyncio.get_running_loop().time, timeout
    while left > 0 and not child.exited.done():
        began = clock()
        await asyncio.wait([child.exited], timeout=min(left, _TICK))
        if (took := clock() - began) < 2 * _TICK:
            left -= took


def _end_unwanted(starting: asyncio.Future[tuple[asyncio.SubprocessTransport, _Child]]) -> None:
    if not starting.cancelled() and starting.exception() is None:
        transport, _ = starting.result()
        posix.end_group(transport.get_pid(), force=True)
        transport.close()


async def run_shell(
    command: Command,
    folder: Path,
    environment: Mapping[str, str],
    output: Callable[[bytes], None],
    view: View | None = None,
) -> CommandExit:
    """Run a command's script with bash, in the sandbox if it has a confinement, and in `view` if given."""
    arguments, start = posix.shell(command.script), view.source(folder) if view else folder
    if view and not view.bwrap:
        # git must not take a repository around dagtui's data folder for the project's.
        folder, environment = start, {**environment, "GIT_CEILING_DIRECTORIES": str(view.copy.parent)}
    if (confinement := command.confinement) is None:
        if view and view.bwrap:
            arguments = view.around(arguments, folder, command.extra_folders)
        return await _run_program(arguments, start, environment, command, output)
    launch = await abandonable(
        lambda: confinement.launch(arguments, environment, folder, command.extra_folders, view)
    )
    ended = await _run_program(launch.arguments, start, launch.environment, command, output)
    return CommandExit(ended.exit_code, ended.left_running or await abandonable(launch.left_running.is_file))


async def _run_program(
    arguments: Sequence[str],
    folder: Path,
    environment: Mapping[str, str],
    command: Command,
    output: Callable[[bytes], None],
) -> CommandExit:
    """Run the program that carries out a command, giving its output and errors to `output` as they come."""
    start = asyncio.get_running_loop().subprocess_exec(
        lambda: _Child(output),
        *posix.tethered(arguments),
        stdin=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        cwd=folder,
        env=environment,
        start_new_session=True,
        pass_fds=command.pass_fds,
    )
    # If the start were cancelled before the pipes are connected, asyncio would leave stdin open and wait for
    # ever for the shell, which exits only when stdin closes. So the start is shielded, and ended afterwards.
    starting = asyncio.ensure_future(start)
    try:
        transport, child = await asyncio.shield(starting)
    except asyncio.CancelledError:
        starting.add_done_callback(_end_unwanted)
        raise
    group = transport.get_pid()
    try:
        await _wait_for_exit(child, command.timeout)
        exit_code = transport.get_returncode()
        if exit_code is not None:
            await asyncio.wait([child.drained], timeout=_TIME_TO_DRAIN)
    finally:
        try:
            if left_running := posix.end_group(group, force=False):
                await asyncio.wait([child.exited, child.drained], timeout=_TIME_TO_TIDY_UP)
        finally:
            if left_running:
                posix.end_group(group, force=True)
            transport.close()
    return CommandExit(exit_code, left_running and exit_code is not None)
