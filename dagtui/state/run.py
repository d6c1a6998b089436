"""What is known of a run and its rounds."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Any

from msgspec import Struct, field
from msgspec.structs import replace

from dagtui import events as ev
from dagtui.events import Decision, Phase, RunStatus, StepStatus, Usage
from dagtui.plan.model import Fault, PlannedStep
from dagtui.state import added_steps
from dagtui.state.changes import ChangeLists, summarise
from dagtui.state.intervals import Waits
from dagtui.state.log import Question
from dagtui.state.step import StepState

# The error of a step that was running when its process died.
INTERRUPTED = "Interrupted"


class RoundState(Struct):
    """A round. It is a `draft` until its plan is final, and `held` while that draft waits for review.

    `steps` holds the plan's own steps, by id; `find` and `all_steps` also reach the children of fan-outs.
    `follow_ups_heard` counts the follow-ups that its planner was given.
    `set_aside` has the steps that left the graph while they held changes.
    """

    number: int
    steps: dict[str, StepState] = {}
    warnings: tuple[Fault, ...] = ()
    draft: bool = False
    held: bool = False
    follow_ups_heard: int = 0
    analysis: ev.Analysed | None = None
    decision: Decision | None = None
    children: dict[str, StepState] = {}
    last_ended: str = ""
    planned_checks: tuple[str, ...] = ()
    checking: str | None = None
    checks: list[ev.Checked] = []
    set_aside: dict[str, StepState] = {}

    @property
    def has_results(self) -> bool:
        # The step that ended last nearly always has one, so trying it first avoids a scan of the round.
        steps = chain(filter(None, [self.find(self.last_ended)]), self.all_steps())
        return any(step.result is not None for step in steps)

    def find(self, step: str) -> StepState | None:
        return self.steps.get(step) or self.children.get(step)

    def reset(self, event: ev.StepsReset) -> None:
        continued = set(event.continued)
        callers = {step.spec.added_by for step in self.steps.values()} - continued
        for index, name in enumerate(event.steps):
            if step := self.find(name):
                task, model = (event.task, event.model) if index == 0 else (None, None)
                step.reset(task, model, continued=name in continued)
                if name in callers:
                    self._withdraw_added_steps(step)

    def _withdraw_added_steps(self, caller: StepState) -> None:
        """What those steps did stays on record, as part of the caller's earlier work."""
        for step in added_steps.withdraw(self.steps, caller):
            for child in step.children:
                del self.children[child.id]
            self.keep_held_changes([step, *step.children])
            attempts = (attempt for each in (step, *step.children) for attempt in (*each.earlier, each))
            caller.earlier += [
                attempt.as_earlier_attempt() for attempt in attempts if attempt.started is not None
            ]

    def keep_held_changes(self, leaving: Iterable[StepState]) -> None:
        """Set aside what steps hold as they leave the graph. It gets a new name, since ids are used again."""
        for step in leaving:
            if (held := step.unlanded) and held.round == self.number:  # An earlier round still has its own.
                name = f"{step.id}.held{len(self.set_aside) + 1}"
                self.set_aside[name] = StepState(
                    replace(step.spec, id=name),
                    status=StepStatus.CANCELLED,
                    unlanded=replace(held, step=name),
                )

    def find_holder(self, step: str) -> StepState | None:
        """Find a step of the graph, or one that was set aside."""
        return self.find(step) or self.set_aside.get(step)

    def all_steps(self) -> Iterator[StepState]:
        for step in self.steps.values():
            yield step
            yield from step.children


def follow_up(text: str) -> str:
    return f"[User follow-up]: {text}"


