"""A tool call in a few words, the same in a node, in a step's detail and in the progress of `dagtui run`."""

from dagtui.figures import counted
from dagtui.state import StepState, ToolUse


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
