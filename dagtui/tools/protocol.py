"""What the engine needs of the tools."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, Protocol

from dagtui.commands import Approve
from dagtui.events import Listener
from dagtui.settings.schema import Settings, ToolSettings

RESULT_LIMIT = 30_000
# Far above a tool result's limit: a command step's output feeds fan-outs and other commands, not a model.
STEP_OUTPUT_LIMIT = 1_000_000
# Every step has these too. They act on the run, so the engine answers them.
ENGINE_TOOLS = ("read_result", "fail_step")


@dataclass(frozen=True)
class ToolSpec:
    """A tool as a model sees it. Calls that are `read_only` change nothing, so they may run together."""

    name: str
    description: str
    parameters: dict[str, Any]
    read_only: bool = False


@dataclass(frozen=True)
class ToolResult:
    """What goes back to the model. `sources` are the addresses that the output came from.

    `cut` says that the middle of a command step's output is missing.
    """

    output: str
    failed: bool = False
    exit_code: int | None = None
    sources: tuple[str, ...] = ()
    cut: bool = False


@dataclass(frozen=True)
class StepScope:
    """One attempt at a step. Its timeout stands still inside `waiting_for_user()`.

    A result is cut to `result_limit` characters and to `result_bytes` of UTF-8. Bytes follow tokens closely
    in English and in Korean alike, so the second is what a small context window lowers.
    """

    round: int
    step: str
    waiting_for_user: Callable[[], AbstractContextManager[None]]
    result_limit: int = RESULT_LIMIT
    result_bytes: int = 4 * RESULT_LIMIT


class StepTools(Protocol):
    """The tools in the hands of one attempt. They give out its live output, changes and questions."""

    def begin_turn(self) -> None:
        """Note that the model is shown the results so far: only now does it know what it has read."""

    async def call(self, call: str, tool: str, arguments: Mapping[str, Any]) -> ToolResult:
        """Check, ask if need be, and run. Every fault comes back as a failed result."""

    async def run_step(
        self, call: str, command: str, *, item: str | None, results: Mapping[str, str]
    ) -> ToolResult:
        """Run a command step, unasked unless denied or read-only. The output is the command's alone.

        `item` becomes `$ITEM`, and `results`, by step id, become the files in `$DAGTUI_RESULTS`.
        """

    async def confirm(self, tool: str, action: str, target: str) -> bool:
        """Put a question of the engine's own in the approval queue. Without a screen it is yes."""


class RunTools(Protocol):
    """The tools for one attempt at a run, with its approval queue."""

    async def specs(self) -> tuple[ToolSpec, ...]:
        """List the tools that the permissions could let through, in a stable order."""

    def for_step(self, scope: StepScope) -> StepTools: ...

    def answer(self, approve: Approve) -> None: ...

    def permit(self, settings: ToolSettings) -> None:
        """Take a change that the user made to the permissions mid-run."""


class Tools(Protocol):
    def for_run(self, conversation: str, settings: ToolSettings, emit: Listener) -> RunTools: ...

    def configure(self, settings: Settings) -> None:
        """Take new settings. Their MCP servers start at the next warm-up or run."""

    async def warm_up(self) -> None:
        """Begin what is slow to start, such as MCP servers."""

    async def aclose(self) -> None: ...
