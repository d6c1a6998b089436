"""Which steps run again after a retry or a resume."""

from typing import TYPE_CHECKING

from dagtui.commands import RetryStep
from dagtui.errors import DagtuiError
from dagtui.events import Decision, RunResumed, RunStatus, StepsReset, StepStatus, Warned
from dagtui.plan.graph import downstream
from dagtui.settings.record import record
from dagtui.settings.schema import Settings
from dagtui.state import RoundState, RunState, StepState
from dagtui.state.changes import summarise
from dagtui.state.conditions import ended_well, is_deferred

if TYPE_CHECKING:  # It imports asyncio, which `dagtui history` does without.
    from dagtui.engine.journal import Journal

STOPPED = "Stopped by the user"
_PATHS_NAMED = 5


def find_step(round_: RoundState | None, name: str) -> StepState:
    if round_ is None or (step := round_.find(name)) is None:
        raise DagtuiError(f"The latest round has no step {name}.")
    return step


def check_retry(state: RunState, retry: RetryStep) -> None:
    """Raise a `DagtuiError` that says why, if this retry cannot be made."""
    step = find_step(state.last_round, retry.step)
    if state.follow_up_waiting:
        raise DagtuiError("A follow-up is about to change the plan.", "Retry the step after the re-plan.")
    if retry.task is not None and not retry.task.strip():
        raise DagtuiError("A step's task cannot be empty.")
    if step.blocked_by and retry.task is None and retry.model is None:
        raise DagtuiError(f"Step {step.id} is blocked by {step.blocked_by}.", f"Retry {step.blocked_by}.")


def invalidated(round_: RoundState, retry: RetryStep) -> list[StepState]:
    """Give the steps that a retry makes run again: the retried step first, then all that depend on it."""
    step = find_step(round_, retry.step)
    edited = retry.task is not None or retry.model is not None
    # A plain retry of a fan-out that did not complete runs only the children that did not.
    whole = edited or step.status is StepStatus.COMPLETED
    steps = [step, *(child for child in step.children if whole or child.status is not StepStatus.COMPLETED)]
    if step.parent and round_.steps[step.parent].finished:
        steps.append(round_.steps[step.parent])
    after = downstream([each.spec for each in round_.steps.values()], step.parent or step.id)
    return steps + [each for each in round_.all_steps() if (each.parent or each.id) in after]


def reset_for_retry(round_: RoundState, retry: RetryStep) -> StepsReset:
    """Give the event that resets the retried step, and those after it that have work to discard."""
    step, *others = invalidated(round_, retry)
    names = (step.id, *(other.id for other in others if other.finished or other.progress.messages))
    return StepsReset(round_.number, names, retry.task, retry.model)


def steps_to_resume(state: RunState) -> list[StepState]:
    """Give the steps that a resume resets, so that they run again.

    After a run that failed or was not achieved, those are all the steps that ended without completing. After
    one that was interrupted, they are only the steps that the interruption cut off. There are none if the
    resume has to plan or to answer next.
    """
    round_ = state.last_round
    if round_ is None or state.follow_up_waiting:
        return []
    if round_.analysis is not None and state.status is not RunStatus.NOT_ACHIEVED:
        return []
    needing_no_reset = {StepStatus.PENDING, StepStatus.COMPLETED}
    if state.status in (RunStatus.FAILED, RunStatus.NOT_ACHIEVED):
        return _left_to_do(round_)
    again: list[StepState] = []
    staying_ended: set[str] = set()
    for step in sorted(round_.steps.values(), key=lambda each: each.spec.stage):
        if ended_by_itself(step) or step.blocked_by in staying_ended:
            staying_ended.add(step.id)
        else:
            ended = (each for each in (step, *step.children) if each.status not in needing_no_reset)
            again += [each for each in ended if not ended_by_itself(each)]
    return again


