"""The screen that shows a run: header, chat, graph and analysis. Live runs and replays both extend it."""

import pkgutil
import time
from collections.abc import Awaitable, Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar

from textual import events, getters
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Container
from textual.screen import Screen
from textual.widget import Widget
from textual.widgets import Static

from dagtui import events as ev
from dagtui.drawing.glyphs import glyphs
from dagtui.errors import DagtuiError
from dagtui.figures import counted
from dagtui.redaction import redact
from dagtui.state import RunState
from dagtui.ui.actions import ACTIONS, ANYWHERE, BACK, VIEWING, Action
from dagtui.ui.base_app import BaseApp
from dagtui.ui.chat.activity import Activity, activity
from dagtui.ui.chat.entries import Line
from dagtui.ui.chat.narrator import failure, warning
from dagtui.ui.chat.pane import ChatPane
from dagtui.ui.graph.messages import Copy
from dagtui.ui.plan_pane import PlanPane
from dagtui.ui.widgets.analysis import AnalysisPane
from dagtui.ui.widgets.header import Header
from dagtui.ui.widgets.hints import Hint, Hints
from dagtui.ui.widgets.tabs import Tabs, badges

TABS_BELOW, TALL_FROM = 100, 30
FRAME = 0.05
_REST = 4
_BURST = 0.005  # Keys that follow one another faster than this are painted together.
_LONG_ANSWER = 400  # characters, where a line break counts as 40


