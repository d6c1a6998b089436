"""What dagtui offers while no run is live: to resume, to land changes, to trust the folder, to set up."""

from collections.abc import Callable

from msgspec import Struct

from dagtui.events import RunStatus
from dagtui.figures import counted
from dagtui.state import RunState
from dagtui.state.conditions import is_waiting, sampled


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

    def add(self, offer: Offer) -> None:
        self._by_action[offer.action] = offer
        self._on_change()

    def drop(self, action: str) -> None:
        if self._by_action.pop(action, None):
            self._on_change()

    def decline(self) -> None:
        if self.current:
            self.drop(self.current.action)

    def add_for(self, run: RunState) -> None:
        """Offer what is left to do about a run that has ended."""
        self._add_resume(run)
        self.update_held(run)

    def update_held(self, run: RunState) -> None:
        """Changes are held when their step fails, as it does over a conflict that it cannot resolve."""
        if files := sum(changes.files for changes in run.held):
            self.add(Offer(f"Changes to {counted(files, 'file')} did not land.", "see and land them", "diff"))
        else:
            self.drop("diff")

    def _add_resume(self, run: RunState) -> None:
        """Offer to resume a run, unless its own steps failed it: they would only fail again."""
        if is_waiting(run):
            self.add(_SAMPLED if sampled(run) else _WAITING_FOR_YES)
        elif (offer := RESUMABLE.get(run.status)) and (run.status is not RunStatus.FAILED or run.error):
            self.add(offer)
