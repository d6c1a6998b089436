"""The plan's pane: which round is on show, the words on its border, and what its keys do."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, ClassVar

from textual import events
from textual.actions import parse
from textual.binding import Binding, BindingType
from textual.content import Content

from dagtui.commands import Pause
from dagtui.drawing.glyphs import glyphs, steady
from dagtui.events import StepStatus
from dagtui.state import RoundState, RunState, StepState
from dagtui.text import one_line
from dagtui.ui.dialogs.roster import Roster
from dagtui.ui.graph import captions
from dagtui.ui.graph.controls import StepControls, run_dialog_flow
from dagtui.ui.graph.cursor import SelectableGraph
from dagtui.ui.graph.keys import IN_THE_GRAPH
from dagtui.ui.graph.messages import Send, Zoom
from dagtui.ui.graph.scene import shown_steps

if TYPE_CHECKING:
    from dagtui.ui.detail.screen import StepScreen
    from dagtui.ui.review.reviewer import Reviewer

_WHILE_CONNECTING = {"move", "page", "go_to_top", "go_to_bottom", "find_step", "control", "open_step"}
_OFFERED = [(binding, parse(binding.action)) for binding in IN_THE_GRAPH if binding.show]
_BORDER = 6  # cells of the top border that a title cannot use


class PlanPane(SelectableGraph):
    """A `read_only` pane, as in a replay, sends no commands."""

    BINDINGS: ClassVar[list[BindingType]] = list(IN_THE_GRAPH)

    def __init__(self, clock: Callable[[], float], ascii: bool = False, id: str | None = None) -> None:
        super().__init__(clock, ascii, id)
        self.run: RunState | None = None
        self.read_only = self.is_earlier = False
        self.roster = Roster()
        self.detail: StepScreen | None = None
        self._earlier_round: int | None = None
        self._opened: set[str] = set()
        self._review: Reviewer | None = None
        self._latest: tuple[str, int, bool] | None = None
        self._shown_words: object = None
        self._shown_keys: object = None

    # What the screen calls

    def show(self, run: RunState | None, *, is_earlier: bool = False) -> None:
        """A run that `is_earlier` than the conversation's latest can only be looked at."""
        if is_earlier != self.is_earlier:
            self.read_only = self.is_earlier = is_earlier
        self.run, last = run, run.rounds[-1] if run and run.rounds else None
        latest = (run.id, last.number, last.draft) if run and last else None
        if latest != self._latest:
            same_run = bool(latest and self._latest and latest[0] == self._latest[0])
            if not same_run or self.reviewing or self._earlier_round is None:
                self._earlier_round, self._opened = None, set()
                self.timeline &= same_run and not self.reviewing
                self.follow()
            self._latest = latest
        if last is None or not self.reviewing:
            self._review = None
        elif self._review is None or self._review.held is not last:
            from dagtui.ui.review.reviewer import Reviewer

            self._review = Reviewer(self, last, lambda: self.roster)
        self.update_view()
        if self.detail:
            self.detail.show()

    def tick(self) -> None:
        if self.round_ is None:
            self.update_view()
        super().tick()
        if self.detail:
            self.detail.tick()

    def set_roster(self, models: Sequence[str], agents: Sequence[str]) -> None:
        self.roster = Roster(tuple(models), tuple(agents))

    def set_ascii(self, ascii: bool) -> None:
        self.glyphs = glyphs(ascii)
        self.update_view()

    def open_step(self, step: str, round_number: int) -> None:
        from dagtui.ui.detail.screen import StepScreen

        if self.run and self.detail is None and self.run.step(round_number, step):
            self.go_to(step, round_number)
            self.detail = StepScreen(self, self.run.id, round_number, step)
            self.app.push_screen(self.detail)

    def go_to(self, step: str, round_number: int) -> None:
        """Select a step of any round, opening its fan-out if need be."""
        assert self.run
        self._earlier_round = round_number if round_number < len(self.run.rounds) else None
        if (found := self.run.step(round_number, step)) and found.parent:
            self._opened.add(found.parent)
        self.select(step)

    def hint_for(self, binding: Binding) -> str:
        """Say what a key does now.

        Give an empty string if the bottom line shows another key for the same thing.
        """
        match binding.id:
            case "pause" if self.run and self.run.paused:
                return "continue"
            case "open_step" if self.connecting:
                return "connect"
            case "connect_step" if self.connecting:
                return ""
            case "open_step" if self._reviewer:
                return ""
            case "toggle_items" if step := self.selected:
                return "hide items" if (step.parent or step.id) in self._opened else "show items"
        return binding.description

    @property
    def reviewing(self) -> bool:
        return bool(self.run and self.run.rounds and self.run.rounds[-1].held) and not self.read_only

    @property
    def connecting(self) -> bool:
        return self.marked is not None

    # Drawing

    @property
    def _reviewer(self) -> "Reviewer | None":
        return self._review if self._earlier_round is None else None

    @property
    def round_(self) -> RoundState | None:
        """The round on show, if it has steps."""
        if self._reviewer:
            return self._reviewer.round_
        rounds = self.run.rounds[: self._earlier_round] if self.run else []
        return next((round_ for round_ in reversed(rounds) if round_.steps), None)

    def update_view(self) -> None:
        run, round_, reviewer = self.run, self.round_, self._reviewer
        self.marked = reviewer.source if reviewer else None
        if run is None or round_ is None:
            self.draw_notice(captions.notice(run, self.glyphs, self.clock(), self.size.height))
        elif self.size.width:
            present = run if round_.number == len(run.rounds) else None
            self.draw(round_, present, shown_steps(round_, self._opened), reviewer.foot() if reviewer else [])
            self.place_cursor()
        self._write_border(run, round_)
        keys = [self.check_action(name, given) and self.hint_for(key) for key, (_, name, given) in _OFFERED]
        if keys != self._shown_keys and self.is_attached:
            self._shown_keys = keys
            self.refresh_bindings()

    def _write_border(self, run: RunState | None, round_: RoundState | None) -> None:
        """Write the border's text.

        Textual allows one title, so the line between heading and count is part of it.
        """
        title, below = Content("Plan"), ""
        if run and round_:
            title = Content(captions.heading(run, round_, timeline=self.timeline))
            words = (Content.styled(*word) for word in captions.tally(run, round_))
            tally = Content.styled(" · ", "$text-muted").join(words).stylize("not bold")
            if self.is_earlier:
                title = Content.assemble(("Earlier run", "$text-accent"), f" · {steady(one_line(run.goal))}")
                room = self.outer_size.width - _BORDER - tally.cell_length - 4
                title = title.truncate(max(12, room), ellipsis=True)
            gap = self.outer_size.width - _BORDER - title.cell_length - tally.cell_length - 2
            rule = "not bold $border" if self.has_focus else "$border-blurred"
            title = Content.assemble(title, (f" {'─' * gap} ", rule), tally) if gap > 0 else title
        if self.has_focus and (step := self.selected):
            below = steady(_about(step))
        if (words_now := (title.plain, title.spans, below)) != self._shown_words:
            self._shown_words = words_now
            self.border_title, self.border_subtitle = title, Content(below)

    # Keys

    def controls(self, round_: RoundState | None, step: StepState | None) -> StepControls | None:
        if not (self.run and round_ and step):
            return None
        return StepControls(self.run, round_, step, self.roster, self.read_only, self.post_message)

    async def use_control(self, controls: "StepControls | Reviewer", control: str) -> None:
        await run_dialog_flow(self.app, self, controls.use(control))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        run, round_, step, reviewer = self.run, self.round_, self.selected, self._reviewer
        if action == "zoom":
            return True
        if action == "pause":
            return bool(run and run.running) and not (self.read_only or self.reviewing)
        if not (run and round_ and step) or (self.connecting and action not in _WHILE_CONNECTING):
            return False
        match action, *parameters:
            case "control", str(control):
                controls = reviewer or self.controls(round_, step)
                return controls is not None and controls.allows(control)
            case "turn", int(direction):
                return 1 <= round_.number + direction <= len(run.rounds)
            case ("toggle_items",):
                return bool(step.children or step.parent)
            case ("follow",):
                astray = not self.following or self._earlier_round is not None
                return run.running and astray and reviewer is None
            case ("timeline",):
                return self.timeline or not round_.draft
            case ("open_step",):
                return reviewer is not None or not round_.draft or round_.held
        return True

    def on_key(self, event: events.Key) -> None:
        """Explain why a step's key did nothing. Only keys that no binding handled arrive here."""
        if not self._reviewer and (controls := self.controls(self.round_, self.selected)):
            controls.explain(self.app, event.key)

    async def on_click(self, event: events.Click) -> None:
        clicked_a_step = self.node_at(event.get_content_offset(self)) is not None
        if clicked_a_step and (event.chain == 2 or self.connecting):
            await self.run_action("open_step")

    async def action_open_step(self) -> None:
        if self._reviewer:
            await self.action_control("connect" if self.connecting else "edit")
        elif self.round_ and self.selected:
            following = self.following
            self.open_step(self.selected.id, self.round_.number)
            self.following = following

    async def action_control(self, control: str) -> None:
        if controls := self._reviewer or self.controls(self.round_, self.selected):
            await self.use_control(controls, control)

    def action_toggle_items(self) -> None:
        if step := self.selected:
            self._opened ^= {step.parent or step.id}
            self.select(step.parent or step.id)

    def action_follow(self) -> None:
        self._earlier_round = None
        self.follow()
        self.update_view()

    def action_turn(self, direction: int) -> None:
        if self.run and self.round_:
            number = self.round_.number + direction
            self._earlier_round = number if number < len(self.run.rounds) else None
            self.timeline &= not self.run.rounds[number - 1].held
            self.follow()
            self.update_view()

    def action_timeline(self) -> None:
        self.timeline = not self.timeline
        self.on_resize()

    def action_zoom(self) -> None:
        self.post_message(Zoom())

    def action_pause(self) -> None:
        if self.run:
            self.post_message(Send(Pause(not self.run.paused)))

    async def action_find_step(self) -> None:
        from dagtui.ui.graph.finder import StepFinder

        async def find(round_: RoundState) -> None:
            if (step := await StepFinder(round_, self.glyphs).ask()) and self.run:
                self.go_to(step, round_.number)

        if self.round_:
            await run_dialog_flow(self.app, self, find(self.round_))


def _about(step: StepState) -> str:
    """Give the text under the graph for the selected step: why it failed, or else its task."""
    failed = step.status is StepStatus.FAILED and step.error
    return f"{one_line(step.id, 40)}: {one_line(failed or step.spec.run or step.spec.task)}"
