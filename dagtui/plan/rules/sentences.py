"""Cut a request into sentences and words, never inside quotes, code, brackets, paths or versions."""

import re
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

# No alternative may run past its own opening mark, which keeps the search linear.
_OPAQUE = re.compile(
    r"""```.*?(?:```|\Z) | `[^`\n]*` | "[^"\n]*" | “[^“”\n]*” | ‘[^‘’\n]*’ | 「[^「」\n]*」 | \([^()\n]*\)
    | \[[^\[\]\n]*\] | \{[^{}\n]*\} | (?<![A-Za-z0-9])'[^'\n]*'(?![A-Za-z])""",
    re.VERBOSE | re.DOTALL,
)
_BREAKS = re.compile(r"[\s,;!?，。？！]")
# A mark ends a word before a space or a Korean syllable; a comma or a semicolon, before a letter too.
_WORD = re.compile(r"\S+?(?:[,;，。？！](?=[^\W\d])|(?<=[가-힣])[.?!](?=[가-힣])|(?!\S))")
_LINE = re.compile(r"[^\r\n]+")
_LIST_MARK = re.compile(r"[-*+•·]|#{1,6}|\(?\d{1,3}[.)]|[a-z]\)|[①-⑳]|\[_?x?\]")
_NUMBER_MARK = re.compile(r"\(?(\d{1,3})[.)]")
_ABBREVIATION = re.compile(r"(?:e\.g|i\.e|vs|etc|cf|dr|mr|mrs|ms|no|approx|incl|[a-z]\.[a-z])\.")
_ENDS = ".!?;。？！…"
_COMMAS = ",，"
_DASHES = ("-", "–", "—")


class Sentence(Struct, frozen=True):
    """`words` are in lower case, without the marks after them; `spans` are their places in `source`."""

    source: str
    words: list[str]
    spans: list[tuple[int, int]]
    commas: frozenset[int]
    mark: str
    is_item: bool
    is_first: bool = False

    @property
    def asks(self) -> bool:
        return self.mark in ("?", "？")

    def word(self, index: int) -> str:
        return self.words[index] if 0 <= index < len(self.words) else ""

    def text(self, start: int, end: int) -> str:
        """Give these words as the user wrote them."""
        closing = self.mark if end == len(self.words) and (self.asks or self.mark == ":") else ""
        return self.source[self.spans[start][0] : self.spans[end - 1][1]] + closing


def sentences(request: str) -> Iterator[Sentence]:
    for index, sentence in enumerate(_sentences(request)):
        yield sentence if index else replace(sentence, is_first=True)


def _sentences(request: str) -> Iterator[Sentence]:
    masked = _OPAQUE.sub(lambda span: _BREAKS.sub("_", span[0]), request)
    for line in _LINE.finditer(masked):
        tokens: list[re.Match[str]] = []
        is_item = False
        next_number = 1
        for token in _WORD.finditer(masked, line.start(), line.end()):
            number = _NUMBER_MARK.fullmatch(token[0])
            # "1) this 2) that" is a list on one line, but "set it to 1. Then…" is not.
            in_sequence = bool(number and int(number[1]) == next_number and (is_item or token[0][-1] == ")"))
            opens = not tokens or tokens[-1][0].endswith(":")
            if in_sequence or (opens and _LIST_MARK.fullmatch(token[0])):
                yield from _sentence(request, tokens, is_item)
                tokens, is_item = [], True
                next_number = int(number[1]) + 1 if number else next_number
                continue
            tokens.append(token)
            if _ends_sentence(token[0]):
                yield from _sentence(request, tokens, is_item)
                tokens = []
        yield from _sentence(request, tokens, is_item)


def _ends_sentence(token: str) -> bool:
    is_path = token in (".", "..") or token.endswith(("/.", "/..", "/..."))
    return token[-1] in _ENDS and not is_path and not _ABBREVIATION.fullmatch(token.lower())


def _sentence(source: str, tokens: list[re.Match[str]], is_item: bool) -> Iterator[Sentence]:
    words: list[str] = []
    spans = []
    commas = set()
    for token in tokens:
        closes = token is tokens[-1] and (_ends_sentence(token[0]) or token[0].endswith(":"))
        word = token[0].rstrip(_COMMAS + _ENDS + ":" if closes else _COMMAS)
        if token[0] in _DASHES and words and token is not tokens[-1]:
            commas.add(len(words) - 1)
        elif word:
            words.append(word.lower().replace("’", "'"))
            spans.append((token.start(), token.start() + len(word)))
        if token[0][-1] in _COMMAS:
            commas.add(len(words) - 1)
    if words:
        yield Sentence(source, words, spans, frozenset(commas), tokens[-1][0][-1], is_item)
