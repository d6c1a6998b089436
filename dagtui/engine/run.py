"""One attempt at a run, which makes moves (see `rounds.py`) until the run ends and takes commands."""

import asyncio
import logging

from dagtui import commands as cmd
from dagtui import events as ev
from dagtui.engine.budget import OverBudget
from dagtui.engine.check_runner import CheckRunner
from dagtui.engine.checks.proof import proof_of
from dagtui.engine.conversation.earlier_runs import EarlierRuns
from dagtui.engine.conversation.transcript import Transcript
from dagtui.engine.journal import Journal
from dagtui.engine.judging.answer import unachieved_answer
from dagtui.engine.model_calls import ModelCalls
from dagtui.engine.planning.planner import Planner, Proposal
from dagtui.engine.questions import Questions
from dagtui.engine.reruns import check_retry, find_step, reset_for_retry
from dagtui.engine.result_cache import ResultCache
from dagtui.engine.rounds import Ending, Rounds
from dagtui.engine.scope import RunScope
from dagtui.engine.steps.executor import Executor
from dagtui.engine.surroundings.survey import Location, Survey
from dagtui.errors import DagtuiError
from dagtui.events import Decision, RunStatus, StepStatus
from dagtui.history.cache_file import CacheFile
from dagtui.models.protocol import Models
from dagtui.settings.schema import SMART, Settings
from dagtui.state import StepState
from dagtui.tools.protocol import RunTools
from dagtui.workspace.paths import require_workspace

log = logging.getLogger(__name__)
CANCELLED = Ending(RunStatus.CANCELLED, "")


