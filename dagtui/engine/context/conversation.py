"""The earlier turns of a conversation, as the planner is given them."""

from collections.abc import Sequence

from dagtui.engine.context.summary import summarise
from dagtui.engine.context.transcript import Transcript
from dagtui.engine.model_calls import Reporter
from dagtui.engine.prompts.truncation import tail
from dagtui.engine.scope import RunScope
from dagtui.history.store import Turn
from dagtui.models.tokens import estimate
from dagtui.settings.schema import FAST
from dagtui.state.run import follow_up

SUMMARISE_PAST = 16_000
CHARACTERS_KEPT = 20_000
SHORTEST_SUMMARY = 100  # tokens


class Conversation:
    """A summary of the older turns, once they are too many, and the later ones word for word."""

    def __init__(self, scope: RunScope, transcript: Transcript) -> None:
        self._scope = scope
        self._transcript = transcript
        self._tried_summary = False

    async def so_far(self, tokens: int, round_number: int) -> str:
        """Give the earlier turns within so many tokens. A run pays for one summary at most."""
        tokens = max(0, min(tokens, SUMMARISE_PAST))
        summary, turns = await self._transcript.before(self._scope.state.id)
        if estimate(whole := _joined(summary, turns)) <= tokens:
            return _introduced(whole)
        if not self._tried_summary and tokens >= 2 * SHORTEST_SUMMARY:
            # The last turn is what "shorter, please" refers to, so it stays as it is if it can.
            latest = turns[-1:] if estimate(_joined("", turns[-1:])) <= tokens // 3 else []
            older = turns[: len(turns) - len(latest)]
            reporter = Reporter(self._scope.journal, round_number, "compact", FAST)
            shorter = await summarise(
                self._scope.calls, reporter, "compact_conversation", _entries(summary, older), tokens // 2
            )
            self._tried_summary = True
            if shorter:
                self._transcript.summarised(shorter, older)
                return _introduced(_joined(shorter, latest))
        return await self.latest(tokens)

    async def latest(self, tokens: int) -> str:
        """Give the end of the earlier turns, with no model call."""
        summary, turns = await self._transcript.before(self._scope.state.id)
        return _introduced(tail(_joined(summary, turns)[-CHARACTERS_KEPT:], tokens))


def _entries(summary: str, turns: Sequence[Turn]) -> list[tuple[str, str]]:
    entries = [("Earlier:", summary)] if summary else []
    for turn in turns:
        entries.append(("User:", "\n".join([turn.goal, *map(follow_up, turn.follow_ups)])))
        entries.append(("Assistant:", turn.answer or f"(no answer: the run was {turn.status})"))
    return entries


def _joined(summary: str, turns: Sequence[Turn]) -> str:
    return "\n".join(f"{speaker} {text}" for speaker, text in _entries(summary, turns))


def _introduced(text: str) -> str:
    return f"Previous conversation: {text}" if text else ""
