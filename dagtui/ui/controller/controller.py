"""The main screen's side of the session: it opens conversations, sends messages and makes offers."""

import asyncio
from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING

from msgspec import Struct

from dagtui.commands import Command, RetryStep, Steer
from dagtui.errors import DagtuiError
from dagtui.events import RunStatus, StepStatus
from dagtui.plan.model import Plan
from dagtui.settings.schema import FAST, SMART, Permissions, Settings
from dagtui.state import RunState
from dagtui.text import one_line
from dagtui.ui.chat.entries import Look
from dagtui.ui.chat.narrator import failure, narrate
from dagtui.ui.chat.pane import EXAMPLES
from dagtui.ui.slash_commands import read_mentions

if TYPE_CHECKING:
    from dagtui.history.store import RunSummary
    from dagtui.ui.screens.conversation import ConversationScreen

_RUNS_AT_A_TIME = 4
# What the first dialog, the first answer and the first goal would otherwise import on the event loop.
_SOON_NEEDED = ("flows.models", "flows.permissions", "flows.help", "flows.conversations", "flows.runs")


class Offer(Struct, frozen=True):
    """Something that dagtui could do, shown where approvals are. Ctrl+Y runs the `action`."""

    text: str
    verb: str
    action: str


_RESUMABLE = {
    RunStatus.INTERRUPTED: Offer(
        "This run was interrupted. Its finished steps are kept.", "resume", "resume"
    ),
    RunStatus.CANCELLED: Offer("This run was cancelled. Its finished steps are kept.", "resume", "resume"),
    RunStatus.FAILED: Offer("This run failed. Its finished steps are kept.", "resume", "resume"),
    RunStatus.OVER_BUDGET: Offer("This run has spent its budget.", "raise it and go on", "resume"),
}
NO_MODEL = Offer("No model is set up yet.", "set one up", "set_up")


