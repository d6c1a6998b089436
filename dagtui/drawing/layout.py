"""Choosing the most detailed layout that fits the space."""

from dagtui.drawing.geometry import Form, Layout, Place
from dagtui.drawing.gutter import gutter
from dagtui.drawing.layered import BOXES, LIVE_BOXES, ROWS, TWO_ROWS, WRAPPED_BOXES, layered
from dagtui.drawing.shape import Shape

MAX_LAYERED_STEPS = 250


def lay_out(shape: Shape, width: int, height: int | None = None) -> Layout:
    """Give boxes if they fit, else nodes of two rows or one, else a list, which may scroll.

    On a screen, which has a `height`, a lone step takes all the room.
    """
    if len(shape) == 1 and height is not None and height >= BOXES.height and width >= BOXES.narrowest:
        return Layout(Form.BOXES, [Place(0, 0, width, height)])
    if 0 < len(shape) <= MAX_LAYERED_STEPS:
        for style in (
            (WRAPPED_BOXES,) if height is None else (LIVE_BOXES, WRAPPED_BOXES, BOXES, TWO_ROWS, ROWS)
        ):
            if layout := layered(shape, style, width, height):
                return layout
    return gutter(shape, width, height)
