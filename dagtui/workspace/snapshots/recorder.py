"""Decide when snapshots are taken, and to whom the changes between two of them belong.

A snapshot is taken as a command starts and as it ends. What changed between two snapshots belongs to the
steps whose commands ran between them. With no such step it is the user's, with one it is that step's, and
with several it is the run's.
"""

import asyncio
import math
import time
from collections import Counter
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import TypeVar

from dagtui.errors import DagtuiError
from dagtui.events import Event, Listener, Warned
from dagtui.state.changes import list_paths
from dagtui.threads import begin, to_the_end
from dagtui.workspace.snapshots.apply import take_unmended
from dagtui.workspace.snapshots.describe import Describer
from dagtui.workspace.snapshots.scan import Stopped
from dagtui.workspace.snapshots.watch import Watch

T = TypeVar("T")

# When command steps have skipped a snapshot, it is taken once none has run for this many seconds.
_QUIET = 0.05


class Allowance:
    """The time that snapshots may take from command steps: half a second, and a share of the time since."""

    BURST = 0.5
    SHARE = 0.12

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self.clock = clock
        self._left, self._ended = self.BURST, clock()
        self._cheapest = math.inf

    @property
    def spent(self) -> bool:
        return self._now_left() <= 0

    @property
    def just_taken(self) -> bool:
        """Whether the last snapshot ended so recently that another would take longer than has passed."""
        return self.clock() - self._ended < self._cheapest < math.inf

    def charge(self, started: float) -> None:
        """One very large change must not blur the steps after it, so a slow snapshot is charged in part."""
        cost = self.clock() - started
        self._cheapest = min(self._cheapest, cost)
        self._left, self._ended = self._now_left() - min(cost, self._cheapest + 0.1), self.clock()

    def _now_left(self) -> float:
        return min(self.BURST, self._left + self.SHARE * (self.clock() - self._ended))


