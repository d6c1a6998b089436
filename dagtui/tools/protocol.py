"""All that the engine and the models need of the tools. Importing it loads no tool."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

from dagtui.commands import Approve
from dagtui.events import Choice, CopyChanged, Listener
from dagtui.settings.schema import Settings, ToolSettings
from dagtui.tools.scope import (
    RESULT_LIMIT,
    STEP_OUTPUT_LIMIT,
    CheckCommand,
    CopyRequest,
    FileState,
    StepScope,
)
from dagtui.tools.tool import Tool, ToolResult, ToolSpec
from dagtui.workspace.protocol import Isolated, Workspace

__all__ = [
    "RESULT_LIMIT",
    "STEP_OUTPUT_LIMIT",
    "CheckCommand",
    "CopyRequest",
    "Isolated",
    "RunTools",
    "StepScope",
    "StepTools",
    "Tool",
    "ToolResult",
    "ToolSpec",
    "Tools",
]


class StepTools(Protocol):
    """The tools of one attempt at a step. They emit its live output, file changes and questions."""

    @property
    def workspace(self) -> Workspace:
        """Where the attempt's files are, how its commands start, and what it has changed."""

    def begin_turn(self) -> None:
        """Note that the model is being shown the results so far. Only then has it seen the files it read."""

    async def is_confined(self, tool: str, arguments: Mapping[str, Any]) -> bool:
        """Say, before it is made, whether a call will run a command in the sandbox."""

    async def call(self, call: str, tool: str, arguments: Mapping[str, Any]) -> ToolResult:
        """Read the arguments, check permission and run the tool. Any fault comes back as a failed result."""

    async def allows(self, tool: str, arguments: Mapping[str, Any]) -> bool:
        """Say whether a call that reads, or a command, would go ahead with no question. Nothing is run."""

    async def path_in(self, tool: str, arguments: Mapping[str, Any]) -> str | None:
        """Give the path that a call of a file tool names, or None if the call cannot be made as it is."""

    async def file_state(self, tool: str, path: str) -> FileState:
        """Look at a file as the file tool of this name would find it. Nobody is asked."""

    async def write_again(
        self, tool: str, path: str, before: str, contents: bytes, *, asking: bool
    ) -> ToolResult:
        """Make a cached change to a file whose digest is `before`, with the permission that `tool` needs."""

    async def run_step(
        self,
        call: str,
        command: str,
        *,
        item: str | None,
        results: Mapping[str, str],
        variables: Mapping[str, str] | None = None,
        stop_on_error: bool = False,
    ) -> ToolResult:
        """Run a command step without asking, unless a deny rule or read-only mode forbids it.

        The output is the command's alone, with no notes and no keys hidden. `item` becomes `$ITEM`, and
        `results`, by step id, become the files in `$DAGTUI_RESULTS`. With `stop_on_error` it runs with `-e`
        and `pipefail`, and without, a failed stage of a pipeline is a warning.
        """

    async def authorize_check(self, script: str) -> ToolResult:
        """Get permission for a check that a model wrote, as for any command. A refusal is a failed result."""

    async def run_check(self, check: CheckCommand) -> ToolResult:
        """Run a check with `pipefail` and without asking. One that could not run has no exit code."""

    async def save(self, path: str, contents: bytes) -> ToolResult:
        """Write a step's `save` without asking, unless a deny rule or read-only mode forbids it."""

    async def confirm(self, tool: str, action: str, target: str, why: str = "", sample: int = 0) -> Choice:
        """Put a question of the engine's own in the approval queue. With nobody to ask, the answer is yes."""

    async def aclose(self) -> None:
        """End the attempt, however it went: stop what it left running, and release its workspace."""


class RunTools(Protocol):
    """The tools of one run, with its approval queue.

    `patterns` are a team agent's globs for the names of the tools that it may use. None means all.
    """

    @property
    def interactive(self) -> bool:
        """Whether somebody is there to answer questions."""

    def start_servers(self) -> None:
        """Begin to start the MCP servers, which `specs` would otherwise do, and wait for."""

    async def specs(
        self, patterns: Sequence[str] | None = None, *, profile: str = "small"
    ) -> tuple[ToolSpec, ...]:
        """List the built-in and MCP tools that the permissions could let through, in a stable order."""

    async def sandbox_notice(self) -> str:
        """Give what the planner and each step should be told of the sandbox, or "" if it is not in use."""

    async def can_isolate(self) -> bool:
        """Say whether a private copy can be put at the workspace's own path."""

    async def land_held(self, held: CopyChanged) -> None:
        """Land an ended step's changes, and emit the events. Raises DagtuiError at a conflict."""

    async def report_landing(self, held: CopyChanged, recorded: set[str]) -> None:
        """If these changes landed just before a kill, emit the events that the `recorded` ones lack."""

    def for_step(
        self, scope: StepScope, own_tools: Sequence[Tool[Any]] = (), patterns: Sequence[str] | None = None
    ) -> StepTools:
        """Begin an attempt. `own_tools` are the engine's, and can be called whatever the patterns are."""

    def answer(self, approve: Approve) -> None: ...

    def permit(self, settings: ToolSettings) -> None:
        """Apply a change that the user made to the permissions during the run."""

    async def prepare(self) -> None:
        """Make the folder fit to work in, before the run first looks at it."""

    async def end_round(self) -> None:
        """Give out what commands changed and is not yet on record. No step is running."""


class Tools(Protocol):
    def for_run(self, conversation: str, settings: ToolSettings, emit: Listener) -> RunTools: ...

    def configure(self, settings: Settings) -> None:
        """Take new settings. Their MCP servers start at the next warm-up or run."""

    async def warm_up(self) -> None:
        """Begin what is slow to start, such as MCP servers."""

    async def aclose(self) -> None: ...
