"""Painting a layout and its nodes' faces as styled text, one line at a time."""

from collections.abc import Callable
from itertools import groupby

from msgspec import Struct
from msgspec.structs import replace
from rich.cells import cell_len

from dagtui.drawing.face import Face
from dagtui.drawing.geometry import Cell, Form, Layout, Place, Way
from dagtui.drawing.glyphs import Glyphs, steady
from dagtui.drawing.ink import Ink, Span, wrapped
from dagtui.drawing.shape import Shape

SHORTEST_NOTE = 6
SHORTEST_TITLE = 14
_ATTENTION_INKS = (Ink.RUNNING, Ink.WARNING, Ink.FAILED)


class Line:
    """A line being painted. A text is stored whole in its first cell, and its other cells are empty."""

    def __init__(self, width: int) -> None:
        self._cells = [Span(" ")] * width

    def put(self, x: int, text: str, ink: Ink) -> int:
        """Write text if it fits, and give the cell after it."""
        end = x + cell_len(text)
        if 0 <= x < end <= len(self._cells):
            self._cells[x:end] = [Span(text, ink)] + [Span("", ink)] * (end - x - 1)
        return end

    def repeat(self, x: int, characters: str, ink: Ink) -> None:
        """Write narrow characters, which may be painted over one by one."""
        shown = characters[: max(0, len(self._cells) - x)]
        self._cells[x : x + len(shown)] = [Span(character, ink) for character in shown]

    def shade(self, x: int, width: int) -> None:
        self._cells[x : x + width] = [cell._replace(raised=True) for cell in self._cells[x : x + width]]

    def spans(self) -> list[Span]:
        runs = groupby(self._cells, key=lambda cell: (cell.ink, cell.raised))
        return [Span("".join(cell.text for cell in cells), *look) for look, cells in runs]


