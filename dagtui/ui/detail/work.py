"""The Work section of a step's screen: what its agent said, asked and called, in order."""

import json
import re
from collections.abc import Iterator

from msgspec.structs import replace

from dagtui.drawing.glyphs import Glyphs
from dagtui.drawing.tool_calls import call_remark, call_subject, edit_as_written, lines_changed
from dagtui.events import FileChanged, StepStatus, TreeChanged
from dagtui.state import CheckRun, Heard, LogEntry, Question, Said, Shortened, StepState, ToolUse
from dagtui.text import one_line
from dagtui.ui.appearance.highlight import language_of
from dagtui.ui.detail.blocks import Block, Fold, styled_block

TONES = {
    StepStatus.PENDING: "muted",
    StepStatus.RUNNING: "primary",
    StepStatus.COMPLETED: "success",
    StepStatus.FAILED: "error",
    StepStatus.SKIPPED: "muted",
    StepStatus.CANCELLED: "warning",
}
GAP = Block()
SHORT = 120
_COMMAND_TOOLS = ("run_command", "command_output", "stop_command")
# A call's heading already says what these arguments do.
_IN_THE_HEADING = {
    "run_command": ("background", "directory"),
    "command_output": ("id",),
    "stop_command": ("id",),
}
_NUMBERED = re.compile(r"\d+\t")


def work_blocks(attempts: list[StepState], unshown: list[FileChanged], glyphs: Glyphs) -> list[Block]:
    """Each change that is shown under its call is removed from `unshown`."""
    blocks: list[Block] = []
    shown: set[int] = set()  # The user's messages are carried over into each new attempt's log.
    for attempt in attempts:
        log = [entry for entry in attempt.log if id(entry) not in shown]
        shown.update(map(id, log))
        result = (attempt.result or "").strip()
        log = [entry for entry in log if not (isinstance(entry, Said) and entry.text.strip() == result)]
        if attempt.continued:
            blocks += [GAP, Block("The step was cut off here, and went on from its last turn.", "warning")]
        blocks += [block for entry in log for block in _entry(attempt, entry, unshown, glyphs)]
        if log and not attempt.finished and isinstance(log[-1], Said) and log[-1].text.strip():
            blocks[-1] = replace(blocks[-1], language="", rendered=False)  # It is still growing.
    return blocks


def _entry(step: StepState, entry: LogEntry, unshown: list[FileChanged], glyphs: Glyphs) -> Iterator[Block]:
    match entry:
        case ToolUse(tool="ask_user", failed=False):
            pass  # Its question has an entry of its own.
        case ToolUse():
            yield GAP
            yield from _call(step, entry, _take_change(entry, unshown), glyphs)
        case Question():
            yield GAP
            yield from _question(step, entry, glyphs)
        case CheckRun():
            yield from _check(step, entry, glyphs)
        case Shortened():
            yield from (
                GAP,
                Block("The agent's older turns were shortened here, to fit its window.", "muted"),
            )
        case Heard():
            yield from (GAP, Block(f"› {entry.text}", "accent"))
        case Said() if entry.text.strip():
            yield from (GAP, Block(entry.text, language="markdown", rendered=True))


def check_blocks(step: StepState, glyphs: Glyphs) -> list[Block]:
    checks = (entry for entry in step.log if isinstance(entry, CheckRun))
    return [block for check in checks for block in _check(step, check, glyphs)]


def _check(step: StepState, check: CheckRun, glyphs: Glyphs) -> Iterator[Block]:
    if check.ended is None:
        status, words = StepStatus.CANCELLED if step.finished else StepStatus.RUNNING, "Checking"
    elif check.ended.passed:
        status, words = StepStatus.COMPLETED, "Check passed"
    else:
        status, words = StepStatus.FAILED, "Check failed"
    heading = (f"{glyphs.status[status]} {words}", TONES[status])
    yield from (GAP, styled_block(heading, (f"  {one_line(check.command, 1000)}", "accent")))
    if check.output.strip():
        yield Block(check.output, quoted=True, fold="tail" if check.ended else None, from_terminal=True)


def _question(step: StepState, question: Question, glyphs: Glyphs) -> Iterator[Block]:
    asked = question.asked
    yield styled_block((f"{glyphs.asking} ", "warning"), ("Asked you", "bold"))
    yield Block(asked.question, quoted=True)
    for option in asked.options:
        yield Block(option, "muted", quoted=True, bullet="• ")
    if question.answer is not None:
        yield Block(f"› {question.answer or '(left to the agent)'}", "accent")
    elif step.finished:
        yield Block("No answer was given.", "muted")


