"""Showing the part of a long line in which a search found its match. Everything here blocks."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from dagtui.redaction import first_characters, last_characters
from dagtui.tools.files.excerpts import shortened
from dagtui.workspace.listing.scan import Scan

_BEFORE_THE_MATCH = 100
_ALWAYS_SHOWN = 200
_LONGER_THAN_SHOWN = 2000
_SECONDS_FOR_A_LINE = 0.2


class LongLines:
    """The matching lines of one file, which must be asked for in order."""

    def __init__(self, scan: Scan, path: Path) -> None:
        self._scan = scan
        self._lines = _numbered_lines(path)

    def around_match(self, number: int, start: str) -> str:
        """Give a line as a result shows it. A scan gives only its `start`, so the rest may be read here."""
        if len(start) <= _ALWAYS_SHOWN or shortened(start) == start:
            return shortened(start)
        line, column = start, self._column_in(start)
        if column is None or column > _ALWAYS_SHOWN:
            whole = next((text for each, text in self._lines if each == number), "")
            if (found := self._column_in(whole)) is not None:
                line, column = whole, found
        if column is None:
            return f"{shortened(start)} [The match may be later in this line.]"
        if column <= _ALWAYS_SHOWN:
            return shortened(line[:_LONGER_THAN_SHOWN])
        rest = last_characters(line, len(line) - column + _BEFORE_THE_MATCH)
        return f"…{shortened(first_characters(rest, _LONGER_THAN_SHOWN))} [column {column + 1}]"

    def _column_in(self, line: str) -> int | None:
        import regex

        pattern = self._scan.pattern or ""
        flags = regex.IGNORECASE if self._scan.ignore_case else 0
        with suppress(regex.error, TimeoutError):
            compiled = regex.compile(regex.escape(pattern) if self._scan.literal else pattern, flags)
            if match := compiled.search(line, timeout=_SECONDS_FOR_A_LINE):
                return int(match.start())
        return None


def _numbered_lines(path: Path) -> Iterator[tuple[int, str]]:
    with suppress(OSError), path.open(encoding="utf-8-sig", errors="replace", newline="\n") as file:
        yield from ((number, line.rstrip("\r\n")) for number, line in enumerate(file, 1))
