"""What a plan file asks for around a step's attempts: a yes before them, retries, and a file after them."""

from collections.abc import Awaitable, Callable

from dagtui.engine.budget import OverBudget
from dagtui.engine.scope import RunScope
from dagtui.engine.steps.attempt import StepFailed, StepSkipped
from dagtui.engine.steps.saving import save_result
from dagtui.engine.steps.slots import Slots
from dagtui.errors import DagtuiError
from dagtui.events import StepCompleted, StepsReset, StepStatus
from dagtui.models.protocol import AccountError, NoModel
from dagtui.plan.fanout import missing_fields
from dagtui.state import RoundState, StepState
from dagtui.state.conditions import is_needed
from dagtui.text import one_line

YES, NO = "Yes", "No"
_WORDS_FOR_YES = ("yes", "y", "ok", "okay", "네", "예", "응")

Attempter = Callable[[], Awaitable[str | None]]


async def carry_out(
    scope: RunScope, round_: RoundState, step: StepState, slots: Slots, attempt: Attempter
) -> str | None:
    """Give the step's result, or raise `StepFailed` or `StepSkipped`. `attempt` makes one attempt at it."""
    if not is_needed(step.spec, (round_.steps[name] for name in step.spec.dependencies)):
        raise StepSkipped("Skipped — not needed, since nothing failed", "when")
    if step.parent:
        _require_fields(round_.steps[step.parent], step)
    if step.spec.confirm and step.id not in scope.state.yes:
        await _require_yes(scope, round_, step, slots)
    if step.fans_out:  # Its retries are its children's, and its rows are saved when they have ended.
        return await attempt()
    result = await _with_retries(scope, round_, step, attempt)
    if step.spec.save:
        await save_result(scope, round_, step, result or "")
    return result


def _require_fields(fan_out: StepState, child: StepState) -> None:
    # The user may have given the child another task since.
    names = missing_fields(fan_out.spec.task, child.item or "")
    if name := next((name for name in names if f"{{item.{name}}}" in child.spec.task), None):
        raise StepFailed(
            f'The item has no field "{name}", which the task names: {one_line(child.item or "")}'
        )


async def _require_yes(scope: RunScope, round_: RoundState, step: StepState, slots: Slots) -> None:
    question = step.spec.confirm or ""
    if not scope.tools.interactive:
        raise StepSkipped(f"Waits for a yes: {question}", "confirm")
    async with slots.lent(step.id):
        answer = await scope.questions.ask(round_.number, step.id, question, (YES, NO), confirm=True)
    if answer.casefold().rstrip(".!") not in _WORDS_FOR_YES:
        raise StepSkipped(f"Not confirmed: {question}", "confirm")


async def _with_retries(
    scope: RunScope, round_: RoundState, step: StepState, attempt: Attempter
) -> str | None:
    for retry in range(1, step.spec.retries + 1):
        try:
            return await attempt()
        except (OverBudget, AccountError, NoModel):
            raise  # These end the whole run.
        except (StepFailed, DagtuiError) as error:
            output = error.output if isinstance(error, StepFailed) else None
            ended = StepCompleted(
                round_.number, step.id, StepStatus.FAILED, output, str(error), None, step.usage
            )
            scope.journal.emit(ended)
            scope.journal.emit(StepsReset(round_.number, (step.id,), retry=retry))
    return await attempt()
