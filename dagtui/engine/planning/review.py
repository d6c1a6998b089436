"""Holding a plan until the user starts it."""

import asyncio
from collections.abc import Sequence

from dagtui.engine.journal import Journal
from dagtui.engine.planning.planner import Proposal, as_written
from dagtui.errors import DagtuiError
from dagtui.events import PlanDrafted
from dagtui.plan.graph import placed
from dagtui.plan.model import PlannedStep, Step


class PlanReview:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._edited: Sequence[Step] | None = None
        self._started: asyncio.Future[Proposal] | None = None

    @property
    def held_steps(self) -> list[PlannedStep]:
        """The new steps of the plan last held, as the user edited them. A follow-up revises these."""
        if (held := self._journal.state.unreviewed) is None:
            return []
        steps = held.steps if self._edited is None else _with_kept(self._edited, held.steps)
        return [step for step in steps if not step.kept]

    async def hold(self, number: int, proposal: Proposal) -> Proposal:
        """Show the plan, wait until the user starts it, and give it with the user's edits."""
        self._edited, self._started = None, asyncio.get_running_loop().create_future()
        self._journal.emit(
            PlanDrafted(number, proposal.steps, held=True, warnings=proposal.warnings, check=proposal.check)
        )
        return await self._started

    def edit(self, steps: Sequence[Step]) -> None:
        self._waiting()
        self._edited = steps

    def start(self, steps: Sequence[Step], check: tuple[str, ...] | None) -> None:
        held, started = self._waiting()
        if not steps:
            raise DagtuiError("The plan has no steps.", "Add one, or cancel the run.")
        if empty := next((step for step in steps if not (step.run or step.task).strip()), None):
            raise DagtuiError(f"Step {empty.id} has no task.", "Give it one, or delete it.")
        check = held.check if check is None else check
        proposed = {*held.check, *(step.check for step in held.steps)}
        edited = tuple(
            each for each in (*check, *(step.check for step in steps)) if each and each not in proposed
        )
        planned = _with_kept(as_written(steps).steps, held.steps)
        started.set_result(Proposal(planned, check=check, edited_checks=edited))

    def _waiting(self) -> tuple[PlanDrafted, asyncio.Future[Proposal]]:
        held = self._journal.state.unreviewed
        if held is None or self._started is None or self._started.done():
            raise DagtuiError("No plan is waiting for review.")
        return held, self._started


def _with_kept(steps: Sequence[Step], proposed: Sequence[PlannedStep]) -> tuple[PlannedStep, ...]:
    """A kept step stays kept unless it was edited, or lies downstream of a step that will now run."""
    offered = {(s.id, s.task, s.run, s.for_each, s.check): s.kept_from or s.id for s in proposed if s.kept}
    kept: dict[str, str] = {}
    for step in sorted(placed(steps), key=lambda each: each.stage):
        before = offered.get((step.id, step.task, step.run, step.for_each, step.check))
        if before and all(name in kept for name in step.dependencies):
            kept[step.id] = before
    return placed(steps, kept)
