"""Running a round's steps side by side.

A step starts when its dependencies have completed and a slot is free. Until then it is only an entry in a
queue, and has no task, so a step that has been skipped cannot start by accident.
"""

import asyncio
import logging
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from itertools import chain, islice

from dagtui.commands import RetryStep
from dagtui.engine.budget import OverBudget, require_budget
from dagtui.engine.reruns import STOPPED, invalidated, reset_for_retry
from dagtui.engine.scope import RunScope
from dagtui.engine.steps.agent_step import AgentStep
from dagtui.engine.steps.attempt import Attempt, StepFailed, StepSkipped, Worker
from dagtui.engine.steps.cache.step_cache import StepCache
from dagtui.engine.steps.command_step import CommandStep
from dagtui.engine.steps.fan_out import FanOut, end_of_fan_out
from dagtui.engine.steps.growth import joining
from dagtui.engine.steps.landing_queue import LandingQueue
from dagtui.engine.steps.options import carry_out
from dagtui.engine.steps.ready_queue import ReadySteps
from dagtui.engine.steps.saving import save_rows
from dagtui.engine.steps.slots import Slots
from dagtui.engine.steps.team import Team
from dagtui.engine.steps.timeouts import StepTimeout
from dagtui.engine.steps.trace import Trace
from dagtui.errors import DagtuiError
from dagtui.events import Cause, StepCompleted, StepsAdded, StepStatus
from dagtui.models.protocol import AccountError, NoModel
from dagtui.state import RoundState, StepState
from dagtui.state.conditions import skip_after
from dagtui.workspace.paths import WorkspaceGone, require_workspace

CHANGED_REQUIREMENTS = "Skipped — user changed requirements"
RUNNING_AGAIN = "Stopped to run again"

log = logging.getLogger(__name__)


