"""What the isolated steps of one run share. The methods that are not coroutines block."""

import threading
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from dagtui.errors import DagtuiError
from dagtui.events import CopyChanged, Event, Listener, Warned
from dagtui.settings.folders import Folders
from dagtui.state.changes import list_paths
from dagtui.threads import abandonable, to_the_end
from dagtui.workspace.copies.coverage import FolderCoverage
from dagtui.workspace.copies.landing import Landings
from dagtui.workspace.copies.pool import Pool
from dagtui.workspace.copies.source import Source
from dagtui.workspace.sandbox.programs import distrust, writable_folders
from dagtui.workspace.sandbox.view import working_bwrap
from dagtui.workspace.snapshots.repository import Repository
from dagtui.workspace.snapshots.watch import own_paths


class Mounting:
    """Whether a copy can be put at the path of `workspace`. It is tried once, at the first need."""

    def __init__(self, workspace: Path) -> None:
        self._workspace = workspace

    @cached_property
    def bwrap(self) -> str | None:
        with suppress(DagtuiError):
            return working_bwrap(self._workspace)
        return None


class RunCopies:
    """Nothing is read or made until a step first needs a copy."""

    def __init__(self, folders: Folders, landings: Landings, mounting: Mounting, emit: Listener) -> None:
        self.landings, self.mounting = landings, mounting
        self._folders, self._emit = folders, emit
        self._shared: Sequence[str] = ()
        self._slots = 1
        self._pool: Pool | None = None
        self._lock = threading.Lock()
        self._can_mount: bool | None = None
        self._has_failed = False
        self._build_folders_named: set[str] = set()

    def configure(self, shared: Sequence[str], slots: int) -> None:
        self._shared, self._slots = shared, slots

    def pool(self) -> Pool:
        with self._lock:
            if self._pool is None:
                repository, folder = self.landings.repository, self.landings.repository.folder
                # A search in a copy must not take its ripgrep from the real folder, which landings write.
                distrust(folder, map(str, writable_folders(folder)))
                coverage = FolderCoverage(folder, repository.git, own_paths(self._folders), self._shared)
                self._pool = Pool(Source(repository, coverage, linked=not self.mounting.bwrap), self._slots)
            return self._pool

    async def can_mount(self) -> bool:
        if self._can_mount is None:
            self._can_mount = await abandonable(
                lambda: bool(self.landings.repository.git.program and self.mounting.bwrap)
            )
        return self._can_mount

    def give_up(self, why: str) -> None:
        """Have the steps that start from now on share the real folder, unless they require a copy."""
        if not self._has_failed:
            self._emit(
                Warned("COPIES_UNAVAILABLE", f"Steps share the folder, since it cannot be copied. {why}")
            )
        self._has_failed, self._can_mount = True, False

    def warnings_of_builds(self, folders: set[str]) -> list[Event]:
        """Name each build folder once, since in some projects every step that runs the tests fills one."""
        with self._lock:
            new = sorted(folders - self._build_folders_named)
            self._build_folders_named |= folders
        message = (
            f"What commands put in {list_paths(new, len(new), 20)} stayed in a private copy, "
            "and is not in the folder. Build it in a step that runs alone if it is needed."
        )
        return [Warned("NOT_LANDED", message)] if new else []

    async def end_round(self) -> None:
        if pool := self._pool:
            with suppress(DagtuiError, OSError):  # Closing only saves later runs time, and the disk space.
                await to_the_end(pool.close)

    async def land_held(self, held: CopyChanged) -> None:
        await to_the_end(lambda: self.landings.land_held(held), self.emit_all)

    async def report_landing(self, held: CopyChanged, recorded: set[str]) -> None:
        await to_the_end(lambda: self.landings.unreported(held, recorded), self.emit_all)

    def emit_all(self, events: Sequence[Event]) -> None:
        for event in events:
            self._emit(event)


def check_copies(folders: Folders, workspace: Path) -> None:
    """Raise DagtuiError unless a copy can be put at the workspace's path."""
    FolderCoverage(workspace, Repository(folders, workspace).git, (), ()).require_git()
    working_bwrap(workspace)
