"""Run a command in a process group of its own, and leave nothing of it behind."""

import asyncio
import subprocess
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from dagtui import posix

_TIME_TO_TIDY_UP = 0.1
_TIME_TO_DRAIN = 0.2


@dataclass(frozen=True)
class CommandExit:
    """A command that timed out has no `exit_code`. `left_running` means that children outlived it."""

    exit_code: int | None
    left_running: bool = False


class _Child(asyncio.SubprocessProtocol):
    """Tells exit from the end of output, which asyncio's `Process.wait` does not."""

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


def _end_unwanted(starting: asyncio.Future[tuple[asyncio.SubprocessTransport, _Child]]) -> None:
    if not starting.cancelled() and starting.exception() is None:
        transport, _ = starting.result()
        posix.end_group(transport.get_pid(), force=True)
        transport.close()


async def run_shell(
    command: str,
    folder: Path,
    environment: Mapping[str, str],
    timeout: float | None,
    output: Callable[[bytes], None],
) -> CommandExit:
    start = asyncio.get_running_loop().subprocess_exec(
        lambda: _Child(output),
        *posix.tethered_shell(command),
        stdin=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        cwd=folder,
        env=environment,
        start_new_session=True,
    )
    # Cancelled before its pipes are connected, asyncio leaves stdin open and waits for ever on the tether.
    starting = asyncio.ensure_future(start)
    try:
        transport, child = await asyncio.shield(starting)
    except asyncio.CancelledError:
        starting.add_done_callback(_end_unwanted)
        raise
    group = transport.get_pid()
    try:
        await asyncio.wait([child.exited], timeout=timeout)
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
