"""The tools, put together: for a workspace, for a run in it, and for one attempt at a step."""

import json
import logging
from collections.abc import Awaitable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from dagtui.commands import Approve
from dagtui.errors import DagtuiError
from dagtui.events import Listener, Warned
from dagtui.redaction import redact
from dagtui.settings.folders import Folders
from dagtui.settings.saved import allow_always
from dagtui.settings.schema import Permissions, Settings, ToolSettings
from dagtui.settings.secrets import key_variables
from dagtui.tools.context import Attempt
from dagtui.tools.files.changes import Files
from dagtui.tools.files.search_files import Search
from dagtui.tools.mcp.connection import ServerFault
from dagtui.tools.mcp.schemas import fitted_arguments
from dagtui.tools.mcp.servers import McpServers, McpTool
from dagtui.tools.permissions.approvals import Approvals, PermissionRequest
from dagtui.tools.permissions.paths import PathResolver
from dagtui.tools.permissions.policy import Access, Permission
from dagtui.tools.protocol import ENGINE_TOOLS, RunTools, StepScope, StepTools, ToolResult, ToolSpec
from dagtui.tools.registry import BUILT_IN
from dagtui.tools.shell.run_command import Commands
from dagtui.tools.web.fetch_url import Web
from dagtui.workspace.backups import Backups

_log = logging.getLogger(__name__)


class Toolbox:
    """Implements `Tools`. Unless it is `interactive`, asking means no."""

    def __init__(self, workspace: Path, folders: Folders, settings: Settings, *, interactive: bool) -> None:
        self.settings = settings
        self.paths = PathResolver(workspace, folders)
        self.servers = McpServers(settings.mcp, self.paths.workspace, folders.log_file)
        self._folders = folders
        self._save = partial(allow_always, folders, workspace)
        self._interactive = interactive
        self._always: list[str] = []

    def for_run(self, conversation: str, settings: ToolSettings, emit: Listener) -> RunTools:
        approvals = Approvals(
            settings, emit, interactive=self._interactive, always=self._always, save=self._save
        )
        return _Run(self, approvals, Backups(self._folders.backups(conversation)), emit)

    def configure(self, settings: Settings) -> None:
        self.settings = settings
        self.servers.settings = settings.mcp

    async def warm_up(self) -> None:
        if self.settings.tools.permissions is not Permissions.READ_ONLY:
            self.servers.start()

    async def aclose(self) -> None:
        await self.servers.aclose()


class _Run:
    def __init__(self, toolbox: Toolbox, approvals: Approvals, backups: Backups, emit: Listener) -> None:
        self.toolbox = toolbox
        self.approvals = approvals
        self.backups = backups
        self.emit = emit
        self._started_servers = False
        self._mcp_tools: dict[str, McpTool] = {}
        self._reported: set[str] = set()

    async def specs(self) -> tuple[ToolSpec, ...]:
        policy = self.approvals.policy
        built_in = [tool.spec for tool in BUILT_IN.values() if policy.offers(tool.name, tool.access)]
        brought = [tool.spec for tool in (await self.mcp_tools()).values() if not tool.server.fault]
        return (*built_in, *(spec for spec in brought if policy.offers(spec.name, Access.ACT)))

    def for_step(self, scope: StepScope) -> StepTools:
        return _Step(self, Attempt(scope, self.toolbox.paths, self.approvals, self.emit))

    def answer(self, approve: Approve) -> None:
        self.approvals.answer(approve)

    def permit(self, settings: ToolSettings) -> None:
        self.approvals.permit(settings)

    async def mcp_tools(self) -> dict[str, McpTool]:
        """Give the tools of every server that has been up in this run, so that a dead one's can say so."""
        servers = self.toolbox.servers
        if self.approvals.settings.permissions is not Permissions.READ_ONLY:
            if not self._started_servers:
                self._started_servers = True
                servers.start()
            for report in await servers.reports():
                if report.fault:
                    self.report(report.fault)
            self._mcp_tools |= servers.tools()
        return self._mcp_tools

    def report(self, fault: DagtuiError) -> None:
        if fault.cause not in self._reported:
            self._reported.add(fault.cause)
            self.emit(Warned("MCP_UNAVAILABLE", f"{fault.cause} {fault.cure}".strip()))