class RunState(ChangeLists, Struct):
    """A run. `questions` is the queue of approvals and questions, oldest first.

    `answers` pairs each question that the user answered with the answer.
    `partly` has, by `seq`, the paths of a record that were left when the rest was undone or redone.
    `unreviewed` is the plan last held for review and never started. It outlasts its attempt.
    """

    start: ev.RunStarted
    status: RunStatus = RunStatus.RUNNING
    phase: Phase | None = None
    paused: bool = False
    rounds: list[RoundState] = []
    unreviewed: ev.PlanDrafted | None = None
    follow_ups: list[ev.FollowUp] = []
    questions: dict[str, ev.ApprovalAsked | ev.QuestionAsked] = {}
    answers: list[tuple[str, str]] = []
    steps_added: int = 0
    added_checks: list[str] = []
    users_checks: set[str] = set()
    last_undo: int = 0
    last_undo_time: float = 0.0
    proof: str | None = None
    partly: dict[int, frozenset[str]] = {}
    warnings: list[ev.Warned] = []
    retrying: ev.Retrying | None = None
    answer: str = ""
    error: str | None = None
    usage: Usage = Usage()
    known_cost: float = 0.0
    usage_by_role: dict[str, Usage] = {}
    usage_by_agent: dict[str, Usage] = {}
    resumed: ev.RunResumed | None = None
    seq: int = 1
    time: float = 0.0
    earlier_seconds: float = 0.0
    waits: Waits = field(default_factory=Waits)
    saved: ev.Savings = ev.Savings()
    condensing: ev.Condensing | None = None
    yes: set[str] = set()
    sample: int | None = None
    usage_of_compacting: Usage = Usage()

    @classmethod
    def begin(cls, start: ev.RunStarted) -> "RunState":
        written = {*start.check, *(step.check for step in start.steps if step.check)}
        return cls(
            start,
            seq=start.seq,
            time=start.time,
            users_checks=written,
            yes=set(start.yes),
            sample=start.sample,
        )

    @property
    def id(self) -> str:
        return self.start.run

    @property
    def goal(self) -> str:
        return self.start.goal

    @property
    def stored_settings(self) -> dict[str, Any]:
        """The settings of the latest attempt, as they were stored with it."""
        return (self.resumed or self.start).settings

    @property
    def is_typed_command(self) -> bool:
        """Whether the run is nothing but a `!command` of the user's."""
        commands = [step.run for step in self.start.steps]
        return self.goal.startswith("!") and commands == [self.goal[1:].strip()] and not self.follow_ups

    @property
    def typed_command(self) -> StepState | None:
        """The only step of such a run."""
        return self.step(1, self.start.steps[0].id) if self.is_typed_command else None

    @property
    def running(self) -> bool:
        return self.status is RunStatus.RUNNING

    @property
    def can_undo(self) -> bool:
        return bool(self.partly or summarise(self.standing()).count)

    @property
    def can_redo(self) -> bool:
        return bool(self.partly or summarise(self.undone).count)

    def undo_test(self) -> Callable[[int, str], bool]:
        """Give a test of whether the change that an event made to a path is undone, by the event's `seq`."""
        undone, partly = {event.seq for event in self.undone}, self.partly
        return lambda seq, path: (seq in undone) != (path in partly.get(seq, ()))

    @property
    def held(self) -> list[ev.CopyChanged]:
        """The changes that steps ended with, and that have neither landed nor been taken up again."""
        steps = (step for each in self.rounds for step in chain(each.all_steps(), each.set_aside.values()))
        holders = {step.unlanded.record: step for step in steps if step.unlanded}
        ended = (step.unlanded for step in holders.values() if step.finished or not self.running)
        return list(filter(None, ended))

    @property
    def unanswered(self) -> list[ev.QuestionAsked]:
        """The questions of agents that were still waiting when their steps were cut off, oldest first."""
        steps = self.last_round.all_steps() if self.last_round else ()
        logs = (step.log for step in steps if step.status is StepStatus.CANCELLED)
        left = (
            each.asked for log in logs for each in log if isinstance(each, Question) and each.answer is None
        )
        return sorted((asked for asked in left if not asked.confirm), key=lambda asked: asked.seq)

    @property
    def planned_rounds(self) -> list[RoundState]:
        return [round_ for round_ in self.rounds if not round_.draft]

    @property
    def last_round(self) -> RoundState | None:
        """The latest round whose plan is final."""
        return next((round_ for round_ in reversed(self.rounds) if not round_.draft), None)

    @property
    def follow_up_waiting(self) -> bool:
        """Say whether the user has sent a follow-up that no plan has yet taken into account."""
        last = self.last_round
        return len(self.follow_ups) > (last.follow_ups_heard if last else 0)

    def runs_plan_file(self, round_: RoundState) -> bool:
        """Say whether a round's steps are the ones that the user wrote, which no follow-up has changed."""
        return self.start.from_file and not round_.follow_ups_heard

    def request(self, heard: int | None = None) -> str:
        """Give the goal with its follow-ups, or with only so many of them as were `heard`."""
        return "\n\n".join([self.goal, *(follow_up(each.text) for each in self.follow_ups[:heard])])

    def elapsed(self, now: float) -> float:
        """Seconds spent in all attempts, without the gaps between them."""
        opened = (self.resumed or self.start).time
        return self.earlier_seconds + max(0.0, (now if self.running else self.time) - opened)

    def step(self, round_number: int, step: str | None) -> StepState | None:
        if step is None or not 0 < round_number <= len(self.rounds):
            return None
        return self.rounds[round_number - 1].find_holder(step)

    def apply(self, event: ev.Event) -> None:
        match event:
            case ev.UndoEvent():
                self._apply_undo(event)
                return
            case ev.TreeChanged() | ev.ChangesRecorded():
                self._apply_command_change(event)
            case ev.CopyChanged() | ev.StepLanded():
                self._apply_copy(event)
            case ev.StepEvent():
                self._apply_to_step(event)
            case ev.PlanDrafted() | ev.PlanMade():
                self._apply_plan(event)
            case ev.StepsReset() | ev.Analysed() | ev.Decided():
                self._apply_to_round(self.rounds[event.round - 1], event)
            case ev.CheckAdded() | ev.CheckStarted() | ev.Checked():
                self._apply_check(event)
            case ev.Condensing():
                owner = self.step(event.round, event.step) or self
                owner.condensing = event if event.done < event.batches else None
            case ev.Retrying() | ev.Spent():
                self._apply_model_call(event)
            case ev.RunResumed():
                self.earlier_seconds, self.resumed = self.elapsed(self.time), event
                self.yes.update(event.yes)
                self.sample = event.sample or self.sample
                self.mark_interrupted()
                self.status, self.answer, self.error, self.proof = RunStatus.RUNNING, "", None, None
            case ev.RunFinished():
                self._settle(event.status)
                self.answer, self.error, self.proof = event.answer, event.error, event.proof
            case _:
                self._apply_to_run(event)
        self.seq = event.seq
        # Held changes may land long after the run ended, which must not add to its duration.
        if self.running or isinstance(event, ev.RunFinished):
            self.time = event.time
        self.waits.note(bool(self.questions) or self.paused or self.phase is Phase.REVIEWING, self.time)

    def mark_interrupted(self) -> None:
        """Show a run whose process died: nothing in it is running or asking any more."""
        self._settle(RunStatus.INTERRUPTED)
        self.waits.note(False, self.time)
        for round_ in self.rounds:
            for step in round_.all_steps():
                step.condensing = None
                step.questions.clear()
                if step.status is StepStatus.RUNNING:
                    step.status, step.ended, step.error = StepStatus.CANCELLED, self.time, INTERRUPTED
                    step.landing, step.conflicts = False, ()

    def _settle(self, status: RunStatus) -> None:
        """Give the run this status, and clear what only a live run has: a phase, a draft and questions."""
        self.status, self.phase, self.paused, self.retrying = status, None, False, None
        self.rounds, self.condensing = self.planned_rounds, None
        self.questions.clear()
        for round_ in self.rounds:
            round_.checking = None

    def _apply_undo(self, event: ev.UndoEvent) -> None:
        """An undo may come long after the run ended, so it leaves `time`, and with it the duration, alone."""
        seqs, undone = set(event.changes), isinstance(event, ev.ChangesUndone)
        self.seq = self.last_undo = event.seq
        self.last_undo_time = event.time
        self.partly = {seq: paths for seq, paths in self.partly.items() if seq not in seqs}
        self.partly |= {seq: frozenset(paths) for seq, paths in event.partly}
        self.mark(seqs, undone=undone)
        for round_ in self.rounds:
            for step in round_.steps.values():
                for attempt in step.attempts():
                    attempt.mark(seqs, undone=undone)

    def _apply_command_change(self, event: ev.TreeChanged | ev.ChangesRecorded) -> None:
        self.add_change(event)
        if step := self.step(event.round, event.step):
            step.add_change(event)
        elif isinstance(event, ev.ChangesRecorded) and event.files:
            for name in event.candidates:
                if candidate := self.step(event.round, name):
                    candidate.shared.append(event.seq)

    def _apply_to_run(self, event: ev.Event) -> None:
        match event:
            case ev.PhaseEntered():
                self.phase, self.retrying = event.phase, None
                if event.phase is not Phase.REVIEWING:
                    self.rounds = self.planned_rounds
            case ev.FollowUp():
                self.follow_ups.append(event)
            case ev.FollowUpRefused():
                self.follow_ups.pop()
            case ev.Paused():
                self.paused = event.paused
            case ev.Warned():
                self.warnings.append(event)
            case ev.AnswerDelta():
                self.answer += event.text
                self.retrying = None
            case ev.AnswerReset():
                self.answer = ""

    def _apply_plan(self, event: ev.PlanDrafted | ev.PlanMade) -> None:
        del self.rounds[event.round - 1 :]
        before = self.rounds[-1].steps if self.rounds else {}
        round_ = RoundState(event.round, warnings=event.warnings, follow_ups_heard=len(self.follow_ups))
        round_.planned_checks = event.check
        if isinstance(event, ev.PlanDrafted):
            round_.draft, round_.held = True, event.held
            self.unreviewed = event if event.held else self.unreviewed
        else:
            self.unreviewed = None
            self.users_checks.update(event.edited_checks)
        kept = {spec.id for spec in event.steps if spec.kept}
        for spec in event.steps:
            step = round_.steps[spec.id] = _carried(spec, before.get(spec.kept_from or spec.id), kept)
            round_.children.update((child.id, child) for child in step.children)
        self.rounds.append(round_)
        self.retrying = None

    def _apply_to_round(self, round_: RoundState, event: ev.StepsReset | ev.Analysed | ev.Decided) -> None:
        match event:
            case ev.Analysed():
                round_.analysis = event
            case ev.Decided():
                round_.decision = event.decision
                # Until the user has seen a sample, a resume must not go on to pay for all the items.
                if any(step.cause == "sample" for step in round_.steps.values()):
                    self.sample = None
                self.rounds = self.planned_rounds
            case ev.StepsReset():
                round_.analysis = round_.decision = self.unreviewed = None
                round_.checks, round_.checking = [], None
                round_.reset(event)

    def _apply_to_step(self, event: ev.StepEvent) -> None:
        step = self.step(event.round, event.step)
        # The run's own check belongs to no step, and may ask for approval all the same.
        if step is None and not isinstance(event, ev.ApprovalAsked | ev.ApprovalAnswered):
            return
        match event:
            case ev.QuestionAnswered():
                asked = self.questions.pop(event.id, None)
                if isinstance(asked, ev.QuestionAsked) and event.text and not asked.confirm:
                    self.answers.append((asked.question, event.text))
            case ev.StepsAdded():
                self.steps_added += len(event.steps)
                added_steps.join(self.rounds[event.round - 1].steps, event.step, event.steps)
            case ev.ApprovalAsked() | ev.QuestionAsked():
                self.questions[event.id] = event
            case ev.ApprovalAnswered():
                self.questions.pop(event.id, None)
            case ev.CacheHit():
                saved = self.saved
                self.saved = ev.Savings(
                    saved.steps + 1, saved.usage + event.usage, saved.seconds + event.seconds
                )
            case ev.StepCompleted() if step:
                self.rounds[event.round - 1].last_ended = event.step
                for question in step.questions:
                    self.questions.pop(question, None)
            case ev.FileChanged():
                self.add_change(event)
        if step is None:
            return
        had = step.children
        step.apply(event)
        if isinstance(event, ev.FannedOut):
            children = self.rounds[event.round - 1].children
            for child in had:
                children.pop(child.id, None)
            children.update((child.id, child) for child in step.children)
            self.rounds[event.round - 1].keep_held_changes(
                child for child in had if children.get(child.id) is not child
            )

    def _apply_copy(self, event: ev.CopyChanged | ev.StepLanded) -> None:
        """A step that took over an earlier round's changes is the only one to have them from then on."""
        if (step := self.step(event.round, event.step)) is None:
            return
        if step.finished:  # The user landed them, so the checks that have run did not see this folder.
            self.last_undo = event.seq
        for round_ in self.rounds:
            if (same := round_.find(step.id)) and same.unlanded and same.unlanded.record == event.record:
                same.unlanded = None
        step.apply(event)

    def _apply_check(self, event: ev.CheckAdded | ev.CheckStarted | ev.Checked) -> None:
        if isinstance(event, ev.CheckAdded):
            self.added_checks.append(event.command)
            self.users_checks.add(event.command)
            if (last := self.last_round) and last.decision in (None, Decision.ANSWER):
                last.analysis = last.decision = None  # The round is judged again, with the new check.
            return
        if step := self.step(event.round, event.step):
            step.apply_check(event)
            return
        round_ = self.rounds[event.round - 1]
        round_.checking = event.command if isinstance(event, ev.CheckStarted) else None
        if isinstance(event, ev.Checked):
            # A step keeps every try, but a round only the latest run of each check.
            round_.checks = [*(each for each in round_.checks if each.command != event.command), event]

    def _apply_model_call(self, event: ev.Retrying | ev.Spent) -> None:
        step = self.step(event.round, event.step)
        if isinstance(event, ev.Retrying):
            if step:
                step.withdraw_text(event)
            else:
                self.retrying = event
            return
        self.usage += event.usage
        self.known_cost += event.usage.cost or 0.0
        if event.call == "compact":
            self.usage_of_compacting += event.usage
        self.usage_by_role[event.role] = self.usage_by_role.get(event.role, Usage()) + event.usage
        if step is None:
            self.retrying = None
            return
        step.usage += event.usage
        if agent := step.assignee:
            self.usage_by_agent[agent] = self.usage_by_agent.get(agent, Usage()) + event.usage


def _carried(spec: PlannedStep, before: StepState | None, kept: set[str]) -> StepState:
    """Give a new round's step what it inherits from the step that had its id in the round before."""
    if before and spec.kept:
        return before.kept_as(spec)
    step = StepState(spec, assignee=spec.assignee)
    if before and before.status is not StepStatus.COMPLETED and before.spec.task.split() == spec.task.split():
        same_edges = (set(spec.dependencies), spec.run) == (set(before.spec.dependencies), before.spec.run)
        step.take_over(before, same_inputs=same_edges and kept.issuperset(spec.dependencies))
    return step


def fold(events: Iterable[ev.Event]) -> RunState:
    """Give the state of the run that these events, from its `run_started` on, describe."""
    stream = iter(events)
    start = next(stream, None)
    if not isinstance(start, ev.RunStarted):
        raise ValueError("a run's events must open with run_started")
    state = RunState.begin(start)
    for event in stream:
        state.apply(event)
    return state
