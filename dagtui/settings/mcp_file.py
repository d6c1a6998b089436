"""Reading a workspace's `.mcp.json`. Other programs share that file, so unknown keys are ignored."""

import re
from pathlib import Path
from typing import Any

from dagtui.errors import UsageError
from dagtui.settings.environment import user_environment
from dagtui.settings.files import read_table
from dagtui.settings.schema import McpServer

_VARIABLE = re.compile(r"\$\{(?:env:)?(?P<name>\w+)(?::-(?P<default>[^}]*))?\}")


def read_servers(path: Path) -> Any:
    """Give the servers as an `[mcp]` table, still to be checked."""
    file = read_table(path)
    servers = file.get("mcpServers", file.get("servers", None if file else {}))
    if servers is None:
        raise UsageError(f"{path} names no servers.", 'Put them under "mcpServers".')
    if not isinstance(servers, dict) or not all(isinstance(server, dict) for server in servers.values()):
        return servers
    return {
        name: {key: _as_text(value) for key, value in server.items() if key in McpServer.__struct_fields__}
        for name, server in servers.items()
        if not server.get("disabled")
    }


def _as_text(value: Any) -> Any:
    match value:
        case str():
            return _VARIABLE.sub(_value_of, value)
        case int() | float():
            return str(value).lower()
        case list():
            return [_as_text(each) for each in value]
        case dict():
            return {key: _as_text(each) for key, each in value.items()}
    return value


def _value_of(variable: re.Match[str]) -> str:
    default = variable["default"]
    return user_environment().get(variable["name"]) or (variable[0] if default is None else default)
