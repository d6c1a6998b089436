"""The built-in tools, in the order in which models see them. To add one, add its line here."""

from pkgutil import resolve_name
from typing import Any

from dagtui.tools.tool import Tool

_CLASSES = (
    "dagtui.tools.files.read_file:ReadFile",
    "dagtui.tools.files.list_files:ListFiles",
    "dagtui.tools.files.search_files:SearchFiles",
    "dagtui.tools.files.write_file:WriteFile",
    "dagtui.tools.files.edit_file:EditFile",
    "dagtui.tools.shell.run_command:RunCommand",
    "dagtui.tools.web.fetch_url:FetchUrl",
    "dagtui.tools.web.web_search:WebSearch",
)
BUILT_IN_TOOLS: list[Tool[Any]] = [resolve_name(name)() for name in _CLASSES]
