"""The two tools that act on the run and not on the world."""

from collections.abc import Mapping
from typing import Any

from dagtui.events import StepStatus
from dagtui.redaction import redact
from dagtui.state import RoundState
from dagtui.tools.protocol import StepScope, ToolResult, ToolSpec

READ_RESULT = ToolSpec(
    "read_result",
    "Read another step's whole result.",
    {
        "type": "object",
        "properties": {"step": {"type": "string"}, "offset": {"type": "integer"}},
        "required": ["step"],
    },
    read_only=True,
)
FAIL_STEP = ToolSpec(
    "fail_step",
    "Give up the task.",
    {"type": "object", "properties": {"reason": {"type": "string"}}, "required": ["reason"]},
)
STEPS_LISTED = 30


def read_result(round_: RoundState, scope: StepScope, arguments: Mapping[str, Any]) -> ToolResult:
    name, offset = str(arguments.get("step", "")), str(arguments.get("offset") or 0)
    step = round_.find(name)
    if step is None or not step.finished:
        finished = [each.id for each in round_.steps.values() if each.status is StepStatus.COMPLETED]
        known = ", ".join(finished[:STEPS_LISTED]) or "none yet"
        return ToolResult(f"No finished step has the id {name!r}. Completed steps: {known}.", failed=True)
    if not (offset.isascii() and offset.isdigit()):
        return ToolResult("offset must be a number of characters, from 0.", failed=True)
    whole = step.result if step.result is not None else f"The step ended {step.status}: {step.error}"
    whole, start = redact(whole), int(offset)
    if start and start >= len(whole):
        return ToolResult(f"The result has only {len(whole)} characters.", failed=True)
    room_for_hint = 100
    part = whole[start : start + scope.result_limit - room_for_hint]
    part = part.encode()[: scope.result_bytes].decode(errors="ignore")
    if (end := start + len(part)) < len(whole):
        part += f"\n[{len(whole) - end} more characters: call read_result with offset={end}]"
    return ToolResult(part)
