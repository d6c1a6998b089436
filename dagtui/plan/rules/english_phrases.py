"""Rules that decide whether English words start a new clause or continue the present one."""

from dagtui.plan.rules.clause import Link
from dagtui.plan.rules.english_verbs import Verb, english, main_verb, skip_lead_ins, verb_at
from dagtui.plan.rules.sentences import Sentence
from dagtui.plan.rules.vocabulary import MAX_LOOKAHEAD, type_of

_JOINERS = (
    ("earlier", Link.EARLIER),
    ("then", Link.THEN),
    ("beside", Link.BESIDE),
    ("and", Link.AND),
    ("then_before_verb", Link.THEN),
)


def skip_joiners(sentence: Sentence, index: int) -> tuple[int, Link | None]:
    """Skip joining words, and give the strongest link that they make."""
    link = None
    for _ in range(4):
        for name, made in _JOINERS:
            length = english(name).at(sentence.words, index)
            if length and (name != "then_before_verb" or main_verb(sentence, index + length)):
                index += length
                link = made if link in (None, Link.AND) else link
                break
        else:
            break
    return index, link


def verb_follows(sentence: Sentence, index: int) -> bool:
    return verb_at(sentence, skip_joiners(sentence, index)[0]) is not None


def main_clause_follows(sentence: Sentence, start: int) -> bool:
    for index in range(start + 2, min(start + MAX_LOOKAHEAD, len(sentence.words))):
        if index - 1 in sentence.commas or sentence.words[index] == "then":
            return main_verb(sentence, index + (sentence.words[index] == "then")) is not None
    return sentence.word(start - 1) == "and"


def is_statement(sentence: Sentence, start: int) -> bool:
    """Recognise "the build is red", which gives the background to a request."""
    verb = main_verb(sentence, start)
    start = skip_lead_ins(sentence, start)
    if sentence.word(start) in english("questions") or english("conditions").at(sentence.words, start):
        return False
    if sentence.word(start) in english("prepositions") and (comma := _next_comma(sentence, start)):
        start, verb = skip_lead_ins(sentence, comma), main_verb(sentence, comma)
    words = sentence.words[start : _next_comma(sentence, start) or start + MAX_LOOKAHEAD]
    if not words or english("demands").within(words) or (sentence.asks and not sentence.commas):
        return False
    if verb:
        return _is_subject(sentence, verb)
    if words[0] in english("subjects_of_statements"):
        return True
    has_verb = english("finite").within(words) or any(word.endswith("ed") for word in words[1:3])
    return has_verb and not is_unknown_verb(sentence, start)


def _is_subject(sentence: Sentence, verb: Verb) -> bool:
    """Say whether a seeming verb is a subject, as in "build failed on main" but not "list failed jobs"."""
    if verb.name not in english("also_nouns") or verb.name in english("mostly_verbs"):
        return False
    for index in range(verb.end, verb.end + 3):
        word, after = sentence.word(index), sentence.word(index + 1)
        if word in english("determiners") or word in english("object_ends"):
            return False
        if word in english("trends") or (word in english("finite") and not word.endswith("ed")):
            return True
        if word in english("finite") and index == verb.end:
            return after in ("", "again") or after in english("prepositions")
        if word in english("prepositions"):
            return False
    return False


def _next_comma(sentence: Sentence, start: int) -> int | None:
    """Give the index of the word after the next comma, if that is near."""
    return next(
        (index + 1 for index in range(start, start + MAX_LOOKAHEAD) if index in sentence.commas), None
    )


def sets_the_scene(sentence: Sentence, start: int) -> bool:
    """Tell whether words with no verb of their own only prepare for the next: "in auth.py, …"."""
    first = skip_lead_ins(sentence, start)
    return bool(
        sentence.word(first) in english("prepositions")
        or english("conditions").at(sentence.words, first)
        or is_statement(sentence, start)
    )


