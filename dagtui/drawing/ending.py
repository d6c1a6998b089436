"""The end of a run in one line, the same in the app and in the output of `dagtui run`."""

from collections import Counter

from dagtui import figures
from dagtui.drawing.ink import Ink, Span
from dagtui.drawing.work_rows import last_lines
from dagtui.events import Checked, RunStatus, StepStatus
from dagtui.state import RunState, StepState
from dagtui.state.conditions import failed_optionally, is_deferred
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
_WAYS_NOT_TO_COMPLETE = {
    "failed": Ink.FAILED,
    "stopped": Ink.WARNING,
    "skipped": Ink.WARNING,
    "waiting for you": Ink.WARNING,
    "not needed": Ink.MUTED,
}
_WORTH_TELLING = 1.0  # seconds


def ending(run: RunState) -> list[Span]:
    """Give the verdict, then what was proved, what was left undone, what it cost and what was saved."""
    seconds, saved = times(run)
    if run.typed_command and run.status in (RunStatus.ACHIEVED, RunStatus.NOT_ACHIEVED):
        is_done = run.status is RunStatus.ACHIEVED
        outcome = Span("Done", Ink.COMPLETED) if is_done else Span("Failed", Ink.FAILED)
        return [outcome, Span(figures.duration(seconds), Ink.MUTED)]
    held = sum(changes.files for changes in run.held)
    spent = [figures.tokens(run.usage.tokens), figures.cost(run.usage.cost)] if run.usage.tokens else []
    savings = [f"side by side saved {figures.duration(saved)}"] if saved >= _WORTH_TELLING else []
    if (cache := run.saved).steps:
        # Steps run side by side, so their time is a sum of work, and not how much sooner the run ended.
        spared = figures.cost(cache.usage.cost) if cache.usage.cost else figures.tokens(cache.usage.tokens)
        work = (f"{spared} and " if cache.usage.tokens else "") + f"{figures.duration(cache.seconds)} of work"
        savings.append(f"{figures.counted(cache.steps, 'cached result')} saved {work}")
    return [
        _VERDICTS[run.status],
        *proof(run),
        *([Span("existing tests changed", Ink.WARNING)] if changed_tests_warning(run) else []),
        *_not_completed(run),
        *([Span(f"{figures.counted(held, 'file')} held", Ink.WARNING)] if held else []),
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
        return [Span("judged, not checked" if run.start.judged else "not checked", Ink.TEXT)]
    return []


def changed_tests_warning(run: RunState) -> str:
    return next((each.message for each in reversed(run.warnings) if each.code == "TESTS_CHANGED"), "")


def check_outcome(check: Checked) -> str:
    """Give a check's last words, or else how it ended."""
    status = "did not run to its end" if check.exit_code is None else f"exit {check.exit_code}"
    return "".join(last_lines(check.output, 1)) or ("" if check.passed else status)


def _named(checks: list[Checked]) -> str:
    return one_line(checks[0].command, 40) + (f" and {len(checks) - 1} more" if checks[1:] else "")


def _not_completed(run: RunState) -> list[Span]:
    """Count the steps that did not complete, by how they ended. A fan-out is counted by its items."""
    steps = run.last_round.all_steps() if run.last_round else ()
    ends = Counter(
        (end, "optional " * failed_optionally(step) + ("item" if step.parent else "step"))
        for step in steps
        if not step.children and (end := _end_of(step))
    )
    return [
        Span(f"{figures.counted(count, noun)} {word}", ink)
        for word, ink in _WAYS_NOT_TO_COMPLETE.items()
        for (end, noun), count in ends.items()
        if end == word
    ]


def _end_of(step: StepState) -> str | None:
    if step.status is StepStatus.SKIPPED:
        return "waiting for you" if is_deferred(step) else "not needed" if step.cause == "when" else "skipped"
    return {StepStatus.FAILED: "failed", StepStatus.CANCELLED: "stopped"}.get(step.status)
