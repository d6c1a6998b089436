"""Recording what an attempt reads through its tools, in such a way that each look can be made again."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from dagtui.engine.result_cache import Read, digest_of
from dagtui.engine.surroundings.survey import Survey
from dagtui.messages import ToolCall
from dagtui.tools.protocol import StepScope, StepTools, ToolResult
from dagtui.tools.registry import TOOL_CLASSES, is_mcp_tool
from dagtui.workspace.digests import MISSING

FILE_TOOLS = ("read_file", "write_file", "edit_file")
REPEATABLE_TOOLS = ("list_files", "search_files", "read_result")
# These two looks are the engine's own, and no tool's.
INSTRUCTIONS, NAMED_FILES = "instructions", "named_files"


def is_untraced(tool: str) -> bool:
    """Say whether a tool sees what no trace can record, as a command, the web and an MCP server do."""
    return (tool in TOOL_CLASSES or is_mcp_tool(tool)) and tool not in (*FILE_TOOLS, *REPEATABLE_TOOLS)


async def instructions_digest(survey: Survey, folder: str) -> str:
    return digest_of(await survey.instructions_above([Path(folder)]))


class Trace:
    """Each of the `reads` comes with the number of files that the attempt had written by then.

    `written` has the tool that wrote each file, in order. `found` has the digest that each file had when the
    attempt first met it, and `fault` says why its result must not be cached, if that is known.
    """

    def __init__(self, survey: Survey) -> None:
        self.reads: list[tuple[Read, int]] = []
        self.written: dict[str, str] = {}
        self.found: dict[str, str] = {}
        self.fault: str | None = None
        self.view: StepScope | None = None
        self._survey = survey
        self._latest: dict[str, str] = {}
        self._folders: set[str] = set()
        self._all_traced = True

    async def call(self, tools: StepTools, number: str, call: ToolCall) -> ToolResult:
        """Make the call, and record what it showed the model."""
        if call.name in FILE_TOOLS and (path := await tools.path_in(call.name, call.arguments)) is not None:
            return await self._file_call(tools, number, call, path)
        result = await tools.call(number, call.name, call.arguments)
        if call.name in REPEATABLE_TOOLS:
            refused = result.failed and not await tools.allows(call.name, call.arguments)
            self.note(call.name, call.arguments, digest_of(result.output), refused=refused)
            await self._note_instructions(result.paths)
        elif is_untraced(call.name):
            self._all_traced = False  # From now on, a file may be changed by the attempt's own commands.
        return result

    def note(self, tool: str, arguments: Mapping[str, Any], digest: str, **more: Any) -> None:
        self.reads.append((Read(tool, digest, arguments=dict(arguments), **more), len(self.written)))

    async def _file_call(self, tools: StepTools, number: str, call: ToolCall, path: str) -> ToolResult:
        """The file is hashed on both sides of the call, so that its digest is of what the model was shown."""
        before = await tools.file_state(call.name, path)
        result = await tools.call(number, call.name, call.arguments)
        after = await tools.file_state(call.name, path)
        name, refused = before.name, result.failed and not before.allowed
        self.note(call.name, {}, before.digest, path=path, name=name, refused=refused)
        if refused:
            if before.asks:  # The next run must ask again, or say again that nobody could be asked.
                self.fault = f"it lacked the permission to use {name}."
            return result
        wrote = call.name != "read_file" and not result.failed
        changed_between_calls = self._all_traced and self._latest.get(name, before.digest) != before.digest
        if changed_between_calls or after.name != name or (after.digest != before.digest and not wrote):
            self.fault = f"{name} changed while it was in use."
        self._latest[name] = after.digest
        if self._all_traced:
            self.found.setdefault(name, before.digest)
        if wrote:
            self.written.setdefault(name, call.name)
        elif before.digest == MISSING and call.name != "write_file":  # The error lists the files near it.
            self.note("read_file", {"path": path}, digest_of(result.output), name=name)
        await self._note_instructions([str(Path(each).parent) for each in result.paths])
        return result

    async def _note_instructions(self, folders: Sequence[str]) -> None:
        for folder in set(folders) - self._folders - {"."}:
            self._folders.add(folder)
            self.note(INSTRUCTIONS, {}, await instructions_digest(self._survey, folder), name=folder)
