"""Split a Korean sentence into typed clauses. The verb comes last, and its ending is the joining word."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache

from dagtui.plan.rules.clause import Clause, Link
from dagtui.plan.rules.sentences import Sentence
from dagtui.plan.rules.vocabulary import REACH, Phrases, data, listed, phrases, type_of, verbs

_JOINERS = (("earlier", Link.EARLIER), ("then", Link.THEN), ("beside", Link.BESIDE), ("and", Link.AND))
_LINK_BY_ENDING = {
    **dict.fromkeys(("고", "며", "세요", "십시오"), Link.AND),
    **dict.fromkeys(
        ("고서", "고나서", "서", "여", "자마자", "뒤", "뒤에", "후", "후에", "다음", "다음에"), Link.THEN
    ),
    "면서": Link.BESIDE,
}
_PARTICLE = re.compile("(을|를|도|만|부터|까지|과|와|이?랑)$")
_LONGEST_VERB = 7


def _korean(name: str) -> Phrases:
    return phrases("korean", name)


@cache
def _expression(name: str) -> re.Pattern[str]:
    return re.compile(data("korean")["expressions"][name])


@dataclass(frozen=True)
class _Verb:
    """A `bare` verb is a noun with nothing after it, such as 수정. A `light` one leans on the word before."""

    name: str
    ending: str
    bare: bool
    light: bool


@dataclass(frozen=True)
class _Ending:
    """A clause's text stops before `end`. The next one starts at `following`, joined by `link`."""

    end: int
    following: int
    link: Link
    postponed: bool = False


def is_aside(sentence: Sentence) -> bool:
    forbids = _expression("aside").search(" ".join(word[-REACH:] for word in sentence.words[-3:]))
    return bool(forbids) and not any(_ending(sentence, 0, index) for index in range(len(sentence.words) - 2))


def has_verb(sentence: Sentence) -> bool:
    last = len(sentence.words) - 1
    return any(
        (verb := _verb(word)) and (not verb.bare or index == last)
        for index, word in enumerate(sentence.words)
    )


