"""A step that becomes one child for each item of another step's result."""

import json
from collections.abc import Sequence
from contextlib import aclosing

from dagtui import figures
from dagtui.engine.scope import RunScope
from dagtui.engine.steps import sampling
from dagtui.engine.steps.attempt import Attempt, StepFailed
from dagtui.events import Cause, Choice, FannedOut, StepStarted, StepStatus
from dagtui.plan.fanout import array_in, item_title, items_of, object_in
from dagtui.plan.model import MAX_FAN_OUT
from dagtui.settings.schema import SMART
from dagtui.state import RoundState, StepState
from dagtui.text import one_line
from dagtui.tools.protocol import StepScope

MOST_ITEMS_UNASKED = 25
FAILURES_NAMED = 3
ITEMS_LISTED = 8
SAMPLE = 3


class FanOut:
    """Makes the children. The executor runs them, and ends the step when they have all ended."""

    def __init__(self, attempt: Attempt) -> None:
        self._scope, self._round, self._step = attempt.scope, attempt.round, attempt.step
        self._timeout = attempt.timeout

    async def prepare(self) -> StepStarted:
        return StepStarted(self._round.number, self._step.id)

    async def work(self) -> None:
        step, items = self._step, await self._items()
        sample = self._scope.state.sample
        is_large = min(len(items), sample or len(items)) > MOST_ITEMS_UNASKED
        if is_large and items != tuple(child.item for child in step.children):
            sample = await self._ask(items) or sample
        self._scope.journal.emit(FannedOut(self._round.number, step.id, items))
        if sample:
            sampling.defer_all_but(sample, self._scope.journal, self._round, step)

    async def _ask(self, items: Sequence[str]) -> int | None:
        """Ask before a large fan-out. Give the size of the sample, if the user chose to try one first."""
        listed = [f"• {one_line(item_title(item), 60)}" for item in items[:ITEMS_LISTED]]
        why = "\n".join([*listed, f"… and {len(items) - ITEMS_LISTED:,} more"])
        scope = StepScope(self._round.number, self._step.id, self._timeout.paused)
        async with aclosing(self._scope.tools.for_step(scope)) as tools:
            choice = await tools.confirm(
                "for_each", "fan out", figures.counted(len(items), "item"), why, SAMPLE
            )
        if choice is Choice.REFUSE:
            raise StepFailed(f"The user declined to fan out over {len(items):,} items.")
        return SAMPLE if choice is Choice.SAMPLE else None

    async def _items(self) -> tuple[str, ...]:
        if self._step.spec.for_each is None:
            return tuple(child.item or "" for child in self._step.children)
        source = self._round.steps[self._step.spec.for_each]
        sources = source.children if source.fans_out else [source]
        lists = [each for each in sources if each.status is StepStatus.COMPLETED]
        if prose := await self._prose_among(lists):
            raise StepFailed(f"Step {prose.id} gave no JSON array, so there are no items to fan out over.")
        items = tuple(item for each in lists for item in _items_from(each))
        if len(items) > MAX_FAN_OUT:
            raise StepFailed(f"Step {source.id} gave {len(items):,} items, and the limit is {MAX_FAN_OUT:,}.")
        return items

    async def _prose_among(self, lists: Sequence[StepState]) -> StepState | None:
        """Find a result that should be a JSON array and is not.

        A step of this round is asked again when it gives prose, so only a step kept from an earlier round can
        be one.
        """
        if not self._scope.planned_by_model(self._round):
            return None
        if "gives_a_list" not in (await self._scope.calls.profile(SMART)).reviews:
            return None
        kept = (step for step in lists if step.is_agent and step.spec.kept)
        return next((step for step in kept if array_in(step.result or "") is None), None)


def _items_from(step: StepState) -> list[str]:
    """An object that fits the step's schema is one item, however many lines it takes."""
    result = step.result or ""
    if step.spec.schema and (value := object_in(result)) is not None:
        return [json.dumps(value, ensure_ascii=False)]
    return items_of(result)


def end_of_fan_out(
    scope: RunScope, round_: RoundState, step: StepState
) -> tuple[StepStatus, str | None, str | None, Cause | None]:
    """Say how a fan-out ends, now that its children have. If they were a sample, emit the projection."""
    if sampling.is_sampled(round_, step):
        scope.journal.emit(projected := sampling.projection(round_, step, scope.settings.run.max_concurrency))
        return StepStatus.SKIPPED, None, sampling.in_words(projected), "sample"
    status, result, error = outcome_of_children(step)
    if status is StepStatus.FAILED and step.spec.optional:
        result = _gathered(step)
    return status, result, error, None


def _gathered(step: StepState) -> str:
    def outcome(child: StepState) -> str:
        if child.status is StepStatus.COMPLETED:
            return (child.result or "").strip()
        return f"[{child.status}: {one_line(child.error or '', 400)}]"

    return (
        "\n\n".join(f"{child.id} {child.item}\n{outcome(child)}" for child in step.children) or "(no items)"
    )


def outcome_of_children(step: StepState) -> tuple[StepStatus, str | None, str | None]:
    """Give the status, the result and the error of a fan-out whose children have all ended."""
    unfinished = [child for child in step.children if child.status is not StepStatus.COMPLETED]
    if not unfinished:
        return StepStatus.COMPLETED, _gathered(step), None
    failed = [child for child in unfinished if child.status is StepStatus.FAILED]
    if not failed:
        return unfinished[0].status, None, unfinished[0].error
    count = f"{len(failed)} of {figures.counted(len(step.children), 'item')}"
    named = [
        f"{one_line(c.spec.title, 60)} ({one_line(c.error or '', 120)})" for c in failed[:FAILURES_NAMED]
    ]
    more = f", and {len(failed) - len(named):,} more" if len(failed) > len(named) else ""
    return StepStatus.FAILED, None, f"{count} failed: {', '.join(named)}{more}"
