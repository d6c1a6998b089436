"""The earlier runs of a conversation, as every model call of a run is told of them."""

import asyncio
from collections.abc import Sequence

from dagtui.engine.conversation.summary import summarise
from dagtui.engine.conversation.transcript import Transcript
from dagtui.engine.journal import Journal
from dagtui.engine.model_calls import ModelCalls, Reporter
from dagtui.engine.prompts.truncation import TRUNCATED, tail
from dagtui.events import Phase, Warned
from dagtui.history.store import Turn
from dagtui.models.tokens import fits
from dagtui.redaction import last_characters
from dagtui.settings.schema import FAST
from dagtui.state.run import follow_up

SUMMARISE_PAST = 16_000  # tokens
SHORTEST_SUMMARY = 100  # tokens
CHARACTERS_KEPT = 20_000
_HEADING = "Previous conversation: "


class EarlierRuns:
    """The latest turns word for word, after a summary of the older ones once they are too many."""

    def __init__(self, transcript: Transcript, calls: ModelCalls, journal: Journal) -> None:
        self._transcript, self._calls, self._journal = transcript, calls, journal
        self._tried_summary = False
        self._summarising = asyncio.Lock()

    async def so_far(self, tokens: int) -> str:
        """Give the earlier turns within so many tokens. A run pays for one summary at most."""
        tokens = min(tokens, SUMMARISE_PAST)
        async with self._summarising:
            summary, turns = await self._transcript.before(self._journal.state.id)
            text = _joined(summary, turns)
            is_wanted = bool(text) and self._transcript.wanted_focus is not None
            is_due = is_wanted or not fits(text, tokens)
            if is_due and tokens >= 2 * SHORTEST_SUMMARY and not self._tried_summary:
                text = await self._summarised(summary, turns, tokens) or text
                self._tried_summary = True
        if text and not fits(text, tokens):
            text = f"{TRUNCATED} {tail(last_characters(text, CHARACTERS_KEPT), tokens - 16)}"
        return _HEADING + text if text else ""

    async def _summarised(self, summary: str, turns: Sequence[Turn], tokens: int) -> str | None:
        focus = self._transcript.wanted_focus
        # The last turn is what "shorter, please" refers to, so it stays as it is, unless the user asked.
        latest = turns[-1:] if focus is None and fits(_joined("", turns[-1:]), tokens // 3) else []
        older = turns[: len(turns) - len(latest)]
        state = self._journal.state
        round_number = len(state.planned_rounds) + (state.phase in (None, Phase.PLANNING))
        reporter = Reporter(self._journal, round_number, "compact", FAST)
        entries = _entries(summary, older)
        if focus:
            entries.append(("The user wants the summary to keep this above all:", focus))
        if shorter := await summarise(self._calls, reporter, "compact_conversation", entries, tokens // 2):
            self._transcript.summarised(shorter, older)
            return _joined(shorter, latest)
        if focus is not None:
            message = "The conversation could not be summarised. The next run will try again."
            self._journal.emit(Warned("NOT_SUMMARISED", message))
        return None


def _entries(summary: str, turns: Sequence[Turn]) -> list[tuple[str, str]]:
    entries = [("Earlier:", summary)] if summary else []
    for turn in turns:
        entries.append(("User:", "\n".join([turn.goal, *map(follow_up, turn.follow_ups)])))
        for question, answer in turn.questions:
            entries += [
                ("Assistant asked:", question),
                ("User:", answer or "(The run ended before an answer.)"),
            ]
        entries.append(("Assistant:", turn.answer or f"(no answer: the run was {turn.status})"))
        if turn.changed:
            entries.append(("Files that this run changed:", turn.changed))
        if turn.undone:
            entries.append(("The user has since undone this run's changes to these files:", turn.undone))
        if turn.held:
            entries.append(("This run ended with changes that had not reached these files:", turn.held))
    return entries


def _joined(summary: str, turns: Sequence[Turn]) -> str:
    return "\n".join(f"{speaker} {text}" for speaker, text in _entries(summary, turns))
