"""What every tool needs to know of the attempt that calls it."""

from dataclasses import dataclass

from dagtui.events import Listener
from dagtui.tools.permissions.approvals import Approvals, PermissionRequest
from dagtui.tools.permissions.paths import PathResolver
from dagtui.tools.protocol import StepScope
from dagtui.tools.size_limit import SizeLimit

_RESERVED_FOR_NOTES = 250


@dataclass(frozen=True)
class Attempt:
    scope: StepScope
    paths: PathResolver
    approvals: Approvals
    emit: Listener

    @property
    def size_limit(self) -> SizeLimit:
        """What a result may hold, before its note on how to read on."""
        limits = (self.scope.result_limit, self.scope.result_bytes)
        return SizeLimit(*(max(limit - _RESERVED_FOR_NOTES, _RESERVED_FOR_NOTES) for limit in limits))

    async def authorize(self, request: PermissionRequest) -> None:
        await self.approvals.authorize(self.scope, request)
