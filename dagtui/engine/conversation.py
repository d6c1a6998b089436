"""The earlier turns of a conversation, as the planner is given them."""

from collections.abc import Awaitable, Callable, Sequence

from dagtui.engine.calls import Reporter
from dagtui.engine.context import tail
from dagtui.engine.scope import RunScope, follow_up
from dagtui.engine.summary import summarise
from dagtui.history.store import Turn
from dagtui.models.tokens import estimate
from dagtui.settings.schema import FAST

SUMMARISE_PAST = 16_000
CHARACTERS_KEPT = 20_000
NEWEST_TURNS_SUMMARISED = 100

EarlierTurns = Callable[[], Awaitable[Sequence[Turn]]]


class Conversation:
    def __init__(self, scope: RunScope, earlier: EarlierTurns) -> None:
        self._scope = scope
        self._earlier = earlier
        self._shortened: str | None = None

    async def so_far(self, tokens: int, round_number: int) -> str:
        """Give the earlier turns within so many tokens. A run pays for one summary at most."""
        tokens = max(0, min(tokens, SUMMARISE_PAST))
        if self._shortened is None:
            turns = await self._entries()
            whole = _joined(turns)
            if estimate(whole) <= tokens:
                return _introduced(whole)
            reporter = Reporter(self._scope.journal, round_number, "compact", FAST)
            summary = await summarise(
                self._scope.calls, reporter, "compact_conversation", turns[-NEWEST_TURNS_SUMMARISED:], tokens
            )
            self._shortened = summary or whole[-CHARACTERS_KEPT:]
        return _introduced(tail(self._shortened, tokens))

    async def latest(self, tokens: int) -> str:
        """Give the end of the earlier turns, with no model call."""
        return _introduced(tail(_joined(await self._entries())[-CHARACTERS_KEPT:], tokens))

    async def _entries(self) -> list[tuple[str, str]]:
        entries = []
        for turn in await self._earlier():
            entries.append(("User:", "\n".join([turn.goal, *map(follow_up, turn.follow_ups)])))
            entries.append(("Assistant:", turn.answer or f"(no answer: the run was {turn.status})"))
        return entries


def _joined(entries: list[tuple[str, str]]) -> str:
    return "\n".join(f"{speaker} {text}" for speaker, text in entries)


def _introduced(text: str) -> str:
    return f"Previous conversation: {text}" if text else ""
