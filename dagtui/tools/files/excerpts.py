"""Read a range of a file's lines, whatever its size. Everything here blocks."""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from dagtui.errors import DagtuiError
from dagtui.figures import counted
from dagtui.redaction import redact
from dagtui.tools.files.documents import pdf_text, word_text
from dagtui.tools.size_limit import SizeLimit
from dagtui.workspace.backups import digest
from dagtui.workspace.files import LARGEST_EDITABLE, require_file

_LARGEST_DOCUMENT = 100_000_000
_LONGER_THAN_A_KEY = 1024
_LONGEST_SHOWN_LINE = 300
_DOCUMENTS = {".pdf": pdf_text, ".docx": word_text}


@dataclass(frozen=True)
class Excerpt:
    """Some of a file's lines. `next_line` is the number of the line that follows, if there is one.

    `digest` is of the whole file. A document, or a file too large to change, has none.
    """

    text: str
    digest: str | None
    next_line: int | None
    notes: tuple[str, ...]


def require_text(start: bytes, name: str) -> None:
    if b"\0" in start:
        raise DagtuiError(
            f"{name} is not UTF-8 text: it is binary, or UTF-16.", "Inspect or convert it with a command."
        )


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
    size = path.stat().st_size
    if convert := _DOCUMENTS.get(path.suffix.lower()):
        if size > _LARGEST_DOCUMENT:
            raise DagtuiError(f"{name} is larger than 100 MB, the limit for PDF and Word files.")
        return _excerpt(
            io.StringIO(convert(path.read_bytes(), name)), name, None, size_limit, first, count, numbered
        )
    with path.open("rb") as file:
        require_text(file.read(8192), name)
        file.seek(0)
        data = file.read() if size <= LARGEST_EDITABLE else None
        text = io.TextIOWrapper(file if data is None else io.BytesIO(data), "utf-8-sig", "replace")
        return _excerpt(text, name, digest(data), size_limit, first, count, numbered)


def _excerpt(
    file: TextIO, name: str, whole: str | None, size_limit: SizeLimit, first: int, count: int, numbered: bool
) -> Excerpt:
    lines: list[str] = []
    notes, next_line, number, left = [], None, 0, size_limit
    for number, line in enumerate(_lines(file, size_limit.characters + _LONGER_THAN_A_KEY), 1):
        if number < first:
            continue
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
        notes.append("Some bytes are not UTF-8, and show as \ufffd.")
    return Excerpt(text, whole, next_line, tuple(notes))


def _lines(file: TextIO, longest: int) -> Iterator[str]:
    """Give each line's start, so that a file with no line ends is never held whole."""
    while line := file.readline(longest):
        yield line
        while line and not line.endswith("\n"):
            line = file.readline(1 << 16)
