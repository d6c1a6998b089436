"""Splitting Markdown, as it arrives, into parts that are each quick to parse and to draw."""

import re
from typing import Any, NamedTuple

from markdown_it import MarkdownIt
from markdown_it.token import Token

from dagtui.text import displayable

MOST_LINES, MOST_CHARACTERS = 50, 3000  # of one part
_LINE = re.compile(r".{0,1000}\n|.{1,1000}\Z|.{500,999} |.{1000}")  # A longer line counts as several.
_HEAD_LINES = {"fence": 1, "table_open": 2}  # Each part of such a block has to begin with its first lines.

BLOCK_PARSER = MarkdownIt("commonmark", {"html": False}).enable("table").disable("inline")


class Part(NamedTuple):
    """A top-level block or some of it. `language` is None unless it is code, which has no fence here."""

    source: str
    language: str | None
    gap: bool


class Splitter:
    """Reads a text that only ever grows. It gives the same parts however the text arrives."""

    def __init__(self) -> None:
        self.references: dict[str, Any] = {}
        self._read_to = 0
        self._head: list[str] = []
        self._is_mid_block = False

    def read(self, text: str) -> tuple[list[Part], list[Part] | None]:
        """Read on a little. Give the parts that have become final, and those that may still change.

        The latter are None if there is more to read.
        """
        raw = self._next_lines(text)
        has_more = self._read_to + sum(map(len, raw)) < len(text)
        lines = [*self._head, *(displayable(line.removesuffix("\n")) for line in raw)]
        tokens = BLOCK_PARSER.parse("\n".join(lines) + "\n", self.references)
        blocks = _spans(tokens, level=0)
        # A block is final once a later one has a whole first line: a bare "2" may yet become "2. item".
        whole = len(lines) - (not has_more and not text.endswith("\n"))
        cut = max((start for _, start, _ in blocks if start < whole), default=0)
        if has_more and not cut:
            items = (start for token, start, _ in _spans(tokens, level=1) if token.type == "list_item_open")
            cut = max(items, default=0) or len(lines) - 1
        final = [
            self._part(token, lines[start : min(end, cut)], start)
            for token, start, end in blocks
            if start < cut
        ]
        rest = [self._part(token, lines[start:end], start) for token, start, end in blocks if start >= cut]
        if cut:
            self._read_to += sum(map(len, raw[: cut - len(self._head)]))
            split = next((token.type for token, start, end in blocks if start < cut < end), "")
            self._head, self._is_mid_block = lines[: _HEAD_LINES.get(split, 0)], bool(split)
        return final, None if has_more else rest

    def _next_lines(self, text: str) -> list[str]:
        lines, size = list[str](), 0
        for line in _LINE.finditer(text, self._read_to):
            if len(lines) == MOST_LINES or size > MOST_CHARACTERS:
                break
            lines.append(line[0])
            size += len(line[0])
        return lines

    def _part(self, token: Token, lines: list[str], start: int) -> Part:
        gap = start > 0 or not self._is_mid_block or token.type == "table_open"
        if token.type not in ("fence", "code_block"):
            return Part("\n".join(lines), None, gap)
        code = token.content.removesuffix("\n").split("\n")[: len(lines) - _HEAD_LINES.get(token.type, 0)]
        return Part("\n".join(code), token.info.strip().partition(" ")[0], gap)


def _spans(tokens: list[Token], level: int) -> list[tuple[Token, int, int]]:
    """Give the blocks at one depth, each with its first line and the line after its last."""
    return [(token, token.map[0], token.map[1]) for token in tokens if token.level == level and token.map]
