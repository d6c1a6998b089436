"""The forms for a step: in a plan under review, and before it runs again. Both check as the user types."""

from collections.abc import Callable, Iterator, Sequence
from typing import ClassVar, TypeVar

from msgspec.structs import replace
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Static, TextArea

from dagtui.commands import RetryStep
from dagtui.errors import DagtuiError
from dagtui.plan.model import Step
from dagtui.state import StepState
from dagtui.text import one_line, printable
from dagtui.ui.dialogs.dialog import Dialog
from dagtui.ui.dialogs.roster import Roster
from dagtui.ui.widgets.field import Field
from dagtui.ui.widgets.ordered_input import OrderedInput

T = TypeVar("T")

_UNCONFINED = "This step's commands run outside the sandbox. ^o confines them."


class TaskField(OrderedInput, TextArea):
    def __init__(self, text: str) -> None:
        super().__init__(printable(text), highlight_cursor_line=False)
        self.cursor_blink = self.match_cursor_bracket = False
        self._given, self._shown = text, self.text

    def on_mount(self) -> None:
        self.move_cursor(self.document.end)

    def type_text(self, text: str) -> None:
        text = printable(text.replace("\r\n", "\n").replace("\r", "\n"))
        self.replace(text, *self.selection, maintain_selection_offset=False)

    @property
    def value(self) -> str:
        """The field's text. If it was not edited, this is the original, including what could not be shown."""
        return self._given if self.text == self._shown else self.text


class ChoiceField(Field):
    """A name that is typed, or picked with the up and down arrows."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("up", "pick(-1)"), Binding("down", "pick(1)")]

    def __init__(self, value: str | None, choices: Sequence[str], unset: str) -> None:
        super().__init__(value or "", one_line(f"{unset} (↑↓ for {', '.join(choices)})"))
        self._given, self._choices = value, ["", *choices]

    def action_pick(self, direction: int) -> None:
        here = self._choices.index(self.value) if self.value in self._choices else 0
        self.value = self._choices[(here + direction) % len(self._choices)]
        self.cursor_position = len(self.value)

    def chosen(self, kind: str) -> str | None:
        name = self.value.strip()
        if name not in self._choices and name != self._given:
            raise DagtuiError(f"There is no {kind} {name}.", f"There are: {', '.join(self._choices[1:])}.")
        return name or None


class Form(Dialog[T]):
    DEFAULT_CSS = """
    Form #box .row { height: auto; }
    Form #box .name { width: 9; color: $text-muted; }
    Form #box .name.-current { color: $text-primary; text-style: bold; }
    Form #box Field { width: 1fr; }
    Form #box Field:disabled { opacity: 40%; }
    Form #box TaskField {
        width: 1fr; height: auto; min-height: 3; max-height: 25vh; margin-bottom: 1;
        border: none; padding: 0 1; background: $surface; scrollbar-size-vertical: 1;
    }
    Form #box #verdict { height: auto; min-height: 1; max-height: 2; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [Binding("shift+enter,ctrl+j", "newline", priority=True)]

    def __init__(self, title: str, step: Step, note: str = "") -> None:
        super().__init__(title)
        self.step, self._note = step, note
        self.task_field = TaskField(step.task if step.run is None else step.run)
        self._verdict = Static(id="verdict")

    def rows(self) -> Iterator[tuple[str, Widget]]:
        yield "Task" if self.step.run is None else "Command", self.task_field

    def read(self) -> T:
        """Give what the form says, or raise what is wrong with it."""
        raise NotImplementedError

    def compose_box(self) -> ComposeResult:
        for name, field in self.rows():
            yield Horizontal(Static(name, classes="name"), field, classes="row")
        yield self._verdict

    async def ask(self) -> T | None:
        await self.app.push_screen(self)
        self.set_focus(self.task_field)
        self._check()
        self.app.dialog_opened.set()
        return await self._result

    def _check(self) -> T | None:
        try:
            value = self.read()
        except DagtuiError as fault:
            self._verdict.update(Content.styled(f"! {one_line(str(fault), 400)}", "$text-warning"))
            return None
        self._verdict.update(Content.styled(self._note, "$text-muted"))
        return value

    def on_descendant_focus(self) -> None:
        for row in self.query(Horizontal):
            name, field = row.children
            name.set_class(field is self.focused, "-current")

    def on_input_changed(self) -> None:
        self._check()

    def on_text_area_changed(self) -> None:
        self._check()

    def action_newline(self) -> None:
        if self.focused is self.task_field:
            self.task_field.type_text("\n")

    def action_accept(self) -> None:
        if (value := self._check()) is not None:
            self.finish(value)