class _Step:
    def __init__(self, run: _Run, attempt: Attempt) -> None:
        self._run = run
        self._attempt = attempt
        self._files = Files(attempt, run.backups)

    def begin_turn(self) -> None:
        self._files.begin_turn()

    async def call(self, call: str, tool: str, arguments: Mapping[str, Any]) -> ToolResult:
        if tool in BUILT_IN:
            return await _outcome(self._call_built_in(call, tool, arguments))
        return await _outcome(self._call_mcp(tool, arguments))

    async def run_step(
        self, call: str, command: str, *, item: str | None, results: Mapping[str, str]
    ) -> ToolResult:
        return await _outcome(self._commands(call).run_step(command, item, results))

    async def confirm(self, tool: str, action: str, target: str) -> bool:
        return await self._run.approvals.confirm(self._attempt.scope, PermissionRequest(tool, action, target))

    async def _call_built_in(self, call: str, tool: str, given: Mapping[str, Any]) -> ToolResult:
        arguments = BUILT_IN[tool].read(given)
        match tool:
            case "read_file":
                return await self._files.read_file(**arguments)
            case "write_file":
                return await self._files.write_file(**arguments)
            case "edit_file":
                return await self._files.edit_file(**arguments)
            case "list_files":
                return await Search(self._attempt).list_files(**arguments)
            case "search_files":
                return await Search(self._attempt).search_files(**arguments)
            case "fetch_url":
                return await Web(self._attempt).fetch_url(**arguments)
            case "web_search":
                return await Web(self._attempt).web_search(**arguments)
            case _:
                return await self._commands(call).run_command(**arguments)

    async def _call_mcp(self, name: str, given: Mapping[str, Any]) -> ToolResult:
        if (tool := (await self._run.mcp_tools()).get(name)) is None:
            known = [*(spec.name for spec in await self._run.specs()), *ENGINE_TOOLS]
            raise DagtuiError(f"There is no tool called {name}.", f"Use one of: {', '.join(known)}.")
        arguments = fitted_arguments(given, tool.spec.parameters)
        shown = json.dumps(arguments, ensure_ascii=False)
        permission = Permission(name, Access.ACT, name, (shown,))
        await self._attempt.authorize(PermissionRequest(name, "call", f"{name} {shown}", (permission,)))
        try:
            result = await tool.server.call(tool.own_name, arguments)
        except ServerFault as fault:
            self._run.report(fault)
            raise DagtuiError(fault.cause, "Go on without it.") from None
        whole = redact(result.output)
        if len(text := self._attempt.size_limit.head(whole)) < len(whole):
            text += f"\n[Cut at {len(text):,} of {len(whole):,} characters. Ask for less to see the rest.]"
        return ToolResult(text, result.failed)

    def _commands(self, call: str) -> Commands:
        return Commands(self._attempt, call, key_variables(self._run.toolbox.settings))


async def _outcome(work: Awaitable[ToolResult]) -> ToolResult:
    """A tool's error goes back to the model, and fails nothing."""
    try:
        result = await work
        return replace(result, output=_encodable(result.output))
    except DagtuiError as error:
        fault = str(error)
    except OSError as error:
        fault = f"{error.strerror}: {error.filename}" if error.filename else str(error)
    except ValueError as error:  # text that no file or process can take: a NUL, half a surrogate pair
        fault = f"The arguments cannot be used: {error}"
    except Exception as error:
        _log.exception("A tool failed unexpectedly")
        fault = f"The tool failed: {type(error).__name__}: {error}"
    return ToolResult(redact(_encodable(fault)), failed=True)


def _encodable(text: str) -> str:
    """A file's name or a PDF's text may hold lone surrogates, which no event or request can carry."""
    return text.encode(errors="replace").decode()
