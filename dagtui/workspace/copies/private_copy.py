"""A private copy as a workspace. It is the real folder until the step first writes or runs a command."""

import asyncio
import os
import re
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path

from dagtui.errors import DagtuiError
from dagtui.events import CopyChanged, Event, FileChanged, LandingConflict, Warned
from dagtui.state.changes import list_paths
from dagtui.threads import abandonable, begin, to_the_end
from dagtui.workspace.backups import digest
from dagtui.workspace.copies.checkout import Checkout
from dagtui.workspace.copies.coverage import is_build_folder
from dagtui.workspace.copies.run_copies import RunCopies
from dagtui.workspace.files import revise_file
from dagtui.workspace.paths import display_name, real_path, repository_of, resolve_through
from dagtui.workspace.processes import run_shell
from dagtui.workspace.protocol import Command, CommandExit, Revision
from dagtui.workspace.real_folder import RealFolder
from dagtui.workspace.sandbox.repositories import git_folders
from dagtui.workspace.sandbox.view import View
from dagtui.workspace.snapshots.disk import read_path

_MOST_NAMED = 20
# npm reports a folder that it could not make on a read-only mount as missing.
_REFUSED_WRITE = re.compile(rb"[Rr]ead-only file system|EROFS|npm (error|ERR!) syscall mkdir")
_NEEDS_TO_BE_ALONE = (
    "You work in a private copy, in which .git, dependency folders and ignored files are read-only. "
    "Installing, committing and changing those are for a step that runs alone. "
    "Say in your result what is needed."
)
_NOT_COPIED = (
    "You work in a private copy, where commands do not see what the user has in {}. "
    "read_file can still read the files there."
)
_STAYS_IN_THE_COPY = (
    "What commands put in {} stays in your private copy, and never reaches the user's folder. "
    "If the user needs it, put it somewhere else, or say so in your result."
)


