"""Read a range of a file's lines, whatever its size. Everything here blocks."""

import io
import re
from collections.abc import Iterator
from itertools import islice
from operator import itemgetter
from pathlib import Path
from typing import TextIO

from msgspec import Struct
from msgspec.structs import replace

from dagtui.encoding import UTF8, open_text
from dagtui.errors import DagtuiError
from dagtui.figures import counted
from dagtui.redaction import LONGER_THAN_A_KEY, redact
from dagtui.tools.documents.formats import is_document
from dagtui.tools.documents.reader import read_document
from dagtui.tools.size_limit import SizeLimit
from dagtui.workspace.backups import digest
from dagtui.workspace.files import LARGEST_EDITABLE, require_file

_LONGEST_SHOWN_LINE = 300


class Excerpt(Struct, frozen=True):
    """Some of a file's lines. `next_line` is the number of the line that follows, if there is one.

    `digest` is of the whole file. A document, or a file too large to change, has none.
    """

    text: str
    digest: str | None
    next_line: int | None
    notes: tuple[str, ...]


def with_number(number: int, line: str) -> str:
    return f"{number}\t{line}"


def shortened(line: str) -> str:
    """Give a line as search results and edits show it. Keys are hidden first, so that none is cut in half."""
    line = redact(line)
    return line if len(line) <= _LONGEST_SHOWN_LINE else line[:_LONGEST_SHOWN_LINE] + "…"


def read_excerpt(
    path: Path, name: str, size_limit: SizeLimit, first: int = 1, count: int = 0, *, numbered: bool = False
) -> Excerpt:
    """Give `count` lines (0 for all) from line `first`, or as many as fit the limit."""
    require_file(path, name)
    with path.open("rb") as file:
        if is_document(name, file.read(8)):
            document, data = read_document(path, name), None
            lines: Iterator[str] = map(itemgetter(0), re.finditer(r".*\n|.+", document.text))
            notes = document.notes
        else:
            file.seek(0)
            data = file.read() if path.stat().st_size <= LARGEST_EDITABLE else None
            if not (text := open_text(file if data is None else io.BytesIO(data))):
                raise DagtuiError(f"{name} is a binary file.", "Inspect or convert it with a command.")
            lines = _lines(text, size_limit.characters + LONGER_THAN_A_KEY)
            notes = (
                ()
                if text.encoding == UTF8
                else (f"This file is not UTF-8, and was read as {text.encoding}.",)
            )
        excerpt = _excerpt(lines, name, size_limit.minus(" ".join(notes)), first, count, numbered)
    return replace(excerpt, digest=digest(data), notes=(*notes, *excerpt.notes))


def _excerpt(
    source: Iterator[str], name: str, size_limit: SizeLimit, first: int, count: int, numbered: bool
) -> Excerpt:
    lines: list[str] = []
    notes, next_line, left = [], None, size_limit
    number = sum(1 for _ in islice(source, max(first - 1, 0)))
    for line in source:
        number += 1
        if numbered:
            line = with_number(number, line)
        if lines and (not left.fits(line) or len(lines) == count):
            next_line = number
            break
        if not size_limit.fits(line):
            line = size_limit.head(redact(line))
            notes.append(f"Line {number} is cut at {len(line):,} characters; a command can show the rest.")
            left = SizeLimit(0, 0)
        lines.append(line)
        left = left.minus(line)
    if not lines and first > 1:
        raise DagtuiError(f"{name} has only {counted(number, 'line')}.", "offset is a line number, from 1.")
    text = "".join(lines)
    if "\ufffd" in text:
        notes.append("Some bytes make no character, and show as \ufffd.")
    return Excerpt(text, None, next_line, tuple(notes))


def _lines(file: TextIO, longest: int) -> Iterator[str]:
    """Give each line's start, so that a file with no line ends is never held whole."""
    while line := file.readline(longest):
        yield line
        while line and not line.endswith("\n"):
            line = file.readline(1 << 16)
