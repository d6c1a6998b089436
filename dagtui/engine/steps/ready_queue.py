"""The order in which a round's steps may start."""

import heapq
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from dagtui.events import StepStatus
from dagtui.plan.graph import chain_lengths, natural_key
from dagtui.state import RoundState, StepState
from dagtui.state.conditions import lets_start


class ReadySteps:
    """The steps whose dependencies let them start: the longest chain first, then in natural id order."""

    def __init__(self, round_: RoundState) -> None:
        self._chains = chain_lengths([step.spec for step in round_.steps.values()])
        self._dependents: dict[str, list[StepState]] = defaultdict(list)
        self._unmet: dict[str, set[str]] = {}
        self._heap: list[tuple[int, Any, str, StepState]] = []
        for step in round_.steps.values():
            dependencies = [round_.steps[name] for name in dict.fromkeys(step.spec.dependencies)]
            for dependency in dependencies:
                self._dependents[dependency.id].append(step)
            self._unmet[step.id] = {each.id for each in dependencies if not lets_start(each, step.spec)}
            if step.status is StepStatus.PENDING and not self._unmet[step.id]:
                self.push(step)

    def __bool__(self) -> bool:
        while self._heap and self._heap[0][-1].status is not StepStatus.PENDING:
            heapq.heappop(self._heap)
        return bool(self._heap)

    def __iter__(self) -> Iterator[StepState]:
        return (entry[-1] for entry in self._heap if entry[-1].status is StepStatus.PENDING)

    def push(self, step: StepState) -> None:
        chain = self._chains[step.parent or step.id]
        heapq.heappush(self._heap, (-chain, natural_key(step.id), step.id, step))

    def pop(self) -> StepState:
        return heapq.heappop(self._heap)[-1]

    def dependents(self, step: StepState) -> list[StepState]:
        return self._dependents[step.id]

    def release_dependents(self, ended: StepState) -> list[StepState]:
        """Queue the steps that waited only for this one. Give those that it does not let start."""
        blocked = []
        for step in self._dependents[ended.id]:
            unmet = self._unmet[step.id]
            if not lets_start(ended, step.spec):
                blocked.append(step)
            elif ended.id in unmet:
                unmet.remove(ended.id)
                if not unmet:
                    self.push(step)
        return blocked
