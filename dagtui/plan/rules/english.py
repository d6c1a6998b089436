"""Split an English sentence into typed clauses."""

from collections.abc import Iterator
from dataclasses import dataclass

from dagtui.plan.rules.clause import Clause, Link
from dagtui.plan.rules.english_verbs import (
    Verb,
    clause_type,
    english,
    past_lead_ins,
    subordinate_verb,
    verb_at,
)
from dagtui.plan.rules.sentences import Sentence
from dagtui.plan.rules.vocabulary import REACH, type_of

_JOINERS = (
    ("earlier", Link.EARLIER),
    ("then", Link.THEN),
    ("beside", Link.BESIDE),
    ("and", Link.AND),
    ("then_before_verb", Link.THEN),
)
# The link that each makes when it follows its main clause, and when its main clause follows it.
_SUBORDINATORS = {
    "after": (Link.EARLIER, Link.THEN),
    "once": (Link.EARLIER, Link.THEN),
    "when": (Link.EARLIER, Link.THEN),
    "before": (Link.THEN, Link.AND),
    "while": (Link.BESIDE, Link.BESIDE),
}


@dataclass
class _Opening:
    """Where a clause starts. `leads` is the subordinator of one that stands before its main clause."""

    start: int
    link: Link
    verb: Verb | None
    leads: str = ""
    subordinate: bool = False


def is_aside(sentence: Sentence) -> bool:
    start = past_lead_ins(sentence, 0)
    if english("prohibitions").at(sentence.words, start):
        return not any(_verb_follows(sentence, comma + 1) for comma in sentence.commas)
    opens_as_one = start == len(sentence.words) or english("asides").at(sentence.words, start)
    return bool(opens_as_one) and len(list(clauses(sentence))) == 1


def opens_with_verb(sentence: Sentence) -> bool:
    return _first_opening(sentence).verb is not None


def clauses(sentence: Sentence) -> Iterator[Clause]:
    current = _first_opening(sentence)
    index = current.start + 1
    while index < len(sentence.words):
        following = _next_opening(sentence, current, index) if index >= _past_verb(current) else None
        if following is None:
            index += 1
            continue
        if current.verb is None and _only_sets_the_scene(sentence, current.start):
            # "If they fail, fix them" is one clause, and its verb is the one after the comma.
            current.verb = following.verb
        else:
            yield _clause(sentence, current, index)
            current = following
        index = following.start + 1
    yield _clause(sentence, current, len(sentence.words))


def _past_verb(opening: _Opening) -> int:
    return opening.verb.end if opening.verb else 0


def _first_opening(sentence: Sentence) -> _Opening:
    start, link = _past_joiners(sentence, 0)
    if start == len(sentence.words):
        start = 0
    return _opening(sentence, start, link or Link.AND)


def _opening(sentence: Sentence, start: int, link: Link) -> _Opening:
    if verb := subordinate_verb(sentence, start):
        return _Opening(start + 1, link, verb, leads=sentence.words[start], subordinate=True)
    if english("conditions").at(sentence.words, start) and link is Link.AND:
        link = Link.THEN
    head = past_lead_ins(sentence, start)
    return _Opening(start, link, verb_at(sentence, head, inflected=sentence.word(head - 1) == "by"))


def _next_opening(sentence: Sentence, current: _Opening, index: int) -> _Opening | None:
    """Give the clause that starts if the current one ends before `index`."""
    after_comma = index - 1 in sentence.commas
    start, link = _past_joiners(sentence, index)
    if start == len(sentence.words):
        return None
    trails = link is None and not (after_comma and _main_clause_follows(sentence, index))
    if trails and (verb := subordinate_verb(sentence, index)):
        if _describes_a_symptom(sentence, current, index):
            return None
        return _Opening(index + 1, _SUBORDINATORS[sentence.words[index]][0], verb, subordinate=True)
    if link is None and not after_comma:
        # "After fixing it run the tests" needs no comma.
        verb = verb_at(sentence, index) if current.leads else None
        surely = verb and sentence.word(verb.end) in english("determiners")
        if not surely or sentence.word(index - 1) in english("auxiliaries"):
            return None
    verb = verb_at(sentence, start, inflected=True)
    if current.subordinate and verb and sentence.words[start].endswith("ing") and link in (None, Link.AND):
        return _Opening(start, Link.ALONG, verb, leads=current.leads, subordinate=True)
    following = _opening(sentence, start, link or Link.AND)
    if not _is_clause(sentence, current, index, following):
        return None
    if current.leads:
        following.link = _SUBORDINATORS[current.leads][1]
    return following


def _describes_a_symptom(sentence: Sentence, current: _Opening, index: int) -> bool:
    """Tell "why it crashes after installing" from an order of work."""
    earlier = sentence.words[max(current.start, index - REACH) : index]
    if current.verb is None or sentence.words[index] == "when" or "why" in earlier:
        return True
    return any(word in english("symptoms") for word in earlier[-2:])


