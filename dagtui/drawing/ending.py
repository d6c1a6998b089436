"""The end of a run in one line, the same in the app and in the output of `dagtui run`."""

from collections import Counter

from dagtui import figures
from dagtui.drawing.ink import Ink, Span
from dagtui.drawing.work_rows import last_lines
from dagtui.events import Checked, RunStatus, StepStatus
from dagtui.state import RunState
from dagtui.state.intervals import merged, total
from dagtui.text import one_line

_VERDICTS = {
    RunStatus.ACHIEVED: Span("Achieved", Ink.COMPLETED),
    RunStatus.NOT_ACHIEVED: Span("Not achieved", Ink.WARNING),
    RunStatus.FAILED: Span("Failed", Ink.FAILED),
    RunStatus.OVER_BUDGET: Span("Budget spent", Ink.WARNING),
    RunStatus.CANCELLED: Span("Cancelled", Ink.WARNING),
    RunStatus.INTERRUPTED: Span("Interrupted", Ink.WARNING),
}
_UNDONE = {
    StepStatus.FAILED: Span("failed", Ink.FAILED),
    StepStatus.CANCELLED: Span("stopped", Ink.WARNING),
    StepStatus.SKIPPED: Span("skipped", Ink.WARNING),
}
_WORTH_TELLING = 1.0  # seconds


def ending(run: RunState) -> list[Span]:
    """Give the verdict, then what was proved, what was left undone, what it cost and what was saved."""
    seconds, saved = times(run)
    held = sum(changes.files for changes in run.held)
    spent = [figures.tokens(run.usage.tokens), figures.cost(run.usage.cost)] if run.usage.tokens else []
    savings = [f"side by side saved {figures.duration(saved)}"] if saved >= _WORTH_TELLING else []
    if (cache := run.saved).steps:
        worth = [figures.duration(cache.seconds)] + [figures.cost(cache.usage.cost)] * bool(cache.usage.cost)
        savings.append(f"{figures.counted(cache.steps, 'cached step')} saved {' and '.join(worth)}")
    return [
        _VERDICTS[run.status],
        *proof(run),
        *[Span("existing tests changed", Ink.WARNING)] * bool(changed_tests_warning(run)),
        *_undone(run),
        *[Span(f"{figures.counted(held, 'file')} held", Ink.WARNING)] * bool(held),
        *(Span(figure, Ink.MUTED) for figure in (figures.duration(seconds), *spent, *savings)),
    ]


def times(run: RunState) -> tuple[float, float]:
    """Give the seconds that a run took without its waits for the user, and those saved by parallel steps."""
    steps = (step for round_ in run.rounds for step in round_.all_steps() if not step.children)
    # A later round holds the attempts that it keeps or takes over, so each is counted by its own waits.
    attempts = {id(each.waits): each for step in steps for each in (*step.earlier, step)}
    busy = [interval for attempt in attempts.values() for interval in attempt.busy(run.time)]
    waits = [(start, min(end, run.time)) for start, end in run.waits.intervals]
    at_work = total(merged(busy))
    only_waiting = total(merged(busy + waits)) - at_work
    return max(0.0, run.elapsed(run.time) - only_waiting), total(busy) - at_work


def proof(run: RunState) -> list[Span]:
    """Say what stands behind the verdict. A run that only replied has nothing to prove."""
    checks = run.last_round.checks if run.last_round else []
    if failed := [check for check in checks if not check.passed]:
        return [Span(f"check failed: {_named(failed)}", Ink.FAILED)]
    if run.proof == "checked":
        return [Span(f"checked: {_named(checks)}" if checks else "checked step by step", Ink.COMPLETED)]
    if run.proof == "judged" and any(round_.steps for round_ in run.rounds):
        return [Span("judged, not checked", Ink.TEXT)]
    return []


def changed_tests_warning(run: RunState) -> str:
    return next((each.message for each in reversed(run.warnings) if each.code == "TESTS_CHANGED"), "")


def check_outcome(check: Checked) -> str:
    """Give a check's last words, or else how it ended."""
    status = "did not run to its end" if check.exit_code is None else f"exit {check.exit_code}"
    return "".join(last_lines(check.output, 1)) or ("" if check.passed else status)


def _named(checks: list[Checked]) -> str:
    return one_line(checks[0].command, 40) + (f" and {len(checks) - 1} more" if checks[1:] else "")


def _undone(run: RunState) -> list[Span]:
    steps = run.last_round.all_steps() if run.last_round else ()
    ends = Counter((step.status, "item" if step.parent else "step") for step in steps if not step.children)
    return [
        Span(f"{figures.counted(ends[status, noun], noun)} {word.text}", word.ink)
        for status, word in _UNDONE.items()
        for noun in ("step", "item")
        if ends[status, noun]
    ]
