"""One attempt at a step, whatever its kind."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Protocol

from msgspec import Struct

from dagtui.engine.scope import RunScope
from dagtui.engine.steps.landing_queue import LandingQueue
from dagtui.engine.steps.slots import Slots
from dagtui.engine.steps.timeouts import StepTimeout
from dagtui.engine.steps.trace import Trace
from dagtui.events import Cause, Event, StepStarted
from dagtui.settings.schema import Agent
from dagtui.state import RoundState, StepState


class Scheduler(Protocol):
    """What a step may ask of whoever runs its round."""

    slots: Slots
    landings: LandingQueue

    def dependents(self, step: StepState) -> Sequence[StepState]:
        """Give the steps that get this one's result directly."""

    def alongside(self, step: StepState) -> Iterator[StepState]:
        """Give the other steps that are running, then those that only wait for a slot."""

    def has_company(self, step: StepState) -> bool:
        """Say whether another step is running, or could start before this one ends."""


class Attempt(Struct, frozen=True):
    scope: RunScope
    round: RoundState
    step: StepState
    timeout: StepTimeout
    scheduler: Scheduler
    assignee: str | None = None
    trace: Trace | None = None  # Only a step that may be cached has one.

    @property
    def address(self) -> tuple[int, str]:
        """The `round` and the `step` that open each of the attempt's events."""
        return self.round.number, self.step.id

    @property
    def member(self) -> Agent:
        """The member of the team who has the step. With no team, one with every tool stands in."""
        return self.scope.settings.agents[self.assignee] if self.assignee else Agent()

    @property
    def lists_items(self) -> bool:
        """Say whether a fan-out will take its items from this step's result."""
        dependents = (each.spec for each in self.scheduler.dependents(self.step))
        source = self.step.parent or self.step.id
        return any(each.for_each == source for each in chain(dependents, self.step.progress.proposed))

    def emit(self, event: Event) -> None:
        self.scope.journal.emit(event)


class Worker(Protocol):
    """What carries out one kind of step: an agent, a command or a fan-out."""

    async def prepare(self) -> StepStarted:
        """Get ready, with no effect on anything, and give the event that announces the start."""

    async def work(self) -> str | None:
        """Give the step's result, or raise `StepFailed`."""


class StepFailed(Exception):
    """The step cannot give a result. It may still have some `output`, as a command that failed does."""

    def __init__(self, reason: str, output: str | None = None, cause: Cause | None = None) -> None:
        super().__init__(reason)
        self.output, self.cause = output, cause


class StepSkipped(Exception):
    """The step is not to start."""

    def __init__(self, reason: str, cause: Cause) -> None:
        super().__init__(reason)
        self.cause = cause
