"""The one way that every tool call takes.

The dispatcher finds the tool, reads its arguments, checks its permission and runs it. It turns any fault into
a result for the model, and hides keys in what the model is sent.
"""

import errno
import logging
import tempfile
from collections.abc import Awaitable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from dagtui.errors import DagtuiError
from dagtui.events import Choice
from dagtui.redaction import HIDDEN, knows_keys, redact
from dagtui.text import encodable
from dagtui.tools.catalog import ToolCatalog
from dagtui.tools.context import Attempt, ToolContext
from dagtui.tools.files.file_states import file_state, write_again
from dagtui.tools.files.saving import save_file
from dagtui.tools.permissions.policy import PermissionRequest
from dagtui.tools.scope import CheckCommand, FileState
from dagtui.tools.shell.checks import authorize_check, run_check
from dagtui.tools.shell.command_step import run_command_step
from dagtui.tools.tool import Tool, ToolResult
from dagtui.workspace.protocol import Workspace

_log = logging.getLogger(__name__)


class Dispatcher:
    """Implements `StepTools` for one attempt."""

    def __init__(
        self,
        attempt: Attempt,
        catalog: ToolCatalog,
        own_tools: Sequence[Tool[Any]],
        patterns: Sequence[str] | None,
    ) -> None:
        self._attempt = attempt
        self._catalog = catalog
        self._own_tools = {tool.name: tool for tool in own_tools}
        self._patterns = patterns
        self._profile = attempt.scope.profile
        self._saw_hidden_key = False
        self._refused_for_hidden_key: set[str] = set()
        attempt.cleanup.push_async_callback(attempt.sandbox.aclose)
        attempt.cleanup.push_async_callback(attempt.workspace.aclose)

    @property
    def workspace(self) -> Workspace:
        return self._attempt.workspace

    def begin_turn(self) -> None:
        self._attempt.turn += 1

    async def is_confined(self, tool: str, arguments: Mapping[str, Any]) -> bool:
        if self._attempt.approvals.settings.confines:
            with suppress(DagtuiError, OSError, ValueError):  # The call meets the same fault, and reports it.
                found = await self._find(tool)
                context = ToolContext(tool, "", self._attempt)
                return await found.is_confined(found.read_arguments(arguments, self._profile), context)
        return False

    async def call(self, call: str, tool: str, arguments: Mapping[str, Any]) -> ToolResult:
        result = await _result_of(self._dispatch(ToolContext(tool, call, self._attempt), arguments))
        notes = [f"[{note}]" for note in self.workspace.take_notes()]
        output = redact("\n".join([result.output, *notes]))
        self._saw_hidden_key |= HIDDEN in output and knows_keys()
        return replace(result, output=output)

    async def allows(self, tool: str, arguments: Mapping[str, Any]) -> bool:
        try:
            found = await self._find(tool)
            typed = found.read_arguments(arguments, self._profile)
            request = await found.permission(typed, ToolContext(tool, "", self._attempt))
            return request is None or not self._attempt.approvals.unmet(request.permissions)
        except (DagtuiError, OSError, ValueError):
            return False

    async def path_in(self, tool: str, arguments: Mapping[str, Any]) -> str | None:
        try:
            return str((await self._find(tool)).read_arguments(arguments, self._profile).path)
        except (DagtuiError, ValueError):
            return None

    async def file_state(self, tool: str, path: str) -> FileState:
        return await file_state(ToolContext(tool, "", self._attempt), path)

    async def write_again(
        self, tool: str, path: str, before: str, contents: bytes, *, asking: bool
    ) -> ToolResult:
        context = ToolContext(tool, "cache", self._attempt)
        return await _result_of(write_again(context, path, before, contents, asking=asking))

    async def run_step(
        self,
        call: str,
        command: str,
        *,
        item: str | None,
        results: Mapping[str, str],
        variables: Mapping[str, str] | None = None,
        stop_on_error: bool = False,
    ) -> ToolResult:
        context = ToolContext("run_command", call, self._attempt)
        given = {**(variables or {}), **({} if item is None else {"ITEM": item})}
        return await _result_of(run_command_step(context, command, given, results, stop_on_error))

    async def save(self, path: str, contents: bytes) -> ToolResult:
        return await _result_of(save_file(ToolContext("write_file", "save", self._attempt), path, contents))

    async def authorize_check(self, script: str) -> ToolResult:
        return await _result_of(authorize_check(ToolContext("run_command", "check", self._attempt), script))

    async def run_check(self, check: CheckCommand) -> ToolResult:
        return await _result_of(run_check(ToolContext("run_command", "check", self._attempt), check))

    async def confirm(self, tool: str, action: str, target: str, why: str = "", sample: int = 0) -> Choice:
        request = PermissionRequest(tool, action, target, why=why, sample=sample)
        return await self._attempt.approvals.confirm(self._attempt.scope, request)

    async def aclose(self) -> None:
        await self._attempt.cleanup.aclose()

    async def _dispatch(self, context: ToolContext, given: Mapping[str, Any]) -> ToolResult:
        tool = await self._find(context.tool)
        arguments = tool.read_arguments(given, self._profile)
        if tool.access is not None and not tool.read_only:
            self._refuse_hidden_key(tool.name, given)
        if not tool.authorizes_itself and (request := await tool.permission(arguments, context)):
            await context.authorize(request)
        return replace(await tool.run(arguments, context), paths=context.touched_paths)

    def _refuse_hidden_key(self, tool: str, given: Mapping[str, Any]) -> None:
        """A model that copies what it has read would write the mark where a key belongs.

        A text may also speak of the mark itself, so the same call goes through when it is made again.
        """
        if (
            self._saw_hidden_key
            and HIDDEN in (call := f"{tool} {given}")
            and call not in self._refused_for_hidden_key
        ):
            self._refused_for_hidden_key.add(call)
            raise DagtuiError(
                f"Not done: {HIDDEN} stands for a key that is hidden from you, and the key would be lost.",
                "Use edit_file on the text before or after it, or copy the file with a command. "
                "Repeat this call only if you mean those very words.",
            )

    async def _find(self, name: str) -> Tool[Any]:
        if name in self._own_tools:
            return self._own_tools[name]
        if self._patterns is None and (tool := await self._catalog.find(name, self._profile)):
            return tool
        offered = {tool.name: tool for tool in await self._catalog.offered(self._patterns, self._profile)}
        if name in offered:
            return offered[name]
        names = ", ".join([*offered, *self._own_tools])
        if self._patterns is not None:
            raise DagtuiError(f"You have no tool {name}. Yours are: {names}.")
        raise DagtuiError(f"There is no tool called {name}.", f"Use one of: {names}.")


async def _result_of(work: Awaitable[ToolResult]) -> ToolResult:
    """Turn a tool's fault into a failed result, so that it goes back to the model and the step goes on."""
    try:
        result = await work
        return replace(result, output=encodable(result.output))
    except DagtuiError as error:
        fault = str(error)
    except OSError as error:
        fault = f"{error.strerror}: {error.filename}" if error.filename else str(error)
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            fault += f". Either the workspace's disk is full, or that of {tempfile.gettempdir()}."
    except ValueError as error:  # No file or process can take text with a NUL or half a surrogate pair.
        fault = f"The arguments cannot be used: {error}"
    except Exception as error:
        _log.exception("A tool failed unexpectedly")
        fault = f"The tool failed: {type(error).__name__}: {error}"
    return ToolResult(redact(encodable(fault)), failed=True)
