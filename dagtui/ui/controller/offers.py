"""What dagtui offers to do while no run is live: resume a run, trust the folder, or set up a model."""

from collections.abc import Callable

from msgspec import Struct

from dagtui.events import RunStatus
from dagtui.state import RunState
from dagtui.state.conditions import awaiting_yes, is_waiting


class Offer(Struct, frozen=True):
    """An offer shows in the bar above the prompt, where Ctrl+Y runs its `action`."""

    text: str
    verb: str
    action: str


RESUMABLE = {
    RunStatus.INTERRUPTED: Offer(
        "This run was interrupted. Its finished steps are kept.", "resume", "resume"
    ),
    RunStatus.CANCELLED: Offer("This run was cancelled. Its finished steps are kept.", "resume", "resume"),
    RunStatus.FAILED: Offer("This run failed. Its finished steps are kept.", "resume", "resume"),
    RunStatus.OVER_BUDGET: Offer("This run has spent its budget.", "raise it and go on", "resume"),
}
_WAITING_FOR_YES = Offer("This run waits for a yes.", "be asked again", "resume")
_SAMPLED = Offer("This run tried a sample of its items.", "do the rest", "resume")
KEY_REFUSED = Offer("This run needs a key that works.", "enter one", "new_key")
NO_MODEL = Offer("No model is set up yet.", "set one up", "set_up")


class Offers:
    """The offers that stand, at most one for each action. The oldest is the one on show."""

    def __init__(self, on_change: Callable[[], None]) -> None:
        self._on_change = on_change
        self._by_action: dict[str, Offer] = {}

    @property
    def current(self) -> Offer | None:
        return next(iter(self._by_action.values()), None)

    def __contains__(self, action: str) -> bool:
        return action in self._by_action

    def add(self, offer: Offer) -> None:
        self._by_action[offer.action] = offer
        self._on_change()

    def drop(self, action: str) -> None:
        if self._by_action.pop(action, None):
            self._on_change()

    def decline(self) -> None:
        if self.current:
            self.drop(self.current.action)

    def add_resume(self, run: RunState) -> None:
        """Offer to resume a run, unless its own steps failed it: they would only fail again."""
        if is_waiting(run):
            self.add(_WAITING_FOR_YES if awaiting_yes(run) else _SAMPLED)
        elif (offer := RESUMABLE.get(run.status)) and (run.status is not RunStatus.FAILED or run.error):
            self.add(offer)
