"""The commands that an attempt has running in the background. They all end when it does."""

import asyncio
import codecs

from msgspec.structs import replace

from dagtui.errors import DagtuiError
from dagtui.redaction import redact, unfinished_key
from dagtui.text import one_line
from dagtui.tools.context import Attempt, ToolContext
from dagtui.tools.shell.outcome import run_watching_pipelines, shown
from dagtui.tools.shell.output import HeadAndTail
from dagtui.tools.shell.running import run_live
from dagtui.tools.tool import ToolResult
from dagtui.workspace.protocol import Command

_KEEP_BYTES = "surrogateescape"  # Output in another encoding is read as that when it is reported.
MOST_RUNNING = 10


class BackgroundCommand:
    def __init__(self, id: int, command: Command, context: ToolContext) -> None:
        self._label = f"Command {id} (`{one_line(redact(command.script), 60)}`)"
        self._limit = context.size_limit.minus(self._label)
        self._unread = HeadAndTail(self._limit)
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors=_KEEP_BYTES)
        self._held_back = ""
        self.task = asyncio.create_task(
            run_watching_pipelines(command, lambda watched: run_live(context, watched, self._add))
        )

    def report(self, context: ToolContext) -> ToolResult:
        """Give what it has printed since the last report, and its status."""
        output, self._unread = self._unread, HeadAndTail(self._limit)
        if not self.task.done():
            text = shown(output) or "[No new output.]"
            return ToolResult(f"{text}\n[{self._label} is still running.]")
        output.add((self._held_back + self._decoder.decode(b"", final=True)).encode(errors=_KEEP_BYTES))
        self._held_back = ""
        if self.task.cancelled():
            return ToolResult(f"{shown(output)}\n[{self._label} was stopped.]".lstrip("\n"))
        result = self.task.result().result(output, context)
        ending = "." if result.exit_code is None else f", with exit code {result.exit_code}."
        return replace(result, output=f"{result.output}\n[{self._label} has ended{ending}]")

    def _add(self, data: bytes) -> None:
        """What may be the start of a key is held back, so that no key is split between two reports."""
        text = self._held_back + self._decoder.decode(data)
        safe = unfinished_key(text)
        self._unread.add(text[:safe].encode(errors=_KEEP_BYTES))
        self._held_back = text[safe:]


class BackgroundCommands:
    """Their ids are 1, 2, … in the order in which they were started."""

    def __init__(self, attempt: Attempt) -> None:
        self._commands: dict[int, BackgroundCommand] = {}
        attempt.cleanup.push_async_callback(self._stop_all)

    def start(self, command: Command, context: ToolContext) -> int:
        if sum(not each.task.done() for each in self._commands.values()) >= MOST_RUNNING:
            raise DagtuiError(
                f"{MOST_RUNNING} background commands are running, which is the limit.",
                "End one with stop_command, or wait for one with command_output.",
            )
        id = len(self._commands) + 1
        self._commands[id] = BackgroundCommand(id, command, context)
        return id

    def find(self, id: int) -> BackgroundCommand:
        if id in self._commands:
            return self._commands[id]
        cause = f"No background command has the id {id}."
        if self._commands:
            raise DagtuiError(cause, f"The ids in use are: {', '.join(map(str, self._commands))}.")
        raise DagtuiError(cause, "Start one with run_command. Any from before an interruption have ended.")

    async def _stop_all(self) -> None:
        tasks = [each.task for each in self._commands.values()]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
