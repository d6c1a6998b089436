"""The content of a step's screen, as blocks in the order in which things happened."""

from collections import Counter
from collections.abc import Iterator
from itertools import count

from dagtui import figures
from dagtui.drawing.glyphs import Glyphs
from dagtui.events import FileChanged, StepStatus
from dagtui.state import RoundState, StepState
from dagtui.text import one_line
from dagtui.ui.detail.blocks import Block, styled_block
from dagtui.ui.detail.changes import change_blocks, held_blocks
from dagtui.ui.detail.work import GAP, SHORT, TONES, check_blocks, language_of_output, work_blocks

_ENDINGS = {StepStatus.SKIPPED: "Skipped", StepStatus.CANCELLED: "Stopped"}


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
        figures.duration(step.worked(now)) if step.started is not None else "",
        *(spent if usage.tokens else ()),
    ]
    return [one_line(word, 60) for word in words if word]


def step_blocks(step: StepState, round_: RoundState, glyphs: Glyphs) -> list[Block]:
    command = step.spec.run is not None
    confined = any(use.confined for use in step.tool_uses)
    attempts = step.continued_attempts()
    # A command's one call would only repeat the command and its output.
    calls = 0 if command else sum(len(attempt.tool_uses) for attempt in attempts)
    made = [change for each in (*attempts, *step.children) for change in each.made()]
    unshown = [change for change in made if isinstance(change, FileChanged) and not change.record]
    by_tools = {change.seq for change in unshown}
    work = check_blocks(step, glyphs) if command else work_blocks(attempts, unshown, glyphs)
    # While the step runs its latest work stays last, and each diff stands under its call.
    shown = set() if step.finished or step.children else by_tools - {change.seq for change in unshown}
    changes = [change for change in made if change.seq not in shown]
    is_shared = any(each.shared for each in (step, *step.children))
    undone = {change.seq for each in (*attempts, *step.children) for change in each.undone}
    given = [Block(step.given, "muted", quoted=True, fold="all")] if step.given and not command else []
    # The list is folded, so what went wrong comes first.
    items = sorted(step.children, key=lambda item: item.status is not StepStatus.FAILED)
    added = (
        [other for other in round_.steps.values() if other.spec.added_by == step.id]
        if step.steps_added
        else []
    )
    sections = [
        (
            "Command" if command else "Task",
            "confined" if command and confined else "",
            list(_task(step, round_, glyphs)),
        ),
        ("Earlier attempts", "", list(_attempts(step, glyphs))),
        ("Given", "exactly what its agent was told", given),
        ("Items", _tally(step.children, glyphs), [_listed(items, glyphs)] if items else []),
        ("Check" if command else "Work", figures.counted(calls, "tool call") if calls else "", work[1:]),
        ("Changes", "", list(change_blocks(changes, undone, is_shared))[1:]),
        ("Held", "these changes did not land", list(held_blocks(step.held)) if step.held else []),
        ("Added", "", [_listed(added, glyphs)] if added else []),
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
                GAP,
                styled_block((name, "mark"), (f"  {aside}" if aside else "", "muted"), section=name),
                *body,
            ]
    return blocks[1:]


def outcome_section(step: StepState) -> str:
    """An agent that failed at a limit has no result, but it may have reported how far it got."""
    if step.spec.run is not None:
        return "Output"
    return "Report" if step.status is StepStatus.FAILED else "Result"


def _outcome(step: StepState) -> Iterator[Block]:
    if step.spec.run is None:
        if step.result:
            yield Block(step.result, language="markdown", rendered=True)
    elif (output := step.result or "".join(use.output for use in step.tool_uses)).strip():
        yield Block(output, language=language_of_output(output) if step.finished else "", from_terminal=True)


def _tally(items: list[StepState], glyphs: Glyphs) -> str:
    tally = Counter(item.status for item in items)
    failed = f"{glyphs.dot}{tally[StepStatus.FAILED]:,} failed" if tally[StepStatus.FAILED] else ""
    return f"{tally[StepStatus.COMPLETED]:,} of {len(items):,} done{failed}"


def _task(step: StepState, round_: RoundState, glyphs: Glyphs) -> Iterator[Block]:
    spec = step.spec
    yield Block(spec.task) if spec.run is None else Block(spec.run, language="bash")
    for name, value in (
        ("Item", step.item),
        ("For each of", spec.for_each),
        ("Tool hint", spec.tool_hint),
        ("Added by", spec.added_by),
        ("Check", spec.check),
        ("Cached", step.cache_hit and f"this is its result in run {step.cache_hit.run}"),
        ("Not cached", step.cache_miss),
    ):
        if value:
            yield styled_block((f"{name}: ", "muted"), (one_line(value, 1000), ""))
    if needed := [other for name in spec.dependencies if (other := round_.find(name))]:
        yield from (GAP, styled_block(("Needs", "mark"), section="Needs"), _listed(needed, glyphs))


def _listed(steps: list[StepState], glyphs: Glyphs) -> Block:
    pieces = []
    for step in steps:
        why = f": {one_line(step.error, SHORT)}" if step.error else ""
        pieces += [(f"\n{glyphs.status[step.status]} ", TONES[step.status]), (step.spec.label, "")]
        pieces.append((f"  {one_line(step.id, 60)}{why}", "muted"))
    return styled_block((pieces[0][0][1:], pieces[0][1]), *pieces[1:], fold="head")


def _attempts(step: StepState, glyphs: Glyphs) -> Iterator[Block]:
    numbers = count(1)
    for attempt in step.earlier:
        withdrawn = attempt.id.startswith(f"{step.id}.")  # It is a step that an earlier attempt added.
        words = [attempt.status.value, attempt.model, figures.duration(attempt.worked(0))]
        yield styled_block(
            (f"{glyphs.status[attempt.status]} ", TONES[attempt.status]),
            (f"{attempt.spec.label if withdrawn else f'Attempt {next(numbers)}'}  ", ""),
            (one_line(glyphs.dot.join(filter(None, words))), "muted"),
        )
        if outcome := attempt.error or attempt.result:
            yield Block(outcome, "muted", quoted=True, fold="head")