def _take_change(use: ToolUse, unshown: list[FileChanged]) -> FileChanged | None:
    """Find the change that a call made.

    Changes are in the order of the calls, and the output names the file.
    """
    wrote = use.tool in ("edit_file", "write_file") and use.done and not use.failed
    return unshown.pop(0) if wrote and unshown and f" {unshown[0].path} (+" in use.output else None


def _call(step: StepState, use: ToolUse, change: FileChanged | None, glyphs: Glyphs) -> Iterator[Block]:
    if use.done:
        status = StepStatus.FAILED if use.failed or use.exit_code else StepStatus.COMPLETED
    else:
        status = StepStatus.CANCELLED if step.finished else StepStatus.RUNNING
    subject, remark = one_line(call_subject(step, use), SHORT), one_line(call_remark(use), SHORT)
    changed = (change.added, change.removed) if change else lines_changed(use)
    yield styled_block(
        (f"{glyphs.status[status]} ", TONES[status]),
        (one_line(use.tool), "bold"),
        (" confined" if use.confined else "", "muted"),
        (f"  {subject}", "accent"),
        (f"  {remark}" if remark else "", "muted"),
        (f"  exit {use.exit_code}" if use.exit_code else "", "error"),
        *(line_counts(*changed) if changed else ()),
    )
    if change:
        # Once the step has ended, the diff stands with its file's others, under Changes.
        yield from () if step.finished else [diff_block(change, fold=True)]
    elif changed and step.isolated:
        if not (step.finished and (step.landed or step.held)):
            diff = "\n".join(["@@ in its private copy @@", *edit_as_written(use)])
            yield Block(diff, language="diff", quoted=True, fold="head")
    elif use.printed.strip():
        yield Block(use.printed, quoted=True, fold="tail", from_terminal=True)
    elif use.tool == "add_steps" and not use.failed and (steps := _steps_to_add(use)):
        yield from (Block(text, quoted=True, bullet="+ ") for text in steps)
    else:
        yield from _arguments(use, subject)
        yield from _output(use)


def _steps_to_add(use: ToolUse) -> list[str]:
    """Give each step's title and task, or nothing if the model wrote the steps in some other shape."""
    steps = use.arguments.get("steps")
    if not (isinstance(steps, list) and all(isinstance(step, dict) and "task" in step for step in steps)):
        return []
    return [f"{step.get('title') or step.get('id')}: {one_line(str(step['task']))}" for step in steps]


def _arguments(use: ToolUse, subject: str) -> Iterator[Block]:
    for name, value in use.arguments.items():
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        if text == subject or name in _IN_THE_HEADING.get(use.tool, ()):
            continue
        short = len(text) <= SHORT and text == one_line(text)
        yield styled_block((f"  {one_line(name)}: ", "muted"), (text if short else "", ""))
        if not short:
            language = "bash" if name == "command" else language_of(use.arguments.get("path", ""))
            yield Block(text, language=language, quoted=True, fold="head")


def _output(use: ToolUse) -> Iterator[Block]:
    if use.output.strip():
        if use.failed and not use.exit_code:
            yield Block(use.output, "error", quoted=True, fold="head")
        else:
            command = use.tool in _COMMAND_TOOLS
            fold: Fold = None if not use.done else "tail" if command else "all"
            numbered = use.tool == "read_file" and bool(_NUMBERED.match(use.output))
            block = Block(use.output, language=_language(use), quoted=True, fold=fold)
            yield replace(block, from_terminal=command, numbered=numbered)
    for source in use.sources:
        yield styled_block(("  source: ", "muted"), (one_line(source, 2000), ""))


def _language(use: ToolUse) -> str:
    if use.tool == "read_file":
        return language_of(use.arguments.get("path", ""))
    return language_of_output(use.output) or ("markdown" if use.tool in ("fetch_url", "read_result") else "")


def language_of_output(output: str) -> str:
    if output.startswith(("diff --git", "--- ")):
        return "diff"
    return "json" if output.startswith(("{", '["', "[{", "[\n")) else ""


def line_counts(added: int, removed: int) -> list[tuple[str, str]]:
    return [(f"  +{added}", "success"), (f" −{removed}", "error")]


def diff_block(change: FileChanged | TreeChanged, *, fold: bool) -> Block:
    hunks = change.diff[change.diff.find("\n@@") + 1 :]
    return Block(hunks, language="diff", quoted=True, fold="head" if fold else None)
