"""Find the verb in a Korean word, and the main verb of a clause."""

import re
from functools import cache, lru_cache
from unicodedata import normalize

from msgspec import Struct

from dagtui.plan.rules.sentences import Sentence
from dagtui.plan.rules.vocabulary import MAX_LOOKAHEAD, Phrases, data, listed, phrases, verbs

_PARTICLE = re.compile("(을|를|도|만|이|가|은|는|부터|까지|과|와|이?랑)$")
_LONGEST_VERB = 7
_FINAL_L = "\N{HANGUL JONGSEONG RIEUL}"
_FINAL_SS = "\N{HANGUL JONGSEONG SSANGSIOS}"


def korean(name: str) -> Phrases:
    return phrases("korean", name)


@cache
def expression(name: str) -> re.Pattern[str]:
    return re.compile(data("korean")["expressions"][name])


class Verb(Struct, frozen=True):
    """A verb and its ending.

    A `bare` verb is a noun with nothing after it, such as 수정. A `light` verb, such as 진행하다, takes its
    meaning from the word before it.
    """

    name: str
    ending: str
    bare: bool
    light: bool


def is_past_tense(word: str) -> bool:
    """Tell whether a word closes a sentence in the past tense, as 올랐어요 does."""
    closed = re.search("([^겠])(어|어요|습니다|다|음|네|네요)$", word[-_LONGEST_VERB:])
    return closed is not None and normalize("NFD", closed[1]).endswith(_FINAL_SS)


def is_past_modifier(word: str) -> bool:
    """Tell whether a word ends in ㄴ, as a past modifier such as 고친 does."""
    syllable = ord(word[-1]) - ord("가")
    return 0 <= syllable < 11172 and syllable % 28 == 4 and word[-1] != "는"


@cache
def _forms() -> dict[str, str]:
    names = [*listed(data("korean")["light_verbs"]), *verbs()]
    return {form: name for name in names if not name.isascii() for form in _conjugated(name)}


def _conjugated(name: str) -> list[str]:
    """Add 고칠 and 고쳤 to 고치/고쳐/고친. A form of one syllable would be mistaken for a noun."""
    forms = name.split("/")
    if len(forms) == 1 or len(forms[0]) == 1:
        return forms
    return [*forms, normalize("NFC", forms[0] + _FINAL_L), normalize("NFC", forms[1] + _FINAL_SS)]


@lru_cache(maxsize=4096)
def verb_in(word: str) -> Verb | None:
    if word in korean("not_verbs"):
        return None
    for text in (word, word.removeprefix("재")):
        for length in range(min(len(text), _LONGEST_VERB), 0, -1):
            name, rest = _forms().get(text[:length]), text[length:]
            tail = expression("tail").fullmatch(rest) if name else None
            if name is None or tail is None:
                continue
            is_noun = "/" not in name
            # A noun needs 하다 to take an ending: 테스트하고 is a verb, 계획서 is not.
            if (
                not is_noun
                or tail.start("ending") > 0
                or rest in ("", "후", "후에", "요망", "합니다", "합시다", "바람")
            ):
                return Verb(name, tail["ending"], is_noun and not rest, name in korean("light_verbs"))
    # A verb may be written in Latin letters, or with no space after its object: commit하고, 버그수정해줘.
    if joined := re.fullmatch(r"([a-z]+|[가-힣]{2,6}?)([가-힣]{2}(?=[하해한])|)([하해한][가-힣]{0,5})", word):
        name = joined[2] or joined[1]
        tail = expression("tail").fullmatch(joined[3])
        if name in verbs() and tail:
            return Verb(name, tail["ending"], bare=False, light=False)
    return None


def noun_verb(word: str) -> Verb | None:
    """Give the verb in a noun with a particle, as in 테스트를 해줘."""
    noun = _PARTICLE.sub("", word)
    if noun.isascii() and noun in verbs():
        return Verb(noun, "", bare=True, light=False)
    verb = verb_in(noun)
    return verb if verb and verb.bare else None


def main_verb(sentence: Sentence, start: int, end: int) -> tuple[int, str] | None:
    """Find the verb that ends these words, looking past light verbs: 테스트를 진행해 줄 수 있어."""
    seeing = None
    for index in range(end - 1, max(start, end - MAX_LOOKAHEAD) - 1, -1):
        word = sentence.words[index]
        verb = verb_in(word) or (
            noun_verb(word) if index < end - 1 or word.endswith(("과", "와", "랑")) else None
        )
        if seeing and (verb is None or verb.bare or verb.ending):
            break
        if verb and not verb.light:
            return index, verb.name
        if verb and verb.name in verbs() and verb.name.startswith("보"):
            seeing = index, verb.name
        elif verb is None and index < end - 1 and expression("makes_it_so").search(word):
            return index, "변경"
        elif verb is None and word not in korean("fillers") and not expression("auxiliary").search(word):
            break
    return seeing
