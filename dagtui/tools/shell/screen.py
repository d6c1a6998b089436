"""A command's output as a terminal would leave it, so that only a progress bar's last frame is kept."""

import codecs
import re

from dagtui.redaction import redact
from dagtui.text import printable

# A carriage return that is not half of a line end, a backspace, or a sequence that moves or erases.
_MOTION = re.compile(r"(\r+(?![\r\n])|\x08|\x1b\[\d{0,4}[ABCDEFGJK])")
_UNFINISHED = re.compile(r"(?:\r+|\x1b(?:\[\d{0,4})?)\Z")
_LONGEST_UNFINISHED = 8
_ROWS = 100
_LONGEST_ROW = 10_000


class Screen:
    """Holds the last rows, which the cursor can still reach. A row that is never redrawn keeps its bytes."""

    def __init__(self) -> None:
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="surrogateescape")
        self._unfinished = ""
        self._rows = [""]
        self._row = 0
        self._column: int | None = None  # None stands for the end of the row.
        self._scrolled: list[str] = []

    def feed(self, data: bytes, *, last: bool = False) -> bytes:
        """Take more output, and give what can no longer change. With `last`, that is everything."""
        text, self._unfinished = self._unfinished + self._decoder.decode(data, last), ""
        if not last and (found := _UNFINISHED.search(text[-_LONGEST_UNFINISHED:])):
            text, self._unfinished = text.removesuffix(found[0]), found[0]
        may_move = "\r" in text or "\x08" in text or "\x1b" in text
        for index, piece in enumerate(_MOTION.split(text) if may_move else [text]):
            if index % 2:
                self._move(piece)
            elif piece:
                self._write(piece)
        if last or len(self._rows[self._row]) > _LONGEST_ROW:
            self._scrolled.append("\n".join(self._rows))
            self._rows, self._row, self._column = [""], 0, None
        settled, self._scrolled = "".join(self._scrolled), []
        return settled.encode(errors="surrogateescape")

    def _write(self, text: str) -> None:
        while self._row < len(self._rows) - 1 or self._column is not None:
            line, line_end, text = text.partition("\n")
            self._overwrite(line)
            if not line_end:
                return
            self._row += 1
            if self._row == len(self._rows):
                self._rows.append("")
                self._column = None
            else:
                self._column = 0
        first, *others = text.rsplit("\n", _ROWS)
        self._rows[-1] += first
        self._rows += others
        self._scrolled += [f"{row}\n" for row in self._rows[:-_ROWS]]
        del self._rows[:-_ROWS]
        self._row = len(self._rows) - 1

    def _overwrite(self, text: str) -> None:
        if text := printable(text):
            row, column = self._cursor()
            self._rows[self._row] = row[:column].ljust(column) + text + row[column + len(text) :]
            self._column = column + len(text)

    def _cursor(self) -> tuple[str, int]:
        """Give the cursor's row and column. Keys are hidden now, since a part of one could not be later."""
        row = redact(printable(self._rows[self._row]))
        return row, len(row) if self._column is None else self._column

    def _move(self, motion: str) -> None:
        if motion[0] == "\r":
            self._column = 0
            return
        kind, given = ("D", 1) if motion == "\x08" else (motion[-1], int(motion[2:-1] or 0))
        if kind in "JK" and not given and self._column is None and self._row == len(self._rows) - 1:
            return  # grep and gcc erase after each change of colour, where there is nothing to erase.
        (row, column), count = self._cursor(), max(given, 1)
        if kind in "JK":
            self._rows[self._row] = {0: row[:column], 1: " " * column + row[column:]}.get(given, "")
            if kind == "J" and not given:
                del self._rows[self._row + 1 :]
        rows = {"A": -count, "F": -count, "B": count, "E": count}.get(kind, 0)
        self._row = min(max(self._row + rows, 0), len(self._rows) - 1)
        columns = {"C": column + count, "D": column - count, "G": count - 1, "E": 0, "F": 0}
        self._column = min(max(columns.get(kind, column), 0), _LONGEST_ROW)
