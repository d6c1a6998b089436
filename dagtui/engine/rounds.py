"""The round loop: plan, execute, analyse, decide, answer.

Each move is chosen from the state alone. So a move can be dropped at any moment, by a follow-up, a retry or
a crash, and the next look at the state finds what is left to do.
"""

import asyncio
from dataclasses import dataclass

from dagtui.engine.budget import OverBudget
from dagtui.engine.decide import decide
from dagtui.engine.judging.analyzer import analyse
from dagtui.engine.judging.answer import achieved_answer, unachieved_answer
from dagtui.engine.planning.planner import Planner, Proposal
from dagtui.engine.planning.review import Review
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


@dataclass(frozen=True)
class Ending:
    status: RunStatus
    answer: str
    error: str | None = None


class Rounds:
    def __init__(self, scope: RunScope, planner: Planner) -> None:
        self.executor: Executor | None = None
        self.review = Review(scope.journal)
        # An analysis outlives the move that began it, so the run's end must see to all, dropped ones too.
        self.analyses: list[asyncio.Task[None]] = []
        self._scope = scope
        self._planner = planner
        self._analyses: dict[int, asyncio.Task[None]] = {}

    async def next_move(self) -> Ending | None:
        state = self._scope.state
        round_ = state.last_round
        if state.answer:
            self._scope.journal.emit(AnswerReset())
        if round_ is None or round_.decision in (Decision.REPLAN, Decision.REPLAN_FOR_USER):
            return await self._plan()
        if state.follow_up_waiting:
            self._replan_for_user(round_)
        elif not round_.steps:
            return await self._plan()
        elif not all(step.finished for step in round_.steps.values()):
            await self._execute(round_)
        elif round_.decision is None:
            await self._judge(round_)
        else:
            return await self._answer(round_)
        return None

    def drop_analysis(self, round_: RoundState) -> None:
        if task := self._analyses.get(round_.number):
            task.cancel()

    def _enter(self, phase: Phase, number: int) -> None:
        self._scope.journal.emit(PhaseEntered(number, phase))

    async def _plan(self) -> Ending | None:
        scope = self._scope
        before = scope.state.last_round
        number = before.number + 1 if before else 1
        self._enter(Phase.PLANNING, number)
        scope.survey.forget()
        proposal = await self._planner.propose(self.review.held_steps)
        if before and before.steps and not proposal.new_steps and not scope.state.follow_up_waiting:
            scope.journal.emit(Decided(before.number, Decision.STOP_NOTHING_NEW))
            return None
        if scope.settings.run.review_plan and proposal.new_steps:
            self._enter(Phase.REVIEWING, number)
            proposal = await self.review.hold(number, proposal)
        await self._require_model(proposal)
        if proposal.answer and not proposal.new_steps:
            await self._earlier_analyses(number)
        scope.journal.emit(PlanMade(number, proposal.steps, proposal.warnings))
        if proposal.new_steps or (proposal.steps and not proposal.answer):
            return None
        return Ending(RunStatus.ACHIEVED, proposal.answer or "There is nothing to do.")

    async def _require_model(self, proposal: Proposal) -> None:
        """Find out that there is no model before any step has had an effect."""
        if any(step.run is None for step in proposal.new_steps):
            await self._scope.calls.require(SMART)

    async def _execute(self, round_: RoundState) -> None:
        self._enter(Phase.EXECUTING, round_.number)
        self.executor = Executor(self._scope, round_)
        try:
            await self.executor.run()
        finally:
            self.executor = None
        await self._scope.journal.saved()

    def _replan_for_user(self, round_: RoundState) -> None:
        """The interrupted round still gets its analysis, beside the planning call and not before it."""
        Executor(self._scope, round_).skip_unstarted()
        if round_.analysis is None and round_.steps and self._is_judged(round_):
            self._analysis(round_)
        self._follow(round_, Decision.REPLAN_FOR_USER, self._scope.state.follow_ups[-1].text)

    def _is_judged(self, round_: RoundState) -> bool:
        return self._scope.state.start.judged or round_.follow_ups_heard > 0

    def _analysis(self, round_: RoundState) -> asyncio.Task[None]:
        task = self._analyses.get(round_.number)
        if task is None or task.done() or task.cancelling():
            task = self._analyses[round_.number] = asyncio.create_task(analyse(self._scope, round_))
            self.analyses.append(task)
        return task

    async def _earlier_analyses(self, number: int) -> None:
        """Wait for the interrupted rounds' analyses. Nothing rests on them, so a fault only warns."""
        for earlier in [each for each in self._analyses if each < number]:
            await asyncio.wait([task := self._analyses[earlier]])
            del self._analyses[earlier]
            match error := None if task.cancelled() else task.exception():
                case AccountError():
                    raise error
                case ModelError() | OverBudget():
                    message = f"Round {earlier} could not be analysed. {error.cause}"
                    self._scope.journal.emit(Warned("ANALYSIS_FAILED", message))
                case BaseException():
                    raise error

    async def _judge(self, round_: RoundState) -> None:
        scope = self._scope
        if round_.analysis is None and self._is_judged(round_):
            self._enter(Phase.ANALYSING, round_.number)
            await self._earlier_analyses(round_.number)
            try:
                await asyncio.shield(self._analysis(round_))
            except NoModel:
                if not scope.state.start.from_file:
                    raise
                scope.journal.warn_once("NOT_ANALYSED", "No model is set, so the plan's goal was not judged.")
        if analysis := round_.analysis:
            decision = decide(analysis, scope.state, scope.settings.run)
            self._follow(round_, decision, analysis.reasoning)
        else:
            completed = all(step.status is StepStatus.COMPLETED for step in round_.steps.values())
            by_statuses = Analysed(round_.number, completed, 1.0, "")
            self._follow(round_, decide(by_statuses, scope.state, scope.settings.run), "")

    def _follow(self, round_: RoundState, decision: Decision, why: str) -> None:
        self._scope.journal.emit(Decided(round_.number, decision))
        if decision is Decision.REPLAN:
            self._scope.journal.emit(Replanning(round_.number + 1, why))
        elif decision is Decision.REPLAN_FOR_USER:
            self._scope.journal.emit(Replanning(round_.number + 1, f"User follow-up: {why}"))

    async def _answer(self, round_: RoundState) -> Ending:
        if round_.decision is not Decision.ANSWER:
            return Ending(RunStatus.NOT_ACHIEVED, unachieved_answer(self._scope))
        self._enter(Phase.ANSWERING, round_.number)
        answer = await achieved_answer(self._scope, round_)
        return Ending(
            RunStatus.ACHIEVED, answer if answer.strip() else "Every step completed, with no output."
        )
