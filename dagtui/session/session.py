"""A conversation in a workspace. It is all that a front end holds: it takes commands and gives events.

This module is light to import. The engine, the models and the tools are loaded when they are first needed.
"""

import asyncio
import os
import time
from collections.abc import AsyncIterator, Callable, Collection, Mapping, Sequence
from contextlib import asynccontextmanager
from functools import cached_property, partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from dagtui import commands as cmd
from dagtui.engine.budget import doubled
from dagtui.engine.conversation.transcript import Transcript
from dagtui.engine.journal import Clock, Journal, first_state
from dagtui.engine.reruns import can_resume, check_retry, reopen
from dagtui.errors import DagtuiError, UsageError
from dagtui.events import (
    Attachment,
    Event,
    Listener,
    RunFinished,
    RunStarted,
    StepLanded,
    UndoEvent,
    Warned,
    without_keys,
)
from dagtui.history.store import History
from dagtui.plan.model import Plan
from dagtui.session.attempt import RunAttempt
from dagtui.session.goals import check_message, steps_to_run
from dagtui.session.listeners import Listeners
from dagtui.session.recorder import Recorder
from dagtui.session.run_options import answer_schema, checked_sample, checked_yes, with_inputs
from dagtui.session.settings_sources import SettingsSources
from dagtui.settings.folders import Folders
from dagtui.settings.record import changed_keys, for_resume, record
from dagtui.settings.schema import SMART, Settings
from dagtui.settings.secrets import remember_keys
from dagtui.state import RunState
from dagtui.threads import to_the_end

if TYPE_CHECKING:
    from dagtui.models.protocol import SessionModels
    from dagtui.session.model_setup import ModelSetup
    from dagtui.session.stored_runs import StoredRuns
    from dagtui.tools.protocol import RunTools, Tools

# A run's state holds each step's prompt, so older runs are left to the history, and read again when needed.
RUNS_LOADED = 10


def random_id() -> str:
    return os.urandom(6).hex()


