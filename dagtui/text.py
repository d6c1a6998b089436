"""Text that came from a user, a file or a model, made safe to show and short enough to use."""

import re
from collections.abc import Callable

from dagtui.redaction import first_characters, redact

_ESCAPE_SEQUENCE = re.compile(
    r"(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]"  # CSI: colours and cursor moves
    r"|(?:\x1b[\]PX^_]|\x9d)[^\x07\x1b\x9c\n]*(?:\x07|\x1b\\|\x9c)"  # OSC and its kin: title, clipboard
)
# Bidirectional overrides count as controls: they can make a command read as another.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_ACTED_ON = re.compile(r"[\x05\x07\x08\x0e\x0f\x1b\x80-\x9f]|\r(?!\n)")


def printable(text: str) -> str:
    """Remove escape sequences and every control character but tab and newline."""
    return _CONTROL.sub("", _ESCAPE_SEQUENCE.sub("", text))


def inert(text: str) -> str:
    """Remove only what a terminal would act on. Data keeps its CRLF, separators and direction marks."""
    return _ACTED_ON.sub("", _ESCAPE_SEQUENCE.sub("", text))


def displayable(text: str) -> str:
    """Give text that is only to be looked at: printable, and with keys hidden."""
    return redact(printable(text))


def one_line(text: str, limit: int = 200, *, clean: Callable[[str], str] = displayable) -> str:
    """Give displayable text on one line, of at most `limit` characters."""
    line = " ".join(clean(first_characters(text, limit * 8)).split())
    return line if len(line) <= limit else first_characters(line, limit - 1).rstrip() + "…"


def encodable(text: str) -> str:
    """Replace lone surrogates, which UTF-8 cannot hold. They stand for a file name's undecodable bytes."""
    return text.encode(errors="replace").decode()


def fenced(text: str, language: str = "") -> str:
    """Put text in a Markdown code block that nothing in it can close."""
    fence = more_backticks_than(text).ljust(3, "`")
    return f"{fence}{language}\n{text}\n{fence}"


def more_backticks_than(text: str) -> str:
    return max(re.findall("`+", text), key=len, default="") + "`"
