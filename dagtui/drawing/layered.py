"""The layered (Sugiyama) layout: each stage of the plan is a row of nodes, and edges run downward."""

from msgspec import Struct
from msgspec.structs import replace

from dagtui.drawing.geometry import Form, Layout, Place, Stroke, share_lines
from dagtui.drawing.placement import Item, Tier, assign_columns, bounds, offsets, reduce_crossings, tiers_of
from dagtui.drawing.routing import route
from dagtui.drawing.shape import Bits, Shape


class NodeStyle(Struct, frozen=True):
    """A way to draw nodes, and the widths that they may have.

    The widths are those of a whole node, of which `frame` cells go to its borders, padding and status glyph.
    `note` is the width wanted for a note beside the title. A `live` style shares the spare lines among its
    nodes, which show their work there.
    """

    form: Form
    height: int
    frame: int
    narrowest: int
    usual: int
    widest: int
    note: int = 0
    wraps: bool = False
    live: bool = False


LIVE_BOXES = NodeStyle(
    Form.BOXES, height=4, frame=6, narrowest=17, usual=49, widest=65, wraps=True, live=True
)
WRAPPED_BOXES = NodeStyle(Form.BOXES, height=4, frame=6, narrowest=17, usual=27, widest=41, wraps=True)
BOXES = NodeStyle(Form.BOXES, height=4, frame=6, narrowest=23, usual=27, widest=41)
TWO_ROWS = NodeStyle(Form.ROWS, height=2, frame=4, narrowest=21, usual=27, widest=41)
ROWS = NodeStyle(Form.ROWS, height=1, frame=4, narrowest=25, usual=29, widest=57, note=22)


def layered(shape: Shape, style: NodeStyle, width: int, height: int | None = None) -> Layout | None:
    """Lay a graph out, or give None as soon as it is plain that it does not fit."""
    stages = shape.stages()
    too_tall = height is not None and len(stages) * (style.height + 1) - 1 > height
    if too_tall or max(map(len, stages)) * (style.narrowest + 1) - 1 > width:
        return None
    tiers = tiers_of(shape, stages)
    reduce_crossings(tiers)
    wanted = max(style.usual, min(style.widest, max(shape.title_widths) + style.frame + style.note))
    half_widths = [_fit(tier.items, wanted // 2, style.narrowest // 2, width) for tier in tiers]
    if None in half_widths:
        return None
    assign_columns(tiers, width)
    layout = _connect(shape, tiers, style, [0] * len(tiers))
    if layout.width > width or (height is not None and layout.height > height):
        return None
    if style.live and height is not None:
        return _connect(shape, tiers, style, share_lines(height - layout.height, shape.steps_to_run(stages)))
    return layout


def _fit(row: list[Item], wanted: int, least: int, width: int) -> int | None:
    """Make a row's nodes as wide as fits, with room for their arrowheads. Give None if they cannot fit."""
    for half_width in range(wanted, least - 1, -1):
        for item in row:
            item.half_width = 0 if item.node is None else max(half_width, item.arrivals + 1)
        low, high = bounds(row, width)
        if offsets(row)[-1] <= high - low:
            return half_width
    return None


def _connect(shape: Shape, tiers: list[Tier], style: NodeStyle, spare: list[int]) -> Layout:
    boxed = style.form is Form.BOXES
    places: dict[int, Place] = {}
    strokes: list[Stroke] = []
    y = arrived = 0
    for tier, extra in zip(tiers, spare, strict=True):
        nodes = [
            (item.node, 2 * item.column, item.half_width) for item in tier.items if item.node is not None
        ]
        cut = any(
            shape.title_widths[node] + style.frame > 2 * half_width + 1 for node, _, half_width in nodes
        )
        height = style.height + (style.wraps and cut) + extra
        places |= {
            node: Place(x - half_width, y, 2 * half_width + 1, height) for node, x, half_width in nodes
        }
        bottom = y + height - 1
        for item in tier.items:
            if item.node is None:
                x = 2 * item.column
                strokes.append(Stroke(x, arrived, x, bottom, Bits(item.sources | item.onward)))
        between, arrived = route(tier.buses, bottom, least=int(boxed))
        strokes += between
        # A box has its arrowheads in its top border. A node with no border has them on the line above.
        y = arrived if boxed else arrived + 1
    left = min([place.x for place in places.values()] + [stroke.x0 for stroke in strokes])
    return Layout(
        style.form,
        [places[node]._replace(x=places[node].x - left) for node in range(len(shape))],
        (replace(stroke, x0=stroke.x0 - left, x1=stroke.x1 - left) for stroke in strokes),
        shape.backward,
    )
