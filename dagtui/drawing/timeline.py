"""A round's steps as bars against time, with the critical path and the time saved."""

from bisect import bisect_right
from collections.abc import Callable, Container, Sequence

from msgspec import Struct

from dagtui import figures
from dagtui.drawing.face import Face, Ink
from dagtui.drawing.geometry import Form, Layout, Place
from dagtui.drawing.glyphs import Glyphs
from dagtui.drawing.painter import Line, Span, paint_title
from dagtui.drawing.shape import Shape
from dagtui.state import RoundState, StepState

TIME_WIDTH = 11


class Timing:
    """The times of a round's steps. Idle time is left out, so a retry the next day does not shrink the bars.

    `work` is how long the steps would have taken one after another, and `wall` is how long they did take.
    `critical` is the chain of dependent steps that took longest.
    """

    def __init__(self, round_: RoundState, shape: Shape, steps: Sequence[StepState], now: float) -> None:
        self._now = now
        self._starts: list[float] = []
        # For each stretch in which some step ran: its end, and the time counted before its start.
        self._stretches: list[tuple[float, float]] = []
        self.wall = 0.0
        ran = [step for step in round_.all_steps() if _ran(step)]
        for start, seconds in sorted((step.started or 0.0, step.elapsed(now)) for step in ran):
            if not self._starts or start > self._stretches[-1][0]:
                self._starts.append(start)
                self._stretches.append((start, self.wall))
            end, before = self._stretches[-1]
            self._stretches[-1] = (max(end, start + seconds), before)
            self.wall = before + self._stretches[-1][0] - self._starts[-1]
        self.work = sum(step.elapsed(now) for step in ran if not step.children)
        self.critical, self.critical_seconds = self._longest_chain(shape, steps)

    def interval(self, step: StepState) -> tuple[float, float] | None:
        if not _ran(step) or (stretch := bisect_right(self._starts, step.started or 0.0) - 1) < 0:
            return None
        start = self._stretches[stretch][1] + (step.started or 0.0) - self._starts[stretch]
        return start, start + step.elapsed(self._now)

    def _longest_chain(self, shape: Shape, steps: Sequence[StepState]) -> tuple[set[int], float]:
        total = [0.0] * len(shape)
        opened = {step.parent for step in steps}  # An open fan-out's time is counted in its children.
        for node in shape.order:
            before = max((total[parent] for parent in shape.parents[node]), default=0.0)
            counts = _ran(steps[node]) and steps[node].id not in opened
            total[node] = before + (steps[node].elapsed(self._now) if counts else 0.0)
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
        line.put(after + 1, face.time or figures.duration(interval[1] - interval[0]), Ink.MUTED)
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