class Desk:
    def __init__(self, screen: "ConversationScreen", reload_settings: Callable[[], Settings]) -> None:
        self.screen, self.session = screen, screen.session
        self.models = ""
        self.models_picked = False  # since the run in the graph began or was opened
        self.held_goal: tuple[str, Plan | None] | None = None
        self.left_off: str | None = None
        self.opened = asyncio.Event()
        self._reload_settings = reload_settings
        self._adjustments: list[Callable[[Settings], Settings]] = []
        self._offers: dict[str, Offer] = {}
        self._earlier: list[RunSummary] = []
        # Messages and changes of conversation take their turns in the order in which they were made.
        self._turn = asyncio.Lock()
        self._loaded = asyncio.Event()

    # Opening

    async def open_up(self, goal: str | None, plan: Plan | None, *, trusted: bool) -> None:
        """Do all that can wait until after the first paint."""
        try:
            await self.open(self.session.conversation)
        except DagtuiError as fault:
            self.screen.say(failure(str(fault)))
        await asyncio.to_thread(_load_what_comes_next, Look(self.screen.app.theme_variables))
        self._loaded.set()
        from dagtui.ui.flows import models, permissions

        untrusted = not trusted and await permissions.offer_trust(self.screen)
        if untrusted and (goal or plan):
            self.held_goal = goal or "", plan
            self.screen.prompt.give_back(goal or "")
            self.screen.say("Your goal waits for the question below. Send it to run without those settings.")
        elif goal or plan:
            self.screen.attempt(lambda: self.send_message(goal or "", plan))
        else:
            self.screen.attempt(self._offer_last_run)
        try:
            if models.needed(plan):
                await models.introduce(self.screen)
        finally:
            self.opened.set()
        await self.session.warm_up()

    async def open(self, conversation: str | None) -> None:
        """Show a conversation's latest run, or with None a new conversation."""
        async with self._turn:
            screen, history = self.screen, self.session.history
            await self.session.open(conversation)
            runs = (
                await asyncio.to_thread(history.runs, self.session.conversation)
                if history and screen.run
                else []
            )
            notes = [] if self.opened.is_set() else screen.chat.entries
            self.withdraw_offers()
            if history and runs:
                events = await asyncio.to_thread(history.events, runs[-1].run)
                over = runs[-1].status is not RunStatus.RUNNING
                entries, _, narrator = await asyncio.to_thread(narrate, events, over=over)
                entries += notes
                screen.chat.replace(entries, narrator)
            elif self.opened.is_set():
                screen.chat.replace([])
            self._earlier = runs[:-1]
            screen.chat.prepend([], more=bool(self._earlier))
            follow_ups = [each.text for each in screen.run.follow_ups] if screen.run else []
            screen.prompt.recall_from([*(run.goal for run in runs), *follow_ups] or reversed(EXAMPLES))
            if screen.run:
                self._offer_to_resume(screen.run)
            screen.paint()

    async def load_earlier(self) -> None:
        history, earlier = self.session.history, self._earlier
        if history is None:
            return
        wanted = earlier[-_RUNS_AT_A_TIME:]
        told = await asyncio.to_thread(
            lambda: [narrate(history.events(run.run), over=True) for run in wanted]
        )
        if earlier is self._earlier:
            self._earlier = earlier[:-_RUNS_AT_A_TIME]
            entries = [entry for entries, _, _ in told for entry in entries]
            self.screen.chat.prepend(entries, more=bool(self._earlier))

    # Sending

    async def send_message(self, text: str, plan: Plan | None = None) -> None:
        """Start a run, or steer the live one. What is not sent goes back to the prompt."""
        if self.held_goal and self.held_goal[0] == text:
            plan = self.held_goal[1]
        self.held_goal, sent = None, False
        try:
            await self._loaded.wait()
            async with self._turn:
                sent = await self._deliver(text, plan)
        finally:
            if not sent and self.screen.app.return_code is None:
                self.screen.prompt.give_back(text)
        self.screen.chat.following = True
        self.screen.paint()

    async def _deliver(self, text: str, plan: Plan | None) -> bool:
        attachments = (
            await asyncio.to_thread(read_mentions, text, self.session.workspace) if "@" in text else ()
        )
        if self.session.running:
            self.session.send(Steer(text, attachments))
            return True
        from dagtui.ui.flows import models

        if models.needed(plan) and not await models.make_ready(self.screen):
            return False
        self.session.start(text, attachments=attachments, plan=plan)
        return True

    async def send(self, command: Command) -> None:
        if isinstance(command, RetryStep) and not self.session.running:
            await self.resume(retry=command)
        else:
            self.session.send(command)
            self.screen.paint()

    async def resume(self, *, retry: RetryStep | None = None, raised_budget: bool = False) -> None:
        from dagtui.ui.flows import models

        async with self._turn:
            if (run := self.session.run) and models.needed(_written_plan(run)):
                agreed = await models.agree_on_models(self.screen, run)
                if not (agreed and await models.make_ready(self.screen)):
                    return
            await self.session.resume(retry=retry, raised_budget=raised_budget)
        self.screen.chat.following = True
        self.screen.paint()

    def after_run(self, run: RunState) -> None:
        if run.status is RunStatus.FAILED and not _did_something(run) and not run.resumed:
            typed = [] if run.start.from_file else [run.goal]
            self.screen.prompt.give_back(
                "\n".join([*typed, *(follow_up.text for follow_up in run.follow_ups)])
            )
        else:
            self._offer_to_resume(run)

    # Offers

    @property
    def offer(self) -> Offer | None:
        return next(iter(self._offers.values()), None)

    @property
    def can_resume(self) -> bool:
        run = self.session.run
        return run.status in _RESUMABLE if run else self.left_off is not None

    def make_offer(self, offer: Offer) -> None:
        self._offers[offer.action] = offer
        self.screen.paint()

    def drop_offer(self, action: str) -> None:
        if self._offers.pop(action, None):
            self.screen.paint()

    def decline_offer(self) -> None:
        if self.offer:
            self.drop_offer(self.offer.action)

    def withdraw_offers(self) -> None:
        """Drop those that were about the run before."""
        self._offers.pop("resume", None)
        self.left_off, self.models_picked = None, False

    async def _offer_last_run(self) -> None:
        """A new conversation offers the workspace's last run, if a crash or a closed lid cut that off."""
        if self.session.history is None or self.session.run is not None:
            return
        try:
            last = await asyncio.to_thread(self.session.history.find, "last", self.session.workspace)
        except DagtuiError:
            return
        if last.status is RunStatus.INTERRUPTED and self.session.run is None:
            self.left_off = last.conversation
            self.make_offer(Offer(f"“{one_line(last.goal, 40)}” was interrupted.", "resume", "resume"))

    def _offer_to_resume(self, run: RunState) -> None:
        # A run that failed through its own steps would only fail again; one with an error may be cured.
        if (offer := _RESUMABLE.get(run.status)) and (run.status is not RunStatus.FAILED or run.error):
            self._offers[offer.action] = offer

    # Settings

    def adjust(self, change: Callable[[Settings], Settings]) -> None:
        """Change a setting until dagtui quits, even one that an option gave."""
        self._adjustments.append(change)
        self._configure(change(self.session.settings))

    async def reload(self) -> None:
        settings = await asyncio.to_thread(self._reload_settings)
        for change in self._adjustments:
            settings = change(settings)
        self._configure(settings)

    def _configure(self, settings: Settings) -> None:
        self.session.configure(settings)
        self.session.tools.configure(settings)
        self.show_setup()

    def show_setup(self) -> None:
        settings = self.session.settings
        mode = settings.tools.permissions
        modes = [(mode.value, "bold $text-warning" if mode is Permissions.AUTO else "$text-accent")]
        modes += [("review", "$text-accent")] if settings.run.review_plan else []
        self.screen.header.show_setup(self.models, modes)
        self.screen.plan.offer(list(dict.fromkeys([SMART, FAST, *settings.models])), list(settings.agents))


def _written_plan(run: RunState | None) -> Plan | None:
    if run is None or not run.start.from_file or run.follow_ups:
        return None
    return Plan(steps=run.start.steps, goal=run.goal if run.start.judged else None)


def _did_something(run: RunState) -> bool:
    steps = (step for round_ in run.rounds for step in round_.all_steps())
    return any(step.status is StepStatus.COMPLETED or step.tool_uses for step in steps)


def _load_what_comes_next(look: Look) -> None:
    for name in _SOON_NEEDED:
        import_module(f"dagtui.ui.{name}")
    import_module("dagtui.tools.toolbox")
    import_module("dagtui.engine.run")
    from dagtui.ui.chat import markdown

    markdown.warm_up(look)
