"""One of the protocol's sessions: prompts become commands, and a turn lasts as long as their run."""

import asyncio
from collections.abc import Sequence

from acp import schema

from dagtui import commands as cmd
from dagtui.acp import slash_commands
from dagtui.acp.asking import Asker, in_words
from dagtui.acp.client import Editor
from dagtui.acp.content import aside, warning
from dagtui.acp.narrator import Narrator
from dagtui.acp.prompts import Block, read_prompt
from dagtui.errors import DagtuiError
from dagtui.events import Event, RunFinished, RunStatus, Warned
from dagtui.session.goals import needs_model
from dagtui.session.session import Session
from dagtui.state import fold


class Conversation:
    """Updates belong within a turn, so events that come between two turns are kept for the next."""

    def __init__(self, session: Session, editor: Editor) -> None:
        self.session, self._editor = session, editor
        self._narrator = Narrator()
        self._events: list[Event] = []
        self._news = asyncio.Event()
        self._asker = Asker(session, editor, self._news.set)
        self._turn: asyncio.Task[RunFinished | None] | None = None
        self._cancels = 0
        session.listen(self._keep)

    async def begin(self) -> None:
        session, sources = self.session, self.session.sources
        if session.run:
            self._narrator.follow(fold(await asyncio.to_thread(session.stored.events, session.run.id)))
        for name in await asyncio.to_thread(sources.untrusted_names):
            how = "Trust it in the dagtui app, or start `dagtui acp` with --trust."
            self._keep(Warned("UNTRUSTED", f"{name} is ignored until you trust it. {how}"))
        commands = await asyncio.to_thread(slash_commands.available, session)

        async def after_the_response() -> None:
            await asyncio.sleep(0.05)  # An editor drops updates for a session whose id it has not yet read.
            await self._editor.show([commands])
            await session.warm_up()

        self._greeting = asyncio.create_task(after_the_response())

    async def replay(self) -> None:
        """Show every stored run of the conversation."""
        stored = self.session.stored
        await asyncio.to_thread(stored.wait_until_saved)
        for summary in await asyncio.to_thread(stored.runs, self.session.conversation):
            narrator = Narrator(replay=True)
            await self._editor.show(narrator.updates(await asyncio.to_thread(stored.events, summary.run)))
            if summary.status is RunStatus.INTERRUPTED:
                await self._editor.show(narrator.interrupted())
        if asked := self._asker.cut_off:
            await self._editor.show([in_words(asked)])

    async def prompt(self, blocks: Sequence[Block]) -> schema.StopReason:
        """A prompt that comes while a turn goes on steers its run, and ends with that turn."""
        cancels = self._cancels
        try:
            if (command := await self._read(blocks)) and cancels == self._cancels:
                await self.session.submit(command)
            if cancels != self._cancels:
                self.session.send(cmd.Cancel())
            if not self._turn or self._turn.done():
                self._turn = asyncio.create_task(self._follow_run())
            finished = await asyncio.shield(self._turn)
        except asyncio.CancelledError:
            self.cancel()
            raise
        if cancels != self._cancels:
            return "cancelled"
        if finished and finished.status is RunStatus.FAILED:
            raise DagtuiError(finished.error or "The run failed.")
        return "max_tokens" if finished and finished.status is RunStatus.OVER_BUDGET else "end_turn"

    def cancel(self) -> None:
        self._cancels += 1
        self.session.send(cmd.Cancel())

    async def aclose(self) -> None:
        self._greeting.cancel()
        self.cancel()
        self._asker.withdraw()
        await self.session.aclose()

    def _keep(self, event: Event) -> None:
        self._events.append(event)
        self._news.set()

    async def _read(self, blocks: Sequence[Block]) -> cmd.Command | None:
        """Give the command that a prompt stands for. Give None if it was the answer to a question."""
        session = self.session
        text, mentions = await asyncio.to_thread(read_prompt, blocks, session.workspace)
        await self._editor.show(map(warning, mentions.notices))
        command = await asyncio.to_thread(slash_commands.read_command, text, session)
        if not command and (asked := self._asker.in_chat or self._asker.cut_off):
            if mentions.attachments:
                await self._editor.show([warning("An answer is only text, so nothing was attached to it.")])
            await self._prepare_models()
            await self._asker.answer_in_chat(asked, text)
            return None
        if not command and session.running:
            return cmd.Steer(text, mentions.attachments)
        command = command or cmd.StartRun(text, mentions.attachments)
        if isinstance(command, cmd.ResumeRun) or (
            isinstance(command, cmd.StartRun) and needs_model(command.plan)
        ):
            await self._prepare_models()
        return command

    async def _prepare_models(self) -> None:
        """With no model the run still starts. It fails at once with the cure, and can be resumed."""
        setup, downloading = self.session.model_setup, asyncio.Event()

        async def announce() -> None:
            await downloading.wait()
            await self._editor.show([aside("The built-in model is being downloaded. This happens once.")])

        if await setup.ensure_chosen():
            announcement = asyncio.create_task(announce())
            try:
                await setup.prepare(lambda done, total: downloading.set())
            finally:
                announcement.cancel()

    async def _follow_run(self) -> RunFinished | None:
        """Pass events on until the run has ended, or until it has put a question in the chat."""
        finished = None
        while True:
            self._news.clear()
            events, self._events = self._events, []
            await self._editor.show(self._narrator.updates(events))
            finished = next((each for each in reversed(events) if isinstance(each, RunFinished)), finished)
            if self._narrator.run:
                await self._asker.ask_next(self._narrator.run, self._narrator.calls)
            if self._asker.in_chat:
                return None
            if not self.session.running and not self._events:
                return finished
            await self._news.wait()
