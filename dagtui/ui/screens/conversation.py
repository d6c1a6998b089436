"""The main screen: a conversation's runs, and the prompt that starts and steers them."""

import asyncio
import time
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any, ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Container
from textual.events import Paste
from textual.timer import Timer
from textual.widget import Widget
from textual.widgets import Static

from dagtui import events as ev
from dagtui.commands import Cancel, ReplanNow, StartPlan
from dagtui.errors import DagtuiError
from dagtui.plan.model import Plan
from dagtui.session.session import Session
from dagtui.state import RunState
from dagtui.text import one_line
from dagtui.ui.actions import COMMANDS, CONVERSING, PROMPTING, VIEWING, Action
from dagtui.ui.chat.entries import Facts
from dagtui.ui.chat.narrator import failure, undo_report, warning
from dagtui.ui.chat.pane import ChatPane
from dagtui.ui.controller.controller import Controller
from dagtui.ui.flows.sending import send_command, send_message
from dagtui.ui.flows.startup import finish_launch
from dagtui.ui.graph.messages import Send, Undo
from dagtui.ui.replies import KEYS, read_yes_or_no
from dagtui.ui.run_screen import RunScreen
from dagtui.ui.slash_commands import looks_like_command, read_command
from dagtui.ui.widgets.bar import QuestionBar
from dagtui.ui.widgets.completion import Completions
from dagtui.ui.widgets.header import place_name
from dagtui.ui.widgets.hints import Hint
from dagtui.ui.widgets.prompt import Prompt

LONG_RUN = 20.0
_SECOND_PRESS = 2.0
_INVITATION = "Type a goal, / for a command or @ for a file"
_FAREWELL = """\
The run was cancelled, and its finished steps are kept. To go on with it:
  dagtui                       in this folder, and take its offer to resume
  dagtui resume {run}   without the app"""


