"""Which steps run again after a retry or a resume."""

from dagtui.commands import RetryStep
from dagtui.engine.journal import Journal
from dagtui.errors import DagtuiError
from dagtui.events import RunResumed, RunStatus, StepsReset, StepStatus, Warned
from dagtui.plan.graph import downstream
from dagtui.settings.record import record
from dagtui.settings.schema import Settings
from dagtui.state import RoundState, RunState, StepState

STOPPED = "Stopped by the user"


def find_step(round_: RoundState | None, name: str) -> StepState:
    if round_ is None or (step := round_.find(name)) is None:
        raise DagtuiError(f"The latest round has no step {name}.")
    return step


def check_retry(state: RunState, retry: RetryStep) -> None:
    step = find_step(state.last_round, retry.step)
    if state.follow_up_waiting:
        raise DagtuiError("A follow-up is about to change the plan.", "Retry the step after the re-plan.")
    if retry.task is not None and not retry.task.strip():
        raise DagtuiError("A step's task cannot be empty.")
    if step.blocked_by and retry.task is None and retry.model is None:
        raise DagtuiError(f"Step {step.id} is blocked by {step.blocked_by}.", f"Retry {step.blocked_by}.")


def invalidated(round_: RoundState, retry: RetryStep) -> list[StepState]:
    """Give the retried step, then exactly what lies downstream of it."""
    step = find_step(round_, retry.step)
    edited = retry.task is not None or retry.model is not None
    # A plain retry of a fan-out that did not complete runs only the children that did not.
    whole = edited or step.status is StepStatus.COMPLETED
    steps = [step, *(child for child in step.children if whole or child.status is not StepStatus.COMPLETED)]
    if step.parent and round_.steps[step.parent].finished:
        steps.append(round_.steps[step.parent])
    after = downstream([each.spec for each in round_.steps.values()], step.parent or step.id)
    return steps + [e for s in round_.steps.values() if s.id in after for e in (s, *s.children)]


def reset_for_retry(round_: RoundState, retry: RetryStep) -> StepsReset:
    step, *others = invalidated(round_, retry)
    names = (step.id, *(other.id for other in others if other.finished or other.progress.messages))
    return StepsReset(round_.number, names, retry.task, retry.model)


def left_over(state: RunState) -> list[StepState]:
    """Give the steps that a resume runs again: what was cut off, and failures if they ended the run."""
    round_ = state.last_round
    if round_ is None or state.follow_up_waiting:
        return []
    if round_.analysis is not None and state.status is not RunStatus.NOT_ACHIEVED:
        return []
    settled = {StepStatus.PENDING, StepStatus.COMPLETED}
    if state.status in (RunStatus.FAILED, RunStatus.NOT_ACHIEVED):
        return [step for step in round_.all_steps() if step.status not in settled]
    again: list[StepState] = []
    standing: set[str] = set()
    for step in sorted(round_.steps.values(), key=lambda each: each.spec.stage):
        if ended_by_itself(step) or step.blocked_by in standing:
            standing.add(step.id)
        else:
            again += [e for e in (step, *step.children) if e.status not in settled and not ended_by_itself(e)]
    return again


def ended_by_itself(step: StepState) -> bool:
    """A step that failed, or that the user stopped, did not end because the run did."""
    return step.status is StepStatus.FAILED or step.error == STOPPED


def goes_on(step: StepState) -> bool:
    """Say whether a resume continues a step from its last turn, as it does unless the step came to an end.

    It came to an end if its agent gave up or made a last report, or if the user stopped it.
    """
    gave_up = any(use.tool == "fail_step" and use.done and not use.failed for use in step.tool_uses)
    ended = step.status is StepStatus.FAILED and (gave_up or step.result is not None)
    return step.progress.turns > 0 and not ended and step.error != STOPPED


def _commands_that_may_repeat(step: StepState, *, continued: bool) -> list[str]:
    """A step that starts anew may repeat every command.

    One that goes on may repeat only one that was cut off.

    A command step that exited with an error has run its course, and running it again is what a resume is for.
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
            return bool(left_over(state))
    return True


def reopen(journal: Journal, settings: Settings, retry: RetryStep | None) -> None:
    """Open a new attempt, and set waiting again the steps that it will run."""
    state = journal.state
    round_ = state.last_round
    again = [] if retry and state.status in (RunStatus.ACHIEVED, RunStatus.NOT_ACHIEVED) else left_over(state)
    continued = dict.fromkeys(
        step.id for step in again if goes_on(step) and not (retry and retry.step == step.id)
    )
    journal.emit(RunResumed(state.id, record(settings)))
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
