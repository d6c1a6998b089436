"""Works out a file's new contents, keeping its byte order mark and its line ends. There is no I/O here."""

import difflib
import heapq
import re
from codecs import BOM_UTF8

from dagtui.errors import DagtuiError
from dagtui.redaction import HIDDEN, redact

_LINE_END = re.compile(rb"\r\n|\n|\r")
_WORD = re.compile(r"\w+")
_NEAREST_SHOWN = 1500


def rewritten(before: bytes | None, content: str, name: str) -> bytes:
    data = content.encode()
    if not before:
        return data
    if not _is_utf8(before):
        raise DagtuiError(f"{name} is not UTF-8, and rewriting it would change that.", "Use edit_file.")
    if HIDDEN in content and redact(text := before.decode()) != text:
        raise DagtuiError(f"{name} holds a key that is hidden from you, and would be lost.", "Use edit_file.")
    mark = BOM_UTF8 if before.startswith(BOM_UTF8) else b""
    return mark + _with_line_ends_of(before, data.removeprefix(mark))


def edited(before: bytes, old: str, new: str, name: str) -> bytes:
    """Replace the one match of `old`, and leave every other byte as it is."""
    if not old:
        raise DagtuiError("old is empty.", "Quote the text to replace, or use write_file for a whole file.")
    if not (old + new).isascii() and not _is_utf8(before):
        raise DagtuiError(f"{name} is not UTF-8, so only its ASCII text can be edited.")
    plain, wanted = _LINE_END.sub(b"\n", before), _LINE_END.sub(b"\n", old.encode())
    start = plain.find(wanted)
    if start < 0:
        raise DagtuiError(f"old was not found in {name}.", _nearest(plain.decode(errors="replace"), old))
    if (again := plain.find(wanted, start + 1)) >= 0:
        first, second = (plain.count(b"\n", 0, position) + 1 for position in (start, again))
        raise DagtuiError(
            f"old occurs {max(plain.count(wanted), 2)} times in {name}, first at lines {first} and {second}.",
            "Quote more of the text around it, so that it occurs once.",
        )
    start, end = _position_in(before, start), _position_in(before, start + len(wanted))
    if not _is_utf8(before) and not before[max(start - 1, 0) : start].isascii():
        # In Shift JIS and similar encodings, the second byte of a character can look like ASCII.
        raise DagtuiError(
            f"{name} is not UTF-8, and old may start inside a character.", "Start it elsewhere."
        )
    nearby = before[start:end] if _LINE_END.search(before, start, end) else before
    return before[:start] + _with_line_ends_of(nearby, new.encode()) + before[end:]


def _position_in(data: bytes, plain_position: int) -> int:
    """Turn a position in the text with LF line ends into the same position in `data`, which may have CRLF."""
    position = plain_position
    for pair in re.finditer(rb"\r\n", data):
        if pair.start() >= position:
            break
        position += 1
    return position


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


def _nearest(text: str, old: str) -> str:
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
    return f"The nearest text is at line {best + 1}. Quote it exactly:\n{passages[best]}"
