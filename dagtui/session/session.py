"""A conversation in a workspace: what the app, the commands and a program hold. Light to import."""

import asyncio
import logging
import os
import time
from collections import deque
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from functools import cached_property, partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from dagtui.commands import Cancel, Command, MessageStep, RetryStep, Steer
from dagtui.engine.budget import doubled
from dagtui.engine.context.transcript import Transcript
from dagtui.engine.journal import Clock, Journal, first_state
from dagtui.engine.reruns import can_resume, check_retry, reopen
from dagtui.errors import DagtuiError, UsageError
from dagtui.events import Attachment, Event, Listener, RunFinished, RunStarted, Warned, without_keys
from dagtui.history.store import History
from dagtui.plan.model import Plan, Step
from dagtui.settings.record import changed_keys, for_resume, record
from dagtui.settings.schema import SMART, Settings
from dagtui.settings.secrets import remember_keys
from dagtui.state import RunState

if TYPE_CHECKING:
    from dagtui.engine.run import Run
    from dagtui.models.protocol import SessionModels
    from dagtui.tools.protocol import RunTools, Tools

GOAL_LIMIT = 1_000_000

log = logging.getLogger(__name__)


def random_id() -> str:
    return os.urandom(6).hex()


def check_message(text: str, what: str = "goal") -> None:
    if not text.strip():
        raise UsageError(f"The {what} is empty.", "Say what you want done.")
    if len(text.encode(errors="replace")) > GOAL_LIMIT:
        raise UsageError(
            f"The {what} is over the limit of 1 MB.", "Put the long text in a file, and name the file."
        )


