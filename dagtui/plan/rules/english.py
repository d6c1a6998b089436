"""Split an English sentence into typed clauses."""

from collections.abc import Iterator

from msgspec import Struct

from dagtui.plan.rules.clause import Clause, Link
from dagtui.plan.rules.english_phrases import (
    continues_a_phrase,
    describes_a_symptom,
    is_noun,
    is_statement,
    is_unknown_verb,
    main_clause_follows,
    sets_the_scene,
    skip_joiners,
    verb_follows,
)
from dagtui.plan.rules.english_verbs import (
    Verb,
    clause_type,
    english,
    main_verb,
    skip_lead_ins,
    subordinate_at,
    verb_at,
)
from dagtui.plan.rules.sentences import Sentence

# For each kind of subordinate clause: its own link when it follows its main clause, and the main clause's
# link when the main clause comes second.
_LINKS = {
    "after": (Link.EARLIER, Link.THEN),
    "when": (Link.EARLIER, Link.THEN),
    "before": (Link.THEN, Link.AND),
    "while": (Link.BESIDE, Link.BESIDE),
}


class _Opening(Struct):
    """The start of a clause. If it comes before its main clause, `leads` is its kind, such as "after"."""

    start: int
    link: Link
    verb: Verb | None
    leads: str = ""
    subordinate: bool = False


def is_aside(sentence: Sentence) -> bool:
    """Tell whether a sentence asks for no work: a caution, a courtesy or a statement of fact."""
    start = skip_lead_ins(sentence, 0)
    if english("prohibitions").at(sentence.words, start):
        return not any(verb_follows(sentence, comma + 1) for comma in sentence.commas)
    if start == len(sentence.words) or english("asides").at(sentence.words, start):
        return len(list(clauses(sentence))) == 1
    return is_statement(sentence, 0) and all(opening.verb is None for opening, _ in _spans(sentence))


def opens_with_verb(sentence: Sentence) -> bool:
    return _first_opening(sentence).verb is not None


def clauses(sentence: Sentence) -> Iterator[Clause]:
    for opening, end in _spans(sentence):
        yield _clause(sentence, opening, end)


def _spans(sentence: Sentence) -> Iterator[tuple[_Opening, int]]:
    current = _first_opening(sentence)
    index = current.start + 1
    while index < len(sentence.words):
        past_verb = current.verb is None or index >= current.verb.end
        following = _next_opening(sentence, current, index) if past_verb else None
        if following is None:
            index += 1
            continue
        if current.verb is None and sets_the_scene(sentence, current.start):
            # "If they fail, fix them" is one clause, and its verb is the one after the comma.
            current.verb = following.verb
        else:
            yield current, index
            current = following
        index = following.start + 1
    yield current, len(sentence.words)


def _first_opening(sentence: Sentence) -> _Opening:
    start, link = skip_joiners(sentence, 0)
    opening = _opening(sentence, 0 if start == len(sentence.words) else start, link or Link.AND)
    if not opening.subordinate and is_statement(sentence, opening.start):
        opening.verb = None
    return opening


def _opening(sentence: Sentence, start: int, link: Link) -> _Opening:
    if found := subordinate_at(sentence, start):
        return _Opening(found.start, link, found.verb, leads=found.kind, subordinate=True)
    if (
        english("conditions").at(sentence.words, start)
        and link is Link.AND
        and not _asks_when(sentence, start)
    ):
        link = Link.THEN
    return _Opening(start, link, main_verb(sentence, start))


def _asks_when(sentence: Sentence, start: int) -> bool:
    return sentence.asks and sentence.word(start) == "when" and not main_clause_follows(sentence, start)


def _next_opening(sentence: Sentence, current: _Opening, index: int) -> _Opening | None:
    """Give the clause that starts if the current one ends before `index`."""
    after_comma = index - 1 in sentence.commas
    start, link = skip_joiners(sentence, index)
    if start == len(sentence.words):
        return None
    trails = link is None and not (after_comma and main_clause_follows(sentence, index))
    if trails and (found := subordinate_at(sentence, index)):
        if found.kind == "when" or describes_a_symptom(sentence, current.start, current.verb, index):
            return None
        return _Opening(found.start, _LINKS[found.kind][0], found.verb, subordinate=True)
    if link is None and not after_comma and not _runs_on(sentence, current, index):
        return None
    verb = verb_at(sentence, start, inflected=True)
    if verb and verb.is_gerund and current.verb and current.verb.is_gerund and link is not Link.EARLIER:
        along = current.subordinate and link in (None, Link.AND)
        made = Link.ALONG if along else link or Link.AND
        return _Opening(start, made, verb, leads=current.leads, subordinate=current.subordinate)
    following = _opening(sentence, start, link or Link.AND)
    if not _is_clause(sentence, current, index, following):
        return None
    if current.leads:
        following.link = _LINKS[current.leads][1]
    return following


def _runs_on(sentence: Sentence, current: _Opening, index: int) -> bool:
    """Recognise a main clause with no comma before it: "after fixing it run the tests"."""
    if current.verb is None and sentence.word(index) in ("please", "pls"):
        return main_verb(sentence, index) is not None
    waits_for_one = current.leads or (current.verb is None and current.link is Link.THEN)
    verb = verb_at(sentence, index) if waits_for_one else None
    before = sentence.word(index - 1)
    return bool(
        verb
        and sentence.word(verb.end) in english("determiners")
        and before not in english("auxiliaries")
        and before not in english("articles")
    )


def _is_clause(sentence: Sentence, current: _Opening, index: int, following: _Opening) -> bool:
    joiners = sentence.words[index : following.start]
    joined = index - 1 in sentence.commas or "and" in joiners
    if following.subordinate or english("then").within(joiners) or english("earlier").within(joiners):
        return True
    if english("conditions").at(sentence.words, following.start):
        return main_clause_follows(sentence, following.start)
    if following.link is Link.BESIDE:
        return following.verb is not None and (
            joined or sentence.word(following.verb.end) in english("determiners")
        )
    if following.verb is None:
        return "and" in joiners and _is_clause_with_no_known_verb(sentence, current, following.start)
    if following.link is Link.THEN:
        return joined
    if continues_a_phrase(sentence, current.start, current.verb, index, following.verb):
        return False
    return bool(current.leads) or not is_noun(sentence, current.verb, index, following.verb)


def _is_clause_with_no_known_verb(sentence: Sentence, current: _Opening, start: int) -> bool:
    if current.verb is None and sentence.word(start) in english("question_words"):
        return sentence.asks or sentence.word(current.start) in english("question_words")
    # "…, and for each one, write a test"
    has_scene = sentence.word(start) in english("prepositions") and start - 2 in sentence.commas
    return is_unknown_verb(sentence, start) or (has_scene and main_clause_follows(sentence, start))


def _clause(sentence: Sentence, opening: _Opening, end: int) -> Clause:
    link, words = opening.link, sentence.words[opening.start : end]
    if link is Link.AND and english("then_at_end").ends(words):
        link = Link.THEN
    elif link is Link.AND and opening.verb and english("earlier_at_end").ends(words):
        link = Link.EARLIER
    postponed = opening.leads == "before" and link is not Link.ALONG and end < len(sentence.words)
    type = clause_type(sentence, opening.start, end, opening.verb)
    return Clause([sentence.text(opening.start, end)], type, link, postponed)
