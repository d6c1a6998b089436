"""What every tool needs to know of the attempt that calls it."""

from dataclasses import dataclass

from dagtui.events import Listener
from dagtui.tools.approvals import Approvals, Request
from dagtui.tools.places import Places
from dagtui.tools.protocol import StepScope
from dagtui.tools.room import Room

_ROOM_FOR_NOTES = 250


@dataclass(frozen=True)
class Attempt:
    scope: StepScope
    places: Places
    approvals: Approvals
    emit: Listener

    @property
    def room(self) -> Room:
        """What a result may hold, before its note on how to read on."""
        limits = (self.scope.result_limit, self.scope.result_bytes)
        return Room(*(max(limit - _ROOM_FOR_NOTES, _ROOM_FOR_NOTES) for limit in limits))

    async def clear(self, request: Request) -> None:
        await self.approvals.clear(self.scope, request)