class Painter(Struct, dict=True):
    shape: Shape
    layout: Layout
    face: Callable[[int], Face]
    glyphs: Glyphs
    note_width: int = 24

    def __post_init__(self) -> None:
        room = self.layout.width - self.layout.title_x - 3
        longest = max(self.shape.title_widths, default=0)
        self._title_width = min(longest, max(SHORTEST_TITLE, room // 2, room - self.note_width))

    def line(self, y: int, selected: int | None = None) -> list[Span]:
        """Paint line `y`, with the edges of the `selected` node lit and heavy."""
        line, nodes = Line(self.layout.width), self.layout.nodes_on[y]
        cells, exits = self.layout.cells(y, selected), dict[int, int]()
        if self.layout.form is Form.BOXES:
            for node in nodes:
                place = self.layout.places[node]
                box, middle = _box_within(place, self.face(node), self.glyphs), place.x + place.width // 2
                if y < box.y + box.height:
                    self._box(line, box, y - box.y, node, node == selected)
                if y == box.y + box.height - 1:
                    exits[middle] = node
                if (children := self.shape.children[node]) and y >= box.y + box.height - 1:
                    # The node's edges run on through the room that its box leaves unused.
                    weight = 2 if selected in (node, *children) else 1
                    cells[middle] = Cell([0 if middle in exits else weight, 0, weight, 0])
        for x, cell in cells.items():
            weights = cell.arms
            if x in exits:
                weights[Way.LEFT] = weights[Way.RIGHT] = 2 if exits[x] == selected else 1
            glyph = self.glyphs.joint(*weights) if cell.points is None else self.glyphs.arrows[cell.points]
            own = Ink.LIT if 2 in weights else Ink.EDGE
            if x in exits and (exits[x] == selected or own is Ink.EDGE):
                own = _border(self.face(exits[x]), exits[x] == selected)
            line.put(x, glyph, own)
        for node in nodes:
            place = self.layout.places[node]
            if self.layout.form is Form.ROWS and place.height == 1:
                self._row(line, place, self.face(node), node == selected)
            elif self.layout.form is Form.ROWS:
                self._two_rows(line, place, y - place.y, self.face(node), node == selected)
            elif self.layout.form is Form.LINES and y > place.y:
                room = room_for_rows(self.layout, node, "", self.glyphs)[0]
                self._body(line, self.layout.title_x + 1, y - place.y - 1, room, self.face(node))
            elif self.layout.form is Form.LINES:
                self._entry(line, node, selected)
        return line.spans()

    def _box(self, line: Line, place: Place, row: int, node: int, selected: bool) -> None:
        face, glyphs, inner = self.face(node), self.glyphs, place.width - 4
        parts = glyphs.selected_box if selected else glyphs.draft_box if face.draft else glyphs.box
        border = _border(face, selected)
        if row in (0, place.height - 1):
            left, right = (parts[0], parts[1]) if row == 0 else (parts[2], parts[3])
            line.repeat(place.x, left + parts[4] * (place.width - 2) + right, border)
            # The time stands in the lower border, clear of the line that leaves from its middle.
            if row and face.time and len(face.time) + 4 <= place.width // 2:
                line.put(place.x + place.width - len(face.time) - 4, f" {face.time} ", Ink.MUTED)
            return
        line.put(place.x, parts[5], border)
        line.put(place.x + place.width - 1, parts[5], border)
        titles = title_lines(face.title, self.layout.places[node], glyphs)
        if row == 1:
            line.put(place.x + 2, face.glyph, face.ink)
        if row <= len(titles):
            line.put(place.x + 4, titles[row - 1], _title(face, True))
        else:
            self._body(line, place.x + 2, row - len(titles) - 1, inner, face)

    def _body(self, line: Line, x: int, row: int, width: int, face: Face) -> None:
        rows = face.rows or [(Span(_shortened(face, width, self.glyphs), _note(face)),)]
        for span in rows[row] if row < len(rows) else ():
            x = line.put(x, span.text, span.ink)

    def _two_rows(self, line: Line, place: Place, row: int, face: Face, selected: bool) -> None:
        """Paint a node with no top or bottom border. Its background colour sets it apart."""
        glyphs, end, room = self.glyphs, place.x + place.width - 1, place.width - 4
        left, right = glyphs.selected_brackets if selected else glyphs.sides
        line.put(place.x, left, _border(face, selected))
        line.put(end, right, _border(face, selected))
        if row == 0:
            pieces = [(1, face.glyph, face.ink), (3, glyphs.clip(face.title, room), _title(face))]
        else:
            time = face.time if cell_len(face.note) + len(face.time) < room else ""
            note = _shortened(face, room, glyphs)
            pieces = [(3, note, _note(face)), (3 + room - len(time), time, Ink.MUTED)]
        line.repeat(place.x + 1, " " * (place.width - 2), Ink.SELECTED if selected else Ink.TEXT)
        for x, text, ink in pieces:
            line.put(place.x + x, text, Ink.SELECTED if selected else ink)
        if not selected:
            line.shade(place.x, place.width)

    def _row(self, line: Line, place: Place, face: Face, selected: bool) -> None:
        left, right = self.glyphs.selected_brackets if selected else self.glyphs.brackets
        border, end = _border(face, selected), place.x + place.width - 1
        room = place.width - 4
        if face.ink is Ink.COMPLETED and cell_len(face.title) + cell_len(face.note) + 2 > room:
            face = replace(face, note=face.note.partition(self.glyphs.dot)[0])
        title = self.glyphs.clip(face.title, max(SHORTEST_TITLE, room - 2 - cell_len(face.note)))
        if room - cell_len(title) - 2 < SHORTEST_NOTE:
            title = self.glyphs.clip(face.title, room)
        note = self.glyphs.clip(face.note, left_over) if (left_over := room - cell_len(title) - 2) > 3 else ""
        line.repeat(place.x + 1, " " * (place.width - 2), Ink.SELECTED if selected else Ink.TEXT)
        line.put(place.x, left, border)
        line.put(place.x + 1, face.glyph, Ink.SELECTED if selected else face.ink)
        line.put(place.x + 3, title, Ink.SELECTED if selected else _title(face))
        line.put(end - cell_len(note), note, Ink.SELECTED if selected else _note(face))
        line.put(end, right, border)

    def _entry(self, line: Line, node: int, selected: int | None) -> None:
        face, x, end = self.face(node), self.layout.title_x, self.layout.width
        line.put(self.layout.places[node].x, face.glyph, face.ink)
        if missing := self.layout.left_out.get(node):
            mark = f"+{len(missing)}"
            end -= len(mark) + 1
            line.put(max(x, end + 1), mark, Ink.LIT if selected in (node, *missing) else Ink.WARNING)
        is_tall = self.layout.places[node].height > 1
        if is_tall and end - x > SHORTEST_TITLE:
            end = line.put(end - len(face.time) - 1, face.time, Ink.MUTED) - len(face.time)
        title = self.glyphs.clip(face.title, min(end if is_tall else self._title_width, end - x - 2))
        undrawn_parent = selected is not None and node in self.layout.left_out.get(selected, ())
        ink = Ink.SELECTED if node == selected else Ink.LIT if undrawn_parent else _title(face, is_tall)
        paint_title(line, x, title, ink, self.glyphs)
        x += self._title_width + 3
        if not is_tall and end - x >= min(SHORTEST_NOTE, self.note_width):
            self._note(line, x, end - x - bool(face.time), face)

    def _note(self, line: Line, x: int, width: int, face: Face) -> None:
        if face.time and min(cell_len(face.note), 2 * SHORTEST_TITLE) + len(face.time) < width:
            line.put(x + width - len(face.time), face.time, Ink.MUTED)
            width -= len(face.time) + 1
        line.put(x, _shortened(face, width, self.glyphs), _note(face))


def paint_title(line: Line, x: int, title: str, ink: Ink, glyphs: Glyphs) -> None:
    """Write a title after cell `x`. A selected one is marked on both sides, for screens with no colour."""
    end = line.put(x + 1, title, ink)
    if ink is Ink.SELECTED:
        line.put(x, glyphs.selected_brackets[0], Ink.LIT)
        line.put(end, glyphs.selected_brackets[1], Ink.LIT)


def title_lines(title: str, place: Place, glyphs: Glyphs) -> list[str]:
    """Break a title over as many lines as its box can spare."""
    most = 1 if place.height <= 4 else 2 if place.height <= 8 else 3
    return wrapped(steady(title), place.width - 6, most, glyphs) or [""]


def room_for_rows(layout: Layout, node: int, title: str, glyphs: Glyphs) -> tuple[int, int]:
    """Give the width and the height that a node has below its title. There may be no height."""
    place = layout.places[node]
    if layout.form is Form.BOXES:
        return place.width - 4, place.height - 2 - len(title_lines(title, place, glyphs))
    width = layout.width - layout.title_x - 2
    return width, place.height - 1 if layout.form is Form.LINES and width >= SHORTEST_NOTE else 0


def _box_within(place: Place, face: Face, glyphs: Glyphs) -> Place:
    """A box is only as tall as what it holds. The rest of its place is set aside for when it runs."""
    needed = 2 + len(title_lines(face.title, place, glyphs)) + max(1, len(face.rows))
    return place._replace(height=min(place.height, needed))


def _shortened(face: Face, width: int, glyphs: Glyphs) -> str:
    """Give a note that fits. A completed step's note is a list of figures, which are dropped whole."""
    note = face.note
    while face.ink is Ink.COMPLETED and cell_len(note) > width and glyphs.dot in note:
        note = note.rpartition(glyphs.dot)[0]
    return glyphs.clip(note, width)


def _border(face: Face, selected: bool = False) -> Ink:
    """Give the border's ink. A step that failed or needs approval keeps its colour when selected."""
    if selected and face.ink not in (Ink.WARNING, Ink.FAILED):
        return Ink.LIT
    return face.ink if face.ink in _ATTENTION_INKS or face.checked else Ink.EDGE


def _title(face: Face, over_rows: bool = False) -> Ink:
    return Ink.MUTED if face.draft else Ink.TITLE if over_rows else Ink.TEXT


def _note(face: Face) -> Ink:
    return face.ink if face.ink in _ATTENTION_INKS or face.checked else Ink.MUTED
