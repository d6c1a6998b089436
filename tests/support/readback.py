"""Read a drawn graph back from its characters alone, as a person would."""

import re
import unicodedata
from functools import cache

from rich.cells import split_graphemes

UP, DOWN, LEFT, RIGHT = (0, -1), (0, 1), (-1, 0), (1, 0)
_WORDS = {
    "UP": {UP}, "DOWN": {DOWN}, "LEFT": {LEFT}, "RIGHT": {RIGHT},
    "VERTICAL": {UP, DOWN}, "HORIZONTAL": {LEFT, RIGHT},
}  # fmt: skip
_ASCII = {
    "|": {UP, DOWN}, "-": {LEFT, RIGHT}, "=": {LEFT, RIGHT},
    "+": {UP, DOWN, LEFT, RIGHT}, ".": {DOWN, LEFT, RIGHT}, "'": {UP, LEFT, RIGHT},
}  # fmt: skip
_HEADS = {"▸": RIGHT, ">": RIGHT, "◂": LEFT, "<": LEFT, "▼": DOWN, "v": DOWN}


@cache
def arms(character):
    name = unicodedata.name(character[0], "")
    if name.startswith("BOX DRAWINGS"):
        return set().union(*(_WORDS.get(word, ()) for word in name.split()))
    return _ASCII.get(character, set())


class Drawing:
    """Steps are pending, and titled `n<number> …`."""

    def __init__(self, lines):
        self.grid, self.glyphs = {}, {}
        for y, line in enumerate(lines):
            x = 0
            found = re.finditer(r"[○o](?=[^n]*(n\d+))", line)
            starts = {match.start(): match[1] for match in found}
            for start, end, width in split_graphemes(line)[0]:
                self.grid[x, y] = line[start:end]
                if start in starts:
                    self.glyphs[x, y] = starts[start]
                x += width

    def at(self, x, y):
        return self.grid.get((x, y), " ")

    def along(self, x, y, way):
        """The cells that a level line reaches. It passes under an upright line that does not join it."""
        while way in arms(self.at(x, y)) or arms(self.at(x, y)) == {UP, DOWN}:
            x += way[0]
            if self.at(x, y) == " ":
                return
            yield x

    def turns(self, x, y):
        return [way for way in (LEFT, RIGHT) if way in arms(self.at(x, y))]

    def edges_in_rows(self):
        owners, exits = {}, {}
        for (x, y), name in self.glyphs.items():
            left, top, right, bottom = self._box(x, y) if self.at(x - 1, y) == " " else self._rows(x, y)
            owners |= {(column, top): name for column in range(left, right + 1)}
            exits[name] = [
                (column, bottom + 1)
                for column in range(left, right + 1)
                if UP in arms(self.at(column, bottom + 1)) or self.at(column, bottom + 1) in "▼v"
            ]
        return {(name, owners[end]) for name in exits for exit_ in exits[name] for end in self._ends(*exit_)}

    def _rows(self, x, y):
        bottom = y + (self.at(x - 1, y + 1) == self.at(x - 1, y))
        right = next(column for column in range(x, x + 200) if self.at(column, y) in "]▕")
        assert self.at(right, bottom) in "]▕", "a title moved its node's side"
        return x - 1, y - 1, right, bottom

    def _box(self, x, y):
        left, top = x - 2, y - 1
        right = next(column for column in range(x, x + 200) if self.at(column, top) in "╮.")
        bottom = next(row for row in range(y, y + 9) if self.at(left, row) in "╰'")
        assert all(self.at(right, row) in "│|" for row in range(y, bottom)), "a title moved its box's side"
        return left, top, right, bottom

    def _ends(self, x, y):
        if self.at(x, y) in "▼v":
            return {(x, y)}
        assert UP in arms(self.at(x, y)), f"a line breaks off at {x}, {y}"
        level = [x, *(column for way in self.turns(x, y) for column in self.along(x, y, way))]
        down = [c for c in level if DOWN in arms(self.at(c, y)) and (c == x or self.turns(c, y))]
        return set().union(*(self._ends(column, y + 1) for column in down))

    def edges_in_gutter(self):
        edges = set()
        for (x, y), name in self.glyphs.items():
            lanes = [x] if UP in arms(self.at(x, y + 1)) else []
            for way in (LEFT, RIGHT):
                if arms(self.at(x + way[0], y)) == {LEFT, RIGHT}:
                    reached = self.along(x + way[0], y, way)
                    lanes += [c for c in reached if DOWN in arms(self.at(c, y)) and self.turns(c, y)]
            edges |= {(name, child) for lane in lanes for child in self._served(lane, y + 1)}
        return edges

    def _served(self, x, y):
        while True:
            assert UP in arms(self.at(x, y)), f"a line breaks off at {x}, {y}"
            for way in self.turns(x, y):
                for column in self.along(x, y, way):
                    if _HEADS.get(self.at(column, y)) == way:
                        yield self.glyphs[column + way[0], y]
            if DOWN not in arms(self.at(x, y)):
                return
            y += 1
