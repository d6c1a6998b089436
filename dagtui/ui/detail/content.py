"""The content of a step's screen, as blocks in the order in which things happened."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from dagtui import figures
from dagtui.drawing.glyphs import Glyphs
from dagtui.events import FileChanged, StepStatus
from dagtui.state import Heard, RoundState, Said, StepState, ToolUse
from dagtui.text import one_line
from dagtui.ui.detail.blocks import Block, Fold, styled_block
from dagtui.ui.detail.highlight import language_of

TONES = {
    StepStatus.PENDING: "muted",
    StepStatus.RUNNING: "primary",
    StepStatus.COMPLETED: "success",
    StepStatus.FAILED: "error",
    StepStatus.SKIPPED: "muted",
    StepStatus.CANCELLED: "warning",
}
_ENDINGS = {StepStatus.SKIPPED: "Skipped", StepStatus.CANCELLED: "Stopped"}
_GAP = Block()
_SHORT = 120
_LONG_DIFF = 60


def facts(step: StepState, round_number: int, now: float) -> list[str]:
    """List the facts for a step's header. A fan-out shows the total tokens and cost of its items."""
    usage = step.usage
    if step.children and not usage.tokens:
        usage = sum((child.usage for child in step.children), usage)
    spent = [f"{usage.input_tokens:,} tokens in, {usage.output_tokens:,} out", figures.cost(usage.cost)]
    words = [
        step.id,
        f"round {round_number}" + (", kept" if step.spec.kept else ""),
        "unconfined" if step.spec.unconfined else None,
        step.assignee and f"@{step.assignee}",
        step.model or step.chosen_model or step.spec.model_hint,
        figures.duration(step.elapsed(now)) if step.started is not None else "",
        *(spent if usage.tokens else ()),
    ]
    return [one_line(word, 60) for word in words if word]


def step_blocks(step: StepState, round_: RoundState, glyphs: Glyphs) -> list[Block]:
    spec, log = step.spec, step.log
    if log and isinstance(log[-1], Said) and log[-1].text.strip() == (step.result or "").strip():
        log = log[:-1]
    command = spec.run is not None
    confined = any(use.confined for use in step.tool_uses)
    log = [] if command else log  # Its one call would only repeat the command and its output.
    calls = sum(isinstance(entry, ToolUse) for entry in log)
    untold = _made(step)
    work = [block for entry in log for block in _entry(entry, untold, glyphs)]
    if work and not step.finished and isinstance(log[-1], Said) and work[-1].text is log[-1].text:
        work[-1] = replace(work[-1], language="")  # It grows with each frame, and highlighting is slow.
    # While the step runs its latest work stays last, and each diff stands under its call.
    changes = [c for each in (step, *step.children) for c in _made(each)]
    changes = changes if step.finished or step.children else untold
    undone = {change.seq for each in (step, *step.children) for change in each.undone}
    given = [Block(step.given, "muted", quoted=True, fold="head")] if step.given and not command else []
    # The list is folded, so what went wrong comes first.
    items = sorted(step.children, key=lambda item: item.status is not StepStatus.FAILED)
    sections = [
        (
            "Command" if command else "Task",
            "confined" if command and confined else "",
            list(_task(step, round_, glyphs)),
        ),
        ("Earlier attempts", "", list(_attempts(step, glyphs))),
        ("Given", "exactly what its agent was told", given),
        ("Items", _tally(step.children, glyphs), [_listed(items, glyphs)] if items else []),
        ("Work", figures.counted(calls, "tool call") if calls else "", work[1:]),
        ("Changes", "", list(_changes(changes, undone))[1:]),
        (outcome_section(step), "", list(_outcome(step))),
        (
            _ENDINGS.get(step.status, "Error"),
            "",
            [Block(step.error, TONES[step.status])] if step.error else [],
        ),
    ]
    blocks = []
    for name, aside, body in sections:
        if body:
            blocks += [
                _GAP,
                styled_block((name, "mark"), (f"  {aside}" if aside else "", "muted"), section=name),
                *body,
            ]
    return blocks[1:]


def outcome_section(step: StepState) -> str:
    return "Result" if step.spec.run is None else "Output"


def _outcome(step: StepState) -> Iterator[Block]:
    if step.spec.run is None:
        if step.result:
            yield Block(step.result, language="markdown")
    elif (output := step.result or "".join(use.output for use in step.tool_uses)).strip():
        yield Block(output, language=_told_by_its_start(output) if step.finished else "", from_terminal=True)


def _tally(items: list[StepState], glyphs: Glyphs) -> str:
    count = Counter(item.status for item in items)
    failed = f"{glyphs.dot}{count[StepStatus.FAILED]:,} failed" if count[StepStatus.FAILED] else ""
    return f"{count[StepStatus.COMPLETED]:,} of {len(items):,} done{failed}"


