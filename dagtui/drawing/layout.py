"""The choice of a form for a graph, by what fits."""

from dagtui.drawing.geometry import Layout
from dagtui.drawing.gutter import gutter
from dagtui.drawing.layered import BOXES, ROWS, WRAPPED_BOXES, layered
from dagtui.drawing.shape import Shape

MOST_IN_ROWS = 250


def lay_out(shape: Shape, width: int, height: int | None = None) -> Layout:
    """Give boxes if they fit, else one-row nodes, else one step a line, which may need scrolling."""
    if 0 < len(shape) <= MOST_IN_ROWS:
        for build in (WRAPPED_BOXES,) if height is None else (WRAPPED_BOXES, BOXES, ROWS):
            if layout := layered(shape, build, width, height):
                return layout
    return gutter(shape, width)
