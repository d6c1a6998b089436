"""Colours for code, by the names of the theme's tones."""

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

MOST_HIGHLIGHTED = 40_000  # lexing is slow, so what lies beyond stays plain
_LONGEST_LINE = 1000  # some lexers take quadratic time within a line
_MOST_SECONDS = 0.2  # and some across lines


def language_of(path: object) -> str:
    """Most lexers answer to their files' suffix."""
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
