"""Works out a file's new contents, keeping its byte order mark and its line ends. There is no I/O here."""

import difflib
import heapq
import re
from bisect import bisect_left
from codecs import BOM_UTF8
from collections.abc import Iterator

from msgspec import Struct

from dagtui.errors import DagtuiError
from dagtui.redaction import HIDDEN, redact
from dagtui.tools.files.excerpts import shortened, with_number
from dagtui.tools.files.lookalikes import unseen_difference
from dagtui.tools.size_limit import SizeLimit
from dagtui.workspace.files import LARGEST_EDITABLE

_LINE_END = re.compile(rb"\r\n|\n|\r")
_WORD = re.compile(r"\w+")
_NEAREST_SHOWN = 1500
_LINE_NUMBER = re.compile(r"^ *\d+(?:\t|$)", re.MULTILINE)
_PLACES_SHOWN = 5
_MOST_OCCURRENCES = 100_000


class Edit(Struct, frozen=True):
    """A file's new contents. `spans` are the first and last line of each of the first few replacements."""

    contents: bytes
    occurrences: int
    spans: tuple[tuple[int, int], ...]


def rewritten(before: bytes | None, content: str, name: str) -> bytes:
    data = content.encode()
    if not before:
        return data
    if not _is_utf8(before):
        raise DagtuiError(f"{name} has bytes that make no character, and would lose them.", "Use edit_file.")
    if HIDDEN in content and redact(text := before.decode()) != text:
        raise DagtuiError(f"{name} holds a key that is hidden from you, and would be lost.", "Use edit_file.")
    mark = BOM_UTF8 if before.startswith(BOM_UTF8) else b""
    return mark + _with_line_ends_of(before, data.removeprefix(mark))


def edited(before: bytes, old: str, new: str, name: str, *, every: bool, numbered: bool) -> Edit:
    """Replace the one match of `old`, or `every` match, and leave all other bytes as they are.

    `numbered` says that the model reads files with line numbers.
    """
    if not old:
        raise DagtuiError("old is empty.", "Quote the text to replace, or use write_file for a whole file.")
    plain, wanted = _LINE_END.sub(b"\n", before), _LINE_END.sub(b"\n", old.encode())
    if wanted not in plain:
        raise _not_found(plain.decode(errors="replace"), wanted.decode(), name, numbered=numbered)
    starts = _every_match(plain, wanted, name) if every else [_only_match(plain, wanted, name)]
    if len(plain) + len(starts) * (len(new) - len(wanted)) > LARGEST_EDITABLE:
        raise DagtuiError(f"{name} would be larger than 10 MB, the limit for changing a file.")
    usual, pieces, done = _with_line_ends_of(before, new.encode()), [], 0
    for start, end in _true_spans(before, starts, len(wanted)):
        replacement = _with_line_ends_of(before[start:end], new.encode()) if b"\n" in wanted else usual
        pieces += [before[done:start], replacement]
        done = end
    spans = _line_spans(plain, starts[:_PLACES_SHOWN], wanted, _LINE_END.sub(b"\n", new.encode()))
    return Edit(b"".join([*pieces, before[done:]]), len(starts), tuple(spans))


def lines_around(edit: Edit, around: int) -> Iterator[str]:
    """Give the numbered lines near both ends of each replacement. The model wrote what lies between."""
    lines = edit.contents.splitlines()
    ends = [end for span in edit.spans for end in span]
    near = {number for end in ends for number in range(end - around, end + around + 1)}
    previous = None
    for number in sorted(each for each in near if 1 <= each <= len(lines)):
        if previous not in (None, number - 1):
            yield "…"
        previous = number
        yield with_number(number, shortened(lines[number - 1].decode("utf-8-sig", "replace")))
    if edit.occurrences > len(edit.spans):
        yield f"[Only the first {len(edit.spans)} occurrences are shown.]"


def _only_match(plain: bytes, wanted: bytes, name: str) -> int:
    start = plain.find(wanted)
    if (again := plain.find(wanted, start + 1)) >= 0:
        first, second = (plain.count(b"\n", 0, position) + 1 for position in (start, again))
        raise DagtuiError(
            f"old occurs {max(plain.count(wanted), 2)} times in {name}, first at lines {first} and {second}.",
            "Quote more of the text around it, so that it occurs once.",
        )
    return start


