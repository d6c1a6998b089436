"""What follows a round."""

from dagtui.events import Analysed, Decision
from dagtui.settings.schema import RunSettings
from dagtui.state import RunState


def decide(analysis: Analysed, state: RunState, limits: RunSettings) -> Decision:
    """The first rule that fits wins."""
    if state.follow_up_waiting:
        return Decision.REPLAN_FOR_USER
    if analysis.achieved:
        return Decision.ANSWER
    if state.start.from_file or limits.planner != "llm":
        return Decision.STOP_FIXED_PLAN
    if _rounds_spent(state) >= limits.max_rounds:
        return Decision.STOP_OUT_OF_ROUNDS
    if analysis.confidence >= limits.stop_confidence and not analysis.next:
        return Decision.STOP_CONFIDENT
    return Decision.REPLAN


def _rounds_spent(state: RunState) -> int:
    """The first plan and the automatic re-plans count. A re-plan for the user is free."""
    return 1 + sum(round_.decision is Decision.REPLAN for round_ in state.rounds)