class ConversationScreen(RunScreen):
    BINDINGS: ClassVar[list[BindingType]] = [action.binding() for action in (*CONVERSING, *PROMPTING)]
    ACTIONS: ClassVar[tuple[Action, ...]] = (*CONVERSING, *RunScreen.ACTIONS)

    def __init__(
        self,
        session: Session,
        *,
        goal: str | None = None,
        plan: Plan | None = None,
        options: Mapping[str, Any] | None = None,
        clock: Callable[[], float] = time.time,
    ) -> None:
        super().__init__(place_name(session.workspace), clock)
        self.session = session
        self.bar = QuestionBar()
        self.prompt = Prompt(Completions(session.sources), _INVITATION)
        self.controller = Controller(session, self, self.prompt)
        self._opening = partial(finish_launch, self.controller, goal, plan, options or {})
        self._pressed_once = ""
        self._lapse: Timer | None = None
        self._outcome = ""

    @property
    def run(self) -> RunState | None:
        return self.session.run

    @property
    def live(self) -> bool:
        return self.session.running

    @property
    def focus_order(self) -> list[Widget]:
        return [self.prompt, *super().focus_order]

    def compose_foot(self) -> ComposeResult:
        entry = Container(Static("›", id="chevron"), self.prompt, id="entry")
        yield Container(self.prompt.completions, self.bar, entry, id="foot")

    def on_mount(self) -> None:
        self.session.listen(self._on_event)
        self.controller.show_setup()

    def begin(self) -> None:
        self.run_in_background(self._opening)

    async def usage_of_other_runs(self, run: RunState) -> list[ev.Usage]:
        return await asyncio.to_thread(self.controller.session.stored.usage_of_other_runs, run)

    def flow_subject(self, name: str) -> object:
        """The flows that also work in a replay take the screen, and all others take the controller."""
        return self if any(action.flow == name for action in VIEWING) else self.controller

    # Events

    def _on_event(self, event: ev.Event) -> None:
        run = self.run
        if not self.is_attached or self.app.return_code is not None:
            return
        if isinstance(event, ev.Warned) and event.code == "NOT_SAVED":
            self.alert.update(f"! {one_line(event.message, 400)}")
            self.alert.display = True
            return
        if isinstance(event, ev.UndoEvent):
            # It may be about an earlier run, and it must be seen even if the chat is out of sight.
            self.say(undo_report(event))
            return
        if run is None:
            if isinstance(event, ev.Warned):
                self.say(warning(event.message))
            return
        self.add_event(event, run)
        match event:
            case ev.RunStarted() | ev.RunResumed():
                self._outcome = ""
                if not run.is_typed_command:
                    self.controller.forget_previous_run()
            case ev.StepLanded() if not self.live:
                self.controller.offers.update_held(run)
            case ev.ApprovalAsked() | ev.QuestionAsked() if len(run.questions) == 1:
                self.app.set_window_state(self._window_state(), ring=True)
            case ev.PlanDrafted(held=True):
                self.app.set_window_state(self._window_state(), ring=True)
                if not self.prompt.text:
                    self.go_to(self.plan)
            case ev.FollowUpRefused():
                self.prompt.give_back(event.text)
            case ev.RunFinished():
                self._on_finished(event, run)

    def _on_finished(self, event: ev.RunFinished, run: RunState) -> None:
        self._outcome = event.status.value.replace("_", " ").capitalize()
        long = run.elapsed(event.time) >= LONG_RUN and event.status is not ev.RunStatus.CANCELLED
        self.app.set_window_state(self._outcome, ring=long)
        is_typing = bool(self.prompt.text) or not self.is_active
        self.controller.after_run(run)
        if self.controller.refused_key and not (is_typing or run.is_typed_command):
            self.call_later(self.action_flow, "new_key")

    def paint(self) -> None:
        super().paint()
        self.controller.show_inbox()
        if self.run and self.live:
            self.bar.show_oldest(self.run, self.hint("approve", "answer"))
        else:
            offer = self.controller.offers.current
            self.bar.show(offer.text if offer else "", self.hint("approve", offer.verb if offer else ""))
        self.prompt.placeholder = self._invitation()
        self.app.set_window_state(self._window_state())

    def _invitation(self) -> str:
        if not (self.run and self.live):
            return _INVITATION
        if self._follow_up_is_held_up():
            return f"Type more, or press {self.hint('send', '')[0]} to stop what runs and re-plan now"
        if self._has_question():
            return f"Type your answer or a follow-up, or press {self.hint('approve', '')[0]} for the options"
        return "Ask for a change to the plan" if self.plan.reviewing else "Type to steer this run"

    def _window_state(self) -> str:
        if not (self.run and self.live):
            return self._outcome
        if self.run.questions:
            return "Answer needed" if self._has_question() else "Approval needed"
        return "Review the plan" if self.run.rounds and self.run.rounds[-1].held else "Running"

    def _has_question(self) -> bool:
        """Say whether the first in the queue is a question in words, and not a request for approval."""
        first = next(iter(self.run.questions.values()), None) if self.run else None
        return isinstance(first, ev.QuestionAsked) and not first.confirm

    def _follow_up_is_held_up(self) -> bool:
        run = self.run
        return bool(run and self.live and run.follow_up_waiting and run.phase is ev.Phase.EXECUTING)

    def screen_hints(self) -> Iterable[Hint]:
        yield self.hint("next_pane", "panes")
        if self.focused is self.prompt:
            yield self.hint("send", "send")
        if self.live and not (self.zoomed or self.earlier) and self.check_action("back", ()):
            yield self.hint("back", "stop")
        yield self.hint("history", "history")
        yield self.hint("palette", "commands")
        yield self.hint("quit", "quit")

    def urgent_hint(self) -> str:
        if not self._pressed_once:
            return ""
        does = "quit" if self._pressed_once == "interrupt" else "cancel the run"
        return f"Press {self.hint(self._pressed_once, '')[0]} again to {does}."

    # Keys

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        match action:
            case "send" | "newline" | "chat_up" | "chat_down":
                return self.focused is self.prompt
            case "back":
                return not (self.plan.connecting and self.focused is self.plan)
            case "cancel":
                return self.live
            case "replan_now":
                return self._follow_up_is_held_up()
            case "flow" if parameters == ("resume",):
                return self.controller.can_resume
            case "flow" if parameters == ("new_key",):
                return self.controller.refused_key is not None
        return True

    async def action_send(self) -> None:
        # A command runs as soon as it is completed. After a file or a skill, the user may have more to say.
        if self.prompt.complete() and self.prompt.completions.choice[1].removeprefix("/") not in COMMANDS:
            return
        if not self.prompt.text.strip():
            self.action_replan_now()
            return
        try:
            command = read_command(self.prompt.message)
        except DagtuiError as fault:
            self.say(failure(str(fault)))
            return
        typed = self.prompt.take()
        if command:
            await self.perform(command[0], *filter(None, command[1:]))
        elif looks_like_command(typed):
            await self.start_flow("typed_commands:skill_or_unknown_command", typed.strip())
        elif typed.startswith("!") and not typed.startswith("!["):  # The second starts a Markdown image.
            await self.start_flow("typed_commands:run_command", typed.strip())
        else:
            await self._send_words(typed.strip())

    async def _send_words(self, text: str) -> None:
        """Send a goal or a follow-up, unless the words may be a reply to what waits."""
        waiting, offers = self.controller.waiting, self.controller.offers
        question = next(
            (one for one in waiting if isinstance(one, ev.QuestionAsked) and not one.confirm), None
        )
        is_yes = read_yes_or_no(text)
        if is_yes is not None and waiting:
            await self.start_flow("inbox:go_through", text)
        elif is_yes is not None and self.live:
            start = " To start the plan, go to it and press s." if self.plan.reviewing else ""
            self.say(f"Nothing is waiting for a yes or a no, so “{text}” was not sent.{start}")
        elif text.lower() in KEYS and offers.current:
            if is_yes:
                await self.answer_question()
            else:
                offers.decline()
        elif question:
            await self.start_flow("inbox:answer_or_steer", text, question)
        else:
            self.run_in_background(partial(send_message, self.controller, text))

    def action_newline(self) -> None:
        self.prompt.type_text("\n")

    def action_chat_up(self) -> None:
        self.bring_forward(self.chat)
        self.chat.scroll_page_up(animate=False)

    def action_chat_down(self) -> None:
        self.chat.scroll_page_down(animate=False)

    def on_paste(self, event: Paste) -> None:
        """A paste is meant for the prompt, wherever the focus is."""
        self.go_to(self.prompt)
        self.prompt.type_text(event.text)

    def action_next_pane(self, direction: int = 1) -> None:
        if self.focused is self.prompt and direction == 1 and self.prompt.suggest():
            self.prompt.complete()
        else:
            super().action_next_pane(direction)

    def action_replan_now(self) -> None:
        if self._follow_up_is_held_up():
            self.run_in_background(partial(send_command, self.controller, ReplanNow()))

    def action_cancel(self) -> None:
        if self.live:
            self.session.send(Cancel())

    def before_quitting(self) -> None:
        if self.run and self.live:
            self.session.quit_run()
            self.app.farewell = _FAREWELL.format(run=self.run.id)

    async def play_demo(self) -> None:
        from dagtui.ui.screens.replay import DemoScreen

        await DemoScreen().play()

    def action_back(self) -> None:
        if self.prompt.completions.close():
            return
        if self.zoomed or self.earlier:
            super().action_back()
        elif self.live:
            self._on_second_press("back", self.action_cancel)
        elif self.focused is not self.prompt:
            self.go_to(self.prompt)
        else:
            self.controller.offers.decline()

    def interrupt(self) -> None:
        if self.prompt.text:
            self.prompt.take()
        elif self.live:
            self.action_cancel()
        else:
            self._on_second_press("interrupt", super().interrupt)

    def _on_second_press(self, action: str, then: Callable[[], None]) -> None:
        if self._lapse:
            self._lapse.stop()
        if self._pressed_once == action:
            self._forget_press()
            then()
        else:
            self._pressed_once = action
            self._lapse = self.set_timer(_SECOND_PRESS, self._forget_press)
            self.show_hints()

    def _forget_press(self) -> None:
        self._pressed_once = ""
        self.show_hints()

    async def answer_question(self) -> None:
        if self.controller.inbox:
            if self.controller.waiting[1:]:
                await self.app.until_a_dialog_opens(self.controller.inbox.move_on)
        elif self.controller.waiting:
            await self.start_flow("inbox:go_through")
        elif self.controller.offers.current and self.is_active and not self.live:
            await self.action_flow(self.controller.offers.current.action)

    # Messages from the panes

    def on_send(self, message: Send) -> None:
        if isinstance(message.command, StartPlan) and not self.zoomed:
            self.go_to(self.prompt)  # With tabs, focus left on the plan would hide the answer.
        self.run_in_background(partial(send_command, self.controller, message.command))

    async def on_undo(self, message: Undo) -> None:
        await self.start_flow("changes:undo_step", message.step, message.round_number)

    def on_completions_clicked(self) -> None:
        self.prompt.complete()

    def on_chat_pane_earlier_wanted(self) -> None:
        self.run_in_background(self.controller.load_earlier)

    async def on_chat_pane_picked(self, message: ChatPane.Picked) -> None:
        line = message.line
        if isinstance(line, Facts):
            await self.start_flow("earlier_runs:show", line.run)
        elif line.diff:
            await self.start_flow("changes:show_diff", *line.diff)
        elif line.goal:
            self.prompt.give_back(line.goal)
            self.go_to(self.prompt)
        elif line.step and self.shown_run and line.step[0] != self.shown_run.id:
            message.prevent_default()
            await self.start_flow("earlier_runs:show", line.step[0], line.step[1:])
