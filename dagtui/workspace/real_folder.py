"""The user's own folder as a workspace: every change is made in place, at once."""

from collections.abc import Callable, Mapping
from pathlib import Path

from msgspec import Struct, field

from dagtui.events import FileChanged, Listener
from dagtui.threads import to_the_end
from dagtui.workspace.backups import Backups, digest
from dagtui.workspace.diffs import diff
from dagtui.workspace.files import revise_file
from dagtui.workspace.paths import display_name, real_path, require_workspace
from dagtui.workspace.processes import run_shell
from dagtui.workspace.protocol import Command, CommandExit, Revision
from dagtui.workspace.snapshots.recorder import Recorder


class RealFolder(Struct, frozen=True, kw_only=True):
    """Implements `Workspace` for one attempt at `step`. Its commands start with `environment`."""

    root: Path
    round: int
    step: str
    backups: Backups
    environment: Mapping[str, str]
    emit: Listener
    recorder: Recorder
    changes: list[FileChanged] = field(default_factory=list)

    def resolve(self, path: Path) -> Path:
        return real_path(path)

    def on_disk(self, path: Path) -> Path:
        return path

    def record_read(self, path: Path, digest: str | None) -> None:
        """The real folder is never swapped for another under the model, so it need not know what was read."""

    async def change_file(self, path: Path, revise: Revision) -> FileChanged | None:
        async with self.recorder.writing(display_name(path, self.root)):
            return await to_the_end(lambda: self._write(path, revise), self._record)

    async def run(self, command: Command, on_output: Callable[[bytes], None]) -> CommandExit:
        directory = command.directory or self.root
        async with self.recorder.command(self.round, self.step, may_skip=command.is_step):
            return await run_shell(command, directory, self.environment_of(command), on_output)

    def environment_of(self, command: Command) -> dict[str, str]:
        # Python buffers what it writes to a pipe, and its output would then not be shown live.
        return {"PYTHONUNBUFFERED": "1", **self.environment, **command.variables}

    def take_notes(self) -> list[str]:
        return []

    async def aclose(self) -> None:
        """The real folder holds nothing between commands."""

    def _write(self, path: Path, revise: Revision) -> FileChanged | None:
        require_workspace(self.root)
        name = display_name(path, self.root)
        return self.describe(name, *revise_file(path, name, revise, self.backups))

    def describe(self, name: str, before: bytes | None, after: bytes) -> FileChanged | None:
        if after == before:
            return None
        shown = diff(name, before, after)
        return FileChanged(
            round=self.round,
            step=self.step,
            path=name,
            diff=shown.text,
            added=shown.added,
            removed=shown.removed,
            before=digest(before),
            after=digest(after),
        )

    def _record(self, change: FileChanged | None) -> None:
        if change:
            self.changes.append(change)
            self.emit(change)
