"""A step that becomes one child for each item of another step's result."""

from collections.abc import Sequence
from contextlib import aclosing

from dagtui import figures
from dagtui.engine.steps.attempt import Attempt, StepFailed
from dagtui.events import FannedOut, StepStarted, StepStatus
from dagtui.plan.fanout import array_in, items_of
from dagtui.plan.model import MAX_FAN_OUT
from dagtui.settings.schema import SMART
from dagtui.state import StepState
from dagtui.text import one_line
from dagtui.tools.protocol import StepScope

MOST_ITEMS_UNASKED = 25
FAILURES_NAMED = 3


class FanOut:
    """Makes the children. The executor runs them, and ends the step when they have all ended."""

    def __init__(self, attempt: Attempt) -> None:
        self._scope, self._round, self._step = attempt.scope, attempt.round, attempt.step
        self._timeout = attempt.timeout

    async def prepare(self) -> StepStarted:
        return StepStarted(self._round.number, self._step.id)

    async def work(self) -> None:
        step, items = self._step, await self._items()
        if len(items) > MOST_ITEMS_UNASKED and items != tuple(child.item for child in step.children):
            scope = StepScope(self._round.number, step.id, self._timeout.paused)
            async with aclosing(self._scope.tools.for_step(scope)) as tools:
                if not await tools.confirm("for_each", "fan out", figures.counted(len(items), "item")):
                    raise StepFailed(f"The user declined to fan out over {len(items):,} items.")
        self._scope.journal.emit(FannedOut(self._round.number, step.id, items))

    async def _items(self) -> tuple[str, ...]:
        if self._step.spec.for_each is None:
            return tuple(child.item or "" for child in self._step.children)
        source = self._round.steps[self._step.spec.for_each]
        lists = source.children if source.fans_out else [source]
        if prose := await self._prose_among(lists):
            raise StepFailed(f"Step {prose.id} gave no JSON array, so there are no items to fan out over.")
        items = tuple(item for each in lists for item in items_of(each.result or ""))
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


def outcome_of_children(step: StepState) -> tuple[StepStatus, str | None, str | None]:
    """Give the status, the result and the error of a fan-out whose children have all ended."""
    unfinished = [child for child in step.children if child.status is not StepStatus.COMPLETED]
    if not unfinished:
        results = (f"{child.id} {child.item}\n{(child.result or '').strip()}" for child in step.children)
        return StepStatus.COMPLETED, "\n\n".join(results) or "(no items)", None
    failed = [child for child in unfinished if child.status is StepStatus.FAILED]
    if not failed:
        return unfinished[0].status, None, unfinished[0].error
    count = f"{len(failed)} of {figures.counted(len(step.children), 'item')}"
    named = [
        f"{one_line(c.spec.title, 60)} ({one_line(c.error or '', 120)})" for c in failed[:FAILURES_NAMED]
    ]
    more = f", and {len(failed) - len(named):,} more" if len(failed) > len(named) else ""
    return StepStatus.FAILED, None, f"{count} failed: {', '.join(named)}{more}"