class StepForm(Form[Step]):
    """`check` raises if the step does not fit into its plan."""

    HINTS = (("⏎", "save"), ("tab", "next"), ("^j", "new line"), ("^t", "task or command"), ("esc", "close"))
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+t", "switch_kind", priority=True),
        Binding("ctrl+o", "switch_confinement", priority=True),
    ]

    def __init__(self, title: str, step: Step, roster: Roster, check: Callable[[Step], object]) -> None:
        super().__init__(title, step, _UNCONFINED if step.unconfined else "")
        self._fits, self._has_team = check, bool(roster.agents)
        self._label = Field(step.title, "the start of the task")
        self._needs = Field(", ".join(step.dependencies), "nothing, or ids with commas between")
        self._model = ChoiceField(step.model_hint, roster.models, "the default")
        self._agent = ChoiceField(step.assignee, roster.agents, "any")
        self._check_field = Field(step.check or "", "none, or a command that must succeed")
        self._needs_before, self._check_before = self._needs.value, self._check_field.value

    def rows(self) -> Iterator[tuple[str, Widget]]:
        yield from super().rows()
        yield "Title", self._label
        yield "Needs", self._needs
        yield "Model", self._model
        if self._has_team:
            yield "Agent", self._agent
        yield "Check", self._check_field

    def on_mount(self) -> None:
        self._show_kind()

    def _show_kind(self) -> None:
        command = self.step.run is not None
        self._model.disabled = self._agent.disabled = command
        self.query(".name").first(Static).update("Command" if command else "Task")

    def action_switch_kind(self) -> None:
        self.step = replace(self.step, task="", run="" if self.step.run is None else None)
        self.set_focus(self.task_field)
        self._show_kind()
        self._check()

    def action_switch_confinement(self) -> None:
        self.step = replace(self.step, unconfined=not self.step.unconfined)
        self._note = _UNCONFINED if self.step.unconfined else ""
        self._check()

    def read(self) -> Step:
        step, text = self.step, self.task_field.value
        step = replace(step, task=text) if step.run is None else replace(step, run=text)
        if self._needs.value != self._needs_before:
            names = filter(None, (name.strip() for name in self._needs.value.split(",")))
            step = replace(step, dependencies=tuple(dict.fromkeys(names)))
        if self._check_field.value != self._check_before:
            step = replace(step, check=self._check_field.value.strip() or None)
        step = replace(step, title=self._label.value.strip(), model_hint=None, assignee=None)
        if step.run is None:
            step = replace(step, model_hint=self._model.chosen("role"), assignee=self._agent.chosen("agent"))
        self._fits(step)
        return step


class RerunForm(Form[RetryStep]):
    HINTS = (("⏎", "run again"), ("tab", "next field"), ("^j", "new line"), ("esc", "close"))

    def __init__(self, state: StepState, roster: Roster) -> None:
        super().__init__(f"Edit {state.spec.label}", state.spec, "It and every step after it will run again.")
        before = state.chosen_model or state.model or "as planned"
        self._model = ChoiceField(None, roster.models, before)

    def rows(self) -> Iterator[tuple[str, Widget]]:
        yield from super().rows()
        if self.step.run is None:
            yield "Model", self._model

    def read(self) -> RetryStep:
        step, text = self.step, self.task_field.value
        if not text.strip():
            raise DagtuiError("Say what the step should do.")
        unchanged = text == (step.task if step.run is None else step.run)
        return RetryStep(step.id, None if unchanged else text, self._model.value.strip() or None)
