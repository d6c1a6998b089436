"""Split a Korean sentence into typed clauses. The verb comes last, and its ending is the joining word."""

from collections.abc import Iterator
from itertools import takewhile

from msgspec import Struct

from dagtui.plan.rules.clause import Clause, Link
from dagtui.plan.rules.korean_verbs import (
    Verb,
    expression,
    is_past_modifier,
    is_past_tense,
    korean,
    main_verb,
    noun_verb,
    verb_in,
)
from dagtui.plan.rules.sentences import Sentence
from dagtui.plan.rules.vocabulary import MAX_LOOKAHEAD, type_of

_JOINERS = (("earlier", Link.EARLIER), ("then", Link.THEN), ("beside", Link.BESIDE), ("and", Link.AND))
_LINK_BY_ENDING = {
    **dict.fromkeys(("고", "구", "고요", "며", "세요", "십시오"), Link.AND),
    **dict.fromkeys(
        (
            "고서",
            "고나서",
            "서",
            "여",
            "다가",
            "가지고",
            "갖고",
            "자마자",
            "뒤",
            "뒤에",
            "후",
            "후에",
            "다음",
            "다음에",
        ),
        Link.THEN,
    ),
    "면서": Link.BESIDE,
}


class _Ending(Struct, frozen=True):
    """A clause's text stops before `end`. The next one starts at `following`, joined by `link`."""

    end: int
    following: int
    link: Link
    postponed: bool = False


def is_aside(sentence: Sentence) -> bool:
    """Tell whether a sentence asks for no work: a caution, a courtesy or a statement of fact."""
    count = len(sentence.words)
    close = " ".join(word[-MAX_LOOKAHEAD:] for word in sentence.words[-3:])
    asks = sentence.asks or any(expression("question").search(word) for word in sentence.words)
    states = (not asks or "모르" in close) and not expression("wish").search(close)
    if states and (expression("statement").search(close) or is_past_tense(sentence.words[-1])):
        return True
    has_no_work = expression("aside").search(close) or (
        states
        and expression("plain_ending").search(close)
        and not expression("question_ending").search(close)
        and not main_verb(sentence, 0, count)
    )
    return bool(has_no_work) and not any(_ending(sentence, 0, index) for index in range(count - 2))


def has_verb(sentence: Sentence) -> bool:
    last = len(sentence.words) - 1
    return any(
        (verb := verb_in(word)) and (not verb.bare or index == last)
        for index, word in enumerate(sentence.words)
    )


def clauses(sentence: Sentence) -> Iterator[Clause]:
    count = len(sentence.words)
    start, link = _skip_joiners(sentence, 0, Link.AND)
    index = start = start if start < count else 0
    # All that follows 왜 in a question is what is asked about.
    asks_why = sentence.asks and not any(expression("request").search(word) for word in sentence.words[-3:])
    while index < count - 1 and not (asks_why and sentence.words[index] == "왜"):
        ending = _ending(sentence, start, index)
        following, next_link = (
            _skip_joiners(sentence, ending.following, ending.link) if ending else (count, link)
        )
        if ending and following < count:
            yield _clause(sentence, start, index + 1, ending.end, link, ending.postponed)
            index = start = following
            link = next_link
        else:
            index += 1
    yield _clause(sentence, start, count, count, link, postponed=False)


def _ending(sentence: Sentence, start: int, index: int) -> _Ending | None:
    """Say how the clause that began at `start` ends, if this word ends it."""
    word, after = sentence.words[index], sentence.word(index + 1)
    verb = verb_in(word)
    if expression("goes_on").search(after) or _describes_a_thing(sentence, start, index):
        return None
    if (
        word.endswith(("과", "와", "랑"))
        and noun_verb(word)
        and korean("beside").within(
            list(takewhile(lambda w: not w.endswith("고"), sentence.words[index + 1 : index + 5]))
        )
    ):
        return _Ending(index + 1, index + 1, Link.BESIDE)
    if verb is None or (verb.light and main_verb(sentence, start, index + 1) is None):
        return _ending_of_unknown_verb(sentence, start, index)
    if ordered := _ending_in_order(sentence, index, verb):
        return ordered
    if verb.ending in _LINK_BY_ENDING:
        return _Ending(index + 1, index + 1, _LINK_BY_ENDING[verb.ending])
    return _Ending(index + 1, index + 1, Link.AND) if _ends_unmarked(sentence, start, index, verb) else None


def _ending_of_unknown_verb(sentence: Sentence, start: int, index: int) -> _Ending | None:
    word, after = sentence.words[index], sentence.word(index + 1)
    has_object = any(word.endswith(("을", "를")) for word in sentence.words[max(start, index - 2) : index])
    if len(word) > 2 and word.endswith(("하기", "리기", "치기")) and after in korean("before"):
        return _Ending(index + 1, index + 2, Link.AND, postponed=True)
    if expression("surely_a_verb").search(word) or (has_object and expression("unknown_verb").search(word)):
        return _Ending(index + 1, index + 1, Link.AND)
    if (
        has_object
        and is_past_modifier(word)
        and after in korean("after")
        and not _symptom_follows(sentence, index + 2)
    ):
        return _Ending(index + 2, index + 2, Link.THEN)
    return None


