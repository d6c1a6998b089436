"""A conversation in a workspace: what the app, the commands and a program hold. Light to import."""

import asyncio
import secrets
import time
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from dagtui.commands import Cancel, Command, MessageStep, RetryStep, Steer
from dagtui.engine.budget import doubled
from dagtui.engine.journal import Clock, Journal, first_state
from dagtui.engine.reruns import can_resume, check_retry, reopen
from dagtui.errors import DagtuiError, UsageError
from dagtui.events import Attachment, Event, Listener, RunFinished, RunStarted, Warned
from dagtui.history.store import History, Turn
from dagtui.models.protocol import Models
from dagtui.plan.model import Plan
from dagtui.settings.record import changed_keys, for_resume, record
from dagtui.settings.schema import Settings
from dagtui.settings.secrets import remember_keys
from dagtui.state import RunState
from dagtui.tools.protocol import RunTools, Tools

if TYPE_CHECKING:
    from dagtui.engine.run import Run

GOAL_LIMIT = 1_000_000


def random_id() -> str:
    return secrets.token_hex(6)


def check_message(text: str, what: str = "goal") -> None:
    if not text.strip():
        raise UsageError(f"The {what} is empty.", "Say what you want done.")
    if len(text.encode(errors="replace")) > GOAL_LIMIT:
        raise UsageError(
            f"The {what} is over the limit of 1 MB.", "Put the long text in a file, and name the file."
        )


