"""What steps gave and what their tools recorded, written out for a model."""

from collections.abc import Iterable, Sequence
from itertools import chain

from dagtui.engine.prompts.truncation import fitted, tail
from dagtui.events import Checked, StepStatus
from dagtui.figures import counted
from dagtui.redaction import redact
from dagtui.state import StepState, ToolUse
from dagtui.state.changes import ChangeEvent, by_path, list_paths, note_on, summarise
from dagtui.state.conditions import ended_well
from dagtui.text import one_line, printable
from dagtui.tools.registry import is_mcp_tool

CALLS_LISTED = 40
COMMANDS_SHOWN = 12
_NARROWING = ("path", "glob", "offset", "limit")
_COMMAND_TOOLS = ("run_command", "command_output")
PATHS_LISTED = 30


def leaves(steps: Iterable[StepState]) -> list[StepState]:
    """Put each fan-out's children in its place."""
    return [leaf for step in steps for leaf in (step.children or [step])]


def heading(step: StepState, task_characters: int = 500) -> str:
    task = one_line(step.spec.task or step.spec.run or "", task_characters, clean=printable)
    item = f" [{one_line(step.item, 100)}]" if step.item is not None and step.item not in task else ""
    excuse = ", which the plan allows" if step.status is not StepStatus.COMPLETED and ended_well(step) else ""
    return f"Step {step.id} ({step.status}{excuse}): {task}{item}"


def outcome(step: StepState) -> str:
    """Say how a step ended. A command's output may hold keys, so they are hidden as in a tool's result."""
    if step.status is StepStatus.COMPLETED:
        return redact(f"Result: {step.result}")
    left = step.result and f"{'Its last report' if step.is_agent else 'Output'}: {step.result}"
    return redact("\n".join(filter(None, [f"Error: {step.error}", not_landed(step), left])))


def not_landed(step: StepState) -> str:
    if not (held := step.held):
        return ""
    paths = list_paths(held.paths, held.files, PATHS_LISTED)
    return f"It worked in a private copy, and its changes are not in the folder: {paths}."


def acted(step: StepState) -> bool:
    """Say whether an attempt changed a file, or called what may have: a command or an MCP server's tool."""
    called = any(use.tool == "run_command" or is_mcp_tool(use.tool) for use in step.tool_uses)
    return called or bool(step.made())


def tool_record(step: StepState) -> list[str]:
    """List the files that an attempt changed, then its last calls with how they ended."""
    if step.cache_hit and not step.undone:
        return ["reused from an earlier run, whose changes stand", *step.cache_hit.record]
    summary, undone = summarise(step.standing()), summarise(step.undone)
    changed = [
        f"changed {path} ({made.note})" if made.note else f"changed {path}"
        for path, made in list(summary.paths.items())[:PATHS_LISTED]
    ]
    if summary.count > len(changed):
        changed.append(f"changed {counted(summary.count - len(changed), 'other file')}")
    if step.shared:
        changed.append("other files changed while several steps' commands ran, and belong to no one step")
    calls = list(dict.fromkeys(map(_call, reversed(step.tool_uses))))
    if len(calls) > CALLS_LISTED:
        calls[CALLS_LISTED:] = [f"({len(calls) - CALLS_LISTED} earlier calls are not listed)"]
    gone = f"the user has since undone its change to {undone.names(PATHS_LISTED)}, so that change is gone"
    return [*changed, *reversed(calls), *([gone] if undone.count else [])]


def record_of_acts(attempts: Iterable[StepState]) -> list[str]:
    """Join the tool records of those attempts that may have changed something, with no line twice."""
    return list(dict.fromkeys(line for attempt in filter(acted, attempts) for line in tool_record(attempt)))


def commands(steps: Iterable[StepState], characters: int) -> list[tuple[str, str]]:
    """Give each step's last commands in order, with their statuses and so many characters of their ends."""
    entries = []
    for step in steps:
        uses = [use for each in (*step.earlier, step) for use in each.tool_uses if use.tool in _COMMAND_TOOLS]
        if len(uses) > COMMANDS_SHOWN:
            entries.append((f"Step {step.id} ran {len(uses) - COMMANDS_SHOWN} earlier commands.", ""))
        # A command step's output is its result, which is shown anyway.
        for use in uses[-COMMANDS_SHOWN:] if step.is_agent else ():
            output = use.output.strip()
            end = output if len(output) <= characters else "…" + output[-characters:]
            command = redact(use.target)
            command = command if len(command) <= 2 * characters else command[: 2 * characters] + "…"
            entries.append((f"Step {step.id}: {use.tool} {command}{_ending(use)}", end))
    return entries


def check_status(check: Checked) -> str:
    if check.exit_code is None:
        return "could not run to its end"
    return "passed" if check.passed else f"failed with exit code {check.exit_code}"


def checks_within(checks: Sequence[tuple[str, Checked]], tokens: int) -> str:
    """Give each check, after the name of its owner, with as much of the end of its output as fits."""
    entries = []
    for owner, check in checks:
        end = tail(check.output, max(0, min(tokens // len(checks) - 60, 200 if check.passed else tokens)))
        heading = f"{owner}: the check `{one_line(check.command, 600)}` {check_status(check)}."
        entries.append((heading, end if end == check.output else f"…{end}"))
    return fitted(entries, tokens)


def changed_lines(changes: Sequence[ChangeEvent], tokens: int, *, context: bool = False) -> str:
    """Show what was really written, since a step may claim a change that it got wrong or never made.

    A file's changes come together and in order, so that an early state is not taken for the last.
    """
    of_path = by_path(changes)
    entries = []
    for change in chain.from_iterable(of_path.values()):
        heading = f"{'Changed' if change is of_path[change.path][0] else 'Then changed'} in {change.path}:"
        if note := note_on(change):
            entries.append((f"{heading} {note}", ""))
            continue
        lines = change.diff.partition("\n@@")[2].split("\n")[1:]
        shown = "\n".join(line for line in lines if context or line.startswith(("+", "-")))
        entries.append((heading, shown if lines else change.diff))
    summary = summarise(changes)
    if summary.count > len(summary.paths):
        entries.append((f"In all, {counted(summary.count, 'file')} changed. The others are not listed.", ""))
    return fitted(entries, tokens) if entries else "No change to a file was recorded."


def sources(steps: Iterable[StepState]) -> list[str]:
    """Give the pages that completed steps fetched or, if they fetched none, those that they searched up."""
    return addresses([step for step in leaves(steps) if step.status is StepStatus.COMPLETED])


def addresses(steps: Sequence[StepState]) -> list[str]:
    uses = [use for step in steps for use in step.tool_uses_since_start()]
    fetched = [source for use in uses if use.tool != "web_search" for source in use.sources]
    fetched += [source for step in steps if step.cache_hit for source in step.cache_hit.sources]
    return list(dict.fromkeys(fetched or [source for use in uses for source in use.sources[:3]]))


def _call(use: ToolUse) -> str:
    """A read of part of a file must not pass for a read of all of it, so what narrowed it is shown too."""
    narrowed = (name for name in _NARROWING if use.arguments.get(name) not in (None, use.target))
    call = " ".join([use.target, *(f"{name}={use.arguments[name]}" for name in narrowed)])
    return f"{use.tool} {one_line(call, 120)}".strip() + _ending(use)


def _ending(use: ToolUse) -> str:
    if not use.done:
        return " (cut off)"
    if use.exit_code is not None:
        return f" (exit code {use.exit_code})"
    return " (failed)" if use.failed else ""
