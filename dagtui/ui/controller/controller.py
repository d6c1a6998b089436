"""The state that the main screen and its flows share: the open conversation, the offers and the settings."""

import asyncio
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from dagtui.errors import DagtuiError, UsageError
from dagtui.events import ApprovalAsked, QuestionAsked, RunStatus, StepStatus
from dagtui.plan.model import Plan
from dagtui.session.session import Session
from dagtui.settings.schema import Permissions, Settings
from dagtui.state import RunState
from dagtui.state.conditions import is_waiting
from dagtui.text import one_line
from dagtui.ui.chat.narrator import narrate
from dagtui.ui.chat.pane import EXAMPLES
from dagtui.ui.controller.offers import KEY_REFUSED, RESUMABLE, Offer, Offers
from dagtui.ui.run_screen import RunScreen
from dagtui.ui.widgets.prompt import Prompt

if TYPE_CHECKING:
    from dagtui.session.model_setup import BadKey
    from dagtui.session.stored_runs import RunSummary
    from dagtui.ui.dialogs.inbox import InboxDialog

_RUNS_AT_A_TIME = 4


class Controller:
    def __init__(self, session: Session, screen: RunScreen, prompt: Prompt) -> None:
        self.session, self.screen, self.prompt = session, screen, prompt
        self.offers = Offers(screen.paint)
        self.inbox: InboxDialog | None = None
        self.model_names = ""
        # Whether the user has chosen models since the run on show began or was opened.
        self.models_picked = False
        # A goal that waits in the prompt with its plan and options, for trust or to be sent again.
        self.held_goal: tuple[str, Plan | None, Mapping[str, Any]] | None = None
        # The conversation whose interrupted run is offered at launch.
        self.interrupted_conversation: str | None = None
        # `loaded` is set once the modules that a run needs are imported, and `opened` when launch is over.
        self.loaded, self.opened = asyncio.Event(), asyncio.Event()
        # Messages and changes of conversation hold this lock, so they apply in the order they were made.
        self.in_order = asyncio.Lock()
        self._adjustments: list[Callable[[Settings], Settings]] = []
        self._earlier: list[RunSummary] = []
        # The fault that ended the latest run, if another key would mend it.
        self.refused_key: BadKey | None = None

    # Conversations

    async def open(self, conversation: str | None) -> None:
        """Show a conversation's latest run. None shows a new conversation."""
        async with self.in_order:
            session, chat = self.session, self.screen.chat
            await session.open(conversation)
            runs = await asyncio.to_thread(session.stored.runs, session.conversation) if session.run else []
            notes = [] if self.opened.is_set() else chat.entries
            if runs:
                events = await asyncio.to_thread(session.stored.events, runs[-1].run)
                over = runs[-1].status is not RunStatus.RUNNING
                entries, _, narrator = await asyncio.to_thread(narrate, events, over=over)
                entries += notes
                chat.replace(entries, narrator)
            elif self.opened.is_set():
                chat.replace([])
            self.forget_previous_run()
            self.screen.earlier = None
            self._earlier = runs[:-1]
            chat.prepend([], more=bool(self._earlier))
            follow_ups = [each.text for each in session.run.follow_ups] if session.run else []
            self.prompt.recall_from([*(run.goal for run in runs), *follow_ups] or reversed(EXAMPLES))
            if self.latest_work:
                self.offers.add_for(self.latest_work)
            self.screen.paint()

    async def load_earlier(self) -> None:
        """Put a few more of the conversation's earlier runs at the top of the chat."""
        stored, earlier = self.session.stored, self._earlier
        wanted = earlier[-_RUNS_AT_A_TIME:]
        told = await asyncio.to_thread(lambda: [narrate(stored.events(run.run), over=True) for run in wanted])
        if earlier is self._earlier:
            self._earlier = earlier[:-_RUNS_AT_A_TIME]
            entries = [entry for entries, _, _ in told for entry in entries]
            self.screen.chat.prepend(entries, more=bool(self._earlier))

    # The inbox

    @property
    def waiting(self) -> list[ApprovalAsked | QuestionAsked]:
        """What steps are waiting to ask, oldest first."""
        run = self.session.run
        return list(run.questions.values()) if run and self.session.running else []

    def show_inbox(self) -> None:
        """Tell the open inbox its place in the queue, or have it move on if its request no longer waits."""
        if self.inbox:
            if self.inbox.asked in (waiting := self.waiting):
                self.inbox.show_place(waiting.index(self.inbox.asked) + 1, len(waiting))
            else:
                self.inbox.move_on()

    # Runs

    def require_run(self) -> RunState:
        """Give the conversation's latest run, or raise if it has none."""
        if self.session.run is None:
            raise UsageError("This conversation has no run yet.", "Type a goal first.")
        return self.session.run

    @property
    def latest_work(self) -> RunState | None:
        """The latest run that is no `!command`. People look around with those before they resume."""
        return next((run for run in reversed(self.session.runs) if not run.is_typed_command), None)

    @property
    def can_resume(self) -> bool:
        run = self.latest_work
        return (
            run.status in RESUMABLE or is_waiting(run) if run else self.interrupted_conversation is not None
        )

    def after_run(self, run: RunState) -> None:
        """Return the goal to the prompt if the run failed before it did anything. Else offer to resume it."""
        if run.is_typed_command:
            return
        from dagtui.session.model_setup import BadKey

        if isinstance(self.session.fault, BadKey):
            self.refused_key = self.session.fault
            self.offers.add(KEY_REFUSED)
        if run.status is RunStatus.FAILED and not _did_something(run) and not run.resumed:
            typed = [] if run.start.from_file else [run.goal]
            self.prompt.give_back("\n".join([*typed, *(follow_up.text for follow_up in run.follow_ups)]))
        else:
            self.offers.add_for(run)

    def forget_previous_run(self) -> None:
        self.interrupted_conversation, self.models_picked = None, False
        self.refused_key = None
        for action in ("resume", "diff", KEY_REFUSED.action):
            self.offers.drop(action)

    async def offer_last_run(self) -> None:
        """In a new conversation, offer to resume the folder's last run, if it was quit or cut off."""
        session = self.session
        if session.run is not None:
            return
        try:
            last = await asyncio.to_thread(session.stored.find, "last", session.workspace)
            was_quit = await asyncio.to_thread(session.stored.was_quit, last)
        except DagtuiError:
            return
        if (was_quit or last.status is RunStatus.INTERRUPTED) and session.run is None:
            self.interrupted_conversation = last.conversation
            what = "was stopped when you quit" if was_quit else "was interrupted"
            self.offers.add(Offer(f"“{one_line(last.goal, 36)}” {what}.", "resume", "resume"))

    # Settings

    def adjust(self, change: Callable[[Settings], Settings]) -> None:
        """Change a setting until dagtui quits, even one that an option gave."""
        self._adjustments.append(change)
        self.session.configure(change(self.session.settings))
        self.show_setup()

    async def reload_settings(self) -> None:
        settings = await asyncio.to_thread(self.session.sources.load)
        for change in self._adjustments:
            settings = change(settings)
        self.session.configure(settings)
        self.show_setup()

    def show_setup(self) -> None:
        """Show the models and modes in the header, and tell the graph which roles and agents exist."""
        settings = self.session.settings
        mode = settings.tools.permissions
        modes = [(mode.value, "bold $text-warning" if mode is Permissions.AUTO else "$text-accent")]
        modes += [("confined", "$text-accent")] if settings.tools.confine else []
        modes += [("check", "$text-accent")] if settings.run.check else []
        modes += [("review", "$text-accent")] if settings.run.review_plan else []
        self.screen.header.show_setup(self.model_names, modes)
        self.screen.plan.set_roster(settings.roles, list(settings.agents))


def _did_something(run: RunState) -> bool:
    steps = (step for round_ in run.rounds for step in round_.all_steps())
    return any(step.status is StepStatus.COMPLETED or step.tool_uses for step in steps)