class Session:
    """`runs` are the loaded runs, oldest first. `named` are the settings that the user gave by option,
    which a resumed run takes in place of its own."""

    def __init__(
        self,
        *,
        workspace: Path,
        settings: Settings,
        models: Models,
        tools: Tools,
        history: History | None = None,
        conversation: str | None = None,
        named: Collection[str] = (),
        clock: Clock = time.time,
        new_id: Callable[[], str] = random_id,
    ) -> None:
        self.workspace, self.settings = workspace, settings
        self.models, self.tools, self.history = models, tools, history
        self.conversation = conversation or new_id()
        self.clock = clock
        self.runs: list[RunState] = []
        self._named = set(named)
        self._new_id = new_id
        self._listeners: list[Listener] = []
        self._live: tuple[Run, Journal, RunTools] | None = None
        self._task: asyncio.Task[RunFinished] | None = None
        self._finished: RunFinished | None = None
        remember_keys(settings)

    @property
    def run(self) -> RunState | None:
        return self.runs[-1] if self.runs else None

    @property
    def running(self) -> bool:
        return self._live is not None

    def listen(self, listener: Listener) -> None:
        """Hear each event, on the event loop, once it has been folded into `run`."""
        self._listeners.append(listener)

    async def warm_up(self) -> None:
        """Load what a run will need, off the event loop."""
        await asyncio.to_thread(import_module, "dagtui.engine.run")
        await self.tools.warm_up()
        await asyncio.to_thread(import_module, "networkx")

    async def open(self, conversation: str | None) -> None:
        """Turn to a stored conversation and load its latest run, or with None to a new conversation."""
        self._require_idle()
        runs = []
        if (
            conversation
            and self.history
            and (stored := await asyncio.to_thread(self.history.runs, conversation))
        ):
            runs = [await asyncio.to_thread(self.history.load, stored[-1].run)]
        if not self.running:
            self.conversation, self.runs = conversation or self._new_id(), runs

    def start(
        self, goal: str, *, attachments: Sequence[Attachment] = (), plan: Plan | None = None
    ) -> asyncio.Task[RunFinished]:
        """Start a run of a goal, or of a plan as it is written. A plan's own goal wins."""
        self._require_idle()
        state = self._first_state(goal, attachments, plan)
        self.runs.append(state)
        self._begin(state, self.settings)
        self._publish(state.id, state.start)
        return self._launch()

    async def propose(self, goal: str) -> Plan:
        """Plan a goal. Nothing is run or stored; a direct reply is the plan's `answer`."""
        journal = Journal(self._first_state(goal, (), None), self.clock, lambda _: None)
        proposal = await self._new_run(journal, self.settings)[0].propose()
        return Plan(steps=proposal.steps, goal=goal, answer=proposal.answer, warnings=proposal.warnings)

    async def resume(
        self, run: str | None = None, *, retry: RetryStep | None = None, raised_budget: bool = False
    ) -> asyncio.Task[RunFinished]:
        """Go on with a run, by default the latest; with `retry`, from that step. Raising doubles a budget."""
        self._require_idle()
        state = await self._claim(run or (self.run.id if self.run else ""))
        try:
            self._require_idle()
            if retry:
                check_retry(state, retry)
            elif not can_resume(state):
                raise DagtuiError(f"Run {state.id} has finished, and has no step left to run.")
            settings = for_resume((state.resumed or state.start).settings, self.settings, self._named)
        except DagtuiError:
            if self.history:
                await asyncio.to_thread(self.history.release, state.id)
            raise
        if raised_budget:
            settings = replace(settings, run=doubled(state, settings.run))
        self.runs = [*(other for other in self.runs if other.id != state.id), state]
        journal = self._begin(state, settings)
        reopen(journal, settings, retry)
        return self._launch()

    def send(self, command: Command) -> None:
        """Tell the live run something. Raises DagtuiError if the command does not apply now."""
        if isinstance(command, Steer | MessageStep):
            check_message(command.text, "message")
        if self._live:
            self._live[0].send(command)
        elif not isinstance(command, Cancel):
            raise DagtuiError("No run is in progress.")

    def configure(self, settings: Settings) -> None:
        """Take new settings. Permissions apply at once, and the rest from the next run."""
        self._named |= changed_keys(self.settings, settings)
        if self._live and settings.tools != self.settings.tools:
            state = self._live[1].state
            self._live[2].permit(
                for_resume((state.resumed or state.start).settings, settings, self._named).tools
            )
        self.settings = settings
        remember_keys(settings)

    async def aclose(self) -> None:
        """Cancel the live run, end the tools' processes and see the history written."""
        self.send(Cancel())
        if self._task:
            await asyncio.wait([self._task])
        await self.tools.aclose()
        if self.history:
            await asyncio.to_thread(self.history.flush)

    def _require_idle(self) -> None:
        if self.running:
            raise DagtuiError("A run is in progress.", "Let it finish, or cancel it.")

    def _first_state(self, goal: str, attachments: Sequence[Attachment], plan: Plan | None) -> RunState:
        goal = (plan and plan.goal) or goal
        check_message(goal)
        start = RunStarted(
            self._new_id(),
            self.conversation,
            goal,
            workspace=str(self.workspace),
            attachments=tuple(attachments),
            settings=record(self.settings),
            from_file=plan is not None,
            steps=plan.steps if plan else (),
            judged=plan is None or bool(plan.goal),
        )
        return first_state(start, self.clock)

    async def _claim(self, run: str) -> RunState:
        """Give a run's latest state, which another process may have added to."""
        known = next((state for state in self.runs if state.id == run), None)
        if self.history and run:
            await asyncio.to_thread(self.history.claim, run)
            try:
                stored = await asyncio.to_thread(self.history.load, run)
            except DagtuiError:
                if known is None:
                    raise
            else:
                known = known if known and known.seq >= stored.seq and not known.running else stored
        if known is None:
            raise DagtuiError("There is no run to resume.")
        return known

    def _new_run(self, journal: Journal, settings: Settings) -> tuple["Run", RunTools]:
        from dagtui.engine.run import Run

        tools = self.tools.for_run(self.conversation, settings.tools, journal.emit)
        return Run(
            journal, settings, self.models, tools, partial(self._turns_before, journal.state.id)
        ), tools

    def _begin(self, state: RunState, settings: Settings) -> Journal:
        journal = Journal(state, self.clock, partial(self._publish, state.id))
        run, tools = self._new_run(journal, settings)
        self._live = (run, journal, tools)
        if self.history:
            self.history.on_fault = partial(_from_thread, asyncio.get_running_loop(), self._not_saved)
        return journal

    def _launch(self) -> asyncio.Task[RunFinished]:
        assert self._live
        run = self._live[0]

        async def finish() -> RunFinished:
            await run.finish()
            assert self._finished
            return self._finished

        self._task = asyncio.create_task(finish())
        return self._task

    def _publish(self, run: str, event: Event) -> None:
        if isinstance(event, RunFinished):
            self._live, self._finished = None, event
        if self.history:
            self.history.record(run, event)
        self._tell(event)

    def _tell(self, event: Event) -> None:
        for listener in self._listeners:
            listener(event)

    def _not_saved(self, fault: DagtuiError) -> None:
        """With no run live the warning belongs to none, and its `seq` is 0."""
        warning = Warned("NOT_SAVED", f"This conversation is not being saved. {fault}")
        (self._live[1].emit if self._live else self._tell)(warning)

    async def _turns_before(self, run: str) -> list[Turn]:
        turns: dict[str, Turn] = {}
        if self.history:
            with suppress(DagtuiError):  # The runs in memory still serve, and saving has its own warning.
                turns = {
                    turn.run: turn for turn in await asyncio.to_thread(self.history.turns, self.conversation)
                }
        for state in self.runs:
            follow_ups = tuple(each.text for each in state.follow_ups)
            turns[state.id] = Turn(state.id, state.goal, follow_ups, state.answer, state.status)
        return list(turns.values())[: list(turns).index(run) if run in turns else None]


def _from_thread(
    loop: asyncio.AbstractEventLoop, tell: Callable[[DagtuiError], None], fault: DagtuiError
) -> None:
    with suppress(RuntimeError):  # The loop has closed.
        loop.call_soon_threadsafe(tell, fault)
