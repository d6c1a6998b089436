"""The screen of one step, live while the step runs."""

from collections.abc import Callable
from typing import TYPE_CHECKING, ClassVar, Protocol

from textual import events, getters
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container, Horizontal
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Static

from dagtui.drawing.glyphs import Glyphs
from dagtui.events import StepStatus
from dagtui.state import RoundState, RunState, StepState
from dagtui.ui.base_app import BaseApp
from dagtui.ui.detail.content import outcome_section, step_blocks
from dagtui.ui.detail.heading import Heading, Sections
from dagtui.ui.detail.keys import IN_A_STEP
from dagtui.ui.detail.page import MOST_MATCHES, Page
from dagtui.ui.graph.controls import StepControls
from dagtui.ui.widgets.bar import QuestionBar
from dagtui.ui.widgets.field import Field
from dagtui.ui.widgets.hints import Hints

_KEYS = {binding.id: binding for binding in IN_A_STEP}


class StepSource(Protocol):
    """What the screen needs from the pane that opened it."""

    run: RunState | None
    read_only: bool
    glyphs: Glyphs
    clock: Callable[[], float]
    detail: "StepScreen | None"

    def steps_in_order(self) -> list[StepState]: ...

    def go_to(self, step: str, round_number: int) -> None: ...

    def controls(self, round_: RoundState | None, step: StepState | None) -> StepControls | None: ...

    async def use_control(self, controls: StepControls, control: str) -> None: ...

    def hint_for(self, binding: Binding) -> str: ...

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool: ...

    def action_pause(self) -> None: ...


