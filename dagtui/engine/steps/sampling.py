"""Trying the first few items of a fan-out, and projecting from them what the rest will take."""

import math

from dagtui import figures
from dagtui.engine.journal import Journal
from dagtui.events import Projected, StepCompleted, StepStatus, Usage
from dagtui.state import RoundState, StepState
from dagtui.state.conditions import is_deferred


def defer_all_but(sample: int, journal: Journal, round_: RoundState, step: StepState) -> None:
    """Skip the children that have not run, but for the first `sample` of them."""
    for child in [each for each in step.children if not each.finished][sample:]:
        error = "Skipped — not in the sample"
        journal.emit(StepCompleted(round_.number, child.id, StepStatus.SKIPPED, error=error, cause="sample"))


def is_sampled(round_: RoundState, step: StepState) -> bool:
    """Say whether a fan-out has items left: its own, or ones that a sampled fan-out has yet to list."""
    source = round_.steps.get(step.spec.for_each or "")
    return any(map(is_deferred, step.children)) or (source is not None and is_deferred(source))


def projection(round_: RoundState, step: StepState, concurrency: int) -> Projected:
    """An item from the cache says nothing of what another will take, so it is left out of the averages."""
    done = _tried(step)
    left = round(_expected_items(round_, step)) - len(done)
    measured = [child for child in done if not child.cached]
    attempts = [attempt for child in measured for attempt in (*child.earlier, child)]
    spent = sum((attempt.usage for attempt in attempts), Usage())
    seconds = sum(attempt.worked(attempt.started or 0.0) for attempt in attempts)
    count = len(measured) or 1
    usage = Usage(
        round(spent.input_tokens * left / count),
        round(spent.output_tokens * left / count),
        spent.cost and spent.cost * left / count,
    )
    time = seconds / count * math.ceil(left / concurrency)
    return Projected(round_.number, step.id, len(done), len(measured), left, usage, time)


def in_words(projected: Projected) -> str:
    tried = f"Tried {projected.done:,} of {figures.counted(projected.done + projected.left, 'item')}."
    if not projected.measured:
        return f"{tried} None had work to do, so there is nothing to project from."
    usage = projected.usage
    price = "" if usage.cost is None else f", {figures.cost(usage.cost)}"
    paid = f"{figures.tokens(usage.tokens)}{price} and " if usage.tokens else ""
    unpriced = " The model's price is not known." if usage.cost is None else ""
    time = figures.duration(projected.seconds)
    return f"{tried} The other {projected.left:,} should take about {paid}{time}.{unpriced}"


def _tried(step: StepState) -> list[StepState]:
    return [child for child in step.children if not is_deferred(child)]


def _expected_items(round_: RoundState, step: StepState) -> float:
    """Each item that a sampled source has left is taken to list as many items as those that it tried."""
    source = round_.steps.get(step.spec.for_each or "")
    if source is None or not is_deferred(source) or not (tried := _tried(source)):
        return len(step.children)
    return len(step.children) * _expected_items(round_, source) / len(tried)
