"""Holding a plan until the user starts it."""

import asyncio
from collections.abc import Sequence

from dagtui.engine.journal import Journal
from dagtui.engine.planner import Proposal
from dagtui.errors import DagtuiError
from dagtui.events import PlanDrafted
from dagtui.plan.graph import placed
from dagtui.plan.model import Step
from dagtui.plan.validate import DISCONNECTED_NODE, find_faults


class Review:
    """`held_steps` outlasts the hold, so that a change asked for in words can start from them."""

    def __init__(self, journal: Journal) -> None:
        self.held_steps: Sequence[Step] = ()
        self._journal = journal
        self._started: asyncio.Future[Sequence[Step]] | None = None

    async def hold(self, number: int, proposal: Proposal) -> Proposal:
        """Give the plan as the user left it. A kept step whose task was edited runs again."""
        self.held_steps = proposal.new_steps
        self._started = asyncio.get_running_loop().create_future()
        self._journal.emit(PlanDrafted(number, proposal.steps, held=True, warnings=proposal.warnings))
        steps = await self._started
        unchanged = {(step.id, step.task, step.run) for step in steps}
        kept = {
            s.id: s.kept_from or s.id for s in proposal.steps if s.kept and (s.id, s.task, s.run) in unchanged
        }
        return Proposal(placed(steps, kept))

    def start(self, steps: Sequence[Step]) -> None:
        if self._started is None or self._started.done():
            raise DagtuiError("No plan is waiting for review.")
        if not steps:
            raise DagtuiError("The plan has no steps.", "Add one, or cancel the run.")
        if faults := [fault.message for fault in find_faults(steps) if fault.code != DISCONNECTED_NODE]:
            raise DagtuiError("The plan cannot start.", "\n".join(faults))
        self._started.set_result(steps)
