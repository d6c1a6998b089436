"""The round loop: plan, execute, analyse, decide, answer.

Each of those is a move, and the next move is chosen from the state alone. So a follow-up, a retry or a crash
can cancel a move at any moment, and the next look at the state finds what is left to do.
"""

import asyncio

from msgspec import Struct

from dagtui.engine.budget import OverBudget
from dagtui.engine.checks.proof import changed_tests, last_disturbed
from dagtui.engine.checks.run_checks import check_round, checks_of, failure_of
from dagtui.engine.decide import decide
from dagtui.engine.judging.analyzer import analyse
from dagtui.engine.judging.answer import achieved_answer, unachieved_answer
from dagtui.engine.judging.cached_verdict import CachedVerdict
from dagtui.engine.judging.json_answer import fitting_answer
from dagtui.engine.planning.planner import Planner, Proposal
from dagtui.engine.planning.review import PlanReview
from dagtui.engine.scope import RunScope
from dagtui.engine.steps.executor import Executor
from dagtui.events import (
    Analysed,
    AnswerReset,
    Decided,
    Decision,
    Phase,
    PhaseEntered,
    PlanMade,
    Replanning,
    RunStatus,
    StepStatus,
    Warned,
)
from dagtui.models.protocol import AccountError, ModelError, NoModel
from dagtui.settings.schema import SMART
from dagtui.state import RoundState
from dagtui.state.conditions import ended_well, is_deferred


class Ending(Struct, frozen=True):
    """How a run ends, as `run_finished` will report it."""

    status: RunStatus
    answer: str
    error: str | None = None


