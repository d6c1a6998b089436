"""The built-in tools as a model sees them, and the reading of their arguments.

Every word here is sent with every request, and small models read slowly: keep it short.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from dagtui.errors import DagtuiError
from dagtui.tools.permissions.policy import Access
from dagtui.tools.protocol import ToolSpec

# What models call these arguments when they were trained on other agents' tools.
_OTHER_NAMES = {
    "file_path": "path",
    "filename": "path",
    "file": "path",
    "directory": "path",
    "old_string": "old",
    "old_str": "old",
    "old_text": "old",
    "new_string": "new",
    "new_str": "new",
    "new_text": "new",
    "cmd": "command",
}
_NUMBERS = ("offset", "limit", "timeout")


@dataclass(frozen=True)
class BuiltIn:
    name: str
    description: str
    access: Access
    required: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()
    read_only: bool = field(default=False, kw_only=True)

    @property
    def spec(self) -> ToolSpec:
        names = self.required + self.optional
        properties = {name: {"type": "integer" if name in _NUMBERS else "string"} for name in names}
        parameters: dict[str, Any] = {"type": "object", "properties": properties}
        if self.required:
            parameters["required"] = list(self.required)
        return ToolSpec(self.name, self.description, parameters, self.read_only)

    def read(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """Give the arguments with their right names and types, leaving out optional ones that are empty."""
        arguments = {}
        for spelling, value in given.items():
            name = _OTHER_NAMES.get(spelling, spelling)
            if value is None or (name in self.optional and value in ("", "null", "None")):
                continue
            if name in self.required + self.optional:
                arguments[name] = self._value(name, value)
            elif not self.read_only:  # to ignore `append` or `cwd` would do something else than was meant
                raise self._misuse(f"{self.name} has no argument {spelling}.")
        if missing := [name for name in self.required if name not in arguments]:
            raise self._misuse(f"{self.name} needs {' and '.join(missing)}.")
        return arguments

    def _value(self, name: str, value: Any) -> str | float:
        if name in _NUMBERS:
            try:
                number = float(value)
                whole = int(number)
            except (TypeError, ValueError, OverflowError):
                raise self._misuse(f"{name} must be a number.") from None
            if number < 0:
                raise self._misuse(f"{name} cannot be negative.")
            return number if name == "timeout" else whole
        if isinstance(value, str):
            return value
        if isinstance(value, list | dict) and name != "content":
            raise self._misuse(f"{name} must be one string.")
        return json.dumps(value, ensure_ascii=False, indent=2)

    def _misuse(self, cause: str) -> DagtuiError:
        names = [*self.required, *(f"{name} (optional)" for name in self.optional)]
        return DagtuiError(cause, f"Its arguments are: {', '.join(names)}.")


BUILT_IN = {
    tool.name: tool
    for tool in (
        BuiltIn(
            "read_file",
            "Read a text, PDF or Word file, by lines",
            Access.READ,
            ("path",),
            ("offset", "limit"),
            read_only=True,
        ),
        BuiltIn("list_files", "List files, by glob", Access.READ, (), ("path", "pattern"), read_only=True),
        BuiltIn(
            "search_files", "Find a regex in files", Access.READ, ("pattern",), ("path",), read_only=True
        ),
        BuiltIn("write_file", "Write a whole file", Access.WRITE, ("path", "content")),
        BuiltIn("edit_file", "Replace text that occurs once", Access.WRITE, ("path", "old", "new")),
        BuiltIn("run_command", "Run bash; timeout in seconds", Access.ACT, ("command",), ("timeout",)),
        BuiltIn("fetch_url", "Read a web page", Access.ACT, ("url",), ("offset",), read_only=True),
        BuiltIn("web_search", "Search the web", Access.ACT, ("query",), read_only=True),
    )
}
