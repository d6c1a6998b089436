"""Writing tools, their names and their calls in the characters that providers accept."""

import json
import re
from typing import Any
from zlib import crc32

from dagtui.text import encodable
from dagtui.tools.mcp.schemas import plain_parameters
from dagtui.tools.protocol import ToolSpec
from dagtui.tools.registry import is_mcp_tool

_NOT_IN_A_NAME = re.compile(r"[^A-Za-z0-9_-]")
_LONGEST_NAME = 64


def sent_name(name: str) -> str:
    """Give a tool's name in the 64 plain characters that providers allow."""
    if len(name) <= _LONGEST_NAME and not _NOT_IN_A_NAME.search(name):
        return name
    return f"{_NOT_IN_A_NAME.sub('_', name)[: _LONGEST_NAME - 9]}_{crc32(name.encode(errors='replace')):08x}"


def definition(tool: ToolSpec, *, plain: bool = False) -> dict[str, Any]:
    """`plain` narrows the schema of an MCP tool. Those of dagtui's own tools are plain already."""
    parameters = {"type": "object", "properties": {}} | tool.parameters
    if plain and is_mcp_tool(tool.name):
        parameters = plain_parameters(parameters)
    return {"name": sent_name(tool.name), "description": tool.description, "parameters": parameters}


def to_json(value: object) -> str:
    return encodable(json.dumps(value, ensure_ascii=False))
