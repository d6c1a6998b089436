"""One file's unified diff as numbered lines, with the code coloured and the changed words marked."""

import re
from difflib import SequenceMatcher
from itertools import groupby

from msgspec import Struct
from textual.content import Content, Span

from dagtui.ui.appearance.highlight import highlight

_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)(?:,\d+)? @@")
_WORD = re.compile(r"\w+|\s+|.")
_LONGEST_COMPARED = 400  # Comparing two lines takes quadratic time.
_ALIKE = 0.5
TONES = {"+": "success", "-": "error"}


class DiffLine(Struct, eq=False):
    """`sign` is +, - or a space. A line with no `number` is a note, or stands for lines that are left out.

    A removed line has its number in the old file, and any other its number in the new one. `twin` is the
    line that this one replaces, or is replaced by.
    """

    sign: str
    number: int | None
    text: str
    twin: "DiffLine | None" = None

    @property
    def is_change(self) -> bool:
        return self.sign in TONES


def read_diff(diff: str) -> list[DiffLine]:
    lines: list[DiffLine] = []
    old = new = None
    for line in diff.removesuffix("\n").split("\n"):
        sign, text = line[:1], line[1:].expandtabs(4)
        if hunk := _HUNK.match(line):
            lines += [DiffLine(" ", None, "…")] if lines else []
            old, new = int(hunk[1]), int(hunk[2])
        elif old is None or new is None or not line:
            continue
        elif sign in "+- ":
            lines.append(DiffLine(sign, old if sign == "-" else new, text))
            old, new = old + (sign != "+"), new + (sign != "-")
        else:
            lines.append(DiffLine(" ", None, line))
    _pair_up(lines)
    return lines


def _pair_up(lines: list[DiffLine]) -> None:
    removed: list[DiffLine] = []
    for sign, group in groupby(lines, lambda line: line.sign):
        block = list(group)
        if sign == "+":
            for before, after in zip(removed, block, strict=False):
                before.twin, after.twin = after, before
        removed = block if sign == "-" else []


def with_context(lines: list[DiffLine], context: int) -> list[DiffLine]:
    """Keep only so many unchanged lines beside each change."""
    kept: list[DiffLine] = []
    skipping = False
    for index, line in enumerate(lines):
        is_near = any(other.is_change for other in lines[max(0, index - context) : index + context + 1])
        is_note = line.number is None and line.text != "…"
        if is_note or (line.number is not None and is_near):
            kept += [DiffLine(" ", None, "…"), line] if skipping and kept else [line]
            skipping = False
        else:
            skipping = True
    return kept


def coloured(line: DiffLine, language: str) -> Content:
    if line.number is None:
        return Content.styled(line.text, "$text-muted")
    styles = {"mark": "bold $text-primary", "bold": "bold", "italic": "italic"}
    spans = [
        Span(start, min(end, len(line.text)), styles.get(tone, f"$text-{tone}"))
        for start, end, tone in highlight(line.text, language)
    ]
    spans += [Span(*words, f"bold on ${TONES[line.sign]} 24%") for words in _changed_words(line)]
    return Content(line.text, spans)


def _changed_words(line: DiffLine) -> list[tuple[int, int]]:
    """Say where a line differs from its twin, unless the two have too little in common for that to help."""
    if line.twin is None or max(len(line.text), len(line.twin.text)) > _LONGEST_COMPARED:
        return []
    words = _WORD.findall(line.text)
    matcher = SequenceMatcher(None, words, _WORD.findall(line.twin.text), autojunk=False)
    if matcher.ratio() < _ALIKE:
        return []
    return [
        (len("".join(words[:start])), len("".join(words[:end])))
        for kind, start, end, _, _ in matcher.get_opcodes()
        if kind in ("replace", "delete")
    ]