class StepScreen(ModalScreen[None], inherit_bindings=False):
    """The step is looked up by its id each time, because a resume or a replay replaces the run's state."""

    BINDINGS: ClassVar[list[BindingType]] = [*IN_A_STEP, Binding("enter", "leave_search", priority=True)]
    AUTO_FOCUS = "Page"
    DEFAULT_CSS = """
    StepScreen {
        background: $background;
        #frame { border: round $border; border-title-color: $text-primary; padding-left: 1; }
        #search { display: none; height: 1; background: $surface; }
        #search Static { width: auto; padding: 0 1; color: $text-muted; }
        #search Field { width: 1fr; padding: 0; }
    }
    """

    if TYPE_CHECKING:
        app = getters.app(BaseApp)

    def __init__(self, pane: StepSource, run: str, round_number: int, step: str) -> None:
        super().__init__()
        self._pane, self._run, self._round, self._name_of_step = pane, run, round_number, step
        self._earlier: int | None = None
        self._past_attempts = 0
        self.heading, self.page, self._sections = Heading(), Page(), Sections()
        self._bar, self._hints = QuestionBar(), Hints()
        self._field, self._count = Field(placeholder="Search this step"), Static(markup=False)
        self._search = Horizontal(Static("/"), self._field, self._count, id="search")

    @property
    def round_(self) -> RoundState | None:
        run = self._pane.run
        return run.rounds[self._round - 1] if run and self.step else None

    @property
    def step(self) -> StepState | None:
        run = self._pane.run
        return run.step(self._round, self._name_of_step) if run and run.id == self._run else None

    @property
    def attempt(self) -> StepState | None:
        step = self.step
        if step and self._earlier is not None and self._earlier < len(step.earlier):
            return step.earlier[self._earlier]
        return step

    def compose(self) -> ComposeResult:
        with Container(id="frame") as frame:
            frame.border_title = Content("Step")
            yield from (self.heading, self._sections, self.page)
        yield from (self._search, self._bar, self._hints)

    def on_mount(self) -> None:
        self.page.unfold_key = self.app.key_label(_KEYS["unfold"])
        self._start()

    def _start(self) -> None:
        """A completed step opens where its work begins, and any other at its latest work or its error."""
        if (attempt := self.attempt) and (round_ := self.round_):
            blocks = step_blocks(attempt, round_, self._pane.glyphs)
            first = "Work" if attempt.is_agent and attempt.tool_uses else outcome_section(attempt)
            self.page.start_at(blocks, first if attempt.status is StepStatus.COMPLETED else None)
            self._past_attempts = len(attempt.earlier)
        self.show()

    def show(self) -> None:
        run, round_, attempt = self._pane.run, self.round_, self.attempt
        if not (run and round_ and attempt):
            self._close()
            return
        if len(attempt.earlier) != self._past_attempts:
            self._start()
            return
        self.page.show(step_blocks(attempt, round_, self._pane.glyphs))
        if not self._pane.read_only:
            self._bar.show_oldest(
                run, (self.app.key_label(Binding("ctrl+y", "approve", id="approve")), "answer")
            )
        self.tick()
        self.on_page_scrolled()

    def tick(self) -> None:
        if (run := self._pane.run) and (round_ := self.round_) and (step := self.step):
            self.heading.show(run, round_, step, self._earlier, self._pane.glyphs, self._pane.clock())

    def on_page_scrolled(self) -> None:
        page = self.page
        self._sections.show(page.sections, page.scroll_offset.y, page.size.height)
        total = f"{len(page.matches):,}{'+' * (len(page.matches) == MOST_MATCHES)}"
        count = f"{page.match + 1:,} of {total}" if page.matches else "no match" if self._field.value else ""
        if count != self._count.content:
            self._count.update(count)
        active = {active.binding.id for active in self.active_bindings.values()}
        keys = [binding for name, binding in _KEYS.items() if binding.show and name in active]
        hints = [(self.app.key_label(binding), self._pane.hint_for(binding)) for binding in keys]
        self._hints.show([("⏎", "done"), *hints] if self.focused is self._field else hints)

    def on_descendant_focus(self) -> None:
        self.on_page_scrolled()

    def on_sections_picked(self, message: Sections.Picked) -> None:
        self.page.go_to_line(message.line)

    def _close(self) -> None:
        # Only the top screen can be taken away: under a dialog, this is tried again when that closes.
        if self.is_active and self._pane.detail is self:
            self._pane.detail = None
            self.dismiss()

    def on_unmount(self) -> None:
        if self._pane.detail is self:
            self._pane.detail = None

    def on_screen_resume(self) -> None:
        self.show()

    # Keys

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        step = self.step
        if self.focused is self._field or action in ("leave_search", "close_step") or step is None:
            return action == "close_step" or (action == "leave_search" and self.focused is self._field)
        match action, *parameters:
            case "control", str(control):
                controls = self._pane.controls(self.round_, self.attempt)
                present = self._earlier is None or control == "copy"
                return controls is not None and present and controls.allows(control)
            case "attempt", int(direction):
                return 0 <= self._attempt_number(step) + direction <= len(step.earlier)
            case "match", _:
                return bool(self.page.matches)
            case ("unfold",):
                return self.page.can_unfold
            case ("pause",):
                return self._pane.check_action("pause", ())
        return True

    def _attempt_number(self, step: StepState) -> int:
        return len(step.earlier) if self._earlier is None else self._earlier

    def on_key(self, event: events.Key) -> None:
        """Explain why a step's key did nothing. Only keys that no binding handled arrive here."""
        if self.focused is not self._field and (controls := self._pane.controls(self.round_, self.step)):
            controls.explain(self.app, event.key)

    async def action_control(self, control: str) -> None:
        if controls := self._pane.controls(self.round_, self.attempt):
            await self._pane.use_control(controls, control)

    def action_pause(self) -> None:
        self._pane.action_pause()

    def action_attempt(self, direction: int) -> None:
        if step := self.step:
            number = self._attempt_number(step) + direction
            self._earlier = number if number < len(step.earlier) else None
            self._start()

    def action_neighbour(self, direction: int) -> None:
        self._pane.go_to(self._name_of_step, self._round)
        round_ = self.round_
        names = [step.id for step in self._pane.steps_in_order() if round_ and round_.find(step.id)]
        if self._name_of_step in names:
            self._name_of_step = names[(names.index(self._name_of_step) + direction) % len(names)]
            self._earlier = None
            self._pane.go_to(self._name_of_step, self._round)
            self._start()

    def action_section(self, direction: int) -> None:
        here, lines = self.page.scroll_offset.y, list(self.page.sections.values())
        if direction < 0:
            self.page.go_to_line(max((y for y in lines if y < here), default=lines[-1]))
        else:
            at_the_end = here >= self.page.max_scroll_y
            self.page.go_to_line(0 if at_the_end else min((y for y in lines if y > here), default=0))

    def action_lines(self, count: int) -> None:
        self.page.scroll_to(y=self.page.scroll_offset.y + count, animate=False, force=True)

    def action_pages(self, direction: int) -> None:
        self.action_lines(direction * max(1, self.page.size.height - 1))

    def action_go_to_top(self) -> None:
        self.page.go_to_line(0)

    def action_go_to_bottom(self) -> None:
        self.page.go_to_line(self.page.max_scroll_y)
        self.page.following = True

    def action_unfold(self) -> None:
        self.page.toggle_folds()

    def action_search_step(self) -> None:
        self._search.display = True
        self.set_focus(self._field)
        self._field.select_all()

    def on_input_changed(self) -> None:
        self.page.search(self._field.value)
        self.on_page_scrolled()

    def action_leave_search(self) -> None:
        self.set_focus(self.page)
        self.on_input_changed()
        self._search.display = bool(self._field.value)

    def action_match(self, direction: int) -> None:
        self.page.go_to_match(self.page.match + direction)

    def action_close_step(self) -> None:
        if self._search.display:
            self._field.value = ""
            self.action_leave_search()
        else:
            self._close()
