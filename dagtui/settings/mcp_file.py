"""Reading a workspace's `.mcp.json` as the editors and agents that share it do. Unknown keys are ignored."""

import io
import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from dagtui.encoding import decode
from dagtui.errors import UsageError
from dagtui.settings.environment import user_environment
from dagtui.settings.layer import Layer, from_keys

_LARGEST = 1_000_000
_WRAPPERS = ("mcpservers", "mcp_servers", "servers", "context_servers", "mcp")
# Each of our keys, under every name that another program gives it, in lower case.
_KEYS = {
    **{name: name for name in ("command", "args", "env", "cwd", "url", "headers")},
    "environment": "env",
    "serverurl": "url",
    "httpurl": "url",
}
_TOKEN = re.compile(r"(\$\{|\})")


def read_servers(path: Path) -> Layer:
    """Give the `mcp.NAME` keys of the entries that can be used, and `mcp_warnings` about the others."""
    if (file := _parsed(path)) is None:
        return {}
    layer: Layer = {}
    warnings = []
    for name, entry in _entries(file, path).items():
        variables = _Variables(path.parent, file.get("inputs"))
        try:
            if (server := _server(entry, variables, path.parent)) is not None:
                layer |= from_keys({f"mcp.{name}": server}, path.name)
        except UsageError as error:
            warnings.append((name, f"MCP server {name} is left out. {error.cause} {error.cure}".strip()))
        if variables.unset:
            unset = ", ".join(sorted(variables.unset))
            warnings.append((name, f"MCP server {name} uses {unset} in {path.name}, which has no value."))
    return layer | ({"mcp_warnings": warnings} if warnings else {})


def _parsed(path: Path) -> dict[str, Any] | None:
    """Editors allow comments and trailing commas here, so the file is read as JSON5."""
    try:
        with path.open("rb") as source:
            data = source.read(_LARGEST + 1)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.", "Check its permissions.") from error
    if len(data) > _LARGEST:
        raise UsageError(f"{path} is larger than 1 MB, the limit for it.", "Keep only the servers in it.")
    text = decode(data)
    try:
        file = _loads(text) if text.strip() else {}
    except (ValueError, RecursionError) as error:
        place = str(error).replace("<string>:", "line ")
        cure = (
            "Remove the Markdown fence (```) around it." if "```" in text else "Mend the file at that place."
        )
        raise UsageError(f"{path} is not valid JSON: {place}.", cure) from error
    if not isinstance(file, dict):
        raise UsageError(f"{path} must hold a JSON object.", "Put its contents between { and }.")
    return file


def _loads(text: str) -> Any:
    with suppress(ValueError):  # json5 takes ten seconds for a megabyte, and most files are plain JSON.
        return json.loads(text)
    import json5

    return json5.loads(text)


def _entries(table: dict[str, Any], path: Path) -> dict[str, Any]:
    """Give the servers by name, from under any of the usual keys, or else from the top of the file."""
    wrappers = [key for key in table if key.lower() in _WRAPPERS and not _is_server(table[key])]
    if not wrappers:
        return {name: entry for name, entry in table.items() if isinstance(entry, dict)}
    entries: dict[str, Any] = {}
    for key in wrappers:
        inner = table[key] or {}
        if not isinstance(inner, dict):
            raise UsageError(f"{path}: {key} must be an object.", 'Write each server as "NAME": { … }.')
        entries |= _entries(inner, path) if key.lower() == "mcp" else inner
    return entries


def _is_server(entry: Any) -> bool:
    return isinstance(entry, dict) and any(
        _KEYS.get(key.lower()) in ("command", "url") and isinstance(value, str | list)
        for key, value in entry.items()
    )


def _server(entry: Any, variables: "_Variables", workspace: Path) -> dict[str, Any] | None:
    """Give an entry as an `[mcp.NAME]` table, still to be checked, or None if it is switched off."""
    if not isinstance(entry, dict):
        raise UsageError("Its entry in .mcp.json is not an object.")
    entry = {key.lower(): value for key, value in entry.items() if value is not None}
    if str(entry.get("disabled")).lower() == "true" or str(entry.get("enabled")).lower() == "false":
        return None
    server = {_KEYS[key]: variables.fill_in(value) for key, value in entry.items() if key in _KEYS}
    server |= {key: server[key].strip() for key in ("command", "url") if isinstance(server.get(key), str)}
    command, arguments = server.get("command"), server.get("args", [])
    if command and isinstance(command, list) and isinstance(arguments, list):
        server |= {"command": command[0], "args": [*command[1:], *arguments]}
    if "envfile" in entry and isinstance(own := server.get("env", {}), dict):
        server["env"] = _env_file(workspace / str(variables.fill_in(entry["envfile"]))) | own
    return server


def _env_file(path: Path) -> dict[str, str]:
    from dotenv import dotenv_values

    try:
        values = dotenv_values(stream=io.StringIO(decode(path.read_bytes())))
    except (OSError, ValueError) as error:
        raise UsageError(f"Its envFile cannot be read: {error}.") from None
    return {name: value for name, value in values.items() if value is not None}


class _Variables:
    """Fills in `${NAME}`, `${NAME:-default}` and the editors' own. `unset` holds those that had no value."""

    def __init__(self, workspace: Path, inputs: Any) -> None:
        self.unset: set[str] = set()
        environment = user_environment()
        listed = [each for each in inputs if isinstance(each, dict)] if isinstance(inputs, list) else []
        self._values: Mapping[str, str] = {
            **dict.fromkeys(
                ("workspaceFolder", "workspaceRoot", "CLAUDE_PROJECT_DIR", "cwd"), str(workspace)
            ),
            **dict.fromkeys(("pathSeparator", "/"), os.sep),
            "workspaceFolderBasename": workspace.name,
            "userHome": str(Path.home()),
            **environment,
            **{f"env:{name}": value for name, value in environment.items()},
            **{f"input:{each.get('id')}": str(each["default"]) for each in listed if "default" in each},
        }

    def fill_in(self, value: Any) -> Any:
        """A variable or header that lacks a value is left out, or a server would take `${KEY}` for a key."""
        match value:
            case str():
                text, unset = self._expanded(value)
                self.unset.update(unset)
                return text
            case int() | float():
                return str(value).lower()
            case list():
                return [self.fill_in(each) for each in value]
            case dict():
                filled = {key: self.fill_in(each) for key, each in value.items() if each is not None}
                return {key: each for key, each in filled.items() if not self._expanded(str(value[key]))[1]}
        return value

    def _expanded(self, text: str) -> tuple[str, list[str]]:
        """Expand from the inside out. Each level of the stack is an open `${`, with what is unset in it."""
        stack: list[tuple[str, list[str]]] = [("", [])]
        for token in _TOKEN.split(text):
            if token == "${":
                stack.append(("", []))
                continue
            piece, unset = self._value_of(*stack.pop()) if token == "}" and stack[1:] else (token, [])
            stack[-1] = (stack[-1][0] + piece, stack[-1][1] + unset)
        return "${".join(piece for piece, _ in stack), stack[0][1]

    def _value_of(self, inside: str, unset_inside: list[str]) -> tuple[str, list[str]]:
        name, has_default, default = inside.partition(":-")
        if name in self._values and (self._values[name] or not has_default):
            return self._values[name], []
        return (default, unset_inside) if has_default else (f"${{{inside}}}", [f"${{{name}}}"])
