"""What the end of a step means for the steps that depend on it, and for the run.

A step that did not complete is *deferred* if it only waits for the user: for a yes, or for a resume after a
sample. It is *excused* if it fails nothing: it is optional, or its `when` did not call for it.
"""

from collections.abc import Iterable

from msgspec import Struct

from dagtui.events import Cause, Decision, RunStatus, StepStatus
from dagtui.plan.model import Step
from dagtui.state.run import RunState
from dagtui.state.step import StepState


class Skip(Struct, frozen=True):
    """Why a step will not run."""

    error: str
    cause: Cause | None = None


def is_deferred(step: StepState) -> bool:
    return step.cause in ("confirm", "sample")


def failed_optionally(step: StepState) -> bool:
    """A result that could not be saved is never excused, or a run could be achieved without its file."""
    return step.spec.optional and step.status is StepStatus.FAILED and step.cause != "save"


def ended_well(step: StepState) -> bool:
    """Say whether a run can be achieved with this step as it is."""
    return step.status is StepStatus.COMPLETED or failed_optionally(step) or step.cause == "when"


def lets_start(dependency: StepState, step: Step) -> bool:
    """Say whether `step` need not wait for this dependency any longer, and is not skipped because of it."""
    if dependency.status is StepStatus.COMPLETED:
        return True
    if is_deferred(dependency):
        # A fan-out over a sampled one is sampled too, so that its cost can be projected as well.
        sampled = dependency.cause == "sample" and dependency.blocked_by is None
        return sampled and step.for_each == dependency.id and not (step.confirm or step.when)
    return failed_optionally(dependency) or (step.when is not None and dependency.finished)


def skip_after(dependency: StepState) -> Skip:
    """Give the skip of a step that this ended dependency does not let start."""
    if is_deferred(dependency):
        return Skip(f"Skipped — waits for {dependency.id}", dependency.cause)
    if dependency.cause == "when":
        return Skip(f"Skipped — {dependency.id} was not needed", "when")
    return Skip(f"Skipped — {dependency.id} did not complete")


def is_needed(step: Step, dependencies: Iterable[StepState]) -> bool:
    """Say whether a step's `when` calls for it, now that all its dependencies have ended."""
    return step.when != "failed" or any(
        each.status is not StepStatus.COMPLETED and each.cause != "when" for each in dependencies
    )


def is_waiting(run: RunState) -> bool:
    """Say whether a run stopped because some of its steps are deferred."""
    last = run.last_round
    return (
        run.status is RunStatus.NOT_ACHIEVED and last is not None and last.decision is Decision.STOP_WAITING
    )


def awaiting_yes(run: RunState) -> list[StepState]:
    """Give the steps that were skipped for want of a yes to their own question."""
    steps = run.last_round.steps.values() if run.last_round else ()
    return [step for step in steps if step.cause == "confirm" and not step.blocked_by]


def sampled(run: RunState) -> list[StepState]:
    """Give the fan-outs that stopped after a sample. The error of each says what the rest should cost."""
    steps = run.last_round.steps.values() if run.last_round else ()
    return [step for step in steps if step.cause == "sample" and not step.blocked_by]
