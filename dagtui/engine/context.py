"""Cutting text to a number of tokens."""

from collections.abc import Sequence

from dagtui.models.tokens import estimate

TRUNCATED = "[Truncated]"


def cut(text: str, tokens: int, mark: str = TRUNCATED) -> str:
    """Keep the start of a text, and mark the cut."""
    if estimate(text) <= tokens:
        return text
    return f"{text[: _length_within(text, tokens - estimate(mark) - 1)]}\n{mark}"


def tail(text: str, tokens: int) -> str:
    return text[len(text) - _length_within(text[::-1], tokens) :]


def cut_evenly(texts: Sequence[str], tokens: int, mark: str = TRUNCATED) -> list[str]:
    """Share the tokens out: short texts stay whole, and the long ones get equal shares of the rest."""
    sizes = sorted(map(estimate, texts))
    for index, size in enumerate(sizes):
        share = tokens // (len(sizes) - index)
        if size > share:
            return [cut(text, share, mark) for text in texts]
        tokens -= size
    return list(texts)


def fitted(entries: Sequence[tuple[str, str]], tokens: int, mark: str = TRUNCATED) -> str:
    """Join headed texts within a budget. The texts are cut first, and the headings only if they must be."""
    room = tokens - sum(estimate(heading) + 4 for heading, _ in entries)
    bodies = cut_evenly([body for _, body in entries], room, mark)
    blocks = (f"{heading}\n{body}".rstrip() for (heading, _), body in zip(entries, bodies, strict=True))
    return cut("\n\n".join(blocks), tokens, mark)


def _length_within(text: str, tokens: int) -> int:
    length = max(0, min(len(text), tokens * 8))
    while length and (size := estimate(text[:length])) > tokens:
        length = min(length - 1, length * tokens // size)
    return length
