"""What was asked and answered in a conversation, kept from one run to the next."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from dagtui.errors import DagtuiError
from dagtui.history.store import History, Turn
from dagtui.redaction import redact
from dagtui.state import RunState

# Which files a run changed is known only from its events, and reading those takes time.
RUNS_READ_WHOLE = 10


class Transcript:
    """The turns of a conversation, where a turn is one run's goal and answer.

    The history is read once and a summary is kept, so a run does not cost more as the conversation grows.
    """

    def __init__(self, conversation: str, history: History | None) -> None:
        self.conversation = conversation
        self._unread = history
        self._turns: list[Turn] = []
        self._places: dict[str, int] = {}
        self._summary, self._covered = "", 0

    def note(self, state: RunState) -> None:
        """Add a run that has ended, or replace its turn if it was resumed."""
        self._add(_turn_of(state))

    async def before(self, run: str) -> tuple[str, list[Turn]]:
        """Give the summary of the oldest turns, if there is one, and the turns from there up to this run."""
        await self._read_history()
        end = self._places.get(run, len(self._turns))
        if end < self._covered:
            return "", self._turns[:end]
        return self._summary, self._turns[self._covered : end]

    def summarised(self, summary: str, turns: Sequence[Turn]) -> None:
        """Let a summary stand for these turns and all before them."""
        self._summary = summary
        self._covered = self._places[turns[-1].run] + 1 if turns else self._covered

    async def _read_history(self) -> None:
        if self._unread is None:
            return
        with suppress(DagtuiError):  # The runs in memory still serve, and saving has its own warning.
            stored = await asyncio.to_thread(_stored_turns, self._unread, self.conversation)
            noted, self._turns, self._places = self._turns, [], {}
            for turn in (*stored, *noted):
                self._add(turn)
        self._unread = None

    def _add(self, turn: Turn) -> None:
        place = self._places.setdefault(turn.run, len(self._turns))
        self._turns[place : place + 1] = [turn]


def _turn_of(state: RunState) -> Turn:
    follow_ups = tuple(each.text for each in state.follow_ups)
    changed = tuple(dict.fromkeys(change.path for change in state.changes))
    # An answer may be a command's output, so its keys are hidden from models as in a tool's result.
    return Turn(state.id, state.goal, follow_ups, redact(state.answer), state.status, changed)


def _stored_turns(history: History, conversation: str) -> list[Turn]:
    turns = history.turns(conversation)
    return turns[:-RUNS_READ_WHOLE] + [_turn_of(history.load(turn.run)) for turn in turns[-RUNS_READ_WHOLE:]]