class Run:
    """Each move is a task of its own, so that a command can cancel it without ending the run.

    `ending` is true once the run takes no more commands. `fault` is the exception that ended it, if one did.
    """

    def __init__(
        self,
        location: Location,
        journal: Journal,
        settings: Settings,
        models: Models,
        tools: RunTools,
        transcript: Transcript,
    ) -> None:
        self._journal = journal
        self._state = journal.state
        calls = ModelCalls(models, journal, settings.run)
        conversation = EarlierRuns(transcript, calls, journal)
        survey, questions = Survey(location, journal), Questions(journal)
        checks = CheckRunner(journal, settings.run.check)
        cache = ResultCache(CacheFile(location.folders.result_cache, location.workspace), journal)
        self._scope = RunScope(
            journal, calls, tools, settings, survey, conversation, questions, checks, cache
        )
        self._planner = Planner(self._scope)
        self._rounds = Rounds(self._scope, self._planner)
        self._move: asyncio.Task[Ending | None] | None = None
        self._move_outdated = self.ending = False
        self.fault: Exception | None = None
        self._can_replan = not self._state.start.from_file or SMART in settings.models
        self._looking_for_model: asyncio.Task[None] | None = None

    async def propose(self) -> Proposal:
        """Plan the first round, and run nothing."""
        return await self._planner.propose()

    async def play(self) -> Ending:
        """Run to the end, and give what to `conclude` with. An exception ends the run, and is not raised."""
        try:
            await self._scope.tools.prepare()
            ending = await self._make_moves()
        except Exception as error:
            self.fault, ending = error, self._ending_of(error)
        finally:
            await self._wind_down()
        return ending

    def send(self, command: cmd.RunCommand) -> None:
        """Act on a command at once, or raise a `DagtuiError` that says why it cannot be done."""
        if self.ending and not isinstance(command, cmd.Cancel):
            raise DagtuiError("The run is ending.")
        executor = self._rounds.executor
        match command:
            case cmd.Steer():
                self._steer(command)
            case cmd.Cancel():
                self.ending = True
                self._cancel_move()
            case cmd.ReplanNow() if executor and self._state.follow_up_waiting and self._can_replan:
                executor.stop_all()
            case cmd.Pause():
                self._pause(command.paused)
            case cmd.StopStep():
                self._stop(self._unfinished_step(command.step))
            case cmd.MessageStep():
                self._message(self._unfinished_step(command.step), command.text)
            case cmd.RetryStep():
                self._retry(command)
            case cmd.Approve():
                self._scope.tools.answer(command)
            case cmd.AnswerQuestion():
                self._scope.questions.answer(command)
            case cmd.AddCheck():
                self._add_check(command.command.strip())
            case cmd.EditPlan():
                self._rounds.review.edit(command.steps)
            case cmd.StartPlan():
                self._rounds.review.start(command.steps, command.check)

    async def _make_moves(self) -> Ending:
        """Make moves until one gives an ending or the run is cancelled."""
        while not self.ending:
            self._move_outdated = False
            self._move = asyncio.create_task(self._next_move())
            await asyncio.wait([self._move])
            if self._move.cancelled() or (self.ending and self._move.exception()):
                continue
            # If a follow-up or a retry came after the move had finished, ending now would lose it.
            if (ending := self._move.result()) and not self._move_outdated:
                return ending
        return CANCELLED

    async def _next_move(self) -> Ending | None:
        require_workspace(self._scope.survey.workspace)
        if self._state.follow_up_waiting and not self._can_replan:
            await asyncio.wait([self._model_search()])
        return await self._rounds.next_move()

    def _cancel_move(self) -> None:
        """Cancel the move under way, so that the next one is chosen from the state as it is now."""
        self._move_outdated = True
        if self._move and not self._move.cancelling():
            self._move.cancel()

    def _steer(self, steer: cmd.Steer) -> None:
        """Record a follow-up, and make way for the re-plan that it calls for."""
        self._journal.emit(ev.FollowUp(steer.text, steer.attachments))
        if self._can_replan:
            self._interrupt_for_replan()
            return
        if self._rounds.executor is None:
            self._cancel_move()
        self._model_search()

    def _model_search(self) -> asyncio.Task[None]:
        """Give the task that is looking for a model, and start one if none is."""
        self._looking_for_model = self._looking_for_model or asyncio.create_task(self._look_for_model())
        return self._looking_for_model

    async def _look_for_model(self) -> None:
        """Find a model to re-plan with, or refuse the follow-ups that are waiting.

        A plan of commands runs with no model, so a follow-up may be the first thing to need one. No step
        starts until the search is over.
        """
        try:
            await self._scope.calls.describe(SMART)
        except DagtuiError as error:
            while self._state.follow_up_waiting:
                reason = f"A follow-up needs a model to re-plan. {error}"
                self._journal.emit(ev.FollowUpRefused(self._state.follow_ups[-1].text, reason))
            if self._rounds.executor:
                self._rounds.executor.look_again()
        else:
            self._can_replan = True
            self._interrupt_for_replan()
        finally:
            self._looking_for_model = None

    def _interrupt_for_replan(self) -> None:
        """Make way for a re-plan. Running steps may finish, and any other work is dropped."""
        self._pause(False)
        if self._rounds.executor:
            self._rounds.executor.skip_unstarted()
        else:
            self._cancel_move()

    def _pause(self, paused: bool) -> None:
        if paused != self._state.paused:
            self._journal.emit(ev.Paused(paused))
            self._scope.calls.pause(paused)
            if self._rounds.executor:
                self._rounds.executor.look_again()

    def _unfinished_step(self, name: str) -> StepState:
        """Give the step of this name, or raise if it is too late for a command to reach it."""
        step = find_step(self._state.last_round, name)
        executor = self._rounds.executor
        if step.finished or (executor and executor.is_ending(step) and not step.fans_out):
            raise DagtuiError(f"Step {name} has already ended.")
        return step

    def _stop(self, step: StepState) -> None:
        """Stop a step. If the round is not running yet, a temporary executor records the step's end."""
        assert self._state.last_round
        (self._rounds.executor or Executor(self._scope, self._state.last_round)).stop(step)

    def _message(self, step: StepState, text: str) -> None:
        if step.spec.run is not None or step.fans_out:
            what = "a command" if step.spec.run is not None else "a fan-out"
            raise DagtuiError(f"Step {step.id} is {what}, so no agent would hear the message.")
        self._journal.emit(ev.StepMessaged(len(self._state.planned_rounds), step.id, text))

    def _add_check(self, command: str) -> None:
        if not command:
            raise DagtuiError("The check is empty.", "Give a command that must succeed, such as `pytest`.")
        if self._state.phase in (ev.Phase.ANALYSING, ev.Phase.ANSWERING) and self._state.last_round:
            self._cancel_move()
            self._rounds.drop_analysis(self._state.last_round)
        self._journal.emit(ev.CheckAdded(command))

    def _retry(self, retry: cmd.RetryStep) -> None:
        """Set a step to run again, with all that depends on it."""
        check_retry(self._state, retry)
        round_ = self._state.last_round
        assert round_
        if self._move and self._move.done() and not self._move.cancelled() and self._move.exception():
            raise DagtuiError("The run is ending.", "Retry the step once it has ended.")
        if self._rounds.executor:
            self._rounds.executor.retry(retry)
            return
        if round_.decision in (Decision.REPLAN, Decision.REPLAN_FOR_USER):
            raise DagtuiError("The next round is being planned.", "Retry the step once the plan is there.")
        self._cancel_move()
        self._rounds.drop_analysis(round_)
        self._journal.emit(reset_for_retry(round_, retry))

    def _ending_of(self, error: Exception) -> Ending:
        if isinstance(error, DagtuiError):
            reason = str(error)
        else:
            log.error("Run %s crashed", self._state.id, exc_info=error)
            reason = f"A fault in dagtui, which its log has: {error!r}"
        status = RunStatus.OVER_BUDGET if isinstance(error, OverBudget) else RunStatus.FAILED
        return Ending(status, unachieved_answer(self._scope, reason), reason)

    async def _wind_down(self) -> None:
        """Cancel the tasks that are still running, and wait for them.

        If there are none, this never yields to the event loop. That matters, because a follow-up that came
        between the last move and `run_finished` would be refused.
        """
        self.send(cmd.Cancel())
        background = [*self._rounds.analyses, *filter(None, [self._looking_for_model])]
        for each in background:
            each.cancel()
        tasks = [*background, *filter(None, [self._move])]
        if unfinished := [task for task in tasks if not task.done()]:
            await asyncio.wait(unfinished)
        for task in tasks:
            if not task.cancelled():
                task.exception()  # asyncio would print an exception that nobody has read.

    def conclude(self, ending: Ending = CANCELLED) -> None:
        """Cancel the steps that have not ended, and emit `run_finished`. Later calls do nothing."""
        if self._journal.closed:
            return
        self.ending = True
        state, emit = self._state, self._journal.emit
        round_ = state.last_round
        steps = list(round_.all_steps()) if round_ else []
        for step in reversed(steps):  # Children end before their fan-out.
            if round_ and not step.finished:
                why = ending.error.partition("\n")[0] if ending.error else "Cancelled"
                usage = step.usage_with_children()
                emit(ev.StepCompleted(round_.number, step.id, StepStatus.CANCELLED, error=why, usage=usage))
        answer = ending.answer or unachieved_answer(self._scope, "The run was cancelled.")
        if ending.status in (RunStatus.ACHIEVED, RunStatus.NOT_ACHIEVED) or state.answer:
            self._stream_rest_of_answer(answer)
        outcomes = [
            ev.StepOutcome(s.id, s.status, s.result, s.error, s.blocked_by, s.assignee) for s in steps
        ]
        emit(
            ev.RunFinished(
                ending.status,
                answer,
                rounds=len(state.planned_rounds),
                usage=state.usage,
                steps=tuple(outcomes),
                error=ending.error,
                usage_by_role=dict(state.usage_by_role),
                usage_by_agent=dict(state.usage_by_agent),
                proof=proof_of(state) if ending.status is RunStatus.ACHIEVED else None,
                saved=state.saved,
            )
        )

    def _stream_rest_of_answer(self, answer: str) -> None:
        """Make the deltas since the last reset add up to the answer."""
        if not answer.startswith(self._state.answer):
            self._journal.emit(ev.AnswerReset())
        if rest := answer[len(self._state.answer) :]:
            self._journal.emit(ev.AnswerDelta(rest))
