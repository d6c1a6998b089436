"""What the user says while a step is at work: follow-ups to the run, and messages to the step itself."""

from dagtui.state import Heard, RunState, StepState
from dagtui.state.run import follow_up

_MESSAGE = "[User message]: "


class StepInbox:
    """The follow-ups that came before the step are in its briefing, so they are not given again."""

    def __init__(self, run: RunState, step: StepState) -> None:
        self._run, self._step = run, step
        self._follow_ups_taken = len(run.follow_ups)
        self._messages_taken = 0

    def take(self) -> list[str]:
        follow_ups = self._run.follow_ups[self._follow_ups_taken :]
        messages = self._unread_messages()
        self._follow_ups_taken += len(follow_ups)
        self._messages_taken += len(messages)
        return [*(follow_up(each.text) for each in follow_ups), *(_MESSAGE + each.text for each in messages)]

    def must_be_answered(self) -> bool:
        """A message to the step must reach it. A follow-up need not, since the planner will act on it."""
        return bool(self._unread_messages())

    def _unread_messages(self) -> list[Heard]:
        return [entry for entry in self._step.log if isinstance(entry, Heard)][self._messages_taken :]
