"""A plan drawn as plain text."""

import textwrap
from collections.abc import Sequence

from rich.cells import cell_len

from dagtui.drawing.face import Face, traits
from dagtui.drawing.glyphs import glyphs
from dagtui.drawing.layout import lay_out
from dagtui.drawing.painter import Painter
from dagtui.drawing.shape import Node, Shape
from dagtui.events import StepStatus
from dagtui.plan.model import PlannedStep
from dagtui.text import one_line


def draw_plan(steps: Sequence[PlannedStep], width: int, *, ascii: bool = False) -> str:
    """Draw the graph as the app does, with each step's id. Edges that do not fit are listed below it."""
    marks = glyphs(ascii)
    ids = [one_line(step.id) for step in steps]
    faces = [
        Face(marks.status[StepStatus.PENDING], step.label, marks.dot.join([name, *traits(step)]))
        for step, name in zip(steps, ids, strict=True)
    ]
    shape = Shape.of([Node(step.id, step.dependencies, step.label) for step in steps])
    layout = lay_out(shape, width)
    note_width = max((cell_len(face.note) for face in faces), default=0)
    painter = Painter(shape, layout, faces.__getitem__, marks, note_width)
    lines = ["".join(span.text for span in painter.line(y)).rstrip() for y in range(layout.height)]
    if layout.left_out:
        lines += ["", "Edges not drawn:"]
        for child, parents in sorted(layout.left_out.items()):
            sentence = f"{ids[child]} also needs {', '.join(ids[parent] for parent in parents)}"
            lines += textwrap.wrap(sentence, max(20, width), initial_indent="  ", subsequent_indent="    ")
    return "\n".join(lines)
