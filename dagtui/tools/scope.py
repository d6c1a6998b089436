"""What the engine tells the tools about one attempt at a step."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from pathlib import Path

from msgspec import Struct, field

from dagtui.events import CopyChanged

RESULT_LIMIT = 30_000
# This is far above a tool result's limit, because a command step's output feeds fan-outs and other commands.
STEP_OUTPUT_LIMIT = 1_000_000


class CopyRequest(Struct, frozen=True):
    """The attempt is to work in a private copy, and to go on from the changes that are `held`, if any.

    Unless one is `required`, the real folder will do where no copy can be made. `shared` is `run.shared`, and
    `slots` is how many copies to keep.
    """

    required: bool
    held: CopyChanged | None
    shared: tuple[str, ...]
    slots: int


class StepScope(Struct, frozen=True):
    """One attempt at a step. Time spent inside `waiting_for_user()` does not count toward its timeout.

    A result is cut to `result_limit` characters and to `result_bytes` of UTF-8. Bytes follow tokens closely
    in English and in Korean alike, so the engine lowers `result_bytes` for a small context window.

    `profile` names the model's profile. `readable` are folders outside the workspace, such as skills, whose
    files the step may read without asking.
    `unconfined` says that the step's commands are to run outside the sandbox.
    With `exact_changes`, what a command step changes is on record by the time that it ends.
    """

    round: int
    step: str
    waiting_for_user: Callable[[], AbstractContextManager[None]]
    result_limit: int = RESULT_LIMIT
    result_bytes: int = 4 * RESULT_LIMIT
    profile: str = "small"
    sees_images: bool = False
    readable: tuple[Path, ...] = ()
    unconfined: bool = False
    copy: CopyRequest | None = None
    exact_changes: bool = False


class CheckCommand(Struct, frozen=True):
    """A check to run. It finds the step's `result` in the file `$RESULT`."""

    script: str
    result: str = ""
    variables: Mapping[str, str] = field(default_factory=dict)
    timeout: float | None = None


class FileState(Struct, frozen=True):
    """Where a path leads, the digest of what is there, and whether a tool is `allowed` it or `asks`."""

    name: str
    digest: str
    allowed: bool
    asks: bool = False
