"""A round as a vector picture, on the same layout as the screen's."""

import re
from html import escape

from dagtui.drawing.face import Face, Faces
from dagtui.drawing.geometry import Cell, Form, Layout, Place, Way
from dagtui.drawing.glyphs import glyphs
from dagtui.drawing.ink import Ink
from dagtui.drawing.layout import lay_out
from dagtui.drawing.painter import title_lines
from dagtui.drawing.shape import Node, Shape
from dagtui.events import StepStatus
from dagtui.figures import counted
from dagtui.state import RoundState, StepState

COLUMNS = 220
CELL_WIDTH, CELL_HEIGHT = 8, 20
MARGIN, HEADING = 32, 36
FONTS = (
    "system-ui, 'Segoe UI', 'Noto Sans', "
    "'Apple SD Gothic Neo', 'Malgun Gothic', 'Noto Sans CJK KR', sans-serif"
)
TEXT, MUTED, EDGE = "#1f2328", "#59636e", "#818b98"
_COLOURS = {  # line, fill
    Ink.MUTED: ("#818b98", "#f6f8fa"),
    Ink.RUNNING: ("#0969da", "#eff8ff"),
    Ink.WARNING: ("#9a6700", "#fffbe6"),
    Ink.COMPLETED: ("#1a7f37", "#f0fdf4"),
    Ink.FAILED: ("#cf222e", "#fff5f5"),
}
# Marks are drawn, so that they do not depend on the reader's fonts.
_MARKS = {
    StepStatus.PENDING: "",
    StepStatus.RUNNING: "M-2-3 3 0-2 3z",
    StepStatus.COMPLETED: "M-3.5 0-1 2.5 3.5-2.5",
    StepStatus.FAILED: "M-3-3 3 3M3-3-3 3",
    StepStatus.SKIPPED: "M-3.5 0h7",
    StepStatus.CANCELLED: "M-2-2h4v4h-4z",
}
_TURNS = {Way.DOWN: 0, Way.LEFT: 90, Way.RIGHT: -90}
_NOT_XML = re.compile("[\ufffe\uffff]")


def to_svg(round_: RoundState) -> str:
    steps = list(round_.steps.values())
    shape = Shape.of([Node(step.id, step.spec.dependencies, step.spec.label) for step in steps])
    layout = lay_out(shape, COLUMNS)
    faces = Faces(round_, None, glyphs())
    now = max((step.ended or step.started or 0.0 for step in steps), default=0.0)
    done = sum(step.status is StepStatus.COMPLETED for step in steps)
    heading = f"Round {round_.number} · {done} of {counted(len(steps), 'step')} done"
    if missing := sum(map(len, layout.left_out.values())):
        heading += f" · {counted(missing, 'edge')} not drawn"
    width = max(layout.width, len(heading)) * CELL_WIDTH + 2 * MARGIN
    height = layout.height * CELL_HEIGHT + 2 * MARGIN + HEADING
    nodes = (
        _node(layout, place, step, faces.of(step, now))
        for step, place in zip(steps, layout.places, strict=True)
    )
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="{FONTS}" role="img">',
        f"<title>{heading}</title>",
        f'<rect width="{width}" height="{height}" rx="12" fill="#ffffff"/>',
        _text(MARGIN, MARGIN + 8, heading, f'font-size="15" font-weight="600" fill="{MUTED}"'),
        f'<g transform="translate({MARGIN} {MARGIN + HEADING})" '
        'stroke-linecap="round" stroke-linejoin="round">',
        *_edges(layout),
        *nodes,
        "</g>",
        "</svg>\n",
    ]
    return "\n".join(parts)


def _edges(layout: Layout) -> list[str]:
    paths, heads = [], []
    for row in range(layout.height):
        for column, cell in layout.cells(row).items():
            x, y = _centre(column, row)
            if cell.points is None:
                paths.append(_joint(x, y, cell))
                continue
            if cell.points is Way.DOWN:
                paths.append(f"M{x} {y - CELL_HEIGHT // 2}v4")
            turn = f"translate({x} {y}) rotate({_TURNS[cell.points]})"
            heads.append(f'<path d="M-4.5-8h9L0 0z" fill="{EDGE}" transform="{turn}"/>')
    return [f'<path d="{"".join(paths)}" fill="none" stroke="{EDGE}" stroke-width="1.5"/>', *heads]


def _joint(x: int, y: int, cell: Cell) -> str:
    dx, dy = CELL_WIDTH // 2, CELL_HEIGHT // 2
    tips = [(x, y - dy), (x + dx, y), (x, y + dy), (x - dx, y)]
    ends = [f"{tip[0]} {tip[1]}" for tip, arm in zip(tips, cell.arms, strict=True) if arm]
    if len(ends) == 2:
        return f"M{ends[0]}Q{x} {y} {ends[1]}"
    # A dot tells a join from a crossing.
    dot = f"M{x - 1.5} {y}a1.5 1.5 0 1 0 3 0a1.5 1.5 0 1 0-3 0" if len(ends) > 2 else ""
    return "".join(f"M{x} {y}L{end}" for end in ends) + dot


def _node(layout: Layout, place: Place, step: StepState, face: Face) -> str:
    line, fill = _COLOURS[face.ink]
    x, y = _centre(place.x, place.y)
    title_style, note_style = (
        f'font-size="13.5" font-weight="600" fill="{TEXT}"',
        f'font-size="12" fill="{MUTED}"',
    )
    if layout.form is Form.LINES:
        words, room = _centre(layout.title_x + 1, 0)[0], (layout.width - layout.title_x) // 2
        shapes = [
            _text(words, y + 5, face.title, title_style),
            _text(words + room * CELL_WIDTH, y + 5, glyphs().clip(face.note, room), note_style),
        ]
    else:
        size = f'width="{(place.width - 1) * CELL_WIDTH}" height="{(place.height - 1) * CELL_HEIGHT}"'
        titles = title_lines(face.title, place, glyphs())
        note = glyphs().clip(face.note, place.width - 3)
        shapes = [
            f'<rect x="{x}" y="{y}" {size} rx="10" fill="{fill}" stroke="{line}" stroke-width="1.5"/>',
            # A nested <svg> clips the text, in case the reader's font is wider than expected.
            f'<svg x="{x}" y="{y}" {size}>',
            *(_text(34, 25 + 19 * row, title, title_style) for row, title in enumerate(titles) if title),
            _text(34, (place.height - 1) * CELL_HEIGHT - 14, note, note_style),
            "</svg>",
        ]
        x, y = x + 18, y + 20
    mark = (
        f'<g transform="translate({x} {y})"><circle r="7" fill="{line if _MARKS[step.status] else fill}" '
        f'stroke="{line}"/><path d="{_MARKS[step.status]}" '
        'fill="none" stroke="#ffffff" stroke-width="1.8"/></g>'
    )
    return f"<g><title>{_safe(f'{face.title}: {step.status}')}</title>{''.join(shapes)}{mark}</g>"


def _centre(column: int, row: int) -> tuple[int, int]:
    return column * CELL_WIDTH + CELL_WIDTH // 2, row * CELL_HEIGHT + CELL_HEIGHT // 2


def _text(x: int, y: int, text: str, style: str) -> str:
    return f'<text x="{x}" y="{y}" {style}>{_safe(text)}</text>'


def _safe(text: str) -> str:
    return escape(_NOT_XML.sub("", text))
