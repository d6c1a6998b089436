"""The header of a step's screen: its status and figures, and the names of its sections."""

from dataclasses import dataclass

from textual import events
from textual.content import Content
from textual.message import Message
from textual.widget import Widget

from dagtui.drawing.face import Faces
from dagtui.drawing.glyphs import Glyphs, steady
from dagtui.drawing.ink import Ink
from dagtui.events import StepStatus
from dagtui.state import RoundState, RunState, StepState
from dagtui.ui.detail.content import facts

_TONES = {Ink.RUNNING: "primary", Ink.WARNING: "warning", Ink.COMPLETED: "success", Ink.FAILED: "error"}
_GAP = 2


class Heading(Widget):
    DEFAULT_CSS = "Heading { height: auto; padding-right: 1; }"

    def __init__(self) -> None:
        super().__init__()
        self._words = ("", "", "", "", "")

    def show(
        self,
        run: RunState,
        round_: RoundState,
        step: StepState,
        earlier: int | None,
        glyphs: Glyphs,
        now: float,
    ) -> None:
        """`earlier` is the index of the earlier attempt that is shown, or None for the present attempt."""
        attempts = [*step.earlier, step]
        number = len(step.earlier) if earlier is None else min(earlier, len(step.earlier))
        shown = attempts[number]
        face = Faces(round_, run if round_ is run.rounds[-1] else None, glyphs).of(shown, now)
        state = face.note if shown.status in (StepStatus.PENDING, StepStatus.RUNNING) else shown.status.value
        marks = {"checked": shown.checked, "cached": shown.cached, "landed": shown.landed, "held": shown.held}
        state = glyphs.dot.join([state, *(word for word, applies in marks.items() if applies)])
        known = facts(shown, round_.number, now)
        if step.earlier:
            known.insert(2, f"attempt {number + 1} of {len(attempts)}")
        words = (
            face.glyph,
            steady(face.title),
            steady(state),
            _TONES.get(face.ink, "muted"),
            glyphs.dot.join(known),
        )
        if words != self._words:
            # A new layout is needed only if the line of figures may now wrap differently.
            wraps = len(words[4]) != len(self._words[4]) and len(words[4]) > self.size.width // 2
            self._words = words
            self.refresh(layout=wraps)

    def render(self) -> Content:
        glyph, title, state, tone, known = self._words
        colour = f"$text-{tone or 'muted'}"
        first = Content.assemble((glyph, colour), " ", (title, "bold"), "  ", (state, colour))
        return Content.assemble(
            first.truncate(self.size.width or 80, ellipsis=True), "\n", (known, "$text-muted")
        )


class Sections(Widget):
    """The names of the page's sections, with those that are in view highlighted."""

    DEFAULT_CSS = "Sections { height: 2; margin-top: 1; padding-right: 1; text-wrap: nowrap; }"
    ALLOW_SELECT = False

    @dataclass
    class Picked(Message):
        line: int

    def __init__(self) -> None:
        super().__init__()
        self._lines: dict[str, int] = {}
        self._lit: list[tuple[str, bool]] = []

    def show(self, lines: dict[str, int], top: int, height: int) -> None:
        self._lines = lines
        ends = [*lines.values(), top + height + 1][1:]
        lit = [
            (name, y < top + height and end - 1 > top)
            for (name, y), end in zip(lines.items(), ends, strict=True)
        ]
        if lit != self._lit:
            self._lit = lit
            self.refresh()

    def render(self) -> Content:
        names = [Content.styled(name, "$text-primary" if lit else "$text-muted") for name, lit in self._lit]
        rules = [
            Content.styled("━" * len(name), "$text-primary") if lit else Content("─" * len(name))
            for name, lit in self._lit
        ]
        rule = Content("─" * _GAP).join([*rules, Content("─" * self.size.width)]).truncate(self.size.width)
        return Content.assemble(Content(" " * _GAP).join(names), "\n", rule.stylize_before("$border-blurred"))

    def on_click(self, event: events.Click) -> None:
        x = 0
        for name, line in self._lines.items():
            if x <= event.x < x + len(name):
                self.post_message(self.Picked(line))
            x += len(name) + _GAP