class Executor:
    """Runs one round. It reports each step as `started`, `iteration` and `completed` events."""

    def __init__(self, scope: RunScope, round_: RoundState) -> None:
        self._scope = scope
        self._round = round_
        self._team = Team(scope.settings.agents, scope.settings.run.scheduler, round_)
        self._ready = ReadySteps(round_)
        self._tasks: dict[str, asyncio.Task[str | None]] = {}
        # The status and the reason to report for each step whose task has been cancelled.
        self._stopping: dict[str, tuple[StepStatus, str]] = {}
        # For each fan-out that is under way, the children that have not ended.
        self._open_children: dict[str, set[str]] = {}
        # The fan-outs whose children have all ended, and whose task is now saving their rows.
        self._saving: set[str] = set()
        self._retries: deque[RetryStep] = deque()
        self._agents_in_order = asyncio.Lock()
        self._changed, self._released = asyncio.Event(), asyncio.Event()
        self.slots = Slots(scope.settings.run.max_concurrency, self._changed.set)
        self.landings = LandingQueue()
        # An error that ends the whole run, such as a spent budget. No step starts once it is set.
        self._fault: DagtuiError | None = None
        self._closing = self._skipping = False

    async def run(self) -> None:
        """Return when every step has ended. A fault that ends the whole run is raised."""
        self._skip_blocked()
        try:
            while True:
                if self._skipping:  # A fan-out that was running may have made children since.
                    self.skip_unstarted()
                self._changed.clear()
                self._apply_retries()
                self._fill_slots()
                if not self._tasks and (self._fault or not self._ready):
                    break
                await self._changed.wait()
        finally:
            self._closing = True
            self._stop_running("Cancelled")
            if self._tasks:
                await asyncio.wait(self._tasks.values())
        if self._fault:
            raise self._fault

    def look_again(self) -> None:
        """Wake the steps that were held back, because the pause or the wait for a model may be over."""
        self._released.set()
        self._changed.set()

    def skip_unstarted(self) -> None:
        """Skip every step that has not started, now and from now on, because a re-plan is coming."""
        self._skipping = True
        self._retries.clear()
        waiting = [step for step in self._round.all_steps() if step.status is StepStatus.PENDING]
        for step in waiting:
            self._halt(step, StepStatus.SKIPPED, CHANGED_REQUIREMENTS)

    def stop(self, step: StepState, reason: str = STOPPED) -> None:
        """Cancel a step. A fan-out is stopped through its children, and ends when the last of them has."""
        for child in step.children if step.id in self._open_children else ():
            self._halt(child, StepStatus.CANCELLED, reason)
        if step.id not in self._open_children:
            self._halt(step, StepStatus.CANCELLED, reason)

    def is_ending(self, step: StepState) -> bool:
        """Say whether the step is being stopped or has finished its work, with its end not yet reported."""
        is_done = step.id in self._tasks and self._tasks[step.id].done()
        return is_done or step.id in self._stopping or self.landings.is_writing(step.id)

    def stop_all(self) -> None:
        self._stop_running("Stopped to re-plan")

    def retry(self, retry: RetryStep) -> None:
        """Queue a retry. It takes effect once the steps that it invalidates have stopped."""
        if self._fault:
            raise DagtuiError("The run is ending.", "Retry the step once it has ended.")
        self._retries.append(retry)
        self._changed.set()

    def dependents(self, step: StepState) -> list[StepState]:
        return self._ready.dependents(self._round.steps[step.parent] if step.parent else step)

    def alongside(self, step: StepState) -> Iterator[StepState]:
        running = filter(None, map(self._round.find, list(self._tasks)))
        waiting = (other for other in self._ready if other.id not in self._tasks)
        return (other for other in chain(running, waiting) if other is not step)

    def has_company(self, step: StepState) -> bool:
        """A step that does not wait for this one is running or ready, or waits for another that is."""
        could_start = self._scope.settings.run.max_concurrency > 1
        return any(could_start or other.id in self._tasks for other in islice(self.alongside(step), 1))

    def _held_back(self) -> bool:
        return self._scope.state.paused or self._scope.state.follow_up_waiting

    def _fill_slots(self) -> None:
        if self._held_back() or self._retries:
            return
        while not self._fault and self.slots.free and self._ready:
            step = self._ready.pop()
            if step.id in self._tasks:
                continue
            self.slots.take(step.id)
            assignee = self._team.take(step) if step.is_agent else None
            work = carry_out(
                self._scope, self._round, step, self.slots, partial(self._attempt, step, assignee)
            )
            task = self._tasks[step.id] = asyncio.create_task(work)
            task.add_done_callback(partial(self._attempt_ended, step, assignee))

    async def _attempt(self, step: StepState, assignee: str | None) -> str | None:
        """Carry out one step, and give its result."""
        scope = self._scope
        require_workspace(scope.survey.workspace)
        trace = Trace(scope.survey) if step.spec.cache and not step.fans_out else None
        attempt = Attempt(
            scope,
            self._round,
            step,
            StepTimeout(scope.settings.run.step_timeout, step.spec.timeout),
            self,
            assignee,
            trace,
        )
        cache = StepCache(attempt)
        if (result := await cache.reuse()) is None:
            result = await self._work(attempt)
            await cache.keep(result)
        return result

    async def _work(self, attempt: Attempt) -> str | None:
        scope, step = self._scope, attempt.step
        worker: Worker
        turn = ExitStack()
        if step.is_agent:
            require_budget(scope.state, scope.settings.run)
            worker = AgentStep(attempt, turn.close)
        else:
            worker = FanOut(attempt) if step.fans_out else CommandStep(attempt)
        # Agents start in the order of the queue. A command does not wait while their model is loaded.
        with turn:
            if step.is_agent:
                await self._agents_in_order.acquire()
                turn.callback(self._agents_in_order.release)
            started = await worker.prepare()
            while self._held_back():
                self._released.clear()
                await self._released.wait()
            scope.journal.emit(started)
        try:
            async with attempt.timeout.running():
                return await worker.work()
        except TimeoutError:
            raise StepFailed(attempt.timeout.reason) from None

    def _attempt_ended(self, step: StepState, assignee: str | None, task: asyncio.Task[str | None]) -> None:
        """Free the step's slot, and turn the outcome of its task into the step's end."""
        del self._tasks[step.id]
        self._team.release(assignee)
        self.slots.release(step.id)
        self.landings.forget(step.id)
        stopping = self._stopping.pop(step.id, None)
        saved = step.id in self._saving
        self._saving.discard(step.id)
        if task.cancelled() or (stopping and step.fans_out and not task.exception()):
            status, reason = stopping or (StepStatus.CANCELLED, "Cancelled")
            self._end(step, status, error=reason)
            return
        match error := task.exception():
            case None if saved:
                self._end(step, *end_of_fan_out(self._scope, self._round, step))
            case None if step.fans_out:
                self._open_fan_out(step)
            case None:
                self._add_proposed_steps(step)
                self._end(step, StepStatus.COMPLETED, task.result())
            case StepFailed():
                self._end(step, StepStatus.FAILED, error.output, str(error), error.cause)
            case StepSkipped():
                self._end(step, StepStatus.SKIPPED, None, str(error), error.cause)
            case OverBudget():
                self._fault = self._fault or error
                self._end(step, StepStatus.CANCELLED, error=error.cause)
            case AccountError() | NoModel() | WorkspaceGone():
                self._fault = error
                self._stop_running(error.cause)
                self._end(step, StepStatus.FAILED, error=str(error))
            case DagtuiError():
                self._end(step, StepStatus.FAILED, error=str(error))
            case _:
                log.error("Step %s crashed", step.id, exc_info=error)
                self._end(step, StepStatus.FAILED, error=f"A fault in dagtui, which its log has: {error!r}")

    def _halt(self, step: StepState, status: StepStatus, reason: str) -> None:
        """End a step with this status: at once if it has no task, or else when its cancelled task ends."""
        if task := self._tasks.get(step.id):
            # A second cancel would interrupt the step while it is ending its processes.
            if step.id not in self._stopping:
                self._stopping[step.id] = (status, reason)
                self.landings.unless_writing(step.id, task.cancel)
        elif not step.finished:
            self._end(step, status, error=reason)

    def _stop_running(self, reason: str) -> None:
        for step in self._round.all_steps():
            if step.id in self._tasks:
                self._halt(step, StepStatus.CANCELLED, reason)

    def _end(
        self,
        step: StepState,
        status: StepStatus,
        result: str | None = None,
        error: str | None = None,
        cause: Cause | None = None,
    ) -> None:
        """Report a step's end, and release or skip the steps that were waiting for it."""
        self._report(step, status, result, error, None, cause)
        self._changed.set()
        if step.parent:
            self._child_ended(step.parent, step.id)
        elif status is StepStatus.COMPLETED:
            self._ready.release_dependents(step)
        elif not (error == RUNNING_AGAIN or self._skipping or self._closing or self._fault):
            self._skip_dependents(step)

    def _report(
        self,
        step: StepState,
        status: StepStatus,
        result: str | None,
        error: str | None,
        blocked_by: str | None = None,
        cause: Cause | None = None,
    ) -> None:
        """Emit `completed` for the step."""
        number, emit = self._round.number, self._scope.journal.emit
        for child in step.children:  # A fan-out may end before it has queued its children.
            if not child.finished:
                ended = StepStatus.SKIPPED if status is StepStatus.FAILED else status
                emit(StepCompleted(number, child.id, ended, None, error, blocked_by, cause=cause))
        usage, cached = step.usage_with_children(), step.cached and status is StepStatus.COMPLETED
        if not (cached and step.parent):
            self._scope.cache.forget_shared()
        emit(
            StepCompleted(
                number, step.id, status, result, error, blocked_by, usage, cached=cached, cause=cause
            )
        )

    def _skip_dependents(self, origin: StepState) -> None:
        """Of the steps that wait for one which did not complete, skip those it blocks, and free the rest."""
        blockers = deque([origin])
        while blockers:
            blocker = blockers.popleft()
            skip = skip_after(blocker)
            for step in self._ready.release_dependents(blocker):
                if step.status is StepStatus.PENDING:
                    self._report(step, StepStatus.SKIPPED, None, skip.error, blocker.id, skip.cause)
                    blockers.append(step)

    def _skip_blocked(self) -> None:
        """Skip the dependents of all the steps that have already ended without completing."""
        for step in list(self._round.steps.values()):
            if step.finished and step.status is not StepStatus.COMPLETED:
                self._skip_dependents(step)

    def _open_fan_out(self, step: StepState) -> None:
        """Queue a fan-out's unfinished children. If there are none, the fan-out ends at once."""
        waiting = [child for child in step.children if not child.finished]
        self._open_children[step.id] = {child.id for child in waiting}
        for child in waiting:
            self._ready.push(child)
        self._child_ended(step.id, None)

    def _child_ended(self, parent: str, child: str | None) -> None:
        """End the fan-out if none of its children is left to wait for."""
        # A fan-out that the run's end cuts short has not failed: it is cancelled, and a resume takes it up.
        if (still_open := self._open_children.get(parent)) is None or self._closing or self._fault:
            return
        still_open.discard(child or "")
        if still_open:
            return
        del self._open_children[parent]
        step = self._round.steps[parent]
        if step.spec.save and not self._skipping:
            self._saving.add(parent)
            task = self._tasks[parent] = asyncio.create_task(save_rows(self._scope, self._round, step))
            task.add_done_callback(partial(self._attempt_ended, step, None))
        else:
            self._end(step, *end_of_fan_out(self._scope, self._round, step))

    def _add_proposed_steps(self, caller: StepState) -> None:
        if caller.progress.proposed:
            self._scope.journal.emit(StepsAdded(self._round.number, caller.id, joining(self._round, caller)))
            self._rebuild_queue()

    def _rebuild_queue(self) -> None:
        """Build the queue again, after steps were added to the round or reset."""
        self._ready = ReadySteps(self._round)
        for parent in list(self._open_children):
            self._open_fan_out(self._round.steps[parent])

    def _apply_retries(self) -> None:
        """Stop what each retry invalidates, and reset it once it has stopped."""
        while self._retries and not (self._fault or self._saving):
            retry = self._retries[0]
            if self._round.find(retry.step) is not None:
                for step in invalidated(self._round, retry):
                    if step.id in self._tasks or step.id in self._open_children:
                        self.stop(step, RUNNING_AGAIN)
                if self._stopping:
                    return
                self._scope.journal.emit(reset_for_retry(self._round, retry))
                self._rebuild_queue()
            self._skip_blocked()
            self._retries.popleft()
