"""A round's steps as bars against time, with the critical path and the time saved."""

from bisect import bisect_right
from collections.abc import Callable, Container, Sequence
from itertools import accumulate

from msgspec import Struct

from dagtui import figures
from dagtui.drawing.face import Face
from dagtui.drawing.geometry import Form, Layout, Place
from dagtui.drawing.glyphs import Glyphs
from dagtui.drawing.ink import Ink, Span
from dagtui.drawing.painter import Line, paint_title
from dagtui.drawing.shape import Shape
from dagtui.state import RoundState, StepState
from dagtui.state.intervals import merged

TIME_WIDTH = 11


class Timing:
    """The times of a round's steps. Idle time and the waits for the user are left out.

    `work` is how long the steps would have taken one after another, and `wall` is how long they did take.
    `critical` is the chain of dependent steps that took longest.
    """

    def __init__(self, round_: RoundState, shape: Shape, steps: Sequence[StepState], now: float) -> None:
        self._now = now
        ran = [step for step in round_.all_steps() if _ran(step) and not step.children]
        self._stretches = merged(interval for step in ran for interval in step.busy(now))
        self._before = [0.0, *accumulate(end - start for start, end in self._stretches)]
        self.wall = self._before[-1]
        self.work = sum(step.worked(now) for step in ran)
        self.critical, self.critical_seconds = self._longest_chain(shape, steps)

    def interval(self, step: StepState) -> tuple[float, float] | None:
        if step.started is None or not _ran(step):
            return None
        return self._counted(step.started), self._counted(step.started + step.elapsed(self._now))

    def _counted(self, time: float) -> float:
        """Give the seconds before `time` in which some step was at work."""
        if (index := bisect_right(self._stretches, time, key=lambda stretch: stretch[0]) - 1) < 0:
            return 0.0
        start, end = self._stretches[index]
        return self._before[index] + min(time, end) - start

    def _longest_chain(self, shape: Shape, steps: Sequence[StepState]) -> tuple[set[int], float]:
        total = [0.0] * len(shape)
        opened = {step.parent for step in steps}  # An open fan-out's time is counted in its children.
        for node in shape.order:
            before = max((total[parent] for parent in shape.parents[node]), default=0.0)
            counts = _ran(steps[node]) and steps[node].id not in opened
            total[node] = before + (steps[node].worked(self._now) if counts else 0.0)
        chain = set()
        last = max(range(len(shape)), key=total.__getitem__, default=None)
        while last is not None and total[last]:
            chain.add(last)
            last = max(shape.parents[last], key=total.__getitem__, default=None)
        return chain, max(total, default=0.0)


def timeline_layout(shape: Shape, width: int, items: Container[int] = ()) -> Layout:
    """One line for each step, by stage, so that nothing moves while steps start and end.

    The `items` of a fan-out come straight after it.
    """
    steps = (node for stage in shape.stages() for node in stage if node not in items)
    order = (node for step in steps for node in (step, *(c for c in shape.children[step] if c in items)))
    lines = {node: y for y, node in enumerate(order)}
    return Layout(Form.LINES, [Place(0, lines[node], width, 1) for node in range(len(shape))], title_x=1)


class TimelinePainter(Struct, dict=True):
    shape: Shape
    layout: Layout
    face: Callable[[int], Face]
    glyphs: Glyphs
    steps: Sequence[StepState]
    timing: Timing

    def __post_init__(self) -> None:
        self._title_width = min(max(self.shape.title_widths, default=0), self.layout.width // 3)
        self._left = self._title_width + 6
        self._room = max(1, self.layout.width - self._left - TIME_WIDTH)

    def line(self, y: int, selected: int | None = None) -> list[Span]:
        line, (node,) = Line(self.layout.width), self.layout.nodes_on[y]
        face, step = self.face(node), self.steps[node]
        line.put(0, face.glyph, face.ink)
        title = self.glyphs.clip(face.title, self._title_width)
        paint_title(line, 1, title, Ink.SELECTED if node == selected else Ink.TEXT, self.glyphs)
        interval = self.timing.interval(step)
        if interval is None:
            line.put(self._left, self.glyphs.clip(face.note, self.layout.width - self._left), Ink.MUTED)
            return line.spans()
        critical = node in self.timing.critical
        if critical:
            line.put(self._left - 2, self.glyphs.critical, Ink.LIT)
        start, end = (round(seconds / (self.timing.wall or 1) * self._room) for seconds in interval)
        start = min(start, self._room - 1)
        length = max(1, min(end, self._room) - start)
        bar = (self.glyphs.solid if critical else self.glyphs.thin) * length
        after = line.put(self._left + start, bar, face.ink)
        line.put(after + 1, face.time or figures.duration(step.worked(0)), Ink.MUTED)
        return line.spans()

    def legend(self) -> list[list[Span]]:
        """The axis, and what running side by side saved."""
        timing, glyphs = self.timing, self.glyphs
        if not timing.wall:
            return [[], [Span("No step has run in this round yet.", Ink.MUTED)]]
        axis = Line(self.layout.width)
        axis.put(self._left - 2, "0", Ink.MUTED)
        rule = glyphs.joint(1, 1, 0, 0) + glyphs.empty * (self._room - 2) + glyphs.joint(1, 0, 0, 1)
        axis.put(axis.put(self._left, rule, Ink.EDGE) + 1, figures.duration(timing.wall), Ink.MUTED)
        summary = [
            Span(glyphs.critical, Ink.LIT),
            Span(f" critical path {figures.duration(timing.critical_seconds)}", Ink.MUTED),
        ]
        if (saved := timing.work - timing.wall) >= 0.05:
            summary += [
                Span(f"{glyphs.dot}side by side saved ", Ink.MUTED),
                Span(figures.duration(saved), Ink.COMPLETED),
                Span(f" of {figures.duration(timing.work)}", Ink.MUTED),
            ]
        return [axis.spans(), summary]


def _ran(step: StepState) -> bool:
    return step.started is not None and not step.spec.kept
