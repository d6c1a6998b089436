"""A step's messages, kept within its model's budget."""

import json
from collections.abc import Awaitable, Callable

from dagtui.engine.prompts.truncation import cut, cut_evenly, fitted
from dagtui.messages import Message
from dagtui.models.tokens import estimate, estimate_message

Summariser = Callable[[list[tuple[str, str]], int], Awaitable[str | None]]


class Turns:
    """The opening brief, a summary of older turns, and the recent turns.

    A turn is a reply with the results of its calls, so that no call is ever parted from its result.
    What the user said mid-step is never summarised.
    """

    def __init__(self, opening: tuple[Message, ...]) -> None:
        self._opening = list(opening)
        self._summary = ""
        self._recent: list[list[Message]] = []
        self._size = _size(self._opening)

    @property
    def messages(self) -> tuple[Message, ...]:
        summary = [Message.of("user", f"Your work so far:\n{self._summary}")] if self._summary else []
        return (*self._opening, *summary, *(message for turn in self._recent for message in turn))

    @property
    def size(self) -> int:
        return self._size

    def reopen(self, opening: tuple[Message, ...]) -> None:
        """Put a shorter brief in the place of the first."""
        self._opening[: len(opening)] = opening
        self._size = _size(list(self.messages))

    def add(self, *turn: Message) -> None:
        self._recent.append(list(turn))
        self._size += _size(list(turn))

    async def fit(self, tokens: int, summarise: Summariser) -> None:
        if self._size <= tokens:
            return
        self._opening += [turn[0] for turn in self._recent if turn[0].role == "user"]
        turns = [turn for turn in self._recent if turn[0].role != "user"]
        room = tokens - _size(self._opening) - 32
        # The latest turn stays as it is, unless the model's own part of it is what does not fit.
        keep_latest = bool(turns) and estimate_message(turns[-1][0]) + 32 * len(turns[-1]) < room // 2
        older, latest = (turns[:-1], turns[-1]) if keep_latest else (turns, [])
        share = max(room // 4, min(room // 2, room - _size(latest)))
        summary = self._summary
        if older:
            entries = [("Before:", summary)] * bool(summary) + [entry for t in older for entry in _entries(t)]
            task = ("The task, for reference:", self._opening[1].text[-2000:])
            summary = await summarise([task, *entries], share) or fitted(entries, share)
        self._summary = summary and cut(summary, share)
        self._recent = [_cut_results(latest, room - estimate(self._summary))] if latest else []
        self._size = _size(list(self.messages))


def _size(messages: list[Message]) -> int:
    return sum(map(estimate_message, messages))


def _entries(turn: list[Message]) -> list[tuple[str, str]]:
    entries = [("Said:", turn[0].text)] if turn[0].text else []
    for result in turn[1:]:
        assert result.answers
        arguments = json.dumps(result.answers.arguments, ensure_ascii=False)
        entries.append((f"Called {result.answers.name} {arguments[:200]}, which gave:", result.text))
    return entries


def _cut_results(turn: list[Message], tokens: int) -> list[Message]:
    reply, *results = turn
    room = tokens - _size([reply, *(result.with_text("") for result in results)])
    texts = cut_evenly([result.text for result in results], room, "[Truncated: ask for less at a time]")
    return [reply, *(result.with_text(text) for result, text in zip(results, texts, strict=True))]
