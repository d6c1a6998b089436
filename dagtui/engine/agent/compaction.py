"""An agent's messages, kept within its model's context window."""

import json
from collections.abc import Awaitable, Callable, Sequence
from itertools import takewhile
from typing import Protocol

from dagtui.engine.prompts.truncation import cut, cut_evenly, fitted
from dagtui.messages import Message
from dagtui.models.tokens import estimate, estimate_message
from dagtui.redaction import first_characters

# Takes headed texts and a number of tokens. Gives their summary, or None if it cannot make one.
Summariser = Callable[[list[tuple[str, str]], int], Awaitable[str | None]]
# A model's reply with what answered it, which are never parted.
Turn = list[Message]

OPENING = 2  # The system prompt and the task come first, and are never summarised.
FROM_THE_USER = "[User "
_TRIMMED = "[The rest of this old result was removed to make room. Call again if you need it.]"
_START_KEPT = 200  # characters
_TRIMMED_TO, _TRIMMED_ENOUGH = 0.6, 0.8  # shares of the budget
_SUMMARY = "Your work so far:\n"


class Recorder(Protocol):
    def added(self, message: Message) -> None: ...

    def replaced(self, messages: tuple[Message, ...]) -> None: ...


class ContextWindow:
    """The messages of the next request. Each change to them is told to the `recorder`, if there is one."""

    def __init__(self, messages: Sequence[Message], recorder: Recorder | None = None) -> None:
        self._messages = list(messages)
        self._recorder = recorder
        self.size = _size(messages)

    @property
    def messages(self) -> tuple[Message, ...]:
        return tuple(self._messages)

    def add(self, message: Message) -> None:
        self._messages.append(message)
        self.size += estimate_message(message)
        if self._recorder:
            self._recorder.added(message)

    def replace_opening(self, opening: Sequence[Message]) -> None:
        self._replace([*opening, *self._messages[OPENING:]])

    async def fit(self, tokens: int, summarise: Summariser) -> None:
        """Shorten the messages if they take more than so many tokens.

        The oldest tool results lose their bulk first, which costs no model call. Each change spoils the
        provider's cache, so it has to free enough room for many turns. If it does not, turns are summarised.
        """
        if self.size <= tokens:
            return
        trimmed = _trimmed(self._messages, self.size - int(tokens * _TRIMMED_TO))
        if _size(trimmed) <= tokens * _TRIMMED_ENOUGH:
            self._replace(trimmed)
        else:
            self._replace(await _summarised(self._messages, tokens, summarise))

    def _replace(self, messages: Sequence[Message]) -> None:
        # Providers sign reasoning together with all that comes before it, and refuse it after a change.
        self._messages = [message.without_reasoning() for message in messages]
        self.size = _size(self._messages)
        if self._recorder:
            self._recorder.replaced(self.messages)


def was_trimmed(result: Message) -> bool:
    return result.text.endswith(_TRIMMED)


def _trimmed(messages: Sequence[Message], surplus: int) -> list[Message]:
    """Cut the tool results before the last turn to their start, oldest first, to free so many tokens."""
    trimmed = list(messages)
    last_turn = max((place for place, each in enumerate(messages) if each.role == "assistant"), default=0)
    for place, message in enumerate(messages[:last_turn]):
        if (
            surplus > 0
            and (call := message.answers)
            and (len(message.text) > 2 * _START_KEPT or message.images)
        ):
            trimmed[place] = Message.result(call, f"{message.text[:_START_KEPT]}\n{_TRIMMED}")
            surplus -= estimate_message(message) - estimate_message(trimmed[place])
    return trimmed


async def _summarised(messages: Sequence[Message], tokens: int, summarise: Summariser) -> list[Message]:
    """Keep the opening and what the user said, then a summary of the older turns, then the latest turn."""
    # What the user has just said stays at the end, or the model would have nothing to reply to.
    unanswered = list(takewhile(_is_from_the_user, reversed(messages[OPENING:])))[::-1]
    kept, summary, turns = _take_apart(messages[: len(messages) - len(unanswered)])
    room = tokens - _size([*kept, *unanswered]) - 32
    # The latest turn stays as it is, unless the model's own part of it is what does not fit.
    keep_latest = bool(turns) and estimate_message(turns[-1][0]) + 32 * len(turns[-1]) < room // 2
    older, latest = (turns[:-1], turns[-1]) if keep_latest else (turns, [])
    share = max(room // 4, min(room // 2, room - _size(latest)))
    if older:
        entries = [("Before:", summary)] if summary else []
        entries += [entry for turn in older for entry in _entries(turn)]
        task = ("The task, for reference:", kept[1].text[-2000:])
        summary = await summarise([task, *entries], share) or fitted(entries, share)
    if summary := cut(summary, share):
        kept.append(Message.of("user", _SUMMARY + summary))
    return kept + (_with_results_cut(latest, room - estimate(summary)) if latest else []) + unanswered


def _is_from_the_user(message: Message) -> bool:
    return message.role == "user" and message.text.startswith(FROM_THE_USER)


def _take_apart(messages: Sequence[Message]) -> tuple[list[Message], str, list[Turn]]:
    """Give the messages that are always kept, the last summary, and the turns."""
    kept, summary = list(messages[:OPENING]), ""
    turns: list[Turn] = []
    for message in messages[OPENING:]:
        if _is_from_the_user(message):
            kept.append(message)
        elif message.role == "user" and message.text.startswith(_SUMMARY):
            summary = message.text.removeprefix(_SUMMARY)
        elif message.role == "assistant" or not turns:
            turns.append([message])
        else:
            turns[-1].append(message)
    return kept, summary, turns


def _size(messages: Sequence[Message]) -> int:
    return sum(map(estimate_message, messages))


def _entries(turn: Turn) -> list[tuple[str, str]]:
    entries = []
    for message in turn:
        if call := message.answers:
            arguments = json.dumps(call.arguments, ensure_ascii=False)
            entries.append(
                (f"Called {call.name} {first_characters(arguments, 200)}, which gave:", message.text)
            )
        elif message.text:
            entries.append(("Said:" if message.role == "assistant" else "Was told:", message.text))
    return entries


def _with_results_cut(turn: Turn, tokens: int) -> Turn:
    reply, *results = turn
    room = tokens - _size([reply, *(result.with_text("") for result in results)])
    texts = cut_evenly([result.text for result in results], room, "[Truncated: ask for less at a time]")
    return [reply, *(result.with_text(text) for result, text in zip(results, texts, strict=True))]
