"""Whether an agent's step works in a private copy of the folder."""

from msgspec.structs import replace

from dagtui.engine.steps.attempt import Attempt
from dagtui.tools.protocol import CopyRequest


async def copy_for(attempt: Attempt) -> CopyRequest | None:
    """Decide as the step starts. One that holds changes from an earlier attempt goes on from them."""
    scope, step = attempt.scope, attempt.step
    mode = scope.isolation(as_written=scope.state.runs_plan_file(attempt.round))
    if step.spec.isolated is False:
        return None
    required = bool(step.spec.isolated or step.unlanded) or mode == "copies"
    wanted = mode == "auto" and attempt.scheduler.has_company(step)
    if not (required or (wanted and await scope.tools.can_isolate())):
        return None
    # The changes may be from an earlier round, and from now on their events belong to this one.
    held = step.unlanded and replace(step.unlanded, round=attempt.round.number)
    return CopyRequest(required, held, scope.settings.run.shared, scope.settings.run.max_concurrency)