class Session:
    """`runs` are the loaded runs, oldest first. `named` are the settings that the user gave by option,
    which a resumed run takes in place of its own. `fault` is what ended the latest attempt, if one did."""

    def __init__(
        self,
        *,
        workspace: Path,
        settings: Settings,
        make_models: Callable[[], "SessionModels"],
        make_tools: Callable[[], "Tools"],
        history: History | None = None,
        conversation: str | None = None,
        named: Collection[str] = (),
        clock: Clock = time.time,
        new_id: Callable[[], str] = random_id,
    ) -> None:
        self.workspace, self.settings = workspace, settings
        self.history = history
        self.conversation = conversation or new_id()
        self.clock = clock
        self.runs: list[RunState] = []
        self.fault: Exception | None = None
        self._make_models, self._make_tools = make_models, make_tools
        self._named = set(named)
        self._new_id = new_id
        self._listeners: list[Listener] = []
        self._telling = False
        self._deferred: deque[Command] = deque()
        self._transcript = Transcript(self.conversation, history)
        self._live: tuple[Run, Journal, RunTools] | None = None
        self._task: asyncio.Task[RunFinished] | None = None
        self._finished: RunFinished | None = None
        remember_keys(settings)

    @cached_property
    def models(self) -> "SessionModels":
        """Made on first use, like the tools, so that the app's first paint waits for neither's import."""
        return self._make_models()

    @cached_property
    def tools(self) -> "Tools":
        return self._make_tools()

    @property
    def run(self) -> RunState | None:
        return self.runs[-1] if self.runs else None

    @property
    def running(self) -> bool:
        return self._live is not None

    def listen(self, listener: Listener) -> None:
        """Hear each event, on the event loop, once it has been folded into `run`.

        A listener that raises is logged, and the run goes on.
        """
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
            self._transcript = Transcript(self.conversation, self.history)

    def start(
        self, goal: str, *, attachments: Sequence[Attachment] = (), plan: Plan | None = None
    ) -> asyncio.Task[RunFinished]:
        """Start a run of a goal, or of a plan as it is written. A plan's own goal wins."""
        self._require_idle()
        state = self._first_state(goal, attachments, plan)
        self.runs.append(state)
        self._begin(state, self.settings)
        self._publish(state, state.start)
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
        run = run or (self.run.id if self.run else "")
        try:
            state = await self._claim(run)
            self._require_idle()
            if retry:
                check_retry(state, retry)
            elif not can_resume(state):
                raise DagtuiError(f"Run {state.id} has finished, and has no step left to run.")
            settings = for_resume((state.resumed or state.start).settings, self.settings, self._named)
        except DagtuiError:
            if self.history and not (self._live and self._live[1].state.id == run):
                await asyncio.to_thread(self.history.release, run)
            raise
        if state.start.conversation != self.conversation:
            self.conversation, self.runs = state.start.conversation, []
        if raised_budget:
            settings = replace(settings, run=doubled(state, settings.run))
        self.runs = [*(other for other in self.runs if other.id != state.id), state]
        journal = self._begin(state, settings)
        reopen(journal, self.with_found(settings), retry)
        return self._launch()

    def send(self, command: Command) -> None:
        """Tell the live run something. Raises DagtuiError if the command does not apply now.

        What a listener sends takes effect on the loop's next turn, and a refusal is then a warning.
        """
        if isinstance(command, Steer | MessageStep):
            check_message(command.text, "message")
        if self._live is None:
            if not isinstance(command, Cancel):
                raise DagtuiError("No run is in progress.")
        elif self._telling and not self._live[0].ending:
            self._deferred.append(command)
            asyncio.get_running_loop().call_soon(self._send_deferred)
        else:
            self._send_deferred()
            self._live[0].send(command)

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

    def with_found(self, settings: Settings) -> Settings:
        """Name a model that was found by itself, so that a resume does not send the work elsewhere.

        A found `fast` is left out: it would outlast the `--model` that replaces its provider.
        """
        found = self.models.found()
        return replace(settings, models={SMART: found[SMART]} | settings.models) if found else settings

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
            settings=record(self.with_found(self.settings)),
            from_file=plan is not None,
            steps=tuple(_on_the_team(step, self.settings.agents) for step in plan.steps) if plan else (),
            judged=plan is None or bool(plan.goal),
            warnings=plan.warnings if plan else (),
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

    def _new_run(self, journal: Journal, settings: Settings) -> tuple["Run", "RunTools"]:
        from dagtui.engine.run import Run

        if self._transcript.conversation != self.conversation:
            self._transcript = Transcript(self.conversation, self.history)
        tools = self.tools.for_run(self.conversation, settings.tools, journal.emit)
        return Run(self.workspace, journal, settings, self.models, tools, self._transcript), tools

    def _begin(self, state: RunState, settings: Settings) -> Journal:
        catch_up = self.history.catch_up if self.history else None
        journal = Journal(state, self.clock, partial(self._publish, state), catch_up)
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
            self.fault = run.fault
            assert self._finished
            return self._finished

        self._task = asyncio.create_task(finish())
        # Cancelling the task cancels the run, even before its first line.
        self._task.add_done_callback(lambda _: run.conclude())
        return self._task

    def _publish(self, state: RunState, event: Event) -> None:
        if isinstance(event, RunFinished):
            self._live, self._finished = None, without_keys(event)[0]
            self._deferred.clear()
            self._transcript.note(state)
        if self.history:
            self.history.record(state.id, event)
        self._tell(event)

    def _tell(self, event: Event) -> None:
        event, _ = without_keys(event)
        telling, self._telling = self._telling, True
        for listener in self._listeners:
            try:
                listener(event)
            except Exception:
                log.exception("A listener failed on event %d", event.seq)
        self._telling = telling

    def _send_deferred(self) -> None:
        """The engine is in mid-move while it gives out an event, so a listener's commands wait for this."""
        while self._deferred and self._live and not self._telling:
            command = self._deferred.popleft()
            try:
                self._live[0].send(command)
            except DagtuiError as refusal:
                self._live[1].emit(Warned("COMMAND_REFUSED", f"{refusal.cause} Refused: {command}"))

    def _not_saved(self, fault: DagtuiError) -> None:
        """With no run live the warning belongs to none, and its `seq` is 0."""
        warning = Warned("NOT_SAVED", f"This conversation is not being saved. {fault}")
        (self._live[1].emit if self._live else self._tell)(warning)


def _on_the_team(step: Step, agents: Collection[str]) -> Step:
    """A program loads a plan file without the settings, so its assignees are checked here."""
    if step.assignee is None or step.assignee in agents:
        return step
    for name in agents:
        if name.casefold() == step.assignee.strip().casefold():
            return replace(step, assignee=name)
    raise UsageError(
        f"UNKNOWN_AGENT: Step {step.id!r} is assigned to {step.assignee!r}, which is not an agent.",
        "Add an [agents.NAME] table for it to your settings.",
    )


def _from_thread(
    loop: asyncio.AbstractEventLoop, tell: Callable[[DagtuiError], None], fault: DagtuiError
) -> None:
    with suppress(RuntimeError):  # The loop has closed.
        loop.call_soon_threadsafe(tell, fault)
