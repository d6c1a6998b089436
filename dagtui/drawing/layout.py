"""The choice of a form for a graph, by what fits."""

from dagtui.drawing.geometry import Layout
from dagtui.drawing.gutter import gutter
from dagtui.drawing.layered import BOXES, ROWS, TWO_ROWS, WRAPPED_BOXES, layered
from dagtui.drawing.shape import Shape

MOST_IN_ROWS = 250


def lay_out(shape: Shape, width: int, height: int | None = None) -> Layout:
    """Give boxes if they fit, else nodes of two rows or one, else one step a line, which may scroll."""
    if 0 < len(shape) <= MOST_IN_ROWS:
        for build in (WRAPPED_BOXES,) if height is None else (WRAPPED_BOXES, BOXES, TWO_ROWS, ROWS):
            if layout := layered(shape, build, width, height):
                return layout
    return gutter(shape, width)