def describes_a_symptom(sentence: Sentence, start: int, own: Verb | None, index: int) -> bool:
    """Say whether "after" or "before" describes a fault ("why it crashes after installing"), not an order."""
    earlier = sentence.words[max(start, index - MAX_LOOKAHEAD) : index]
    return own is None or "why" in earlier or any(word in english("symptoms") for word in earlier[-2:])


def continues_a_phrase(sentence: Sentence, start: int, own: Verb | None, index: int, verb: Verb) -> bool:
    """Say whether a verb continues the present phrase, as "run" does in "how to install and run it"."""
    before = sentence.words[max(own.end if own else start, index - MAX_LOOKAHEAD) : index]
    after, after_comma = sentence.word(verb.end), index - 1 in sentence.commas
    takes_up = after in english("pronouns") or sentence.words[verb.end - 1] in english("pronouns")
    if (
        "between" in before
        and "and" not in before
        and not after_comma
        and after not in english("determiners")
    ):
        return True
    if own is None and before and before[0] in english("questions"):
        return not (after_comma or takes_up or english("lead_ins").within(sentence.words[index : verb.end]))
    if own is None and is_statement(sentence, start):
        return (
            sentence.word(index) == "and"
            and not after_comma
            and not english("lead_ins").at(sentence.words, index + 1)
        )
    if english("modals").within(before[:-1]) and not takes_up and after not in english("articles"):
        return True
    if (
        _describes_a_program(sentence, own, index)
        and after != "it"
        and verb.name not in english("follow_ups")
    ):
        return True
    if after_comma and not verb_at(sentence, index - 1):
        return False
    if "how to" in " ".join(before):
        return True
    return len(before) >= 2 and before[-2] in english("auxiliaries") and bool(verb_at(sentence, index - 1))


def _describes_a_program(sentence: Sentence, own: Verb | None, index: int) -> bool:
    """Recognise "write a script to fetch the rows", where a further verb says what the script does."""
    if own is None or type_of(own.name, ["a", "script"]) != "create":
        return False
    return any(
        sentence.word(at) in english("programs")
        and sentence.word(at + 1) == "to"
        and verb_at(sentence, at + 2)
        for at in range(max(own.end, index - MAX_LOOKAHEAD), index - 2)
    )


def is_noun(sentence: Sentence, own: Verb | None, index: int, verb: Verb) -> bool:
    """Say whether a seeming verb is a noun, as in "the build and release process"."""
    before, after = sentence.word(index - 1), sentence.word(verb.end)
    last = verb.end - 1 in sentence.commas or not after
    if verb.name not in english("also_nouns") or (after in english("determiners") and not last):
        return False
    if own is None or index == own.end:
        return False
    if before in english("pronouns"):
        return False
    if not after and index - 2 not in sentence.commas:
        return type_of(verb.name, ()) not in ("execute", "validate") and verb.name not in english(
            "mostly_verbs"
        )
    # "Fix the test and update docs" has two verbs, but "the read and write paths" has none.
    stands_out = verb.name in english("mostly_verbs") and before not in english("paired") and not last
    if (before in english("also_nouns") or before in english("modifiers")) and not stands_out:
        # "Run the build and deploy to staging" goes on as a verb does.
        return after not in english("after_verbs") and not (last and verb_follows(sentence, verb.end))
    if last or after in ("and", "or"):
        return not verb_follows(sentence, verb.end)
    return after in english("heads") and verb.name not in english("mostly_verbs")


def is_unknown_verb(sentence: Sentence, index: int) -> bool:
    word = sentence.words[index]
    if any(
        word in english(name)
        for name in ("prepositions", "determiners", "questions", "asides", "finite", "prohibitions")
    ):
        return False
    plain = word.isalpha() and not word.endswith(("s", "ed", "ing", "ly")) and index not in sentence.commas
    after = sentence.word(index + 1)
    return plain and (after in english("articles") or after in english("pronouns"))
