"""The planner's words, read from the TOML files beside this one."""

import re
import tomllib
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

FALLBACK_TYPE = "execute"
# How many words any rule looks ahead or back, which keeps planning linear.
MAX_LOOKAHEAD = 12


@cache
def data(name: str) -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name(f"{name}.toml").read_text(encoding="utf-8"))


def listed(text: str) -> list[str]:
    return [" ".join(entry.split()) for entry in text.split(",")]


class Phrases:
    """A set of phrases of one or more words."""

    def __init__(self, phrases: Iterable[str]) -> None:
        self._by_first_word: dict[str, list[list[str]]] = {}
        for words in sorted((phrase.split() for phrase in phrases), key=len, reverse=True):
            self._by_first_word.setdefault(words[0], []).append(words)

    def __contains__(self, word: str) -> bool:
        return [word] in self._by_first_word.get(word, ())

    def at(self, words: list[str], index: int) -> int:
        """Count the words of the longest phrase that starts at `index`: 0 if none does."""
        for phrase in self._by_first_word.get(words[index], ()) if index < len(words) else ():
            if words[index : index + len(phrase)] == phrase:
                return len(phrase)
        return 0

    def within(self, words: list[str]) -> bool:
        return any(self.at(words, index) for index in range(len(words)))

    def ends(self, words: list[str]) -> bool:
        return any(self.at(words[-length:], 0) == length for length in range(1, 5))


@cache
def phrases(language: str, name: str) -> Phrases:
    return Phrases(listed(data(language)[name]))


@cache
def verbs() -> dict[str, list[tuple[str, str]]]:
    """Give each verb's patterns in order, as a type and the expression that its object must match."""
    table: dict[str, list[tuple[str, str]]] = {}
    for pattern in data("patterns")["patterns"]:
        for verb in listed(pattern["verbs"]):
            table.setdefault(verb, []).append((pattern["type"], pattern.get("object", "")))
    return table


def type_of(verb: str, object_words: Sequence[str]) -> str:
    """Give the type of the first pattern that matches."""
    # Each word is cut short, so that no regular expression's cost grows with the goal.
    text = " ".join(word[-60:] for word in object_words)
    return next((type for type, object in verbs().get(verb, ()) if re.search(object, text)), FALLBACK_TYPE)