def _every_match(plain: bytes, wanted: bytes, name: str) -> list[int]:
    if plain.count(wanted) > _MOST_OCCURRENCES:
        raise DagtuiError(f"old occurs more than {_MOST_OCCURRENCES:,} times in {name}.", "Use a command.")
    starts = [plain.find(wanted)]
    while (start := plain.find(wanted, starts[-1] + len(wanted))) >= 0:
        starts.append(start)
    return starts


def _true_spans(data: bytes, starts: list[int], length: int) -> Iterator[tuple[int, int]]:
    """Turn matches in the text with LF line ends into the same spans of `data`, which may have CRLF."""
    shrunk = [pair.start() - count for count, pair in enumerate(re.finditer(rb"\r\n", data))]
    for start in starts:
        yield start + bisect_left(shrunk, start), start + length + bisect_left(shrunk, start + length)


def _line_spans(plain: bytes, starts: list[int], old: bytes, new: bytes) -> Iterator[tuple[int, int]]:
    """Give the first and last line that each replacement takes up in the new contents."""
    growth = new.count(b"\n") - old.count(b"\n")
    for earlier, start in enumerate(starts):
        first = plain.count(b"\n", 0, start) + 1 + earlier * growth
        yield first, first + new.removesuffix(b"\n").count(b"\n")


def _not_found(text: str, old: str, name: str, *, numbered: bool) -> DagtuiError:
    bare = _LINE_NUMBER.sub("", old)
    if numbered and "\t" in old and bare != old and bare.strip() and bare in text:
        return DagtuiError(
            f"old was not found in {name}, because it holds read_file's line numbers.",
            "They are not part of the file. Leave each number and its tab out of old and new.",
        )
    advice = (unseen_difference(text, old), _nearest(text, old, numbered=numbered))
    return DagtuiError(f"old was not found in {name}.", "\n".join(filter(None, advice)))


def _with_line_ends_of(model: bytes, data: bytes) -> bytes:
    pairs = model.count(b"\r\n")
    counts = {b"\n": model.count(b"\n") - pairs, b"\r\n": pairs, b"\r": model.count(b"\r") - pairs}
    commonest = max(counts, key=counts.__getitem__)
    return _LINE_END.sub(commonest, data) if counts[commonest] else data


def _is_utf8(data: bytes) -> bool:
    try:
        data.decode()
    except UnicodeDecodeError:
        return False
    return True


def _nearest(text: str, old: str, *, numbered: bool) -> str:
    """Show the model the passage that is most like `old`."""
    lines, wanted = redact(text).removeprefix("\ufeff").split("\n"), old.strip("\r\n").split("\n")
    # Comparing letters is slow, so it is done only at lines that share many words with old's longest line.
    anchor = max(range(len(wanted)), key=lambda index: len(wanted[index].strip()))
    words = set(_WORD.findall(wanted[anchor]))
    likely = heapq.nlargest(40, range(len(lines)), key=lambda n: len(words & set(_WORD.findall(lines[n]))))
    starts = {max(number - anchor, 0) for number in likely}
    passages = {start: "\n".join(lines[start : start + len(wanted)])[:_NEAREST_SHOWN] for start in starts}
    scores = {
        start: difflib.SequenceMatcher(None, passage[:300].strip(), old[:300].strip(), autojunk=False).ratio()
        for start, passage in sorted(passages.items())
    }
    best = max(scores, key=scores.__getitem__)
    if scores[best] < 0.4 and len(whole := "\n".join(lines)) <= _NEAREST_SHOWN:
        return f"Nothing is like it. Try again, quoting exactly from the file's text:\n{whole}"
    if scores[best] < 0.4:
        return "Nothing is like it. Read the file again, and quote it exactly."
    if numbered:
        first, last = max(best - 2, 0), best + len(wanted) + 2
        near = (with_number(number, line) for number, line in enumerate(lines[first:last], first + 1))
        shown, left_over = SizeLimit(_NEAREST_SHOWN, 4 * _NEAREST_SHOWN).lines(near)
        advice = f"The nearest text is at line {best + 1}. Quote it exactly, without the line numbers:"
        return "\n".join([advice, *shown, *["[…]"] * left_over])
    return f"The nearest text is at line {best + 1}. Quote it exactly:\n{passages[best]}"
