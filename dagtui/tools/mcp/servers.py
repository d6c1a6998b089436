"""The MCP servers of a workspace, and the tools that they bring."""

import asyncio
from collections.abc import Callable
from pathlib import Path

from msgspec import Struct

from dagtui.errors import DagtuiError
from dagtui.settings.folders import Folders
from dagtui.settings.schema import Settings
from dagtui.tools.mcp.connection import Connection
from dagtui.tools.mcp.mcp_tool import McpTool
from dagtui.tools.mcp.schemas import safe_name


class McpReport(Struct, frozen=True):
    name: str
    tools: int
    fault: DagtuiError | None


class McpServers:
    def __init__(self, settings: Settings, workspace: Path, log_file: Path) -> None:
        self.settings = settings
        self._workspace = workspace
        self._log_file = log_file
        self._connections: dict[str, Connection] = {}
        self._closing: list[asyncio.Task[None]] = []

    def start(self) -> None:
        """Start the servers that are new or have new settings, and restart those that died after working."""
        for name, earlier in list(self._connections.items()):
            if earlier.settings != self.settings.mcp.get(name) or (earlier.was_up and earlier.fault):
                self._closing.append(asyncio.create_task(self._connections.pop(name).aclose()))
        self._connections = {
            name: self._connections.get(name) or Connection(name, settings, self._workspace, self._log_file)
            for name, settings in sorted(self.settings.mcp.items())
        }

    async def reports(self) -> list[McpReport]:
        """Wait until each server is up or has failed. The faults in `.mcp.json` come first."""
        for connection in list(self._connections.values()):
            await connection.settled()
        return [
            *(McpReport(name, 0, DagtuiError(fault)) for name, fault in self.settings.mcp_warnings),
            *(McpReport(each.name, len(each.tools), each.fault) for each in self._connections.values()),
        ]

    def tools(self, warn: Callable[[DagtuiError], None]) -> dict[str, McpTool]:
        tools: dict[str, McpTool] = {}
        for server in self._connections.values():
            for tool in sorted(server.tools, key=lambda tool: tool.name):
                name = safe_name(server.name, tool.name, tools)
                tools[name] = McpTool(name, server, tool, warn)
        return tools

    async def aclose(self) -> None:
        closing = [*self._closing, *(connection.aclose() for connection in self._connections.values())]
        self._connections, self._closing = {}, []
        await asyncio.gather(*closing)


async def check_mcp(settings: Settings, workspace: Path, folders: Folders) -> list[McpReport]:
    """Start every server, count its tools, and stop it again."""
    servers = McpServers(settings, workspace, folders.log_file)
    try:
        servers.start()
        return await servers.reports()
    finally:
        await servers.aclose()
