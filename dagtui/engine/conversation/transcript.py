"""What was asked and answered in a conversation, kept from one run to the next."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from dagtui.errors import DagtuiError
from dagtui.events import QuestionAsked
from dagtui.history.store import History, Turn
from dagtui.redaction import redact
from dagtui.state import RunState
from dagtui.state.changes import list_paths, summarise

# Which files a run changed is known only from its events, and reading those takes time.
RUNS_READ_WHOLE = 10
FILES_LISTED = 30


class Transcript:
    """The turns of a conversation, where a turn is one run's goal and answer.

    The history is read once and a summary is kept, so a run does not cost more as the conversation grows.
    """

    def __init__(self, conversation: str, history: History | None) -> None:
        self.conversation = conversation
        self._history = self._unread = history
        self._undos_read_for = ""
        self._turns: list[Turn] = []
        self._places: dict[str, int] = {}
        self._summary, self._covered = "", 0
        # If the user has asked for a summary: what it should keep above all, which may be nothing.
        self.wanted_focus: str | None = None

    def note(self, state: RunState) -> None:
        """Add a run that has ended, or replace its turn if it was resumed."""
        self._add(_turn_of(state))

    def note_undo(self, state: RunState) -> None:
        """A run that is not yet among the turns gets its undo with it, when it ends or is read."""
        if state.id in self._places:
            self.note(state)

    async def before(self, run: str) -> tuple[str, list[Turn]]:
        """Give the summary of the oldest turns, if there is one, and the turns from there up to this run."""
        await self._read_history()
        await self._read_undos(run)
        end = self._places.get(run, len(self._turns))
        if end < self._covered:
            return "", self._turns[:end]
        return self._summary, self._turns[self._covered : end]

    def summarised(self, summary: str, turns: Sequence[Turn]) -> None:
        """Let a summary stand for these turns and all before them."""
        self._summary, self.wanted_focus = summary, None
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

    async def _read_undos(self, run: str) -> None:
        """`dagtui undo` works in another process, so each run looks in the history for what it has done."""
        if self._history and run != self._undos_read_for and self._places.keys() - {run}:
            with suppress(DagtuiError):
                undone = await asyncio.to_thread(
                    self._history.undone_runs, self.conversation, RUNS_READ_WHOLE
                )
                for state in undone:
                    self.note_undo(state)
            self._undos_read_for = run

    def _add(self, turn: Turn) -> None:
        place = self._places.setdefault(turn.run, len(self._turns))
        self._turns[place : place + 1] = [turn]


def _turn_of(state: RunState) -> Turn:
    follow_ups = tuple(each.text for each in state.follow_ups)
    changed, undone = (summarise(each).names(FILES_LISTED) for each in (state.standing(), state.undone))
    paths = (path for each in state.held for path in each.paths)
    held = list_paths(paths, sum(each.files for each in state.held), FILES_LISTED)
    questions = (*state.answers, *((_with_options(asked), None) for asked in state.unanswered))
    # An answer may be a command's output, so its keys are hidden from models as in a tool's result.
    return Turn(
        state.id, state.goal, follow_ups, redact(state.answer), state.status, changed, undone, held, questions
    )


def _with_options(asked: QuestionAsked) -> str:
    return " ".join([asked.question, *(f"({number}) {each}" for number, each in enumerate(asked.options, 1))])


def _stored_turns(history: History, conversation: str) -> list[Turn]:
    turns = history.turns(conversation)
    return turns[:-RUNS_READ_WHOLE] + [_turn_of(history.load(turn.run)) for turn in turns[-RUNS_READ_WHOLE:]]
