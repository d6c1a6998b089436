"""A stored run played back, through the same fold and the same panes as a live one."""

import time
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate, pairwise
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Static

from dagtui import events as ev
from dagtui.session.demo import DEMO_LABEL, demo_events, demo_waits
from dagtui.state import RunState
from dagtui.text import one_line
from dagtui.ui.actions import REPLAYING, Action
from dagtui.ui.chat.narrator import narrate
from dagtui.ui.run_screen import RunScreen
from dagtui.ui.widgets.header import model_name
from dagtui.ui.widgets.hints import Hint, hint_line

SPEEDS = (0.25, 0.5, 1, 2, 4, 8, 16, 32)
LONGEST_WAIT = 2.0
_BAR = 24
_MINOR = (
    ev.MessageAdded,
    ev.MessagesReplaced,
    ev.StepsProposed,
    ev.StepText,
    ev.ToolOutput,
    ev.AnswerDelta,
    ev.Spent,
    ev.PlanDrafted,
    ev.PhaseEntered,
)


class ReplayScreen(RunScreen):
    """`position` counts the events played, and `now` is the recording's own time.

    `waits` are the seconds to play between each event and the next. By default, only long ones are shortened.
    """

    DEFAULT_CSS = "ReplayScreen #progress { height: 1; padding: 0 1; background: $surface; }"
    BINDINGS: ClassVar[list[BindingType]] = [action.binding() for action in REPLAYING]
    ACTIONS: ClassVar[tuple[Action, ...]] = (*REPLAYING, *RunScreen.ACTIONS)

    def __init__(
        self,
        events: Sequence[ev.Event],
        label: str,
        wall: Callable[[], float] = time.monotonic,
        waits: Sequence[float] = (),
    ) -> None:
        super().__init__(one_line(label), lambda: self.now)
        self.plan.read_only = True
        self.events = events
        waits = waits or [min(later.time - event.time, LONGEST_WAIT) for event, later in pairwise(events)]
        self._due = list(accumulate((max(wait, 0.0) for wait in waits), initial=0.0))
        self.position, self.now, self._played = 0, events[0].time, 0.0
        self.playing, self.speed = True, 1.0
        self._run: RunState | None = None
        self._progress = Static(id="progress")
        self._chose_pane = False
        self._wall, self._last_tick = wall, wall()

    @property
    def run(self) -> RunState | None:
        return self._run

    @property
    def live(self) -> bool:
        return self.playing

    def compose_foot(self) -> ComposeResult:
        yield self._progress

    def on_mount(self) -> None:
        models = dict.fromkeys(
            model_name(event.model) for event in self.events if isinstance(event, ev.Spent)
        )
        self.header.show_setup(" · ".join(models), [("● recording", "bold $text-accent")])

    def begin(self) -> None:
        self.action_restart()

    def screen_hints(self) -> Iterable[Hint]:
        yield self.hint("quit", "quit")

    def show_hints(self) -> None:
        super().show_hints()
        filled = round(_BAR * self._played / self._due[-1]) if self._due[-1] else _BAR
        state = "Playing" if self.playing else "Ended" if self.position == len(self.events) else "Paused"
        label = self.app.key_label
        play, forward, backward, faster, slower, *_ = (label(action.binding()) for action in REPLAYING)
        keys = [(play, "pause" if self.playing else "play"), (f"{backward} {forward}", "step")]
        progress = Content.assemble(
            (f"{state:<8}", "bold $text-accent"),
            ("━" * filled, "$text-accent"),
            ("─" * (_BAR - filled), "$border-blurred"),
            f" {self.speed:g}×   ",
            hint_line([*keys, (f"{slower} {faster}", "speed")]),
        )
        self._progress.update(progress, layout=False)

    def tick(self) -> None:
        moment = self._wall()
        if self.playing:
            self.advance(moment - self._last_tick)
        self._last_tick = moment
        super().tick()

    def advance(self, seconds: float) -> None:
        """Play for so many `seconds`. In a wait that is shortened, the recording's clock runs faster."""
        played = self._played + seconds * self.speed
        while self.position < len(self.events) and self._due[self.position] <= played:
            self._play_next()
        if 0 < self.position < len(self.events):
            self._played, last = played, self.position - 1
            share = (played - self._due[last]) / (self._due[last + 1] - self._due[last])
            self.now = self.events[last].time + share * (self.events[last + 1].time - self.events[last].time)

    def _play_next(self) -> None:
        event = self.events[self.position]
        if self._run is None or self.position + 1 == len(self.events):
            self._seek(self.position + 1)
            return
        self._run.apply(event)
        self.position += 1
        self.add_event(event, self._run)

    def _seek(self, position: int) -> None:
        over = position == len(self.events)
        entries, self._run, narrator = narrate(self.events[:position], over=over, replay=True)
        self.position, self.now = position, self.events[position - 1].time
        self._played = self._due[position - 1]
        self.playing &= not over
        self.chat.replace(entries, narrator)
        self.bring_forward(self.chat if over or not self._run.rounds else self.plan)
        self.paint()

    def bring_forward(self, pane: Widget) -> None:
        """A replay has no prompt to keep the focus, so that follows the run until the user picks a pane."""
        if not self.zoomed and not self._chose_pane:
            self.go_to(pane)

    def action_next_pane(self, direction: int = 1) -> None:
        self._chose_pane = True
        super().action_next_pane(direction)

    def _step(self, direction: int) -> None:
        self.playing, position = False, self.position + direction
        while 1 < position < len(self.events) and isinstance(self.events[position - 1], _MINOR):
            position += direction
        self._seek(max(1, min(position, len(self.events))))

    def action_forward(self) -> None:
        self._step(1)

    def action_backward(self) -> None:
        self._step(-1)

    def action_play(self) -> None:
        if self.position == len(self.events):
            self._seek(1)
        self.playing = not self.playing and self.position < len(self.events)
        self._last_tick = self._wall()
        self.keep_ticking(self.playing)
        self.show_hints()

    def action_restart(self) -> None:
        self.playing = False
        self._seek(1)
        self.action_play()

    def action_skip(self) -> None:
        self._seek(len(self.events))

    def action_faster(self, direction: int = 1) -> None:
        self.speed = SPEEDS[max(0, min(SPEEDS.index(self.speed) + direction, len(SPEEDS) - 1))]
        self.show_hints()

    def action_slower(self) -> None:
        self.action_faster(-1)


class DemoScreen(ReplayScreen):
    """The demo, played over the main screen. Esc returns to that."""

    def __init__(self) -> None:
        events = demo_events()
        super().__init__(events, DEMO_LABEL, waits=demo_waits(events))

    async def play(self) -> None:
        await self.app.push_screen_wait(self)

    def screen_hints(self) -> Iterable[Hint]:
        yield self.hint("back", "leave the demo")

    def action_back(self) -> None:
        if self.zoomed:
            super().action_back()
        else:
            self.dismiss()
