"""The MCP servers of a workspace, and the tools that they bring."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from dagtui.errors import DagtuiError
from dagtui.settings.folders import Folders
from dagtui.settings.schema import McpServer, Settings
from dagtui.tools.mcp.connection import Connection
from dagtui.tools.mcp.schemas import safe_name, safe_parameters
from dagtui.tools.protocol import ToolSpec

_LONGEST_DESCRIPTION = 1024  # some providers refuse more


@dataclass(frozen=True)
class McpTool:
    spec: ToolSpec
    server: Connection
    own_name: str


@dataclass(frozen=True)
class McpReport:
    name: str
    tools: int
    fault: DagtuiError | None


class McpServers:
    def __init__(self, settings: Mapping[str, McpServer], workspace: Path, log_file: Path) -> None:
        self.settings = settings
        self._workspace = workspace
        self._log_file = log_file
        self._connections: dict[str, Connection] = {}
        self._closing: list[asyncio.Task[None]] = []

    def start(self) -> None:
        """Start those that are new or changed, and those that worked and then died."""
        for name, earlier in list(self._connections.items()):
            if earlier.settings != self.settings.get(name) or (earlier.was_up and earlier.fault):
                self._closing.append(asyncio.create_task(self._connections.pop(name).aclose()))
        self._connections = {
            name: self._connections.get(name) or Connection(name, settings, self._workspace, self._log_file)
            for name, settings in sorted(self.settings.items())
        }

    async def reports(self) -> list[McpReport]:
        """Wait until each server is up or has failed."""
        for connection in list(self._connections.values()):
            await connection.settled()
        return [McpReport(each.name, len(each.tools), each.fault) for each in self._connections.values()]

    def tools(self) -> dict[str, McpTool]:
        tools: dict[str, McpTool] = {}
        for server in self._connections.values():
            for tool in sorted(server.tools, key=lambda tool: tool.name):
                name = safe_name(server.name, tool.name, tools)
                description = (tool.description or tool.name).strip()[:_LONGEST_DESCRIPTION]
                read_only = bool(tool.annotations and tool.annotations.read_only_hint)
                spec = ToolSpec(name, description, safe_parameters(tool.input_schema), read_only)
                tools[name] = McpTool(spec, server, tool.name)
        return tools

    async def aclose(self) -> None:
        closing = [*self._closing, *(connection.aclose() for connection in self._connections.values())]
        self._connections, self._closing = {}, []
        await asyncio.gather(*closing)


async def check_mcp(settings: Settings, workspace: Path, folders: Folders) -> list[McpReport]:
    """Start every server, count its tools, and stop it again."""
    servers = McpServers(settings.mcp, workspace, folders.log_file)
    try:
        servers.start()
        return await servers.reports()
    finally:
        await servers.aclose()
