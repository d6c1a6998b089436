"""A change as a unified diff, in bounded time and size."""

from difflib import SequenceMatcher

from msgspec import Struct

from dagtui.encoding import decode
from dagtui.redaction import redact

_CONTEXT = 3
_LONGEST = 200_000
# Matching is quadratic at worst, so more changed lines than this show as one block replaced by another.
_MOST_MATCHED = 5000


class Diff(Struct, frozen=True):
    text: str
    added: int
    removed: int


def diff(name: str, before: bytes | None, after: bytes) -> Diff:
    old, new = _lines(before or b""), _lines(after)
    skipped = max(_shared(old, new) - _CONTEXT, 0)
    old, new = old[skipped:], new[skipped:]
    if (same_end := _shared(old[::-1][:-_CONTEXT], new[::-1][:-_CONTEXT]) - _CONTEXT) > 0:
        old, new = old[:-same_end], new[:-same_end]
    hunks = (
        list(SequenceMatcher(None, old, new).get_grouped_opcodes(_CONTEXT))
        if len(old) * len(new) <= _MOST_MATCHED**2
        else [[("replace", 0, len(old), 0, len(new))]]
    )
    lines = ["--- /dev/null" if before is None else f"--- a/{name}", f"+++ b/{name}"]
    added = removed = 0
    for hunk in hunks:
        (_, old_start, _, new_start, _), (_, _, old_end, _, new_end) = hunk[0], hunk[-1]
        lines.append(f"@@ -{_span(skipped, old_start, old_end)} +{_span(skipped, new_start, new_end)} @@")
        for kind, old_from, old_to, new_from, new_to in hunk:
            lines += _marked(" " if kind == "equal" else "-", old[old_from:old_to])
            if kind != "equal":
                lines += _marked("+", new[new_from:new_to])
                added, removed = added + new_to - new_from, removed + old_to - old_from
    text = redact("\n".join(lines) + "\n")
    if len(text) > _LONGEST:
        text = f"{text[:_LONGEST]}\n[… {len(text) - _LONGEST:,} more characters of this diff are not shown]\n"
    return Diff(text, added, removed)


def _lines(data: bytes) -> list[bytes]:
    return decode(data).encode().splitlines(keepends=True)


def _shared(old: list[bytes], new: list[bytes]) -> int:
    pairs = enumerate(zip(old, new, strict=False))
    return next((count for count, (one, other) in pairs if one != other), min(len(old), len(new)))


def _span(skipped: int, start: int, end: int) -> str:
    return f"{skipped + start + (end > start)},{end - start}"


def _marked(mark: str, lines: list[bytes]) -> list[str]:
    return [mark + line.rstrip(b"\r\n").decode() for line in lines]