def _is_clause(sentence: Sentence, current: _Opening, index: int, following: _Opening) -> bool:
    joiners = sentence.words[index : following.start]
    joined = index - 1 in sentence.commas or "and" in joiners
    if following.subordinate or english("then").within(joiners) or english("earlier").within(joiners):
        return True
    if english("conditions").at(sentence.words, following.start):
        return _main_clause_follows(sentence, following.start)
    if following.link is Link.BESIDE:
        return following.verb is not None and (
            joined or sentence.word(following.verb.end) in english("determiners")
        )
    if following.verb is None:
        if sentence.asks and sentence.word(following.start) in ("why", "how", "where", "what"):
            return current.verb is None and "and" in joiners
        return "and" in joiners and (
            _is_unknown_verb(sentence, following.start) or _has_scene_then_verb(sentence, following.start)
        )
    if following.link is Link.THEN:
        return joined
    return not _continues_a_phrase(sentence, current, index) and not _is_noun(
        sentence, current, index, following.verb
    )


def _continues_a_phrase(sentence: Sentence, current: _Opening, index: int) -> bool:
    """Tell "how to install and run it" from two things to do."""
    if index - 1 in sentence.commas and not verb_at(sentence, index - 1):
        return False
    own = sentence.words[max(_past_verb(current), current.start, index - REACH) : index]
    if "how to" in " ".join(own):
        return True
    return len(own) >= 2 and own[-2] in english("auxiliaries") and verb_at(sentence, index - 1) is not None


def _is_noun(sentence: Sentence, current: _Opening, index: int, verb: Verb) -> bool:
    """Tell "the build and release process" from "fix it and release"."""
    before, after = sentence.word(index - 1), sentence.word(verb.end)
    last = verb.end - 1 in sentence.commas or not after
    if verb.name not in english("also_nouns") or (after in english("determiners") and not last):
        return False
    if current.verb is None or index == current.verb.end or current.leads:
        return False
    ends_a_list = index - 2 in sentence.commas
    if not after and not ends_a_list and type_of(verb.name, ()) in ("execute", "validate"):
        return False
    if before in english("also_nouns") or before in english("modifiers"):
        # "Run the build and deploy to staging" goes on as a verb does.
        return after not in ("to", "on", "with") and not (last and _verb_follows(sentence, verb.end))
    if last or after in ("and", "or"):
        return not _verb_follows(sentence, verb.end)
    return after in english("heads") and verb.name not in (
        "update",
        "create",
        "delete",
        "write",
        "check",
        "edit",
    )


def _verb_follows(sentence: Sentence, index: int) -> bool:
    return verb_at(sentence, _past_joiners(sentence, index)[0]) is not None


def _is_unknown_verb(sentence: Sentence, index: int) -> bool:
    word = sentence.words[index]
    is_small = (
        word in english("prepositions") or word in english("determiners") or word in english("questions")
    )
    plain = word.isalpha() and not word.endswith(("s", "ed", "ing", "ly")) and index not in sentence.commas
    return plain and not is_small and sentence.word(index + 1) in ("the", "it", "them", "a", "an")


def _has_scene_then_verb(sentence: Sentence, index: int) -> bool:
    """Recognise "and for each one, write a test"."""
    return (
        sentence.word(index) in english("prepositions")
        and index - 2 in sentence.commas
        and _main_clause_follows(sentence, index)
    )


def _only_sets_the_scene(sentence: Sentence, start: int) -> bool:
    start = past_lead_ins(sentence, start)
    return sentence.word(start) in english("prepositions") or bool(
        english("conditions").at(sentence.words, start)
    )


def _main_clause_follows(sentence: Sentence, start: int) -> bool:
    for index in range(start + 2, min(start + REACH, len(sentence.words))):
        if index - 1 in sentence.commas or sentence.words[index] == "then":
            return (
                verb_at(sentence, past_lead_ins(sentence, index + (sentence.words[index] == "then")))
                is not None
            )
    return sentence.word(start - 1) == "and"


def _past_joiners(sentence: Sentence, index: int) -> tuple[int, Link | None]:
    """Skip joining words, and give the strongest link that they make."""
    link = None
    for _ in range(4):
        for name, made in _JOINERS:
            length = english(name).at(sentence.words, index)
            if length and (
                name != "then_before_verb" or verb_at(sentence, past_lead_ins(sentence, index + length))
            ):
                index += length
                link = made if link in (None, Link.AND) else link
                break
        else:
            break
    return index, link


def _clause(sentence: Sentence, opening: _Opening, end: int) -> Clause:
    link = opening.link
    if link is Link.AND and english("then_at_end").ends(sentence.words[opening.start : end]):
        link = Link.THEN
    postponed = opening.leads == "before" and link is not Link.ALONG and end < len(sentence.words)
    return Clause(
        [sentence.text(opening.start, end)],
        clause_type(sentence, opening.start, end, opening.verb),
        link,
        postponed,
    )
