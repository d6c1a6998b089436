"""The `read_result` tool."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

from msgspec import Meta, Struct

from dagtui.errors import DagtuiError
from dagtui.events import Attachment, StepStatus
from dagtui.redaction import redact
from dagtui.state import RoundState
from dagtui.tools.profiles import ShortSpec
from dagtui.tools.tool import Tool, ToolResult

if TYPE_CHECKING:
    from dagtui.tools.context import ToolContext

STEPS_LISTED = 30


class Arguments(Struct, frozen=True):
    step: Annotated[str, Meta(description="The step's id.")]
    offset: Annotated[int, Meta(ge=0, description="Character to start at.")] = 0


class ReadResult(Tool[Arguments]):
    name = "read_result"
    description = "Read a finished step's whole result, if you were given only part of it or none."
    short = ShortSpec("Read another step's whole result.", ("step", "offset"))
    arguments = Arguments
    access = None
    read_only = True

    def __init__(self, round_: RoundState, attached: Sequence[Attachment] = ()) -> None:
        self._round = round_
        self._piped = {file.path: file.content for file in attached if file.piped}

    async def run(self, arguments: Arguments, context: "ToolContext") -> ToolResult:
        whole, start = self._whole(arguments.step), arguments.offset
        whole = redact(whole)  # Keys are hidden first, so that the cut cannot leave half of one.
        if start and start >= len(whole):
            raise DagtuiError(f"The result has only {len(whole)} characters.")
        part = context.size_limit.head(whole[start:])
        if (end := start + len(part)) < len(whole):
            part += f"\n[{len(whole) - end} more characters: call read_result with offset={end}]"
        return ToolResult(part)

    def _whole(self, name: str) -> str:
        step = self._round.find(name)
        if name in self._piped and not (step and step.finished):
            return self._piped[name]
        if step is None or not step.finished:
            completed = [
                each.id for each in self._round.steps.values() if each.status is StepStatus.COMPLETED
            ]
            known = ", ".join(completed[:STEPS_LISTED]) or "none yet"
            raise DagtuiError(f"No finished step has the id {name!r}. Completed steps: {known}.")
        return step.result if step.result is not None else f"The step ended {step.status}: {step.error}"
