"""The base class of every tool: built in, the engine's own, or an MCP server's."""

import json
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import msgspec
from msgspec import Struct

from dagtui.messages import Image
from dagtui.tools.arguments import json_schema, read_arguments
from dagtui.tools.permissions.policy import Access, Permission, PermissionRequest
from dagtui.tools.profiles import PROFILES, ShortSpec

if TYPE_CHECKING:
    from dagtui.tools.context import ToolContext

ArgumentsT = TypeVar("ArgumentsT")


class ToolSpec(Struct, frozen=True):
    """A tool as a model sees it. Calls that are `read_only` change nothing, so they may run together.

    `instructions` are what its MCP server says about all of its tools.
    """

    name: str
    description: str
    parameters: dict[str, Any]
    read_only: bool = False
    instructions: str = ""


class ToolResult(Struct, frozen=True):
    """What goes back to the model. `sources` are the web addresses that the output came from.

    `cut` says that the middle of a command step's output is missing.
    `paths` are the files and folders of the workspace that the call named, relative to its root.
    `waited` says that the call looked at a background command that was still running, so repeating it is
    not a sign of being stuck. `confined` says that the call's command ran in the sandbox.
    """

    output: str
    failed: bool = False
    exit_code: int | None = None
    sources: tuple[str, ...] = ()
    cut: bool = False
    images: tuple[Image, ...] = ()
    paths: tuple[str, ...] = ()
    waited: bool = False
    confined: bool = False


class Tool(ABC, Generic[ArgumentsT]):
    """A subclass sets the attributes and writes `run`. A built-in tool's one instance serves every step.

    `arguments` is a msgspec Struct, which gives both the JSON schema and the reading of a model's arguments.
    `access` decides what each permission mode does with a call. It is None for a tool that touches nothing
    outside the run, which no mode or rule can forbid.
    `short` puts the tool in the small profile. `offered_with` names a tool without which this one is useless.
    """

    name: str
    description: str
    arguments: type[ArgumentsT]
    access: Access | None = Access.ACT
    read_only: bool = False
    short: ShortSpec | None = None
    offered_with: str | None = None
    # With this, the dispatcher leaves it to `run` to get the permission, because `run` needs the answer.
    authorizes_itself: bool = False

    def is_in(self, profile: str) -> bool:
        return self.short is not None or not PROFILES[profile].short_specs

    def spec(self, profile: str = "small") -> ToolSpec:
        schema = json_schema(self.arguments)
        if not (short := self._short_in(profile)):
            return ToolSpec(self.name, self.description, schema, self.read_only)
        schema["properties"] = {
            name: {"type": schema["properties"][name]["type"]} for name in short.arguments
        }
        return ToolSpec(self.name, short.description, schema, self.read_only)

    def spec_in_sandbox(self, profile: str) -> ToolSpec:
        """Give the tool as a model sees it while commands are confined."""
        return self.spec(profile)

    def read_arguments(self, given: Mapping[str, Any], profile: str) -> ArgumentsT:
        """Turn what the model sent into typed arguments, or raise a `DagtuiError` that names the bad one."""
        short = self._short_in(profile)
        return read_arguments(self.name, self.arguments, given, short.arguments if short else None)

    async def permission(self, arguments: ArgumentsT, context: "ToolContext") -> PermissionRequest | None:
        """Say what this call needs permission for. By default, rules are matched against its arguments."""
        if self.access is None:
            return None
        shown = json.dumps(msgspec.to_builtins(arguments), ensure_ascii=False)
        permission = Permission(self.name, self.access, self.name, (shown,))
        return PermissionRequest(self.name, "call", f"{self.name} {shown}", (permission,))

    async def is_confined(self, arguments: ArgumentsT, context: "ToolContext") -> bool:
        """Say, before it is made, whether this call will run a command in the sandbox."""
        return False

    @abstractmethod
    async def run(self, arguments: ArgumentsT, context: "ToolContext") -> ToolResult:
        """Do the work, once it is permitted. A `DagtuiError` goes back to the model as a failed result."""

    def _short_in(self, profile: str) -> ShortSpec | None:
        return self.short if PROFILES[profile].short_specs else None
