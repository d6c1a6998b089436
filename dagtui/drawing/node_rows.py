"""What a box shows below its title, given the room that it has."""

from msgspec import Struct
from msgspec.structs import replace
from rich.cells import cell_len

from dagtui import figures
from dagtui.drawing.face import Face, Faces, traits
from dagtui.drawing.glyphs import Glyphs, steady
from dagtui.drawing.ink import Ink, Row, Span, wrapped
from dagtui.drawing.work_rows import ROOMY, WorkRows, last_lines, prose
from dagtui.events import QuestionAsked, StepStatus
from dagtui.state import StepState
from dagtui.text import one_line

_RESULT_LINES = 3
_STANDING_OUT = {"checked": Ink.COMPLETED, "cached": Ink.LIT, "landed": Ink.TEXT}


def node_rows(step: StepState, face: Face, width: int, height: int, glyphs: Glyphs) -> tuple[Row, ...]:
    """A running step fills its rows, so that its box keeps one size. Any other takes only what it needs."""
    box = _Box(step, face, width, height, glyphs)
    if step.status is StepStatus.RUNNING:
        # A large box sets its title apart.
        rows = [(), *replace(box, height=height - 1).running()] if height > ROOMY else box.running()
        return tuple([*rows, *[()] * height][:height])
    return tuple((box.ended() if step.finished else box.waiting())[:height])


class _Box(Struct, frozen=True):
    step: StepState
    face: Face
    width: int
    height: int
    glyphs: Glyphs

    def _text(self, text: str, ink: Ink, count: int) -> list[Row]:
        return [(Span(line, ink),) for line in wrapped(steady(text), self.width, count, self.glyphs)]

    def _work(self, height: int) -> list[Row]:
        return WorkRows(self.step, self.width, height, self.glyphs).latest() if height > 0 else []

    def waiting(self) -> list[Row]:
        spec = self.step.spec
        task = one_line(spec.task, 2000) if spec.title else ""
        if task and self.face.note.endswith(one_line(task, 80)) and self.height > 1:
            # The plan is still a draft, and the user reads it to decide on it.
            known = self._text(self.glyphs.dot.join(traits(spec)), Ink.LIT, self.height // 2)
            return self._text(task, Ink.MUTED, self.height - len(known)) + known
        return self._text(self.face.note, self.face.ink, min(2, self.height))

    def running(self) -> list[Row]:
        step, face = self.step, self.face
        if step.children:
            return self._text(face.note, face.ink, 1) + self._items(StepStatus.RUNNING, self.height - 1)
        if face.ink is Ink.WARNING:
            status = self._text(self._wait(), face.ink, min(3, self.height))
            return self._work(self.height - len(status)) + status
        if step.landing and not step.checking:
            return self._work(self.height - 1) + self._text(face.note, face.ink, 1)
        if step.conflicts and not step.checking:
            status = self._text(face.note, Ink.WARNING, 1 + (self.height > 3))
            return status + self._work(self.height - len(status))
        work = self._work(self.height)
        thinks = face.note.endswith("thinking") and len(work) < self.height
        return work + self._text(face.note, face.ink, 1) if thinks or not work else work

    def _wait(self) -> str:
        asked = next(iter(self.step.questions.values()), None)
        if asked is None or self.height == 1:
            return self.face.note
        if isinstance(asked, QuestionAsked):
            return one_line(asked.question, 400)
        return one_line(f"needs approval to {asked.action}: {asked.target}", 400)

    def _items(self, status: StepStatus, count: int) -> list[Row]:
        """List those of a fan-out's items that have a status."""
        items = [child for child in self.step.children if child.status is status][:count]
        mark = self.glyphs.status[status]
        ink = Ink.FAILED if status is StepStatus.FAILED else Ink.RUNNING
        return [
            (Span(f"{mark} ", ink), Span(self.glyphs.clip(item.spec.label, self.width - 2), Ink.MUTED))
            for item in items
        ]

    def ended(self) -> list[Row]:
        """The outcome comes first. A large box goes on to show the work, and a small one the result."""
        step, face = self.step, self.face
        if step.status is StepStatus.COMPLETED:
            rows = self._facts()
        elif self.height > 1 and (after := self.glyphs.dot.join(Faces.aftermath(step))):
            reason = face.note.removesuffix(self.glyphs.dot + after)
            rows = self._text(reason, face.ink, min(4, self.height - 1)) + self._text(after, Ink.LIT, 2)
        else:
            rows = self._text(face.note, face.ink, min(4, self.height))
        room = self.height - len(rows)
        if step.children:
            return rows + self._items(StepStatus.FAILED, max(0, room))
        if self.height >= ROOMY:
            return [*rows, (), *work] if (work := self._work(room - 1)) else rows
        if step.status is not StepStatus.COMPLETED or not step.result:
            return rows
        room = min(room, _RESULT_LINES)
        if step.spec.run is not None:
            lines = last_lines(step.result, max(0, room))
            return rows + [row for line in lines for row in self._text(line, Ink.MUTED, 1)]
        return rows + self._text(" ".join(prose(step.result[:2000])), Ink.MUTED, room)

    def _facts(self) -> list[Row]:
        """Give the figures of a completed step, of which those that do not fit are dropped whole."""
        step, dot = self.step, self.glyphs.dot
        facts, rows = self.face.note.split(dot), list[Row]()
        if step.checked and step.checks and self.height > 1:
            facts.remove("checked")
            check = step.checks[-1]
            said = "".join(last_lines(check.output, 1)) or one_line(check.command)
            rows += self._text(f"checked: {said}", Ink.COMPLETED, 1)
        if step.usage.cost and not step.spec.kept:
            facts = [*(fact for fact in facts if not fact.endswith("tokens")), figures.cost(step.usage.cost)]
        while len(facts) > 1 and cell_len(dot.join(facts)) > self.width:
            facts.pop()
        spans = []
        for fact in facts:
            ink = next((ink for word, ink in _STANDING_OUT.items() if word in fact), Ink.MUTED)
            spans += [Span(dot, Ink.MUTED), Span(self.glyphs.clip(fact, self.width), ink)]
        return [*rows, tuple(spans[1:])]
