"""One attempt at a run, from its start or resume to its end: its task, and the commands sent to it."""

import asyncio
from collections import deque
from typing import TYPE_CHECKING

from dagtui.commands import RunCommand
from dagtui.engine.journal import Journal
from dagtui.errors import DagtuiError
from dagtui.events import RunFinished, Warned
from dagtui.session.listeners import Listeners

if TYPE_CHECKING:
    from dagtui.engine.run import Run
    from dagtui.tools.protocol import RunTools


class RunAttempt:
    """The session sets `finished` when it publishes the attempt's last event."""

    def __init__(self, run: "Run", journal: Journal, tools: "RunTools", listeners: Listeners) -> None:
        self.run, self.journal, self.tools = run, journal, tools
        self.task: asyncio.Task[RunFinished] | None = None
        self.finished: RunFinished | None = None
        self._listeners = listeners
        self._deferred: deque[RunCommand] = deque()

    def launch(self) -> asyncio.Task[RunFinished]:
        async def finish() -> RunFinished:
            try:
                ending = await self.run.play()
            finally:
                self._send_deferred()  # What a listener sent at the last moment is refused, and not dropped.
            self.run.conclude(ending)
            assert self.finished
            return self.finished

        self.task = asyncio.create_task(finish())
        # Cancelling the task must end the run even if the task never got to start.
        self.task.add_done_callback(lambda _: self.run.conclude())
        return self.task

    def send(self, command: RunCommand) -> None:
        """Pass a command to the engine.

        The engine is partway through a change while it emits an event. A command that a listener sends
        therefore waits for the event loop's next turn, and its refusal becomes a warning.
        """
        if self._listeners.busy and not self.run.ending:
            self._deferred.append(command)
            asyncio.get_running_loop().call_soon(self._send_deferred)
        else:
            self._send_deferred()
            self.run.send(command)

    def _send_deferred(self) -> None:
        while self._deferred and not self.finished and not self._listeners.busy:
            command = self._deferred.popleft()
            try:
                self.run.send(command)
            except DagtuiError as refusal:
                self.journal.emit(Warned("COMMAND_REFUSED", f"{refusal.cause} Refused: {command}"))