def _symptom_follows(sentence: Sentence, index: int) -> bool:
    """Say whether the words describe a fault, as in "설치한 뒤 앱이 죽는 이유", and not the next task."""
    return any(expression("symptom").search(word) for word in sentence.words[index : index + 2])


def _ending_in_order(sentence: Sentence, index: int, verb: Verb) -> _Ending | None:
    after = sentence.word(index + 1)
    if verb.ending == "기전에":
        return _Ending(index + 1, index + 1, Link.AND, postponed=True)
    if after in korean("before") and (verb.bare or verb.ending == "기"):
        return _Ending(index + 1, index + 2, Link.AND, postponed=True)
    if after in korean("during") and verb.ending == "는":
        return _Ending(index + 2, index + 2, Link.BESIDE)
    skip = 2 if after == "난" else 1  # In 고치고 난 뒤, the word 난 comes between.
    if sentence.word(index + skip) in korean("after") and (
        verb.bare or is_past_modifier(sentence.words[index + skip - 1])
    ):
        end = index + skip + 1
        if not _symptom_follows(sentence, end):
            return _Ending(end, end, Link.THEN)
    return None


def _ends_unmarked(sentence: Sentence, start: int, index: int, verb: Verb) -> bool:
    """Tell whether a verb with no joining ending closes a clause: "헤더 수정, …", "찾아 고쳐줘"."""
    word, after = sentence.words[index], sentence.word(index + 1)
    next_verb = verb_in(after)
    listed_on = index in sentence.commas or after == "및"
    if verb.bare and listed_on:
        if index == start:
            # In "빌드, 배포 스크립트" the list names a thing, and in "빌드, 배포 해줘" it is the work.
            rest = [word for word in sentence.words[index + 1 : index + MAX_LOOKAHEAD] if word != "및"]
            return all(verb_in(word) or word in korean("fillers") for word in rest)
        last = verb_in(sentence.words[-1])
        is_deed = word not in korean("things") or start - 1 in sentence.commas
        return last is not None and (last.bare or last.light) and is_deed
    if verb.ending in ("", "기", "요", "라", "자") and (
        listed_on or _skip_joiners(sentence, index + 1, Link.AND)[0] > index + 1
    ):
        return not is_past_modifier(word) or verb.bare
    if (
        verb.bare
        or verb.ending
        or is_past_modifier(word)
        or after in korean("fillers")
        or expression("auxiliary").search(after)
        or (next_verb and next_verb.light)
    ):
        return False
    return word.endswith("줘") or (len(word) > 1 and word[-1] in "아어해" and not word.endswith("위해"))


def _describes_a_thing(sentence: Sentence, start: int, index: int) -> bool:
    """Say whether two verbs describe one thing, as in "읽고 파싱하는 함수", and are not two tasks."""
    verb, following = verb_in(sentence.words[index]), verb_in(sentence.word(index + 1))
    if verb is None:
        return False
    ahead = " ".join(word[-MAX_LOOKAHEAD:] for word in sentence.words[index + 1 : index + MAX_LOOKAHEAD])
    if (
        expression("fault").search(ahead)
        or (following and expression("chain").search(ahead))
        or (verb.name in korean("handling") and expression("program").search(ahead))
    ):
        return True
    if following is None or following.light or index in sentence.commas:
        return False
    if following.ending == "는지":
        return any(word.endswith(("이", "가")) for word in sentence.words[max(start, index - 3) : index])
    noun = sentence.word(index + 2)
    return following.ending == "는" and (noun in korean("described") or noun[:-1] in korean("described"))


def _skip_joiners(sentence: Sentence, index: int, link: Link) -> tuple[int, Link]:
    for _ in range(3):
        length, made = max(
            ((korean(name).at(sentence.words, index), made) for name, made in _JOINERS),
            key=lambda pair: pair[0],
        )
        if length:
            index += length
            link = link if made is Link.AND else made
    return index, link


def _clause(sentence: Sentence, start: int, verb_end: int, end: int, link: Link, postponed: bool) -> Clause:
    words = sentence.words[start:verb_end]
    if link is Link.AND and any(expression("condition").search(word) for word in words[:-2] or words[:-1]):
        link = Link.THEN
    return Clause([sentence.text(start, end)], _type(sentence, start, verb_end), link, postponed)


def _type(sentence: Sentence, start: int, end: int) -> str | None:
    words = sentence.words[start:end]
    main = main_verb(sentence, start, end)
    is_last = end == len(sentence.words)
    is_request = any(expression("request").search(word) for word in words[-3:])
    questions = [word for word in words if expression("question").search(word)]
    if is_last and not is_request:
        sounds_so = bool(expression("question_ending").search(words[-1]))
        if (sentence.asks and (questions or not main)) or (not main and (questions or sounds_so)):
            return "explore" if any(word.startswith("어디") for word in questions) else "analyze"
    if main is None:
        return "analyze" if is_last and sentence.asks else None
    index, name = main
    return type_of(name, sentence.words[max(start, index - MAX_LOOKAHEAD) : index])
