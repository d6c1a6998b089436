"""Cutting text to a number of tokens."""

from collections.abc import Callable, Sequence

from dagtui.models.tokens import estimate, fits
from dagtui.redaction import first_characters, last_characters

TRUNCATED = "[Truncated]"
SMALLEST_ENTRY = 48  # tokens; with fewer, an entry would be all heading and mark


def cut(text: str, tokens: int, mark: str = TRUNCATED) -> str:
    """Keep the start of a text, and mark the cut."""
    if not text or fits(text, tokens):
        return text
    ending = f"\n{mark}"
    return _within(text, tokens - estimate(ending) - 1, first_characters) + ending


def cut_to_characters(text: str, characters: int | None) -> str:
    """Keep so many characters, or all with None, and mark the cut."""
    return text if characters is None or len(text) <= characters else f"{text[:characters]}\n{TRUNCATED}"


def tail(text: str, tokens: int) -> str:
    return _within(text, tokens, last_characters)


def without_middle(text: str, tokens: int, note: Callable[[int, int], str]) -> str:
    """Keep both ends of a text. Between them goes the `note` on where the gap starts, and how long it is."""
    if fits(text, tokens):
        return text
    half = (tokens - estimate(note(len(text), len(text))) - 3) // 2
    start, end = _within(text, half, first_characters), tail(text, half)
    return f"{start}\n{note(len(start), len(text) - len(start) - len(end))}\n{end}"


def even_share(sizes: Sequence[int], tokens: int) -> int:
    """Share the tokens out: short texts stay whole, and each long one may take as many as this gives."""
    for index, size in enumerate(sorted(sizes)):
        if size > (share := tokens // (len(sizes) - index)):
            return share
        tokens -= size
    return max(sizes, default=0)


def cut_evenly(texts: Sequence[str], tokens: int, mark: str = TRUNCATED) -> list[str]:
    share = even_share(list(map(estimate, texts)), tokens)
    return [cut(text, share, mark) for text in texts]


def fitted(entries: Sequence[tuple[str, str]], tokens: int, mark: str = TRUNCATED) -> str:
    """Join headed texts within a budget, cut evenly. Of far too many, those in the middle are left out."""
    whole = _joined(entries)
    if fits(whole, tokens):
        return whole
    if (surplus := len(entries) - max(2, tokens // SMALLEST_ENTRY)) > 0:
        first = (len(entries) - surplus + 1) // 2
        entries = [*entries[:first], (f"({surplus} more left out)", mark), *entries[first + surplus :]]
    headings, bodies = [heading for heading, _ in entries], [body for _, body in entries]
    room = tokens - 4 * len(entries)
    headings = cut_evenly(headings, max(room // 2, room - sum(map(estimate, bodies))), "…")
    bodies = cut_evenly(bodies, room - sum(map(estimate, headings)), mark)
    return cut(_joined(list(zip(headings, bodies, strict=True))), tokens, mark)


def _joined(entries: Sequence[tuple[str, str]]) -> str:
    return "\n\n".join(f"{heading}\n{body}".rstrip() for heading, body in entries)


def _within(text: str, tokens: int, part: Callable[[str, int], str]) -> str:
    """Give a `part` of the text that is about as long as the tokens allow."""
    length = max(0, min(len(text), tokens * 8))
    while length and (size := estimate(part(text, length))) > tokens:
        length = min(length - 1, length * tokens // size)
    return part(text, length)
