"""What a tool is given with each call: the workspace, the permissions, and what its attempt remembers."""

from collections.abc import Callable
from contextlib import AsyncExitStack
from typing import Any, TypeVar, cast

from msgspec import Struct, field

from dagtui.events import Listener
from dagtui.threads import abandonable
from dagtui.tools.permissions.approvals import Approvals
from dagtui.tools.permissions.confinement import StepSandbox
from dagtui.tools.permissions.paths import PathResolver, ResolvedPath
from dagtui.tools.permissions.policy import Access, PermissionRequest
from dagtui.tools.profiles import PROFILES, ToolProfile
from dagtui.tools.scope import StepScope
from dagtui.tools.size_limit import SizeLimit
from dagtui.workspace.protocol import Workspace

StateT = TypeVar("StateT")

_RESERVED_FOR_NOTES = 250


class Attempt(Struct):
    """What all the tool calls of one attempt at a step share.

    `turn` counts the model's turns. `cleanup` is closed when the attempt ends.
    """

    scope: StepScope
    workspace: Workspace
    paths: PathResolver
    approvals: Approvals
    emit: Listener
    sandbox: StepSandbox
    turn: int = 0
    cleanup: AsyncExitStack = field(default_factory=AsyncExitStack)
    _states: dict[object, Any] = field(default_factory=dict)

    def state(self, kind: Callable[["Attempt"], StateT]) -> StateT:
        """Give this attempt's one instance of a class, in which tools remember things between calls."""
        if kind not in self._states:
            self._states[kind] = kind(self)
        return cast("StateT", self._states[kind])


class ToolContext(Struct, frozen=True):
    """One call of the tool named `tool`. `call` is the id that its events carry."""

    tool: str
    call: str
    attempt: Attempt
    _resolved: dict[tuple[str, Access], ResolvedPath] = field(default_factory=dict)

    @property
    def workspace(self) -> Workspace:
        return self.attempt.workspace

    @property
    def profile(self) -> ToolProfile:
        return PROFILES[self.attempt.scope.profile]

    @property
    def touched_paths(self) -> tuple[str, ...]:
        """The paths in the workspace that this call has resolved, relative to its root."""
        root = self.workspace.root
        return tuple(each.name for each in self._resolved.values() if each.path.is_relative_to(root))

    @property
    def size_limit(self) -> SizeLimit:
        """How much a result may hold, not counting its note on how to read on."""
        limits = (self.attempt.scope.result_limit, self.attempt.scope.result_bytes)
        return SizeLimit(*(max(limit - _RESERVED_FOR_NOTES, _RESERVED_FOR_NOTES) for limit in limits))

    async def resolve(self, path: str, access: Access, *, may_be_new: bool = False) -> ResolvedPath:
        """Resolve a path that the model gave.

        A call gets the same answer each time, so `run` works on the very path that `permission` asked about.
        """
        if (path, access) not in self._resolved:
            paths = self.attempt.paths
            find = paths.find if may_be_new else paths.find_existing
            self._resolved[path, access] = await abandonable(lambda: find(path, self.tool, access))
        return self._resolved[path, access]

    async def request_to_read(self, path: str, action: str) -> PermissionRequest:
        """Give the permission request of a tool that only reads `path`."""
        target = await self.resolve(path, Access.READ)
        return PermissionRequest(self.tool, action, target.name, (target.permission,))

    async def authorize(self, request: PermissionRequest) -> None:
        """Return once `request` is permitted, or raise. It is for what a tool learns only as it runs."""
        await self.attempt.approvals.authorize(self.attempt.scope, request)