def _left_to_do(round_: RoundState) -> list[StepState]:
    """Give the steps that kept a round from being achieved, with those whose `when` depends on how they end.

    If the run only stopped to wait for the user, they are the steps that wait. An optional step that failed
    is not tried again, because the steps after it have gone on without it.
    """
    if round_.decision is Decision.STOP_WAITING:
        return list(filter(is_deferred, round_.all_steps()))
    again = {step.id for step in round_.steps.values() if not ended_well(step)}
    outdated: set[str] = set()
    for step in sorted(round_.steps.values(), key=lambda each: each.spec.stage):
        if any(name in outdated or (step.spec.when and name in again) for name in step.spec.dependencies):
            outdated.add(step.id)
    return [
        step
        for step in round_.all_steps()
        if step.finished
        and (
            (step.parent or step.id) in outdated
            or ((step.parent or step.id) in again and step.status is not StepStatus.COMPLETED)
        )
    ]


def ended_by_itself(step: StepState) -> bool:
    """Say whether the step failed or the user stopped it, as opposed to being cut off by the run's end."""
    return step.status is StepStatus.FAILED or step.error == STOPPED


def can_continue(step: StepState) -> bool:
    """Say whether a resume continues a step from its last turn, instead of starting it again.

    A step starts again if it had taken no turn, if its agent gave up or made a last report, or if the user
    stopped it.
    """
    gave_up = any(use.tool == "fail_step" and use.done and not use.failed for use in step.tool_uses)
    ended = step.status is StepStatus.FAILED and (gave_up or step.result is not None)
    return step.progress.turns > 0 and not ended and step.error != STOPPED


def _commands_that_may_repeat(step: StepState, *, continued: bool) -> list[str]:
    """Give the commands that the user should be warned of, because a resume may run them a second time.

    A step that starts again may repeat any of its commands, and a `continued` step only one that was cut off.
    A command step that exited with an error needs no warning, since the user resumes in order to run it
    again.
    """
    uses = [use for use in step.tool_uses if use.tool == "run_command" and not (continued and use.done)]
    exited = step.spec.run is not None and step.status is StepStatus.FAILED and all(use.done for use in uses)
    if exited or step.status is StepStatus.COMPLETED:
        return []
    return list(dict.fromkeys(use.target for use in uses))


def can_resume(state: RunState) -> bool:
    match state.status:
        case RunStatus.ACHIEVED:
            return False
        case RunStatus.NOT_ACHIEVED:
            return bool(steps_to_resume(state))
    return True


def reopen(
    journal: "Journal",
    settings: Settings,
    retry: RetryStep | None,
    yes: tuple[str, ...] = (),
    sample: int | None = None,
) -> None:
    """Start a new attempt at a run that has ended, and reset the steps that it will run."""
    state = journal.state
    round_ = state.last_round
    again = (
        []
        if retry and state.status in (RunStatus.ACHIEVED, RunStatus.NOT_ACHIEVED)
        else steps_to_resume(state)
    )
    continued = dict.fromkeys(
        step.id for step in again if can_continue(step) and not (retry and retry.step == step.id)
    )
    journal.emit(RunResumed(state.id, record(settings), yes, sample))
    planned_anew = list(round_.all_steps()) if round_ and state.follow_up_waiting else []
    for step in again or planned_anew:
        for command in _commands_that_may_repeat(step, continued=step.id in continued):
            verb = "will" if step.spec.run and again else "may"
            message = f"Step {step.id} was cut off after it began `{command}`, which {verb} now run again."
            journal.emit(Warned("COMMAND_REPEATED", message))
    if round_ and again:
        journal.emit(StepsReset(round_.number, tuple(step.id for step in again), continued=tuple(continued)))
    if round_ and retry:
        journal.emit(reset_for_retry(round_, retry))
    if round_:
        _warn_of_undone_work(journal, round_)


def _warn_of_undone_work(journal: "Journal", round_: RoundState) -> None:
    """A completed step is not run again, so the run could be achieved without the files that it made."""
    completed = (step for step in round_.all_steps() if step.status is StepStatus.COMPLETED)
    if paths := summarise([change for step in completed for change in step.undone]).names(_PATHS_NAMED):
        message = (
            f"The changes to {paths} were undone, and the steps that made them do not run again. "
            f"To have them back: dagtui redo {journal.state.id}"
        )
        journal.emit(Warned("CHANGES_STAY_UNDONE", message))