class Rounds:
    """Makes a run's moves, one at a time. `executor` is set only while a round's steps are running."""

    def __init__(self, scope: RunScope, planner: Planner) -> None:
        self.executor: Executor | None = None
        self.review = PlanReview(scope.journal)
        # Every analysis ever started. One can outlive its move, so the run waits for them all at its end.
        self.analyses: list[asyncio.Task[None]] = []
        self._scope = scope
        self._planner = planner
        self._verdict = CachedVerdict(scope)
        self._analysis_by_round: dict[int, asyncio.Task[None]] = {}
        # What `last_disturbed` gave as the run's checks last began, in this attempt.
        self._checked_after: int | None = None

    async def next_move(self) -> Ending | None:
        """Do the next thing that the state calls for. Give the run's ending, if this was the last."""
        state = self._scope.state
        round_ = state.last_round
        if state.answer:
            self._scope.journal.emit(AnswerReset())
        if round_ is None or round_.decision in (Decision.REPLAN, Decision.REPLAN_FOR_USER):
            return await self._plan()
        if state.follow_up_waiting:
            self._replan_for_user(round_)
        elif not round_.steps and round_.decision is None:
            return await self._plan()
        elif not all(step.finished for step in round_.steps.values()):
            await self._execute(round_)
        elif round_.decision is None:
            await self._judge(round_)
        else:
            return await self._answer(round_)
        return None

    def drop_analysis(self, round_: RoundState) -> None:
        """Cancel the round's analysis if it is under way, because its results are about to change."""
        if task := self._analysis_by_round.get(round_.number):
            task.cancel()

    def _enter_phase(self, phase: Phase, number: int) -> None:
        self._scope.journal.emit(PhaseEntered(number, phase))

    async def _plan(self) -> Ending | None:
        """Plan the next round. The run ends here if the planner answers the goal with no new step."""
        scope = self._scope
        before = scope.state.last_round
        number = before.number + 1 if before else 1
        self._enter_phase(Phase.PLANNING, number)
        scope.survey.forget()
        proposal = await self._planner.propose(self.review.held_steps)
        if before and before.steps and not proposal.new_steps and not scope.state.follow_up_waiting:
            scope.journal.emit(Decided(before.number, Decision.STOP_NOTHING_NEW))
            return None
        if scope.settings.run.review_plan and proposal.new_steps:
            self._enter_phase(Phase.REVIEWING, number)
            proposal = await self.review.hold(number, proposal)
        await self._require_model(proposal)
        if proposal.answer and not proposal.new_steps:
            await self._wait_for_earlier_analyses(number)
        scope.journal.emit(
            PlanMade(number, proposal.steps, proposal.warnings, proposal.check, proposal.edited_checks)
        )
        if proposal.new_steps or (proposal.steps and not proposal.answer):
            return None
        assert scope.state.last_round
        if await self._fails_its_checks(scope.state.last_round):
            return None
        answer = await fitting_answer(scope, number, proposal.answer or "There is nothing to do.")
        return Ending(RunStatus.ACHIEVED, answer)

    async def _run_checks(self, round_: RoundState) -> Analysed | None:
        """Run the round's checks. If one fails, that is the round's analysis, which is emitted and given."""
        scope = self._scope
        if tests := ", ".join(changed_tests(scope.state)):
            scope.journal.warn_once("TESTS_CHANGED", f"The run changed or deleted existing tests: {tests}.")
        if checks_of(scope, round_):
            self._enter_phase(Phase.ANALYSING, round_.number)
            disturbed = last_disturbed(scope.state)
            try:
                await check_round(scope, round_)
            finally:
                await scope.tools.end_round()
            self._checked_after = disturbed
        if failure := failure_of(scope, round_):
            scope.journal.emit(failure)
        return failure

    async def _fails_its_checks(self, round_: RoundState) -> bool:
        """Run the checks of a round that is about to be answered. If one fails, decide what follows."""
        if failure := await self._run_checks(round_):
            self._emit_decision(
                round_, decide(failure, self._scope.state, self._scope.settings.run), failure.reasoning
            )
        return failure is not None

    async def _require_model(self, proposal: Proposal) -> None:
        """Find out that there is no model before any step has had an effect."""
        if any(step.run is None for step in proposal.new_steps):
            await self._scope.calls.require(SMART)

    async def _execute(self, round_: RoundState) -> None:
        self._enter_phase(Phase.EXECUTING, round_.number)
        self.executor = Executor(self._scope, round_)
        try:
            await self.executor.run()
        finally:
            self.executor = None
            await self._scope.tools.end_round()
        await self._scope.journal.saved()

    def _replan_for_user(self, round_: RoundState) -> None:
        """End the round because a follow-up has come.

        The round is still analysed, but in the background, so that the new plan does not wait for it.
        """
        Executor(self._scope, round_).skip_unstarted()
        if round_.analysis is None and round_.steps and self._is_judged(round_):
            self._analysis(round_)
        self._emit_decision(round_, Decision.REPLAN_FOR_USER, self._scope.state.follow_ups[-1].text)

    def _is_judged(self, round_: RoundState) -> bool:
        """Say whether a model judges the round. A plan file with no goal goes by its steps' statuses."""
        return self._scope.state.start.judged or round_.follow_ups_heard > 0

    def _analysis(self, round_: RoundState) -> asyncio.Task[None]:
        """Give the task that is analysing the round, and start one if none is."""
        task = self._analysis_by_round.get(round_.number)
        if task is None or task.done() or task.cancelling():
            task = self._analysis_by_round[round_.number] = asyncio.create_task(analyse(self._scope, round_))
            self.analyses.append(task)
        return task

    async def _wait_for_earlier_analyses(self, number: int) -> None:
        """Wait for the analyses of the rounds before this one, which follow-ups interrupted.

        No decision depends on them, so a model's failure is only a warning.
        """
        for earlier in [each for each in self._analysis_by_round if each < number]:
            await asyncio.wait([task := self._analysis_by_round[earlier]])
            del self._analysis_by_round[earlier]
            match error := None if task.cancelled() else task.exception():
                case AccountError():
                    raise error
                case ModelError() | OverBudget():
                    message = f"Round {earlier} could not be analysed. {error.cause}"
                    self._scope.journal.emit(Warned("ANALYSIS_FAILED", message))
                case BaseException():
                    raise error

    async def _judge(self, round_: RoundState) -> None:
        """Have the round analysed, and decide what follows. With no analysis, the steps' statuses decide."""
        scope = self._scope
        # There is nothing to judge until the steps that wait for the user have run.
        if any(map(is_deferred, round_.steps.values())):
            self._emit_decision(round_, Decision.STOP_WAITING, "")
            return
        if round_.analysis is None:
            await self._run_checks(round_)
        if round_.analysis is None and self._is_judged(round_):
            await self._verdict.reuse(round_)
        if round_.analysis is None and self._is_judged(round_):
            if not checks_of(scope, round_):
                self._enter_phase(Phase.ANALYSING, round_.number)
            await self._wait_for_earlier_analyses(round_.number)
            try:
                await asyncio.shield(self._analysis(round_))
            except NoModel:
                if not scope.state.start.from_file:
                    raise
                scope.journal.warn_once("NOT_ANALYSED", "No model is set, so the plan's goal was not judged.")
        if analysis := round_.analysis:
            decision = decide(analysis, scope.state, scope.settings.run)
            self._emit_decision(round_, decision, analysis.reasoning)
        else:
            completed = all(map(ended_well, round_.steps.values()))
            by_statuses = Analysed(round_.number, completed, 1.0, "")
            self._emit_decision(round_, decide(by_statuses, scope.state, scope.settings.run), "")

    def _emit_decision(self, round_: RoundState, decision: Decision, why: str) -> None:
        self._scope.journal.emit(Decided(round_.number, decision))
        if decision is Decision.REPLAN:
            self._scope.journal.emit(Replanning(round_.number + 1, why))
        elif decision is Decision.REPLAN_FOR_USER:
            self._scope.journal.emit(Replanning(round_.number + 1, f"User follow-up: {why}"))

    async def _answer(self, round_: RoundState) -> Ending | None:
        if round_.decision is not Decision.ANSWER:
            return Ending(RunStatus.NOT_ACHIEVED, unachieved_answer(self._scope))
        if self._checks_are_outdated(round_) and await self._fails_its_checks(round_):
            return None
        self._enter_phase(Phase.ANSWERING, round_.number)
        answer = self._verdict.answer(round_) or await achieved_answer(self._scope, round_)
        answer = await fitting_answer(self._scope, round_.number, answer)
        if self._checks_are_outdated(round_):
            return None
        await self._verdict.keep(round_, answer)
        return Ending(RunStatus.ACHIEVED, answer if answer.strip() else _without_output(round_))

    def _checks_are_outdated(self, round_: RoundState) -> bool:
        return bool(checks_of(self._scope, round_)) and self._checked_after != last_disturbed(
            self._scope.state
        )


def _without_output(round_: RoundState) -> str:
    completed = all(step.status is StepStatus.COMPLETED for step in round_.steps.values())
    return f"Every {'step' if completed else 'required step'} completed, with no output."
