"""Landing the changes that a step holds, and reporting the landings that a kill cut off."""

from dagtui.commands import LandChanges
from dagtui.errors import UsageError
from dagtui.events import ChangesRecorded, CopyChanged
from dagtui.session.undo import find_step
from dagtui.state import RunState
from dagtui.state.changes import list_paths
from dagtui.tools.protocol import RunTools


def changes_to_land(run: RunState, command: LandChanges) -> CopyChanged:
    """Give the changes that a command names. Raises if it must not go ahead."""
    rounds = (held.round for held in run.held if held.step == command.step)
    step = find_step(run, command.step, command.round or max(rounds, default=None))
    if step.unlanded is None:
        holders = [held.step for held in run.held]
        cure = f"These steps hold changes: {list_paths(holders, len(holders), 20)}."
        cause = "have landed already" if step.landed else "are not held: it has none that did not land"
        raise UsageError(
            f"The changes of step {step.id} {cause}.", cure if holders else "No other step holds any."
        )
    if run.running and step.unlanded not in run.held:
        raise UsageError(f"Step {step.id} is still to land its changes.", "Let it finish or stop it first.")
    return step.unlanded


async def report_cut_off_landings(run: RunState, tools: RunTools) -> None:
    """Bring the history of a run that is not live into line with the folder."""
    recorded = {event.record for event in run.made() if isinstance(event, ChangesRecorded)}
    for held in run.held:
        await tools.report_landing(held, recorded)
