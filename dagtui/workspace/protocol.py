"""What an attempt at a step is given to work in.

Tools reach files and start commands only through a `Workspace`, so a sandbox, snapshots or a private copy
can be put behind it with no change to any tool.
"""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Protocol, runtime_checkable

from msgspec import Struct, field

from dagtui.events import FileChanged
from dagtui.workspace.sandbox.sandbox import Confinement

# Turns a file's present contents (None if there is no file) into its next. It may raise to refuse the change.
Revision = Callable[[bytes | None], bytes]


class Command(Struct, frozen=True):
    """A shell command to run.

    `directory` is where it starts, by default the workspace's root. `variables` are added to its environment.
    `extra_folders` lie outside the workspace, and the command must be able to use them.
    `pass_fds` are open file descriptors that it must inherit, under the same numbers.
    With a `confinement` it runs in the sandbox, where it can only read its extra folders.
    `is_step` marks a command step, of which thousands may follow one another too fast to be recorded apart.
    """

    script: str
    timeout: float | None = None
    directory: Path | None = None
    variables: Mapping[str, str] = field(default_factory=dict)
    extra_folders: tuple[Path, ...] = ()
    pass_fds: tuple[int, ...] = ()
    confinement: Confinement | None = None
    is_step: bool = False


class CommandExit(Struct, frozen=True):
    """A command that timed out has no `exit_code`. `left_running` means that its children had to be ended."""

    exit_code: int | None
    left_running: bool = False


class Workspace(Protocol):
    """The folder as one attempt sees it.

    Every path here is absolute, and is spelled as the model, the permission rules and commands know it,
    which for a file of the workspace is under `root`. Only `on_disk` says where the bytes really are.
    """

    @property
    def root(self) -> Path:
        """The workspace's own path, with links resolved."""

    @property
    def changes(self) -> Sequence[FileChanged]:
        """What this attempt's file tools have changed so far, in order."""

    def resolve(self, path: Path) -> Path:
        """Follow the symbolic links in `path`, as a command of this attempt would. It blocks."""

    def on_disk(self, path: Path) -> Path:
        """Say where this process can read a resolved path. The answer may differ after a write or command."""

    def record_read(self, path: Path, digest: str | None) -> None:
        """Note that the model was given a file's contents. A document or a very large file has no digest."""

    async def change_file(self, path: Path, revise: Revision) -> FileChanged | None:
        """Replace a file atomically, and record the change. Give None if the contents stay the same.

        `revise` is called in a thread, while no other step can write. Cancelling waits for the write to end.
        """

    async def run(self, command: Command, on_output: Callable[[bytes], None]) -> CommandExit:
        """Run a command to its end. Cancelling ends it and its children. Several may run at once."""

    def take_notes(self) -> list[str]:
        """Give what the model should be told with its next tool result. Each note is given once."""

    async def aclose(self) -> None:
        """Release what the attempt held. It is called once, after all of its commands have ended."""


@runtime_checkable
class Isolated(Protocol):
    """What a workspace that is a private copy can do besides. Conflicts and obstacles come as sentences."""

    async def restore(self) -> list[str]:
        """Put an earlier attempt's held changes in the copy, if there are any, and give their conflicts."""

    async def has_changes(self) -> bool:
        """Say whether there is anything to land. `obstacles` and `land` are only for a copy that has."""

    async def obstacles(self) -> list[str]:
        """Give what the agent must mend before its changes can land, such as a conflict that is open."""

    async def catch_up(self) -> list[str]:
        """Make the copy what the folder would be after a landing, and give the conflicts."""

    async def land(self, *, only_if_unmoved: bool) -> bool:
        """Merge the changes into the folder, and emit their events. False means: catch up first."""

    def take_notes(self) -> list[str]: ...
