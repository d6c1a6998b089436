"""Passing the user's messages to a step's agent, and putting its result through its reviews."""

from collections.abc import Sequence

from dagtui.engine.steps.attempt import Attempt, StepFailed
from dagtui.engine.steps.reviews import Review
from dagtui.state import Heard
from dagtui.state.run import follow_up

_MESSAGE = "[User message]: "


class StepSupervisor:
    """The follow-ups that came before the step are in its briefing, so they are not given again."""

    def __init__(self, attempt: Attempt, reviews: Sequence[Review], follow_ups_heard: int) -> None:
        self._run, self._step, self._reviews = attempt.scope.state, attempt.step, reviews
        self._follow_ups_taken = follow_ups_heard
        stored = self._step.progress.messages
        self._messages_taken = sum(each.role == "user" and each.text.startswith(_MESSAGE) for each in stored)
        self._objections_made = [0] * len(reviews)
        self._objection: list[str] = []

    def take_messages(self) -> list[str]:
        follow_ups, messages = self._run.follow_ups[self._follow_ups_taken :], self._unread_messages()
        self._follow_ups_taken += len(follow_ups)
        self._messages_taken += len(messages)
        objection, self._objection = self._objection, []
        return [*objection, *(follow_up(f.text) for f in follow_ups), *(_MESSAGE + m.text for m in messages)]

    async def accepts(self, result: str) -> bool:
        """A message to the step must reach it first. A follow-up need not, since the planner acts on it."""
        for place, review in enumerate(self._reviews):
            if self._unread_messages():
                return False
            if (objection := await review.objection(result)) is None:
                continue
            if self._objections_made[place] < review.chances:
                self._objections_made[place] += 1
                self._objection = [objection]
                return False
            if review.failure:
                raise StepFailed(review.failure, result)
        return not self._unread_messages()

    def has_messages(self) -> bool:
        return bool(self._unread_messages())

    def _unread_messages(self) -> list[Heard]:
        return [entry for entry in self._step.log if isinstance(entry, Heard)][self._messages_taken :]