class RunScreen(Screen[None], inherit_bindings=False):
    """An event only marks the screen as stale. A timer repaints it, and is paused while nothing runs."""

    AUTO_FOCUS = ""
    BINDINGS: ClassVar[list[BindingType]] = [action.binding() for action in (*VIEWING, BACK)]
    ACTIONS: ClassVar[tuple[Action, ...]] = (*VIEWING, *ANYWHERE)

    if TYPE_CHECKING:
        app = getters.app(BaseApp)

    def __init__(self, place: str, clock: Callable[[], float]) -> None:
        super().__init__()
        self.clock = clock
        self.header, self.tabs, self.hints = Header(place), Tabs(), Hints()
        self.chat, self.analysis = ChatPane(id="chat"), AnalysisPane(id="analysis")
        self.plan = PlanPane(clock, self.app.ascii, id="plan")
        self.alert = Static(id="alert", markup=False)
        # An earlier run of the conversation, while the graph shows it in place of the latest.
        self.earlier: RunState | None = None
        self.zoomed = self.stale = self.ticking = False
        self._side = Container(self.plan, self.analysis, id="side")
        self._tab: Widget = self.chat
        self._badges: dict[str, str] = {}
        self._doing: Activity | None = None
        self._ticks = 0
        self._rests_until = self._echoes_from = 0.0
        self._laid_out = self._has_long_answer = False
        self._classify()

    @property
    def run(self) -> RunState | None:
        """The latest run."""
        raise NotImplementedError

    @property
    def shown_run(self) -> RunState | None:
        """The run in the graph."""
        return self.earlier or self.run

    @property
    def live(self) -> bool:
        """Whether the run is in progress, and so needs repainting."""
        raise NotImplementedError

    @property
    def focus_order(self) -> list[Widget]:
        """The widgets that Tab goes through. The first has the focus at launch."""
        return [self.plan, self.analysis, self.chat]

    def compose_foot(self) -> ComposeResult:
        raise NotImplementedError

    def screen_hints(self) -> Iterable[Hint]:
        raise NotImplementedError

    def begin(self) -> None:
        """Start the work that was put off until after the first paint."""
        raise NotImplementedError

    def urgent_hint(self) -> str:
        return ""

    def interrupt(self) -> None:
        """Handle Ctrl+C when no text is selected."""
        self.app.leave(0)

    def before_quitting(self) -> None:
        """Cancel the run, if there is one to cancel."""

    async def play_demo(self) -> None:
        """Play the demo over this screen, until the user leaves it."""

    async def answer_question(self) -> None:
        """Handle Ctrl+Y, which answers whatever the bar shows."""

    def compose(self) -> ComposeResult:
        yield self.header
        yield self.tabs
        yield Container(self.chat, self._side, id="panes")
        yield self.alert
        yield from self.compose_foot()
        yield self.hints

    def on_mount(self) -> None:
        self._timer = self.set_interval(FRAME, self.tick, pause=True)
        self.bindings_updated_signal.subscribe(self, lambda _: self.show_hints())
        self.set_focus(self.focus_order[0])
        self._arrange()
        self.show_hints()
        for fault in self.app.faults:
            self.chat.say(warning(fault))
        self.call_after_refresh(self._first_paint)

    def on_screen_resume(self, event: events.ScreenResume) -> None:
        """Stop Textual from styling every widget a second time before the first paint."""
        event.refresh_styles &= self._laid_out

    def _compositor_refresh(self) -> None:
        """Paint nothing before the first layout is done."""
        if self._laid_out:
            super()._compositor_refresh()
        else:
            self._dirty_widgets.clear()

    def _first_paint(self) -> None:
        self._laid_out = True
        self._compositor.update_widgets({self})
        self._compositor_refresh()
        self.app.after_first_paint()
        self.call_after_refresh(self.begin)

    # Frames

    def add_event(self, event: ev.Event, run: RunState) -> None:
        """Show an event, which must already have been folded into `run`."""
        self.chat.welcome = []
        self.chat.narrator.add_event(event, run)
        self.stale = True
        self.keep_ticking(True)
        if isinstance(event, ev.RunStarted | ev.RunResumed | ev.PlanDrafted):
            self.earlier = None
        match event:
            case ev.PlanMade() | ev.PlanDrafted() if event.steps:
                self.bring_forward(self.plan)
            case ev.RunResumed() if run.rounds:
                self.bring_forward(self.plan)
            case ev.RunStarted() | ev.FollowUp() | ev.AnswerDelta() | ev.RunFinished():
                self.bring_forward(self.chat)

    def keep_ticking(self, ticking: bool) -> None:
        if ticking != self.ticking:
            self.ticking = ticking
            self._timer.resume() if ticking else self._timer.pause()

    def tick(self) -> None:
        self._ticks += 1
        if self.stale and (began := time.monotonic()) >= self._rests_until:
            self.paint()
            # After a slow frame, such as one with a long table, wait so that keys get their turn.
            self._rests_until = began + _REST * (time.monotonic() - began)
        if self._ticks % 2 == 0:
            self.header.show_run(self.shown_run, self.clock())
            self._spin(glyphs(self.app.ascii).spinner(self.clock()))
            # The wait before a retry is shown counting down.
            self.stale |= bool(self.live and self.run and self.run.retrying)
            self.plan.tick()
        self.keep_ticking(self.live or self.stale)

    def echo(self) -> None:
        """Paint a typed key at once. In a busy run it would wait for the next frame, behind the streams."""
        if self.ticking and self.is_active and self.focused and time.monotonic() >= self._echoes_from:
            self._compositor.update_widgets({self.focused})
            self._compositor_refresh()
            self._echoes_from = time.monotonic() + _BURST

    def _spin(self, spinner: str) -> None:
        self.chat.spin(spinner)
        doing = self._doing
        self.tabs.show_activity(
            "" if not doing else doing.text if doing.waiting else f"{spinner} {doing.text}"
        )

    def paint(self) -> None:
        """Bring every pane up to date with the run."""
        run, now = self.run, self.clock()
        self.stale = False
        self._doing = activity(run, now) if run and run.running else None
        spinner = glyphs(self.app.ascii).spinner(now)
        self.chat.show_activity(self._doing, spinner)
        self._spin(spinner)
        run = self.shown_run
        self.header.show_run(run, now)
        self.plan.show(run, is_earlier=self.earlier is not None)
        self.analysis.show(run)
        answer = run.answer if run and not self.earlier else ""
        self._has_long_answer = len(answer) + 40 * answer.count("\n", 0, _LONG_ANSWER) > _LONG_ANSWER
        self._classify()
        self._badges = badges(run)
        self.tabs.show(str(self._tab.id), self._badges)
        self.show_hints()

    def show_earlier(self, run: RunState | None) -> None:
        self.earlier = run
        self.paint()

    def hint(self, action: str, does: str) -> Hint:
        return self.app.key_label(ACTIONS[action].binding()), does

    def show_hints(self) -> None:
        if not self.is_attached:
            return
        hints = []
        if self.focused in (self.plan, self.chat):
            active = (a.binding for a in self.active_bindings.values() if a.node is self.focused)
            shown = {binding.id: binding for binding in active if binding.show}
            for binding in shown.values():
                does = self.plan.hint_for(binding) if self.focused is self.plan else binding.description
                hints += [(self.app.key_label(binding), does.lower())] if does else []
        if self.zoomed or self.earlier:
            hints.insert(0, self.hint("back", "leave zoom" if self.zoomed else "latest run"))
        self.hints.show([*hints, *self.screen_hints(), self.hint("help", "help")], self.urgent_hint())

    # Panes

    def _classify(self) -> None:
        width, height = self.app.size
        classes = {
            "-narrow": width < TABS_BELOW,
            "-tall": height >= TALL_FROM,
            "-zoomed": self.zoomed,
            # A long answer gets the width, until the user goes to another pane.
            "-reading": self._tab is self.chat and self._has_long_answer,
        }
        self.update_classes(classes, self.is_attached)

    def _arrange(self) -> None:
        self._classify()
        alone = self.plan if self.zoomed else self._tab if self.has_class("-narrow") else None
        for pane in (self.chat, self.plan, self.analysis):
            pane.display = alone in (None, pane)
        self._side.display = alone is not self.chat
        self.tabs.show(str(self._tab.id), self._badges)

    def on_resize(self) -> None:
        self._arrange()

    def bring_forward(self, pane: Widget) -> None:
        """When the panes are tabs, switch to this one, unless the user has moved the focus to another."""
        if pane is not self._tab and self.focused is self.focus_order[0] and not self.zoomed:
            self._tab = pane
            self._arrange()

    def go_to(self, stop: Widget) -> None:
        if stop in (self.chat, self.plan, self.analysis):
            self.zoomed &= stop is self.plan
            self._tab = stop
            self._arrange()
        if stop is self.plan and not stop.size.width:
            # A hidden graph is not updated. Update it now, so that the next key acts on what is shown.
            self._refresh_layout()
            self.plan.update_view()
        self.set_focus(stop)

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        if event.widget is self.focused and event.widget in (self.chat, self.plan, self.analysis):
            self._tab = event.widget

    def action_pane(self, name: str) -> None:
        self.go_to(self.query_one(f"#{name}"))

    def action_next_pane(self, direction: int = 1) -> None:
        stops = self.focus_order
        here = stops.index(self.focused) if self.focused in stops else -direction
        self.go_to(stops[(here + direction) % len(stops)])

    def action_previous_pane(self) -> None:
        self.action_next_pane(-1)

    def on_zoom(self) -> None:
        self.zoomed = not self.zoomed
        self.go_to(self.plan)
        self.show_hints()

    def action_back(self) -> None:
        if self.zoomed:
            self.on_zoom()
        elif self.earlier:
            self.show_earlier(None)

    async def on_chat_pane_picked(self, message: ChatPane.Picked) -> None:
        line, run = message.line, self.shown_run
        if isinstance(line, Line) and line.step and run and line.step[0] == run.id:
            _, round_number, step = line.step
            self.plan.open_step(step, round_number)

    # Telling the user, and running flows

    def say(self, line: Line | str) -> None:
        """Add a line to the chat. If the chat is out of sight, show it as a notification too."""
        line = Line(line, "muted") if isinstance(line, str) else line
        self.bring_forward(self.chat)
        self.chat.following = True
        self.chat.say(line)
        if not (self.is_active and self.chat.display):
            self.app.notify(f"{line.text}\n{line.detail}".strip(), timeout=8)

    def copy(self, text: str) -> None:
        self.app.copy_to_clipboard(redact(text))
        self.app.notify(f"Copied {counted(len(text), 'character')}.", timeout=2)

    def on_copy(self, message: Copy) -> None:
        self.copy(message.text)

    def run_in_background(self, work: Callable[[], Awaitable[object]]) -> None:
        """Run work without waiting for it. If it raises a DagtuiError, that is shown in the chat."""

        async def reporting() -> None:
            try:
                await work()
            except DagtuiError as fault:
                self.say(failure(str(fault)))
            finally:
                self.app.dialog_opened.set()

        self.run_worker(reporting)  # type: ignore[arg-type]  # Textual's type takes no `async def`

    async def action_flow(self, action: str, *arguments: Any) -> None:
        await self.start_flow(ACTIONS[action].flow, *arguments)

    async def usage_of_other_runs(self, run: RunState) -> list[ev.Usage]:
        """Give what each other run of the conversation spent. A replay has only its own."""
        return []

    def flow_subject(self, name: str) -> object:
        """Give what the flow of this name takes as its first argument."""
        return self

    async def start_flow(self, name: str, *arguments: Any) -> None:
        flow = partial(pkgutil.resolve_name(f"dagtui.ui.flows.{name}"), self.flow_subject(name), *arguments)
        await self.app.until_a_dialog_opens(lambda: self.run_in_background(flow))

    async def perform(self, action: Action, *arguments: str) -> None:
        if action.flow:
            await self.action_flow(action.id, *arguments)
        else:
            await self.app.run_action(action.id, self.app if action in ANYWHERE else self)
