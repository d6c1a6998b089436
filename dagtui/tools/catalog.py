"""The tools that one run has: the built-in ones, and those of its MCP servers."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import cache
from pkgutil import resolve_name
from typing import Any

from dagtui.errors import DagtuiError
from dagtui.events import Listener, Warned
from dagtui.settings.schema import Permissions
from dagtui.tools.mcp.mcp_tool import McpTool
from dagtui.tools.mcp.servers import McpServers
from dagtui.tools.permissions.approvals import Approvals
from dagtui.tools.registry import TOOL_CLASSES
from dagtui.tools.tool import Tool


@cache
def built_in_tools() -> list[Tool[Any]]:
    """Import the tools on first use, since a plan of commands needs none of them."""
    return [resolve_name(path)() for path in TOOL_CLASSES.values()]


class ToolCatalog:
    def __init__(self, servers: McpServers, approvals: Approvals, emit: Listener) -> None:
        self._servers = servers
        self._approvals = approvals
        self._emit = emit
        self._started_servers = False
        self._mcp_tools: dict[str, McpTool] = {}
        self._reported: set[str] = set()

    def start_servers(self) -> None:
        if not self._started_servers and self._approvals.settings.permissions is not Permissions.READ_ONLY:
            self._started_servers = True
            self._servers.start()

    async def offered(self, patterns: Sequence[str] | None, profile: str) -> list[Tool[Any]]:
        """List the profile's tools that match `patterns`, and that the permissions could let through."""
        running = [tool for tool in (await self._all_mcp_tools()).values() if tool.is_listed]
        tools = [tool for tool in (*built_in_tools(), *running) if tool.is_in(profile)]
        policy = self._approvals.policy
        usable = {
            tool.name
            for tool in tools
            if (tool.access is None or policy.offers(tool.name, tool.access))
            and (patterns is None or any(fnmatchcase(tool.name, pattern) for pattern in patterns))
        }
        return [tool for tool in tools if (tool.offered_with or tool.name) in usable]

    async def find(self, name: str, profile: str) -> Tool[Any] | None:
        """Find a tool even if it is forbidden, so that calling it tells the model why it cannot be used."""
        built_in = next(
            (tool for tool in built_in_tools() if tool.name == name and tool.is_in(profile)), None
        )
        return built_in or (await self._all_mcp_tools()).get(name)

    async def _all_mcp_tools(self) -> dict[str, McpTool]:
        """Give the tools of every server that has been up during this run, even if it has died since."""
        if self._approvals.settings.permissions is not Permissions.READ_ONLY:
            self.start_servers()
            for report in await self._servers.reports():
                if report.fault:
                    self._warn_once(report.fault)
            self._mcp_tools |= self._servers.tools(self._warn_once)
        return self._mcp_tools

    def _warn_once(self, fault: DagtuiError) -> None:
        if fault.cause not in self._reported:
            self._reported.add(fault.cause)
            self._emit(Warned("MCP_UNAVAILABLE", f"{fault.cause} {fault.cure}".strip()))
