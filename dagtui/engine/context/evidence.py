"""What steps gave and what their tools recorded, written out for a model."""

from collections.abc import Iterable, Sequence

from dagtui.engine.prompts.truncation import fitted
from dagtui.events import FileChanged, StepStatus
from dagtui.redaction import redact
from dagtui.state import StepState, ToolUse
from dagtui.text import one_line, printable

CALLS_LISTED = 20


def leaves(steps: Iterable[StepState]) -> list[StepState]:
    """Put each fan-out's children in its place."""
    return [leaf for step in steps for leaf in (step.children or [step])]


def heading(step: StepState) -> str:
    task = one_line(step.spec.task or step.spec.run or "", 500, clean=printable)
    item = f" [{one_line(step.item, 100)}]" if step.item is not None and step.item not in task else ""
    return f"Step {step.id} ({step.status}): {task}{item}"


def outcome(step: StepState) -> str:
    """Say how a step ended. A command's output may hold keys, so they are hidden as in a tool's result."""
    if step.status is StepStatus.COMPLETED:
        return redact(f"Result: {step.result}")
    return redact("\n".join(filter(None, [f"Error: {step.error}", step.result and f"Output: {step.result}"])))


def acted(step: StepState) -> bool:
    """Say whether an attempt changed a file, or called what may have: a command or an MCP server's tool."""
    called = any(use.tool == "run_command" or "__" in use.tool for use in step.tool_uses)
    return called or bool(step.changes or step.undone)


def tool_record(step: StepState) -> list[str]:
    """List the files that an attempt changed, then its last calls with how they ended."""
    changed = list(dict.fromkeys(change.path for change in step.changes))
    calls = list(dict.fromkeys(map(_call, reversed(step.tool_uses))))[:CALLS_LISTED]
    undone = [
        f"the user has since undone its change to {path}, so that change is gone"
        for path in dict.fromkeys(change.path for change in step.undone)
    ]
    return [*(f"changed {path}" for path in changed), *reversed(calls), *undone]


def changed_lines(changes: Sequence[FileChanged], tokens: int) -> str:
    """Show what was really written, since a step may claim a change that it got wrong or never made."""
    if not changes:
        return "The file tools changed no file."
    entries = []
    for change in changes:
        lines = change.diff.partition("\n@@")[2].split("\n")[1:]
        entries.append(
            (f"Changed in {change.path}:", "\n".join(x for x in lines if x.startswith(("+", "-"))))
        )
    return fitted(entries, tokens)


def sources(steps: Iterable[StepState]) -> list[str]:
    """Give the pages that completed steps fetched or, if they fetched none, those that they searched up."""
    uses = [use for step in leaves(steps) if step.status is StepStatus.COMPLETED for use in step.tool_uses]
    fetched = [source for use in uses if use.tool != "web_search" for source in use.sources]
    return list(dict.fromkeys(fetched or [source for use in uses for source in use.sources[:3]]))


def _call(use: ToolUse) -> str:
    call = f"{use.tool} {one_line(use.target, 120)}".strip()
    if not use.done:
        return f"{call} (cut off)"
    if use.exit_code is not None:
        return f"{call} (exit code {use.exit_code})"
    return f"{call} (failed)" if use.failed else call