def clauses(sentence: Sentence) -> Iterator[Clause]:
    count = len(sentence.words)
    start, link = _past_joiners(sentence, 0, Link.AND)
    index = start = start if start < count else 0
    while index < count - 1:
        ending = _ending(sentence, start, index)
        following, next_link = (
            _past_joiners(sentence, ending.following, ending.link) if ending else (count, link)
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
    verb = _verb(word)
    if after.startswith(("있", "싶", "계시", "계신")) or _describes_a_thing(sentence, start, index):
        return None
    if (
        word.endswith(("과", "와", "랑"))
        and _noun_verb(word)
        and _korean("beside").within(sentence.words[index + 1 : index + 5])
    ):
        return _Ending(index + 1, index + 1, Link.BESIDE)
    if verb is None or (verb.light and _main_verb(sentence, start, index + 1) is None):
        has_object = any(
            word.endswith(("을", "를")) for word in sentence.words[max(start, index - 2) : index]
        )
        if has_object and _expression("unknown_verb").search(word):
            return _Ending(index + 1, index + 1, Link.AND)
        if has_object and _is_past(word) and after in _korean("after"):
            return _Ending(index + 2, index + 2, Link.THEN)
        return None
    if ordered := _ending_in_order(sentence, index, verb):
        return ordered
    if verb.ending in _LINK_BY_ENDING:
        return _Ending(index + 1, index + 1, _LINK_BY_ENDING[verb.ending])
    return _Ending(index + 1, index + 1, Link.AND) if _ends_unmarked(sentence, start, index, verb) else None


def _ending_in_order(sentence: Sentence, index: int, verb: _Verb) -> _Ending | None:
    word, after = sentence.words[index], sentence.word(index + 1)
    if verb.ending == "기전에":
        return _Ending(index + 1, index + 1, Link.AND, postponed=True)
    if after in _korean("before") and (verb.bare or verb.ending == "기"):
        return _Ending(index + 1, index + 2, Link.AND, postponed=True)
    if after in _korean("during") and verb.ending == "는":
        return _Ending(index + 2, index + 2, Link.BESIDE)
    skip = 2 if after == "난" else 1  # 고치고 난 뒤
    if sentence.word(index + skip) in _korean("after") and (
        verb.bare or _is_past(sentence.words[index + skip - 1])
    ):
        end = index + skip + 1
        if not any(_expression("symptom").search(word) for word in sentence.words[end : end + 2]):
            return _Ending(end, end, Link.THEN)
    return None


def _ends_unmarked(sentence: Sentence, start: int, index: int, verb: _Verb) -> bool:
    """Tell whether a verb with no joining ending closes a clause: "헤더 수정, …", "찾아 고쳐줘"."""
    word, after = sentence.words[index], sentence.word(index + 1)
    next_verb = _verb(after)
    listed_on = index in sentence.commas or after == "및"
    if verb.bare and listed_on:
        if index == start:
            second = index + 1 + (after == "및")
            alone = second in sentence.commas or second == len(sentence.words) - 1
            return alone and _verb(sentence.word(second)) is not None
        last = _verb(sentence.words[-1])
        return last is not None and (last.bare or last.light) and word not in _korean("things")
    if verb.ending in ("", "기", "요", "라", "자") and (
        listed_on or _past_joiners(sentence, index + 1, Link.AND)[0] > index + 1
    ):
        return not _is_past(word) or verb.bare
    if (
        verb.bare
        or verb.ending
        or _is_past(word)
        or after in _korean("fillers")
        or (next_verb and next_verb.light)
    ):
        return False
    return word.endswith("줘") or (len(word) > 1 and word[-1] in "아어해" and not word.endswith("위해"))


def _describes_a_thing(sentence: Sentence, start: int, index: int) -> bool:
    """Tell "읽고 파싱하는 함수" from two things to do."""
    following = _verb(sentence.word(index + 1))
    if following is None or following.light or index in sentence.commas:
        return False
    if following.ending == "는지":
        return any(word.endswith(("이", "가")) for word in sentence.words[max(start, index - 3) : index])
    noun = sentence.word(index + 2)
    return following.ending == "는" and (noun in _korean("described") or noun[:-1] in _korean("described"))


def _is_past(word: str) -> bool:
    """Tell whether a word ends in ㄴ, as 고친 does."""
    syllable = ord(word[-1]) - ord("가")
    return 0 <= syllable < 11172 and syllable % 28 == 4 and word[-1] != "는"


def _past_joiners(sentence: Sentence, index: int, link: Link) -> tuple[int, Link]:
    for _ in range(3):
        length, made = max(
            ((_korean(name).at(sentence.words, index), made) for name, made in _JOINERS),
            key=lambda pair: pair[0],
        )
        if length:
            index += length
            link = link if made is Link.AND else made
    return index, link


@cache
def _forms() -> dict[str, str]:
    names = [*listed(data("korean")["light_verbs"]), *verbs()]
    return {form: name for name in names if not name.isascii() for form in name.split("/")}


@lru_cache(maxsize=4096)
def _verb(word: str) -> _Verb | None:
    if word in _korean("and"):  # 그리고 is also a form of 그리다, to draw
        return None
    for text in (word, word.removeprefix("재")):
        for length in range(min(len(text), _LONGEST_VERB), 0, -1):
            name, rest = _forms().get(text[:length]), text[length:]
            tail = _expression("tail").fullmatch(rest) if name else None
            if name is None or tail is None:
                continue
            is_noun = "/" not in name
            # A noun needs 하다 to take an ending: 테스트하고 is a verb, 계획서 is not.
            if (
                not is_noun
                or tail.start("ending") > 0
                or rest in ("", "후", "후에", "합니다", "합시다", "바람")
            ):
                return _Verb(name, tail["ending"], is_noun and not rest, name in _korean("light_verbs"))
    # A verb may be written in Latin letters, or with no space after its object: commit하고, 버그수정해줘.
    if joined := re.fullmatch(r"([a-z]+|[가-힣]{2,6}?)([가-힣]{2}(?=[하해한])|)([하해한][가-힣]{0,5})", word):
        name = joined[2] or joined[1]
        tail = _expression("tail").fullmatch(joined[3])
        if name in verbs() and tail:
            return _Verb(name, tail["ending"], bare=False, light=False)
    return None


def _noun_verb(word: str) -> _Verb | None:
    """Give the verb in a noun with a particle, as in 테스트를 해줘."""
    verb = _verb(_PARTICLE.sub("", word))
    return verb if verb and verb.bare else None


def _main_verb(sentence: Sentence, start: int, end: int) -> tuple[int, str] | None:
    """Find the verb that ends these words, looking past light verbs: 테스트를 진행해 줄 수 있어."""
    seeing = None
    for index in range(end - 1, max(start, end - REACH) - 1, -1):
        word = sentence.words[index]
        verb = _verb(word) or (
            _noun_verb(word) if index < end - 1 or word.endswith(("과", "와", "랑")) else None
        )
        if seeing and (verb is None or verb.bare or verb.ending):
            break
        if verb and not verb.light:
            return index, verb.name
        if verb and verb.name in verbs() and verb.name.startswith("보"):
            seeing = index, verb.name
        elif verb is None and word not in _korean("fillers"):
            break
    return seeing


def _clause(sentence: Sentence, start: int, verb_end: int, end: int, link: Link, postponed: bool) -> Clause:
    words = sentence.words[start:verb_end]
    if link is Link.AND and any(_expression("condition").search(word) for word in words[:-2] or words[:-1]):
        link = Link.THEN
    return Clause([sentence.text(start, end)], _type(sentence, start, verb_end), link, postponed)


def _type(sentence: Sentence, start: int, end: int) -> str | None:
    words = sentence.words[start:end]
    main = _main_verb(sentence, start, end)
    is_last = end == len(sentence.words)
    is_request = any(_expression("request").search(word) for word in words[-3:])
    questions = [word for word in words if _expression("question").search(word)]
    if is_last and not is_request:
        sounds_so = bool(_expression("question_ending").search(words[-1]))
        if (sentence.asks and (questions or not main)) or (not main and (questions or sounds_so)):
            return "explore" if any(word.startswith("어디") for word in questions) else "analyze"
    if main is None:
        return "analyze" if is_last and sentence.asks else None
    index, name = main
    return type_of(name, sentence.words[max(start, index - REACH) : index])