def _task(step: StepState, round_: RoundState, glyphs: Glyphs) -> Iterator[Block]:
    spec = step.spec
    yield Block(spec.task) if spec.run is None else Block(spec.run, language="bash")
    for name, value in (("Item", step.item), ("For each of", spec.for_each), ("Tool hint", spec.tool_hint)):
        if value:
            yield styled_block((f"{name}: ", "muted"), (one_line(value, 1000), ""))
    if needed := [other for name in spec.dependencies if (other := round_.find(name))]:
        yield from (_GAP, styled_block(("Needs", "mark"), section="Needs"), _listed(needed, glyphs))


def _listed(steps: list[StepState], glyphs: Glyphs) -> Block:
    pieces = []
    for step in steps:
        why = f": {one_line(step.error, _SHORT)}" if step.error else ""
        pieces += [(f"\n{glyphs.status[step.status]} ", TONES[step.status]), (step.spec.label, "")]
        pieces.append((f"  {one_line(step.id, 60)}{why}", "muted"))
    return styled_block((pieces[0][0][1:], pieces[0][1]), *pieces[1:], fold="head")


def _attempts(step: StepState, glyphs: Glyphs) -> Iterator[Block]:
    for number, attempt in enumerate(step.earlier, 1):
        words = [attempt.status.value, attempt.model, figures.duration(attempt.elapsed(0))]
        yield styled_block(
            (f"{glyphs.status[attempt.status]} ", TONES[attempt.status]),
            (f"Attempt {number}  ", ""),
            (one_line(glyphs.dot.join(filter(None, words))), "muted"),
        )
        if outcome := attempt.error or attempt.result:
            yield Block(outcome, "muted", quoted=True, fold="head")


def _entry(entry: Said | Heard | ToolUse, untold: list[FileChanged], glyphs: Glyphs) -> Iterator[Block]:
    if isinstance(entry, ToolUse):
        yield _GAP
        yield from _call(entry, _take_change(entry, untold), glyphs)
    elif isinstance(entry, Heard):
        yield from (_GAP, Block(f"› {entry.text}", "accent"))
    elif entry.text.strip():
        yield from (_GAP, Block(entry.text, language="markdown"))


def _take_change(use: ToolUse, untold: list[FileChanged]) -> FileChanged | None:
    """Find the change that a call made.

    Changes are in the order of the calls, and the output names the file.
    """
    wrote = use.tool in ("edit_file", "write_file") and use.done and not use.failed
    return untold.pop(0) if wrote and untold and f" {untold[0].path} (+" in use.output else None


def _call(use: ToolUse, change: FileChanged | None, glyphs: Glyphs) -> Iterator[Block]:
    failed = use.failed or bool(use.exit_code)
    status = StepStatus.RUNNING if not use.done else StepStatus.FAILED if failed else StepStatus.COMPLETED
    target = one_line(use.target, _SHORT)
    yield styled_block(
        (f"{glyphs.status[status]} ", TONES[status]),
        (one_line(use.tool), "bold"),
        (" confined" if use.confined else "", "muted"),
        (f"  {target}", "accent"),
        (f"  exit {use.exit_code}" if use.exit_code else "", "error"),
    )
    if change:
        yield _diff(change, fold=True)
        return
    language = language_of(use.arguments.get("path", ""))
    for name, value in use.arguments.items():
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        if text == target:
            continue
        short = len(text) <= _SHORT and text == one_line(text)
        yield styled_block((f"  {one_line(name)}: ", "muted"), (text if short else "", ""))
        if not short:
            yield Block(text, language="bash" if name == "command" else language, quoted=True, fold="head")
    if use.output.strip():
        if use.failed and not use.exit_code:
            yield Block(use.output, "error", quoted=True, fold="head")
        else:
            command, language = use.tool == "run_command", _language(use, language)
            fold: Fold = None if not use.done else "tail" if command else "head"
            yield Block(use.output, language=language, quoted=True, fold=fold, from_terminal=command)
    for source in use.sources:
        yield styled_block(("  source: ", "muted"), (one_line(source, 2000), ""))


def _language(use: ToolUse, of_path: str) -> str:
    if use.tool == "read_file":
        return of_path
    return _told_by_its_start(use.output) or ("markdown" if use.tool in ("fetch_url", "read_result") else "")


def _told_by_its_start(output: str) -> str:
    if output.startswith(("diff --git", "--- ")):
        return "diff"
    return "json" if output.startswith(("{", '["', "[{", "[\n")) else ""


def _made(step: StepState) -> list[FileChanged]:
    """Give every change that an attempt made, whether or not it has been undone."""
    return sorted([*step.changes, *step.undone], key=lambda change: change.seq)


def _changes(changes: list[FileChanged], undone: set[int]) -> Iterator[Block]:
    for change in changes:
        counts = (f"  +{change.added}", "success"), (f" -{change.removed}", "error")
        state = [("  undone", "warning")] if change.seq in undone else []
        yield from (_GAP, styled_block((one_line(change.path, 1000), "bold"), *counts, *state))
        yield _diff(change, fold=change.added + change.removed > _LONG_DIFF)


def _diff(change: FileChanged, *, fold: bool) -> Block:
    hunks = change.diff[change.diff.find("\n@@") + 1 :]
    return Block(hunks, language="diff", quoted=True, fold="head" if fold else None)
