"""Find an English clause's verb, and the type that it gives the clause."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache

from dagtui.plan.rules.sentences import Sentence
from dagtui.plan.rules.vocabulary import REACH, Phrases, data, phrases, type_of, verbs


def english(name: str) -> Phrases:
    return phrases("english", name)


@cache
def _verb_phrases() -> Phrases:
    return Phrases(verbs())


@dataclass(frozen=True)
class Verb:
    """`subject` stands for the object of a passive verb."""

    name: str
    end: int
    subject: tuple[str, ...] = ()


def past_lead_ins(sentence: Sentence, index: int) -> int:
    for _ in range(4):
        index += english("lead_ins").at(sentence.words, index)
    return index


def subordinate_verb(sentence: Sentence, index: int) -> Verb | None:
    """Give the verb of "after checking" or "once you have checked"."""
    if sentence.word(index) not in ("after", "once", "when", "before", "while"):
        return None
    subject = english("subjects").at(sentence.words, index + 1)
    if subject or sentence.word(index + 1).endswith("ing"):
        return verb_at(sentence, index + 1 + subject, inflected=True)
    # With no earlier clause to bring it about, "once the tests pass" is work to do, not only a condition.
    stands_alone = sentence.is_first and index < REACH and {"and", "then"}.isdisjoint(sentence.words[:index])
    if (
        stands_alone
        and sentence.word(index) in ("after", "once")
        and min(sentence.commas, default=index) >= index
    ):
        return _state_verb(sentence, index + 2)
    return None


def _state_verb(sentence: Sentence, start: int) -> Verb | None:
    for index in range(start, start + 4):
        if length := english("passing").at(sentence.words, index):
            return Verb("check", index + length)
        if length := english("passives").at(sentence.words, index):
            verb = verb_at(sentence, index + length, inflected=True)
            return verb and replace(verb, subject=tuple(sentence.words[start - 1 : index]))
    return None


def verb_at(sentence: Sentence, index: int, *, inflected: bool = False) -> Verb | None:
    word, rest = sentence.word(index).strip("*:"), sentence.words[index + 1 : index + 4]
    for base in _bases(word) if inflected else (word, word.removeprefix("re-")):
        if (
            rest[:1] in (["it"], ["them"])
            and (name := " ".join([base, *rest[1:2]])) in verbs()
            and name != base
        ):
            return Verb(name, index + 3)  # "speed it up"
        if length := _verb_phrases().at([base, *rest], 0):
            name = " ".join([base, *rest][:length])
            # These are verbs only with the right object: "do a lint check".
            if name not in ("do", "file") or sentence.word(index + 1) in ("a", "an", "the"):
                return Verb(name, index + length)
    return None


def _bases(word: str) -> tuple[str, ...]:
    stem = word.removesuffix("ing") if word.endswith("ing") else word.removesuffix("ed")
    if stem == word:
        return (data("english")["irregular"].get(word, word),)
    return word, stem, stem + "e", stem[:-1], stem[:-1] + "y"


def clause_type(sentence: Sentence, start: int, end: int, verb: Verb | None) -> str | None:
    """Type the clause from `start` to `end` by its main verb, else by its form or its other words."""
    if verb is None:
        start = past_lead_ins(sentence, start)
        if english("questions_that_explore").at(sentence.words, start):
            return "explore"
        if sentence.asks or sentence.word(start) in english("questions"):
            return "analyze"
        # With no main verb, any other verb is the best sign left: "npm test", "the header needs fixing".
        others = [
            found
            for index in range(start, min(end, start + 2 * REACH))
            if sentence.word(index - 1) not in ("the", "a", "an", "my", "our")
            and (
                found := verb_at(sentence, index, inflected=sentence.word(index - 1) in ("needs", "be", "by"))
            )
        ]
        if not others:
            return None
        verb = min(others, key=lambda other: sentence.word(other.end) not in english("determiners"))
    return type_of(verb.name, verb.subject or list(_object(sentence, verb, end)))


def _object(sentence: Sentence, verb: Verb, end: int) -> Iterator[str]:
    for index in range(verb.end, min(end, verb.end + REACH)):
        word = sentence.words[index]
        states_a_purpose = word == "to" and verb_at(sentence, index + 1)
        if index > verb.end and (word in english("object_ends") or states_a_purpose):
            return
        yield word + "," * (index in sentence.commas and index + 1 < end)
