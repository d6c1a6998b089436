"""A tool call in a few words, the same in a node, in a step's detail and in the progress of `dagtui run`."""

import re
from itertools import takewhile

from dagtui.figures import counted
from dagtui.state import StepState, ToolUse

_LINES_CHANGED = re.compile(r"\(\+(\d+) -(\d+) lines\)")
_VERBS = {
    "read_file": "read",
    "edit_file": "edit",
    "write_file": "write",
    "list_files": "list",
    "search_files": "search",
    "run_command": "$",
    "fetch_url": "fetch",
    "web_search": "search the web for",
    "read_result": "read the result of",
    "add_steps": "add",
    "command_output": "look at",
    "stop_command": "stop",
}


def call_verb(use: ToolUse) -> str:
    return _VERBS.get(use.tool, use.tool)


def call_subject(step: StepState, use: ToolUse) -> str:
    """Say what a call acts on. A background command is named by its text, where the call has only its id."""
    match use.tool:
        case "command_output" | "stop_command":
            started = [each for each in step.tool_uses if each.in_background and not each.failed]
            commands = {str(number): each.target for number, each in enumerate(started, 1)}
            return commands.get(use.target, use.target)
        case "add_steps" if isinstance(steps := use.arguments.get("steps"), list):
            return counted(len(steps), "step")
    return use.target


def call_remark(use: ToolUse) -> str:
    """Say where and how a command runs, if that is not in the workspace's root and in the foreground."""
    if use.tool != "run_command":
        return ""
    directory = use.arguments.get("directory")
    places = [f"in {directory}"] if directory and directory != "." else []
    return ", ".join(places + ["in the background"] * use.in_background)


# A step in a private copy has no event for a change until it lands, so its edits are read from its calls.


def lines_changed(use: ToolUse) -> tuple[int, int] | None:
    """Give the lines added and removed, if the call changed a file."""
    wrote = use.tool in ("edit_file", "write_file") and not use.failed
    return (int(found[1]), int(found[2])) if wrote and (found := _LINES_CHANGED.search(use.output)) else None


def edit_as_written(use: ToolUse) -> list[str]:
    """Give what a call took out and put in as the lines of a diff, less what both have at each end."""
    old = str(use.arguments.get("old", "")).splitlines()
    new = str(use.arguments.get("new", use.arguments.get("content", ""))).splitlines()
    start = _alike(old, new)
    end = _alike(old[start:][::-1], new[start:][::-1])
    return [
        sign + line for sign, lines in (("-", old), ("+", new)) for line in lines[start : len(lines) - end]
    ]


def _alike(old: list[str], new: list[str]) -> int:
    """Count the lines that both begin with."""
    return len(list(takewhile(bool, map(str.__eq__, old, new))))
