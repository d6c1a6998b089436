"""Find an English clause's verb, and the type that it gives the clause."""

from collections.abc import Iterator
from functools import cache

from msgspec import Struct
from msgspec.structs import replace

from dagtui.plan.rules.sentences import Sentence
from dagtui.plan.rules.vocabulary import MAX_LOOKAHEAD, Phrases, data, phrases, type_of, verbs


def english(name: str) -> Phrases:
    return phrases("english", name)


@cache
def _verb_phrases() -> Phrases:
    return Phrases(verb for verb in verbs() if verb.isascii())


class Verb(Struct, frozen=True):
    """A verb whose words stop before index `end`. A passive verb's `subject` is used as its object."""

    name: str
    end: int
    subject: tuple[str, ...] = ()
    is_gerund: bool = False


class Subordinate(Struct, frozen=True):
    """A clause whose own words begin at `start`, after a subordinator of this `kind`."""

    kind: str
    start: int
    verb: Verb


def skip_lead_ins(sentence: Sentence, index: int) -> int:
    for _ in range(5):
        length = english("lead_ins").at(sentence.words, index)
        # A helping verb is skipped only before a verb: in "try fixing it", but not in "try the fix".
        if not length and sentence.word(index) in english("helping_verbs"):
            length = int(verb_at(sentence, index + 1, inflected=True) is not None)
        index += length
    return index


def main_verb(sentence: Sentence, start: int) -> Verb | None:
    head = skip_lead_ins(sentence, start)
    return verb_at(
        sentence, head, inflected=head > start and sentence.word(head - 1) in english("before_gerunds")
    )


def subordinate_at(sentence: Sentence, index: int) -> Subordinate | None:
    """Recognise "after checking" or "once you have checked"."""
    for kind in ("after", "before", "when", "while"):
        if length := english(kind).at(sentence.words, index):
            verb = _subordinate_verb(sentence, index, index + length, kind)
            return Subordinate(kind, index + length, verb) if verb else None
    return None


def _subordinate_verb(sentence: Sentence, index: int, start: int, kind: str) -> Verb | None:
    subject = english("subjects").at(sentence.words, start)
    if subject or sentence.word(start).endswith("ing"):
        verb, after = verb_at(sentence, start + subject, inflected=True), start + subject + 1
        is_unknown = not subject and sentence.word(after) in english("determiners")
        return verb or (Verb(sentence.words[start], after, is_gerund=True) if is_unknown else None)
    # With no earlier clause to bring it about, "once the tests pass" is work to do, not only a condition.
    stands_alone = (
        sentence.is_first and index < MAX_LOOKAHEAD and {"and", "then"}.isdisjoint(sentence.words[:index])
    )
    if stands_alone and kind == "after" and min(sentence.commas, default=index) >= index:
        return _state_verb(sentence, start + 1)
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
    for base in _bases(word) if inflected else (word, word.removeprefix("re-"), word.removeprefix("auto-")):
        if (
            rest[:1] in (["it"], ["them"])
            and (name := " ".join([base, *rest[1:2]])) in verbs()
            and name != base
        ):
            return Verb(name, index + 3, is_gerund=word.endswith("ing"))  # As in "speed it up".
        if length := _verb_phrases().at([base, *rest], 0):
            name = " ".join([base, *rest][:length])
            # These are verbs only with the right object: "do a lint check".
            if name not in english("only_with_article") or sentence.word(index + 1) in english("articles"):
                return Verb(name, index + length, is_gerund=word.endswith("ing") and base != word)
    return None


def _bases(word: str) -> tuple[str, ...]:
    stem = word.removesuffix("ing") if word.endswith("ing") else word.removesuffix("ed")
    if stem == word:
        return (data("english")["irregular"].get(word, word),)
    return word, stem, stem + "e", stem[:-1], stem[:-1] + "y"


def clause_type(sentence: Sentence, start: int, end: int, verb: Verb | None) -> str | None:
    """Type the clause from `start` to `end` by its main verb, else by its form or its other words."""
    if verb is None:
        start = skip_lead_ins(sentence, start)
        if english("questions_that_explore").at(sentence.words, start):
            return "explore"
        if sentence.asks or sentence.word(start) in english("questions"):
            return "analyze"
        # With no main verb, any other verb is the best sign left: "npm test", "the header needs fixing".
        others = [
            found
            for index in range(start, min(end, start + 2 * MAX_LOOKAHEAD))
            if sentence.word(index - 1) not in english("articles")
            and (
                found := verb_at(
                    sentence, index, inflected=sentence.word(index - 1) in english("before_gerunds")
                )
            )
        ]
        if not others:
            return None
        verb = min(
            others,
            key=lambda other: not (other.is_gerund or sentence.word(other.end) in english("determiners")),
        )
    return type_of(verb.name, verb.subject or list(_object(sentence, verb, end)))


def _object(sentence: Sentence, verb: Verb, end: int) -> Iterator[str]:
    for index in range(verb.end, min(end, verb.end + MAX_LOOKAHEAD)):
        word = sentence.words[index]
        states_a_purpose = word == "to" and verb_at(sentence, index + 1)
        if index > verb.end and (word in english("object_ends") or states_a_purpose):
            return
        yield word + "," * (index in sentence.commas and index + 1 < end)
