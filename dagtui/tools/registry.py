"""The built-in tools, in the order in which models see them. To add one, add its line here.

This module imports nothing, so that the settings can check the names in rules without loading any tool.
"""

TOOL_CLASSES = {
    "read_file": "dagtui.tools.files.read_file:ReadFile",
    "list_files": "dagtui.tools.files.list_files:ListFiles",
    "search_files": "dagtui.tools.files.search_files:SearchFiles",
    "write_file": "dagtui.tools.files.write_file:WriteFile",
    "edit_file": "dagtui.tools.files.edit_file:EditFile",
    "run_command": "dagtui.tools.shell.run_command:RunCommand",
    "command_output": "dagtui.tools.shell.command_output:CommandOutput",
    "stop_command": "dagtui.tools.shell.stop_command:StopCommand",
    "fetch_url": "dagtui.tools.web.fetch_url:FetchUrl",
    "web_search": "dagtui.tools.web.web_search:WebSearch",
}


def is_mcp_tool(name: str) -> bool:
    """An MCP server's tools are named SERVER__TOOL, and none of dagtui's own has two underscores in a row."""
    return "__" in name