class Session:
    """`runs` are the runs that are loaded, oldest first.

    `named` are the keys of the settings that the user gave as options. A resumed run takes those in place
    of its own.
    """

    def __init__(
        self,
        *,
        workspace: Path,
        settings: Settings,
        make_models: Callable[[], "SessionModels"],
        make_tools: Callable[[], "Tools"],
        sources: SettingsSources | None = None,
        history: History | None = None,
        conversation: str | None = None,
        named: Collection[str] = (),
        clock: Clock = time.time,
        new_id: Callable[[], str] = random_id,
    ) -> None:
        self.workspace, self.settings = workspace, settings
        self.sources = sources or SettingsSources(workspace, Folders.locate())
        self.history = history
        self.conversation = conversation or new_id()
        self.clock = clock
        self.runs: list[RunState] = []
        self._make_models, self._make_tools = make_models, make_tools
        self._named = set(named)
        self._new_id = new_id
        self._listeners = Listeners()
        self._recorder = Recorder(history, self.warn)
        self._transcript = Transcript(self.conversation, history)
        self._attempt: RunAttempt | None = None
        self._changing_stored_run = asyncio.Lock()
        remember_keys(settings)

    @cached_property
    def models(self) -> "SessionModels":
        return self._make_models()

    @cached_property
    def tools(self) -> "Tools":
        return self._make_tools()

    @cached_property
    def model_setup(self) -> "ModelSetup":
        from dagtui.session.model_setup import ModelSetup

        return ModelSetup(self.models, self.sources.folders)

    @cached_property
    def stored(self) -> "StoredRuns":
        from dagtui.session.stored_runs import StoredRuns

        if self.history is None:
            raise UsageError("No history is being kept.")
        return StoredRuns(self.history)

    @property
    def run(self) -> RunState | None:
        return self.runs[-1] if self.runs else None

    @property
    def running(self) -> bool:
        return self._live is not None

    @property
    def fault(self) -> Exception | None:
        """The exception that ended the latest attempt, if one did."""
        return self._attempt.run.fault if self._attempt else None

    @property
    def _live(self) -> RunAttempt | None:
        return self._attempt if self._attempt and not self._attempt.finished else None

    def listen(self, listener: Listener) -> None:
        """Call `listener` on the event loop with each event, once it has been folded into its run's state."""
        self._listeners.add(listener)

    @staticmethod
    def load_modules() -> None:
        """Import what starting a run would otherwise import on the event loop. This blocks."""
        for name in ("engine.run", "tools.toolbox", "session.model_setup", "session.stored_runs"):
            import_module(f"dagtui.{name}")
        import_module("dagtui.tools.catalog").built_in_tools()

    async def warm_up(self) -> None:
        """Load what a run will need, off the event loop."""
        await asyncio.to_thread(self.load_modules)
        await self.tools.warm_up()
        await asyncio.to_thread(import_module, "networkx")

    async def open(self, conversation: str | None) -> None:
        """Switch to a stored conversation and load its latest run. None switches to a new conversation."""
        self._require_idle()
        latest = await self._recorder.latest_run(conversation) if conversation else None
        if not self.running:
            self.conversation, self.runs = conversation or self._new_id(), [latest] if latest else []
            self._transcript = Transcript(self.conversation, self.history)

    async def submit(self, command: cmd.Command) -> None:
        """Carry out any command. This returns once a run has started, and does not wait for it to end.

        Raises DagtuiError if the command is refused. All else that follows from it comes as events.
        """
        match command:
            case cmd.StartRun():
                if command.plan:
                    from dagtui.plan.files import check_plan

                    await asyncio.to_thread(check_plan, command.plan)
                attachments = (*await self._skill_named_in(command.goal), *command.attachments)
                schema = (
                    await asyncio.to_thread(answer_schema, command.schema, self.workspace)
                    if command.schema is not None
                    else None
                )
                self.start(
                    command.goal,
                    attachments=attachments,
                    plan=command.plan,
                    inputs=command.inputs,
                    yes=command.yes,
                    sample=command.sample,
                    schema=schema,
                )
            case cmd.Steer():
                attachments = (*await self._skill_named_in(command.text), *command.attachments)
                self.send(cmd.Steer(command.text, attachments))
            case cmd.ResumeRun():
                await self.resume(
                    command.run,
                    retry=command.retry,
                    raised_budget=command.raised_budget,
                    yes=command.yes,
                    sample=command.sample,
                )
            case cmd.UndoChanges() | cmd.RedoChanges():
                await self._undo(command)
            case cmd.LandChanges():
                await self._land(command)
            case _:
                self.send(command)

    def start(
        self,
        goal: str,
        *,
        attachments: Sequence[Attachment] = (),
        plan: Plan | None = None,
        inputs: Mapping[str, object] | None = None,
        yes: Sequence[str] = (),
        sample: int | None = None,
        schema: dict[str, Any] | str | None = None,
    ) -> asyncio.Task[RunFinished]:
        """Start a run of a goal, or of a plan as it is written. A plan's own goal wins."""
        self._require_idle()
        start = with_inputs(self._run_started(goal, attachments, plan), plan, inputs or {})
        start = replace(
            start,
            yes=checked_yes(start.steps, yes),
            sample=checked_sample(sample),
            schema=answer_schema(schema, self.workspace),
        )
        state = first_state(start, self.clock)
        self.runs.append(state)
        # A `!command` unloads nothing, because the app offers to resume the last run that was not one.
        if self.history and not state.is_typed_command:
            del self.runs[:-RUNS_LOADED]
        attempt = self._begin(state, self.settings)
        self._publish(state, state.start)
        return attempt.launch()

    async def propose(self, goal: str) -> Plan:
        """Plan a goal. Nothing is run or stored; a direct reply is the plan's `answer`."""
        start = self._run_started(goal, await self._skill_named_in(goal), None)
        journal = Journal(first_state(start, self.clock), self.clock, lambda _: None)
        proposal = await self._new_attempt(journal, self.settings).run.propose()
        return Plan(
            steps=proposal.steps,
            goal=goal,
            answer=proposal.answer,
            warnings=proposal.warnings,
            check=proposal.check,
        )

    async def resume(
        self,
        run: str | None = None,
        *,
        retry: cmd.RetryStep | None = None,
        raised_budget: bool = False,
        yes: Sequence[str] = (),
        sample: int | None = None,
    ) -> asyncio.Task[RunFinished]:
        """Go on with a run, as the command `ResumeRun` does, and give its task as `start` does."""
        self._require_idle()
        run = run or (self.run.id if self.run else "")
        async with self._changing_stored_run:
            try:
                state = await self._claim(run, "resume")
                self._require_idle()
                yes, sample = checked_yes(state.start.steps, yes), checked_sample(sample)
                if retry:
                    check_retry(state, retry)
                elif not can_resume(state):
                    raise DagtuiError(f"Run {state.id} has finished, and has no step left to run.")
                settings = self._settings_for(state, self.settings)
            except DagtuiError:
                await self._release(run)
                raise
        if state.start.conversation != self.conversation:
            self.conversation, self.runs = state.start.conversation, []
        if raised_budget:
            settings = replace(settings, run=doubled(state, settings.run))
        self.runs = [*(other for other in self.runs if other.id != state.id), state]
        attempt = self._begin(state, settings)
        reopen(attempt.journal, self.with_found(settings), retry, tuple(yes), sample)
        return attempt.launch()

    def send(self, command: cmd.RunCommand) -> None:
        """Send a command to the live run. Raises DagtuiError if it does not apply now."""
        if not isinstance(command, cmd.RunCommand):
            raise DagtuiError(
                f"`send` does not take {type(command).__name__}.", "Use `await session.submit`."
            )
        if isinstance(command, cmd.Steer | cmd.MessageStep):
            check_message(command.text, "message")
        if self._live:
            self._live.send(command)
        elif not isinstance(command, cmd.Cancel):
            raise DagtuiError("No run is in progress.")

    def quit_run(self) -> None:
        """Cancel the live run because the front end is closing. The history then says that it was quit."""
        if self._live and not self._live.run.ending:
            self.warn(Warned("QUIT", "dagtui was closed during this run."))
            self.send(cmd.Cancel())

    def configure(self, settings: Settings) -> None:
        """Take new settings. Permissions and models apply at once, and the rest from the next run."""
        self._named |= changed_keys(self.settings, settings)
        if self._live and settings.tools != self.settings.tools:
            self._live.tools.permit(self._settings_for(self._live.journal.state, settings).tools)
        self.settings = settings
        remember_keys(settings)
        self.tools.configure(settings)
        self.model_setup.configure(settings)

    def compact(self, focus: str = "") -> None:
        """Have the next run summarise the conversation before it plans. That run pays for it."""
        self._require_idle()
        self._current_transcript().wanted_focus = focus

    def with_found(self, settings: Settings) -> Settings:
        """Add to the settings a model that dagtui found, so that a resumed run goes on with the same one.

        A found `fast` model is left out. It would stay after `--model` moved the run to another provider.
        """
        found = self.models.found()
        return replace(settings, models={SMART: found[SMART]} | settings.models) if found else settings

    async def aclose(self) -> None:
        """Cancel the live run, end the processes of tools and models, and finish writing the history."""
        try:
            self.send(cmd.Cancel())
            if self._attempt and self._attempt.task:
                await asyncio.wait([self._attempt.task])
            if "tools" in vars(self):
                await self.tools.aclose()
        finally:
            if "models" in vars(self):
                await self.model_setup.aclose()
            await self._recorder.aclose()

    async def _skill_named_in(self, text: str) -> tuple[Attachment, ...]:
        def read() -> tuple[Attachment, ...]:
            from dagtui.session.skills import skill_attachments

            return skill_attachments(text, self.sources)

        return await asyncio.to_thread(read) if text.startswith("/") else ()

    def _require_idle(self) -> None:
        if self.running:
            raise DagtuiError("A run is in progress.", "Let it finish, or cancel it.")

    def _run_started(self, goal: str, attachments: Sequence[Attachment], plan: Plan | None) -> RunStarted:
        goal = (plan and plan.goal) or goal
        check_message(goal)
        return RunStarted(
            self._new_id(),
            self.conversation,
            goal,
            workspace=str(self.workspace),
            attachments=tuple(attachments),
            settings=record(self.with_found(self.settings)),
            from_file=plan is not None,
            steps=steps_to_run(plan, self.settings.agents),
            judged=plan is None or bool(plan.goal),
            warnings=plan.warnings if plan else (),
            check=plan.check if plan else (),
            isolation=plan.isolation if plan and "run.isolation" not in self._named else None,
            snapshots=self.settings.tools.snapshots,
        )

    def _settings_for(self, state: RunState, present: Settings) -> Settings:
        return for_resume(state.stored_settings, present, self._named)

    async def _undo(self, command: cmd.UndoChanges | cmd.RedoChanges) -> None:
        from dagtui.session.undo import changes_to_reverse, reverse

        async with self._changing_files(command.run, "undo") as state:
            changes = changes_to_reverse(state, command)
            restore = partial(reverse, state, command, changes, self.workspace, self.sources.folders)
            await to_the_end(restore, partial(self._add_event, state))

    async def _land(self, command: cmd.LandChanges) -> None:
        from dagtui.session.landing import changes_to_land

        async with self._changing_files(command.run, "land the changes of") as state:
            await self._tools_for(state).land_held(changes_to_land(state, command))

    @asynccontextmanager
    async def _changing_files(self, named: str | None, purpose: str) -> AsyncIterator[RunState]:
        """Hold a run of this conversation, live or stored, while the user changes its files."""
        run = named or (self.run.id if self.run else "")
        async with self._changing_stored_run:
            try:
                live = self._live_attempt_at(run)
                state = live.journal.state if live else await self._claim(run, purpose)
                if state.start.conversation != self.conversation:
                    raise UsageError(f"Run {run} belongs to another conversation.", "Open that one first.")
                yield state
            finally:
                await self._release(run)

    def _add_event(self, state: RunState, event: Event) -> None:
        if live := self._live_attempt_at(state.id):
            live.journal.emit(event)
        else:
            self.runs = [state if other.id == state.id else other for other in self.runs]
            self._journal(state).emit(event)

    def _tools_for(self, state: RunState) -> "RunTools":
        settings = self._settings_for(state, self.settings).tools
        return self.tools.for_run(state.start.conversation, settings, partial(self._add_event, state))

    def _live_attempt_at(self, run: str) -> RunAttempt | None:
        return self._live if self._live and self._live.journal.state.id == run else None

    async def _claim(self, run: str, purpose: str) -> RunState:
        state = await self._recorder.claim(run, next((each for each in self.runs if each.id == run), None))
        if state is None:
            raise DagtuiError(f"There is no run to {purpose}.")
        if state.held:
            from dagtui.session.landing import report_cut_off_landings

            await report_cut_off_landings(state, self._tools_for(state))
        return state

    async def _release(self, run: str) -> None:
        if not self._live_attempt_at(run):
            await self._recorder.release(run)

    def _journal(self, state: RunState) -> Journal:
        return self._recorder.journal(state, self.clock, partial(self._publish, state))

    def _current_transcript(self) -> Transcript:
        if self._transcript.conversation != self.conversation:
            self._transcript = Transcript(self.conversation, self.history)
        return self._transcript

    def _new_attempt(self, journal: Journal, settings: Settings) -> RunAttempt:
        from dagtui.engine.run import Run
        from dagtui.engine.surroundings.survey import Location

        tools = self.tools.for_run(self.conversation, settings.tools, journal.emit)
        location = Location(self.workspace.resolve(), self.sources.folders, self.sources.trusted)
        run = Run(location, journal, settings, self.models, tools, self._current_transcript())
        return RunAttempt(run, journal, tools, self._listeners)

    def _begin(self, state: RunState, settings: Settings) -> RunAttempt:
        self._attempt = self._new_attempt(self._journal(state), settings)
        return self._attempt

    def _publish(self, state: RunState, event: Event) -> None:
        if isinstance(event, RunFinished) and self._attempt:
            self._attempt.finished, _ = without_keys(event)
            self._transcript.note(state)
        elif isinstance(event, UndoEvent) or (isinstance(event, StepLanded) and not state.running):
            self._transcript.note_undo(state)
        self._recorder.store(state.id, event)
        self._listeners.notify(event)

    def warn(self, warning: Warned) -> None:
        """Give out a warning. If no run is live, it belongs to no run and its `seq` is 0."""
        (self._live.journal.emit if self._live else self._listeners.notify)(warning)
