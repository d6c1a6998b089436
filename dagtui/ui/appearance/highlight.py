"""Syntax highlighting, as names of the theme's styles."""

import re
import time
from functools import lru_cache
from pathlib import PurePath

from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.util import ClassNotFound

from dagtui.ui.appearance.diff import diff_marks
from dagtui.ui.appearance.syntax import TONES

Mark = tuple[int, int, str]
"""Where a stretch of text starts and ends, and its tone."""

MOST_HIGHLIGHTED = 40_000  # Highlighting is slow, so text beyond this stays plain.
_LONGEST_LINE = 1000  # Some lexers take quadratic time within a line.
_MOST_SECONDS = 0.2  # Some lexers also take quadratic time across lines.
_LINE_NUMBER = re.compile(r"(?m)^\d+(?= |$)")
_WORDS_ON_A_LINE = re.compile(r"\S.*")


def language_of(path: object) -> str:
    """Guess a lexer's name from a path. Most lexers have their files' suffix as an alias."""
    file = PurePath(str(path))
    return (file.suffix[1:] or file.name).lower()


@lru_cache(maxsize=64)
def _lexer(language: str) -> Lexer | None:
    try:
        # Code inside Markdown would be given at wrong offsets.
        return get_lexer_by_name({"yml": "yaml", "h": "c"}.get(language, language), handlecodeblocks=False)
    except ClassNotFound:
        return None


def highlight(text: str, language: str) -> list[Mark]:
    if language == "diff":
        return list(diff_marks(text))
    text = text[:MOST_HIGHLIGHTED]
    if not language or max(map(len, text.split("\n"))) > _LONGEST_LINE or not (lexer := _lexer(language)):
        return []
    marks, deadline = [], time.thread_time() + _MOST_SECONDS
    for start, token, piece in lexer.get_tokens_unprocessed(text + "\n"):
        if time.thread_time() > deadline:
            break
        if tone := next((TONES[kind] for kind in reversed(token.split()) if kind in TONES), None):
            marks.append((start, start + len(piece), tone))
    return marks


def highlight_numbered(text: str, language: str) -> list[Mark]:
    """Highlight code whose lines start with their numbers. The numbers are muted, and not lexed."""
    numbers = [(*number.span(), "muted") for number in _LINE_NUMBER.finditer(text)]
    code = _LINE_NUMBER.sub(lambda number: " " * len(number[0]), text)
    # A token of several lines, such as a long string, is split so that it does not cover their numbers.
    pieces = [
        (*piece.span(), tone)
        for start, end, tone in highlight(code, language)
        for piece in _WORDS_ON_A_LINE.finditer(code, start, end)
    ]
    return sorted(numbers + pieces)
