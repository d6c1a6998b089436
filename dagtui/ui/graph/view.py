"""A round drawn line by line. It repaints only the cells that changed."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, ClassVar

from msgspec.structs import replace
from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style
from textual import getters
from textual.geometry import Offset, Region, Size
from textual.scroll_view import ScrollView
from textual.strip import Strip

from dagtui.drawing.face import Face, Faces
from dagtui.drawing.geometry import Form
from dagtui.drawing.glyphs import glyphs
from dagtui.drawing.ink import Ink, Span
from dagtui.drawing.node_rows import node_rows
from dagtui.drawing.painter import Painter, room_for_rows
from dagtui.drawing.timeline import TimelinePainter, Timing
from dagtui.events import StepStatus
from dagtui.figures import counted
from dagtui.plan.model import PlannedStep
from dagtui.state import RoundState, RunState, StepState
from dagtui.ui.base_app import BaseApp
from dagtui.ui.graph.scene import Scene, Viewport, nodes_of

MOST_AT_ONCE = 300  # a larger graph is laid out in a thread
_LEGEND_HEIGHT = 2
_FEWEST_ROWS = 2  # what was checked and what landed, or why it failed and what it holds
_TIMED_A_SECOND = 2500  # a timeline is redrawn no more often than so many steps a second allow
_GLYPH_AT = {Form.BOXES: Offset(2, 1), Form.ROWS: Offset(1, 0), Form.LINES: Offset(0, 0)}


class GraphView(ScrollView, can_focus=True, inherit_bindings=False):
    """`marked` is the id of the step that a new edge starts from, during plan review."""

    ALLOW_SELECT = False
    COMPONENT_CLASSES: ClassVar[set[str]] = {f"ink--{ink}" for ink in Ink} | {"ground--raised"}
    DEFAULT_CSS = """
    GraphView {
        border: round $border-blurred;
        border-title-color: $text-muted;
        border-subtitle-color: $text-muted;
        overflow: hidden auto;
        scrollbar-size-vertical: 1;
        &:focus {
            border: round $border;
            border-title-color: $text-primary;
            border-title-style: bold;
        }
        & > .ground--raised { background: $foreground 8%; }
        & > .ink--text { color: $foreground; }
        & > .ink--title { color: $foreground; text-style: bold; }
        & > .ink--muted { color: $text-muted; }
        & > .ink--edge { color: $text-muted 65%; }
        & > .ink--lit { color: $text-accent; }
        & > .ink--selected { color: $background; background: $text-accent; text-style: bold; }
        & > .ink--running { color: $text-primary; }
        & > .ink--warning { color: $text-warning; }
        & > .ink--completed { color: $text-success; }
        & > .ink--failed { color: $text-error; }
    }
    """

    if TYPE_CHECKING:
        app = getters.app(BaseApp)

    def __init__(self, clock: Callable[[], float], ascii: bool, id: str | None) -> None:
        super().__init__(id=id)
        self.clock, self.glyphs = clock, glyphs(ascii)
        self.scene: Scene | None = None
        self.steps: Sequence[StepState] = ()
        self.timeline = False
        self.marked: str | None = None
        self._source = Faces(RoundState(0), None, self.glyphs)
        self._specs: list[PlannedStep] = []
        self.laying_out = False
        self._painter: Painter | TimelinePainter | None = None
        self._timed = 0.0
        self._faces: dict[int, Face] = {}
        self._lit: int | None = None
        self._foot: list[list[Span]] = []
        self._notice: list[list[Span]] = []
        self._ground = Style()

    def update_view(self) -> None:
        """Called when the size has changed or a layout is ready. A subclass must call `draw` again."""
        raise NotImplementedError

    @property
    def moving(self) -> bool:
        return self._source.run is not None and self._source.run.running

    def draw_notice(self, notice: list[list[Span]]) -> None:
        """Show centred text in place of a graph."""
        before, self._notice = self._notice, notice
        if self.scene or len(notice) != len(before):
            self.scene, self.steps, self._painter, self._foot = None, (), None, []
            self.virtual_size = Size(0, 0)
            self.refresh()
            return
        for y, (old, new) in enumerate(zip(before, notice, strict=True), self._notice_top):
            if old != new:
                self.refresh(Region(0, y, self.size.width, 1))

    @property
    def _notice_top(self) -> int:
        return max(0, self.size.height - len(self._notice)) // 2

    def draw(
        self, round_: RoundState, run: RunState | None, steps: list[StepState], foot: list[list[Span]]
    ) -> None:
        """Show some steps of a round, over a `foot` that does not scroll."""
        # One column stays free on each side, the right one for the scrollbar.
        below = _LEGEND_HEIGHT if self.timeline else len(foot)
        room = Viewport(max(1, self.size.width - 2), max(0, self.size.height - below), self.timeline)
        specs = [step.spec for step in steps]
        if self.laying_out:
            return
        if self.scene is None or self.scene.room != room or specs != self._specs:
            if len(steps) > MOST_AT_ONCE:
                self._lay_out_in_thread(Faces(round_, run, self.glyphs), steps, room)
                return
            self._use_scene(self._scene_for(steps, room), steps, specs)
        self.steps, self._source = steps, Faces(round_, run, self.glyphs)
        if self._painter is None or self._painter.glyphs is not self.glyphs:
            self._make_painter()
        if not self.timeline:
            self._set_foot(foot)
        self._repaint_changes(everything=True)

    def _scene_for(self, steps: list[StepState], room: Viewport) -> Scene:
        nodes, scene = nodes_of(steps), self.scene
        return scene.within(room) if scene and scene.nodes == nodes else Scene.of(nodes, room)

    def _lay_out_in_thread(self, source: Faces, steps: list[StepState], room: Viewport) -> None:
        specs = [step.spec for step in steps]

        async def lay_out() -> None:
            self._use_scene(await asyncio.to_thread(self._scene_for, steps, room), steps, specs)
            self._source, self.laying_out = source, False
            self._make_painter()
            self.update_view()

        if self.scene is None or len(self.scene.nodes) <= MOST_AT_ONCE:
            self.draw_notice([[Span(f"Drawing {counted(len(steps), 'step')}", Ink.MUTED)]])
        self.laying_out = True
        self.run_worker(lay_out())

    def _use_scene(self, scene: Scene, steps: list[StepState], specs: list[PlannedStep]) -> None:
        self.scene, self.steps, self._specs = scene, steps, specs
        self._painter, self._lit, self._foot = None, None, []
        self.virtual_size = Size(scene.room.width, scene.layout.height + self.size.height - scene.room.height)

    def _make_painter(self) -> None:
        assert self.scene
        shape, layout = self.scene.shape, self.scene.layout
        self._faces.clear()
        if self.scene.room.timeline:
            self._timed = self.clock()
            timing = Timing(self._source.round_, shape, self.steps, self._timed)
            self._painter = TimelinePainter(shape, layout, self._face, self.glyphs, self.steps, timing)
            self._foot = self._painter.legend()
        else:
            self._painter = Painter(shape, layout, self._face, self.glyphs)
        self.refresh()

    def _set_foot(self, foot: list[list[Span]]) -> None:
        if foot != self._foot:
            self._foot = foot
            self.refresh(Region(0, self.size.height - len(foot), self.size.width, len(foot)))

    def light(self, node: int | None) -> None:
        if node != self._lit:
            self._lit = node
            self.refresh()

    def tick(self) -> None:
        """Update the spinners and the elapsed times."""
        self._repaint_changes(everything=False)

    def _repaint_changes(self, *, everything: bool) -> None:
        if self.scene is None or self._painter is None:
            return
        now, moving = self.clock(), self.moving
        if self.scene.room.timeline:
            due = abs(now - self._timed) >= len(self.steps) / _TIMED_A_SECOND
            if (everything and (not moving or len(self.steps) <= MOST_AT_ONCE)) or (moving and due):
                self._make_painter()
                return
        in_view = set(self.nodes_in_view())
        self._faces = {node: face for node, face in self._faces.items() if node in in_view}
        for node, before in self._faces.items():
            step = self.steps[node]
            if not (everything or step.status is StepStatus.RUNNING or step.condensing):
                continue
            if (face := self._face_at(node, now, None if everything else before)) != before:
                self._faces[node] = face
                self.refresh(*self._changed_cells(node, before, face))

    def _changed_cells(self, node: int, before: Face, face: Face) -> list[Region]:
        assert self.scene
        layout = self.scene.layout
        region = Region(*layout.places[node]).translate(self._origin)
        glyph = Region(*(region.offset + _GLYPH_AT[layout.form]), 1, 1)
        if replace(before, glyph=face.glyph) == face:
            return [glyph]
        same_box = replace(before, glyph=face.glyph, note=face.note, time=face.time, rows=face.rows) == face
        if not (layout.form is Form.BOXES and same_box and len(before.rows) == len(face.rows)):
            return [region]
        top = region.bottom - 1 - room_for_rows(layout, node, face.title, self.glyphs)[1]
        lines = enumerate(zip((*before.rows, before.time), (*face.rows, face.time), strict=True), top)
        return [glyph, *(Region(region.x, y, region.width, 1) for y, (old, new) in lines if old != new)]

    def _face_at(self, node: int, now: float, before: Face | None = None) -> Face:
        """If only time has passed since `before`, and the note is the same, then so are the rows."""
        assert self.scene
        step, layout = self.steps[node], self.scene.layout
        face = self._source.of(step, now)
        if before and before.note == face.note:
            face = replace(face, rows=before.rows)
        elif (room := room_for_rows(layout, node, face.title, self.glyphs))[1]:
            # In a list, which has no borders, a blank line sets apart a step that has ended.
            blank = layout.form is Form.LINES and step.finished and room[1] > _FEWEST_ROWS
            face = replace(face, rows=node_rows(step, face, room[0], room[1] - blank, self.glyphs))
        if step.id == self.marked:
            return replace(face, glyph=self.glyphs.critical, ink=Ink.WARNING)
        return face

    def _face(self, node: int) -> Face:
        if node not in self._faces:
            self._faces[node] = self._face_at(node, self.clock())
        return self._faces[node]

    @property
    def _origin(self) -> Offset:
        """The position of the drawing's top left corner in the widget.

        The drawing is centred horizontally.
        """
        assert self.scene
        layout, room = self.scene.layout, self.scene.made_for
        margin = max(0, min(1, (room.height - layout.height) // 3))
        return Offset(1 + max(0, room.width - layout.width) // 2, margin - self.scroll_offset.y)

    @property
    def _foot_top(self) -> int:
        """The line where the footer starts: the bottom of the pane, or for a timeline just under its bars."""
        assert self.scene
        bottom = self.size.height - len(self._foot)
        return min(bottom, self._origin.y + self.scene.layout.height) if self.scene.room.timeline else bottom

    @property
    def lines_in_view(self) -> range:
        top = self.scroll_offset.y
        return range(top, top + (self.scene.room.height if self.scene else 0))

    def nodes_in_view(self) -> Iterator[int]:
        lines = self.lines_in_view
        for nodes in self.scene.layout.nodes_on[lines.start : lines.stop] if self.scene else ():
            yield from nodes

    def node_at(self, offset: Offset | None) -> int | None:
        if self.scene is None or offset is None or offset.y >= self.scene.room.height:
            return None
        return self.scene.layout.node_at(*(offset - self._origin))

    def render_lines(self, crop: Region) -> list[Strip]:
        self._ground = self.rich_style  # Textual would compute this again for each line.
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        width = self.size.width
        left, spans = 1, []
        if self.scene is None or self._painter is None:
            if 0 <= y - self._notice_top < len(self._notice):
                spans = self._notice[y - self._notice_top]
                left = max(0, width - sum(cell_len(span.text) for span in spans)) // 2
        elif 0 <= y - self._foot_top < len(self._foot):
            spans = self._foot[y - self._foot_top]
        elif 0 <= y - self._origin.y < self.scene.layout.height:
            left, spans = self._origin.x, self._painter.line(y - self._origin.y, self._lit)
        segments = [Segment(span.text, self._style(span)) for span in [Span(" " * left), *spans]]
        return Strip(segments).adjust_cell_length(width, self._ground)

    def _style(self, span: Span) -> Style:
        style = self.get_component_rich_style(f"ink--{span.ink}")
        return (
            style + self.get_component_rich_style("ground--raised").background_style if span.raised else style
        )
