"""Choosing the most detailed layout that fits the space."""

from dagtui.drawing.geometry import Layout
from dagtui.drawing.gutter import gutter
from dagtui.drawing.layered import BOXES, ROWS, TWO_ROWS, WRAPPED_BOXES, layered
from dagtui.drawing.shape import Shape

MAX_LAYERED_STEPS = 250


def lay_out(shape: Shape, width: int, height: int | None = None) -> Layout:
    """Give boxes if they fit, else nodes of two rows or one, else one step a line, which may scroll."""
    if 0 < len(shape) <= MAX_LAYERED_STEPS:
        for style in (WRAPPED_BOXES,) if height is None else (WRAPPED_BOXES, BOXES, TWO_ROWS, ROWS):
            if layout := layered(shape, style, width, height):
                return layout
    return gutter(shape, width)
