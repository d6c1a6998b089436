"""Turning a request's clauses into steps, with edges that follow from their types and ordering words."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import islice

from dagtui.errors import UsageError
from dagtui.plan.model import Plan, Step
from dagtui.plan.rules import english, korean
from dagtui.plan.rules.clause import Clause, Link, in_running_order
from dagtui.plan.rules.sentences import Sentence, sentences
from dagtui.plan.rules.vocabulary import FALLBACK_TYPE, MAX_LOOKAHEAD, data, phrases, type_of
from dagtui.plan.validate import MAX_STEPS

_HANGUL = re.compile("[가-힣]")


def plan_by_rules(goal: str) -> Plan:
    """Plan an English or Korean request. Steps are `t1`, `t2`, … in running order, in the user's words."""
    # macOS gives Korean as separate letters, in file names and so in what is pasted from them.
    request = unicodedata.normalize("NFC", goal.removeprefix("\ufeff"))
    clauses = list(islice(_clauses(request), MAX_STEPS + 1)) or [Clause([request.strip()], None)]
    if len(clauses) > MAX_STEPS:
        raise UsageError(
            f"The goal has more than {MAX_STEPS:,} clauses, and a plan may have at most {MAX_STEPS:,} steps.",
            "Shorten the goal, or use another planner.",
        )
    return Plan(steps=tuple(_steps(_with_pronouns_resolved(in_running_order(clauses)))), goal=goal)


def _clauses(request: str) -> Iterator[Clause]:
    """Give every clause. Text that asks for no work, such as a heading, is added to a neighbouring clause."""
    previous: Clause | None = None
    preface: list[str] = []
    takes_nouns = items_are_beside = False
    for sentence in sentences(request):
        language = korean if _is_korean(sentence) else english
        found = _set_side_by_side(list(language.clauses(sentence)), is_first=sentence.is_first)
        whole = sentence.text(0, len(sentence.words))
        untyped = all(clause.type is None for clause in found)
        is_heading = sentence.mark == ":"
        if is_heading:
            items_are_beside = _says_beside(sentence.words)
        if is_heading and untyped:
            preface.append(whole)
            takes_nouns = False
        elif (takes_nouns and untyped) or whole.startswith("```") or language.is_aside(sentence):
            (previous.texts if previous else preface).append(whole)
        else:
            if items_are_beside and sentence.is_item and not preface:
                found[0].link = Link.BESIDE
            found[0].texts[:0] = preface
            found[0].opens_sentence = True
            preface, previous, takes_nouns = [], found[-1], is_heading
            yield from found
    if preface and previous:
        previous.texts += preface


def _is_korean(sentence: Sentence) -> bool:
    if not any(_HANGUL.search(word) for word in sentence.words):
        return False
    return korean.has_verb(sentence) or (
        not english.opens_with_verb(sentence) and bool(_HANGUL.match(sentence.words[-1][-1]))
    )


def _says_beside(words: list[str]) -> bool:
    return phrases("english", "beside").within(words) or phrases("korean", "beside").within(words)


def _set_side_by_side(clauses: list[Clause], *, is_first: bool) -> list[Clause]:
    """Apply "in parallel" to all the clauses since the last ordering word, such as "then"."""
    runs: list[list[Clause]] = []
    for clause in clauses:
        if clause.link is Link.THEN or not runs:
            runs.append([])
        runs[-1].append(clause)
    for run in runs:
        opens_request = is_first and run is runs[0] and run[0].link is Link.BESIDE
        if opens_request or _says_beside(run[-1].texts[0].lower().split()):
            for clause in run[1:] or run:
                # "Fix it" needs whatever "it" is.
                if clause.link is Link.AND and not re.search(r"\b(it|them)\b", clause.texts[0]):
                    clause.link = Link.BESIDE
    return clauses


def _with_pronouns_resolved(clauses: list[Clause]) -> list[Clause]:
    """Give "run them" the type of what it refers to: in "write tests and run them", it is `validate`."""
    for index, clause in enumerate(clauses):
        if clause.type == "execute" and re.match(data("patterns")["runs_it"], clause.texts[0].lower()):
            reach = 3 if re.search("again|re-?run|다시|재실행", clause.texts[0]) else 1
            earlier = clauses[max(0, index - reach) : index]
            if any(
                type_of("run", other.texts[0].lower().split()[-MAX_LOOKAHEAD:]) == "validate"
                for other in earlier
            ):
                clause.type = "validate"
    return clauses


def _steps(clauses: list[Clause]) -> Iterator[Step]:
    flows: dict[str, list[str]] = data("patterns")["flows"]
    # The numbers of the steps that nothing depends on yet, by type.
    open_ends: dict[str, list[int]] = {type: [] for type in flows}

    def take(types: list[str]) -> tuple[str, ...]:
        numbers = sorted(number for type in types for number in open_ends[type])
        open_ends.update((type, []) for type in types)
        return tuple(f"t{number}" for number in numbers)

    previous: Step | None = None
    # In "test, then tag and deploy", `then` holds back the deployment too.
    awaited: tuple[str, ...] = ()
    for number, clause in enumerate(clauses, 1):
        type = clause.type or FALLBACK_TYPE
        awaited = () if clause.opens_sentence else awaited
        if clause.link is Link.THEN:
            dependencies = awaited = take(list(flows))
        elif previous and previous.type == type:
            dependencies = previous.dependencies
        else:
            sources = (
                [] if clause.link is Link.BESIDE else [source for source in flows if type in flows[source]]
            )
            dependencies = take(sources) or awaited
        open_ends[type].append(number)
        previous = Step(id=f"t{number}", task="\n".join(clause.texts), dependencies=dependencies, type=type)
        yield previous