class PrivateCopy:
    """Implements `Workspace` and `Isolated`. `held` are changes from an earlier attempt to go on from.

    If no copy can be made and none is `required`, the step works in the `real` folder, with a warning.
    """

    def __init__(
        self, real: RealFolder, copies: RunCopies, held: CopyChanged | None, *, required: bool
    ) -> None:
        self.root = real.root
        self.changes: list[FileChanged] = []
        self._real, self._copies, self._held, self._required = real, copies, held, required or bool(held)
        self._checkout: Checkout | None = None
        self._view: View | None = None
        self._opening: asyncio.Future[View] | None = None
        self._turn = asyncio.Lock()
        self._reads: dict[Path, str] = {}
        self._notes: list[str] = []
        self._reported: set[str] = set()
        self._commands_running = 0
        self._has_unseen_commands = self._has_landed = self._uses_real = False

    def resolve(self, path: Path) -> Path:
        if (view := self._view) is None:
            return self._real.resolve(path)
        if path.is_relative_to(view.copy):  # Where it could not be mounted, commands print the copy's path.
            path = self.root / path.relative_to(view.copy)
        return resolve_through(path, self.on_disk)

    def on_disk(self, path: Path) -> Path:
        """A build folder may hold the user's results, so what the copy lacks there is the real folder's."""
        if self._view is None or self._checkout is None or (copied := self._view.source(path)) == path:
            return path
        if not self._checkout.base.is_generated(display_name(path, self.root)) or os.path.lexists(copied):
            return copied
        # A link that only the real folder has would lead where no permission was judged.
        return path if real_path(path.parent) == path.parent else copied

    def record_read(self, path: Path, digest: str | None) -> None:
        if digest and not self._view:
            self._reads[path] = digest

    def take_notes(self) -> list[str]:
        notes, self._notes = list(dict.fromkeys(self._notes)), []
        return notes

    async def change_file(self, path: Path, revise: Revision) -> FileChanged | None:
        checkout = await self._in_copy() if path.is_relative_to(self.root) else None
        if checkout is None:
            return await self._real.change_file(path, revise)
        name = display_name(path, self.root)

        def write() -> FileChanged | None:
            if not checkout.may_write(name):
                raise DagtuiError(f"{name} cannot be changed from this step.", _NEEDS_TO_BE_ALONE)
            before, after = revise_file(checkout.directory.path / name, name, revise, None)
            checkout.note_write(name)
            return self._real.describe(name, before, after)

        async with self._turn:
            change = await to_the_end(write)
            await self._store(checkout)
        self.changes += [change] if change else []
        return change

    async def run(self, command: Command, on_output: Callable[[bytes], None]) -> CommandExit:
        if (checkout := await self._in_copy()) is None:
            return await self._real.run(command, on_output)

        directory = command.directory or self.root
        if self._view and self.on_disk(directory) != (copied := self._view.source(directory)):
            copied.mkdir(parents=True, exist_ok=True)  # It is a build folder, which begins empty in a copy.

        def watched(data: bytes) -> None:
            if _REFUSED_WRITE.search(data) and _NEEDS_TO_BE_ALONE not in self._notes:
                self._notes.append(_NEEDS_TO_BE_ALONE)
            on_output(data)

        async with self._turn:
            self._commands_running += 1
        try:
            environment = self._real.environment_of(command)
            ended = await run_shell(command, directory, environment, watched, self._view)
        finally:
            self._commands_running -= 1
            self._has_unseen_commands = True
        async with self._turn:
            if not self._has_landed:
                await self._store(checkout)
                if staying := await to_the_end(checkout.leftovers.folders_that_stay) - self._reported:
                    self._reported |= staying
                    self._notes.append(_STAYS_IN_THE_COPY.format(_named(staying)))
        return ended

    async def restore(self) -> list[str]:
        if self._held is None or (checkout := await self._in_copy()) is None:
            return []
        async with self._turn:
            await self._store(checkout)
        return self._announce_conflicts(checkout)

    async def has_changes(self) -> bool:
        if self._view is None or (checkout := self._checkout) is None:
            return False
        async with self._turn:
            await self._store(checkout)
            return bool(
                checkout.held.files or checkout.conflicts or await to_the_end(checkout.leftovers.strays)
            )

    async def obstacles(self) -> list[str]:
        assert self._checkout
        async with self._turn:
            return await to_the_end(self._checkout.obstacles)

    async def catch_up(self) -> list[str]:
        if self._view is None or (checkout := self._checkout) is None:
            return []
        async with self._turn:
            await self._store(checkout)
            try:
                moved = await to_the_end(checkout.catch_up)
            except (DagtuiError, OSError):
                self._view = None  # The copy may be half updated, so what was last stored is what is held.
                raise
            self._view = await to_the_end(lambda: self._view_of(checkout))
            await self._store(checkout)
        if moved:
            self._notes.append(f"Others' changes were merged into your copy: {_named(moved)}.")
        return self._announce_conflicts(checkout)

    async def land(self, *, only_if_unmoved: bool) -> bool:
        checkout = self._checkout
        assert checkout

        def land() -> list[Event] | None:
            events = checkout.land(only_if_unmoved=only_if_unmoved)
            return events and [*self._deliver_leftovers(checkout), *events]

        def report(events: list[Event] | None) -> None:
            self._has_landed = events is not None
            self._copies.emit_all(events or ())

        async with self._turn, self._real.recorder.landing():
            await to_the_end(land, report)
        return self._has_landed

    async def aclose(self) -> None:
        if (checkout := self._checkout) is None or (opening := self._opening) is None:
            return
        checkout.stop.set()
        while not opening.done():
            with suppress(asyncio.CancelledError):
                await asyncio.wait([opening])
        if opening.exception() is None:
            await to_the_end(lambda: self._close(checkout), self._copies.emit_all)

    def _close(self, checkout: Checkout) -> list[Event]:
        """Return the directory to the pool, and give the events that report what did not land."""
        events: list[Event] = []
        built: list[Event] = []
        try:
            checkout.directory.needs_scan |= self._has_unseen_commands
            if not self._has_landed:
                if self._view and (stored := checkout.store_last()):
                    events.append(stored)
                events += self._warnings(checkout, checkout.leftovers.strays())
                events += [checkout.as_held()] if checkout.held.files else []
            built = self._copies.warnings_of_builds(checkout.leftovers.folders_built_in())
        except (DagtuiError, OSError) as error:
            events.append(
                Warned("NOT_LANDED", f"The last changes of step {self._real.step} are lost. {error}")
            )
        finally:
            checkout.close(clean=self._has_landed or not (events or checkout.has_changed))
        return events + built

    async def _in_copy(self) -> Checkout | None:
        """Take the copy, if that is still to be done. None means that the step works in the real folder."""
        if self._view or self._uses_real:
            return self._checkout
        if self._opening is None:
            fresh = CopyChanged(self._real.round, self._real.step, os.urandom(8).hex(), 0)
            checkout = self._checkout = Checkout(self._copies.landings, self._held or fresh)
            self._opening = asyncio.wrap_future(begin(lambda: self._open(checkout)))
        try:
            view = await asyncio.shield(self._opening)
        except (DagtuiError, OSError) as error:
            why = " ".join(str(error).splitlines())
            if self._required:
                raise DagtuiError(f"No private copy of the folder can be made. {why}") from error
            self._copies.give_up(why)
            self._checkout, self._uses_real = None, True
            return None
        if self._view is None:
            self._view = view
            if self._checkout and (built := set(filter(is_build_folder, self._checkout.base.generated))):
                self._notes.append(_NOT_COPIED.format(_named(built)))
            if changed := await abandonable(self._changed_reads):
                self._notes.append(f"These files have changed since you read them: {_named(changed)}.")
        return self._checkout

    def _open(self, checkout: Checkout) -> View:
        checkout.open(self._copies.pool())
        return self._view_of(checkout)

    def _view_of(self, checkout: Checkout) -> View:
        """The repository may lie outside the workspace, and a commit from a copy must not reach it either."""
        repository = repository_of(self.root)
        outside = git_folders(repository / ".git") if repository else []
        shared = frozenset((*outside, *(self.root / path for path in checkout.base.shared)))
        return View(self.root, checkout.directory.path, shared, self._copies.mounting.bwrap)

    def _changed_reads(self) -> list[str]:
        def digest_now(path: Path) -> str | None:
            with suppress(OSError):
                return digest(read_path(self.on_disk(path))[1])
            return None

        changed = (path for path, was in list(self._reads.items()) if digest_now(path) != was)
        return [display_name(path, self.root) for path in changed]

    async def _store(self, checkout: Checkout) -> None:
        checkout.directory.needs_scan |= self._has_unseen_commands or self._commands_running > 0
        self._has_unseen_commands = False
        await to_the_end(checkout.store, lambda event: self._copies.emit_all([event] if event else []))
        if new := checkout.left_out - self._reported:
            self._reported |= new
            self._notes.append(f"Your changes to these ignored or shared files will not land: {_named(new)}.")

    def _announce_conflicts(self, checkout: Checkout) -> list[str]:
        if checkout.conflicts:
            paths = tuple(conflict.change.path for conflict in checkout.conflicts)
            self._real.emit(LandingConflict(self._real.round, self._real.step, paths))
        return list(map(str, checkout.conflicts))

    def _deliver_leftovers(self, checkout: Checkout) -> list[Event]:
        """Pass on the large files, which no record of changes names, and warn of those and of the rest."""
        delivered = checkout.leftovers.deliver_large_files()
        events = self._warnings(checkout, checkout.leftovers.strays() - delivered)
        if delivered:
            made = f"Step {self._real.step} also made {_named(delivered)}."
            events.append(Warned("LARGE_FILE_LANDED", f"{made} Diffs and undo leave out files over 20 MB."))
        return events

    def _warnings(self, checkout: Checkout, strays: Collection[str]) -> list[Event]:
        lost = (
            (checkout.left_out, "a step in a private copy changes no ignored or shared file"),
            (strays, "a copy cannot pass on repositories or dependencies, or hold files over 20 MB"),
        )
        return [
            Warned("NOT_LANDED", f"What step {self._real.step} did to {_named(paths)} is dropped: {why}.")
            for paths, why in lost
            if paths
        ]


def _named(paths: Collection[str]) -> str:
    return list_paths(sorted(paths), len(paths), _MOST_NAMED)