class Recorder:
    """Records what commands change during one attempt at a run. It does nothing until the first command."""

    def __init__(
        self,
        watch: Watch,
        emit: Listener,
        may_show: Callable[[str], bool] = lambda path: True,
        allowance: Allowance | None = None,
        *,
        enabled: bool = True,
    ) -> None:
        self._watch = watch
        self.describer = Describer(watch.repository, watch.conversation, may_show)
        self._emit = emit
        self._allowance = allowance or Allowance()
        self._turn = asyncio.Lock()
        self._first: asyncio.Future[None] | None = None
        self._is_off = not enabled
        self._snapshots_begun = 0
        self._running: Counter[tuple[int, str]] = Counter()
        self._since_snapshot: set[tuple[int, str]] = set()
        self._catching_up: asyncio.Task[None] | None = None

    @asynccontextmanager
    async def command(self, round_: int, step: str, *, may_skip: bool = False) -> AsyncIterator[None]:
        """Record what changes in the block, however it ends. Command steps `may_skip` snapshots."""
        if self._is_off:
            yield
            return
        await self._start((round_, step), may_skip)
        try:
            yield
        finally:
            self._running -= Counter([(round_, step)])
            await _despite_cancelling(asyncio.ensure_future(self._end(self._snapshots_begun, may_skip)))

    @asynccontextmanager
    async def writing(self, path: str) -> AsyncIterator[None]:
        """Keep a file tool's write to `path`, relative to the folder, from being taken for a command's."""
        self.describer.note_listed(path)
        async with self._turn:
            before = None
            if self._first:
                await self._await_first()
                if self._since_snapshot:  # What commands have done so far goes on record before the write.
                    await self._snapshot()
                before = await self._unless_off(lambda: self._watch.look_at(path))
            try:
                yield
            finally:
                if before:
                    await self._unless_off(lambda: self._watch.account_for(path, before))

    @asynccontextmanager
    async def landing(self) -> AsyncIterator[None]:
        """Put what commands have done so far on record before a landing, so that undo has them in order."""
        async with self._turn:
            if self._since_snapshot:
                await self._snapshot()
            yield

    async def finish(self) -> None:
        """Record what is left, and let go of the folder until the next command. None may be running."""
        if self._catching_up:
            self._catching_up.cancel()
        if self._first:
            self._watch.stop()
            await _despite_cancelling(asyncio.ensure_future(self._finish()))

    async def mend(self) -> None:
        """If a killed process left changes half applied in the folder, take them back."""
        if self._watch.repository.needs_mending:
            await to_the_end(self._watch.repository.mend)
        if paths := take_unmended(self._watch.repository.home):
            message = (
                "dagtui was cut off while it changed files, and has put them back, except for these, which "
                "were edited meanwhile. Look at them, since they may hold part of that change: "
                f"{list_paths(paths, len(paths), 20)}."
            )
            self._emit(Warned("NOT_PUT_BACK", message))

    async def _finish(self) -> None:
        async with self._turn:
            if self._first:
                await self._await_first()
            if self._since_snapshot:
                await self._snapshot()
            self._first = None
            with suppress(DagtuiError, OSError):  # Closing only saves later runs time, and the disk space.
                await to_the_end(self._watch.close)

    async def _start(self, step: tuple[int, str], may_skip: bool) -> None:
        begun = self._snapshots_begun
        async with self._turn:
            if self._first is None:
                self._first = asyncio.wrap_future(begin(self._watch.begin))
                self._snapshots_begun += 1
            await self._await_first()
            if begun == self._snapshots_begun and not (may_skip and self._can_start_without_snapshot()):
                await self._snapshot()
            self._running[step] += 1
            self._since_snapshot.add(step)

    def _can_start_without_snapshot(self) -> bool:
        if self._since_snapshot and self._allowance.spent:
            return True
        return self._allowance.just_taken and self._since_snapshot <= self._running.keys()

    async def _end(self, begun: int, may_skip: bool) -> None:
        async with self._turn:
            if begun != self._snapshots_begun:
                return  # A snapshot that began after the command ended has recorded its changes.
            if not (may_skip and self._allowance.spent):
                await self._snapshot()
                return
            if self._catching_up:
                self._catching_up.cancel()
            self._catching_up = asyncio.create_task(self._catch_up())

    async def _catch_up(self) -> None:
        await asyncio.sleep(_QUIET)
        async with self._turn:
            if self._since_snapshot and not self._running:
                await self._snapshot()

    async def _await_first(self) -> None:
        assert self._first
        try:
            await asyncio.shield(self._first)
        except Stopped:
            pass  # Every command that was waiting for it has been cancelled.
        except (DagtuiError, OSError) as error:
            self._turn_off(error)

    async def _snapshot(self) -> None:
        steps, self._since_snapshot = self._since_snapshot, set(self._running)
        self._snapshots_begun += 1
        started = self._allowance.clock()

        def take() -> list[Event]:
            return self._watch.advance(lambda difference: self.describer.record(difference, steps))

        def give_out(events: list[Event]) -> None:
            self._allowance.charge(started)
            for event in events:
                self._emit(event)

        await self._unless_off(take, give_out)

    async def _unless_off(
        self, work: Callable[[], T], record: Callable[[T], None] = lambda _: None
    ) -> T | None:
        if not self._is_off:
            try:
                return await to_the_end(work, record)
            except (DagtuiError, OSError) as error:
                self._turn_off(error)
        return None

    def _turn_off(self, error: Exception) -> None:
        if not self._is_off:
            why = " ".join(str(error).splitlines())
            if isinstance(error, OSError) and error.strerror:  # A failed write names no file.
                why = f"{error.strerror}: {error.filename or self._watch.repository.home.parent}"
            self._emit(
                Warned("SNAPSHOTS_OFF", f"What commands change is not recorded, and cannot be undone. {why}")
            )
        self._is_off = True


async def _despite_cancelling(work: "asyncio.Future[None]") -> None:
    """Wait for `work`. A cancellation goes on only once it is done."""
    try:
        await asyncio.shield(work)
    finally:
        while not work.done():
            with suppress(asyncio.CancelledError):
                await asyncio.wait([work])
