"""A graph in rows, a stage to a row, as boxes or as nodes of two rows or one."""

from msgspec import Struct
from msgspec.structs import replace

from dagtui.drawing.geometry import Form, Layout, Place, Stroke
from dagtui.drawing.placement import Item, Tier, bounds, offsets, settle, tiers_of, untangle
from dagtui.drawing.routing import route
from dagtui.drawing.shape import Bits, Shape


class Build(Struct, frozen=True):
    """A kind of node. Widths are whole nodes': `frame` of that goes on borders, padding and the glyph."""

    form: Form
    height: int
    frame: int
    narrowest: int
    usual: int
    widest: int
    note: int = 0
    wraps: bool = False


WRAPPED_BOXES = Build(Form.BOXES, height=4, frame=6, narrowest=17, usual=27, widest=41, wraps=True)
BOXES = Build(Form.BOXES, height=4, frame=6, narrowest=23, usual=27, widest=41)
TWO_ROWS = Build(Form.ROWS, height=2, frame=4, narrowest=21, usual=27, widest=41)
ROWS = Build(Form.ROWS, height=1, frame=4, narrowest=25, usual=29, widest=57, note=22)


def layered(shape: Shape, build: Build, width: int, height: int | None = None) -> Layout | None:
    """Lay a graph out, or give None as soon as it is plain that it does not fit."""
    stages = shape.stages()
    too_tall = height is not None and len(stages) * (build.height + 1) - 1 > height
    if too_tall or max(map(len, stages)) * (build.narrowest + 1) - 1 > width:
        return None
    tiers = tiers_of(shape, stages)
    untangle(tiers)
    wanted = max(build.usual, min(build.widest, max(shape.title_widths) + build.frame + build.note))
    reaches = [_fit(tier.items, wanted // 2, build.narrowest // 2, width) for tier in tiers]
    if None in reaches:
        return None
    settle(tiers, width)
    layout = _connect(shape, tiers, build)
    return layout if layout.width <= width and (height is None or layout.height <= height) else None


def _fit(row: list[Item], wanted: int, least: int, width: int) -> int | None:
    """Make a row's nodes as wide as there is room for, and wide enough for their arrowheads."""
    for reach in range(wanted, least - 1, -1):
        for item in row:
            item.reach = 0 if item.node is None else max(reach, item.arrivals + 1)
        low, high = bounds(row, width)
        if offsets(row)[-1] <= high - low:
            return reach
    return None


def _connect(shape: Shape, tiers: list[Tier], build: Build) -> Layout:
    boxed = build.form is Form.BOXES
    places: dict[int, Place] = {}
    strokes: list[Stroke] = []
    y = arrived = 0
    for tier in tiers:
        nodes = [(item.node, 2 * item.column, item.reach) for item in tier.items if item.node is not None]
        cut = any(shape.title_widths[node] + build.frame > 2 * reach + 1 for node, _, reach in nodes)
        height = build.height + (build.wraps and cut)
        places |= {node: Place(x - reach, y, 2 * reach + 1, height) for node, x, reach in nodes}
        bottom = y + height - 1
        for item in tier.items:
            if item.node is None:
                x = 2 * item.column
                strokes.append(Stroke(x, arrived, x, bottom, Bits(item.sources | item.onward)))
        between, arrived = route(tier.buses, bottom, least=int(boxed))
        strokes += between
        # A box takes arrowheads in its border; a node with none has them on the line above.
        y = arrived if boxed else arrived + 1
    left = min([place.x for place in places.values()] + [stroke.x0 for stroke in strokes])
    return Layout(
        build.form,
        [places[node]._replace(x=places[node].x - left) for node in range(len(shape))],
        (replace(stroke, x0=stroke.x0 - left, x1=stroke.x1 - left) for stroke in strokes),
        shape.backward,
    )
