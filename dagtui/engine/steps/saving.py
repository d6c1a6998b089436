"""A step's `save`: its result, or a row for each of its items, written to a file with no model."""

import asyncio
import json
from collections.abc import Callable
from contextlib import aclosing, nullcontext

from dagtui.engine.scope import RunScope
from dagtui.engine.steps.attempt import StepFailed
from dagtui.engine.steps.tables import Row, encode_rows, for_spreadsheets
from dagtui.events import StepStatus
from dagtui.plan.fanout import object_in
from dagtui.state import RoundState, StepState
from dagtui.tools.protocol import StepScope

_OWN_COLUMNS = ("item", "status", "error")


async def save_result(scope: RunScope, round_: RoundState, step: StepState, result: str) -> None:
    """What a schema vouches for is saved as rows, if the file's name asks for rows."""

    def contents(path: str) -> bytes:
        if step.spec.schema and path.lower().endswith((".csv", ".jsonl")):
            rows = value if isinstance(value := json.loads(result), list) else [value]
            if path.lower().endswith(".jsonl"):
                return encode_rows(rows, path, ())
            rows = [row if isinstance(row, dict) else {"result": row} for row in rows]
            return encode_rows(rows, path, list(dict.fromkeys(name for row in rows for name in row)))
        text = result if result.endswith("\n") or not result else result + "\n"
        return (for_spreadsheets(text) if path.lower().endswith(".csv") else text).encode(errors="replace")

    await _write(scope, round_, step, contents, result)


async def save_rows(scope: RunScope, round_: RoundState, step: StepState) -> None:
    """Save a fan-out's rows. An item that did not complete has one too, with its error."""

    def contents(path: str) -> bytes:
        fields = [_fields(child) for child in step.children]
        declared = (step.spec.schema or {}).get("properties", {"result": None} if not any(fields) else {})
        names = list(dict.fromkeys([*map(_column, declared), *(name for each in fields for name in each)]))
        rows = [
            {"item": object_in(child.item or "") or child.item, "status": str(child.status)}
            | {name: own.get(name) for name in names}
            | {"error": child.error}
            for child, own in zip(step.children, fields, strict=True)
        ]
        return encode_rows(rows, path, ["item", "status", *names, "error"])

    await _write(scope, round_, step, contents, None)


async def _write(
    scope: RunScope, round_: RoundState, step: StepState, contents: Callable[[str], bytes], result: str | None
) -> None:
    path = step.spec.save or ""
    data = await asyncio.to_thread(contents, path)
    await scope.journal.saved()
    async with aclosing(scope.tools.for_step(StepScope(round_.number, step.id, nullcontext))) as tools:
        saved = await tools.save(path, data)
    if saved.failed:
        raise StepFailed(f"The result could not be saved to {path}. {saved.output}", result, "save")


def _fields(child: StepState) -> Row:
    if child.status is not StepStatus.COMPLETED:
        return {}
    result = (child.result or "").strip("\r\n")
    value = json.loads(result) if child.spec.schema else result
    return (
        {_column(name): each for name, each in value.items()}
        if isinstance(value, dict)
        else {"result": value}
    )


def _column(field: str) -> str:
    """Keep a field from taking the place of one of a row's own columns."""
    return f"result.{field}" if field in _OWN_COLUMNS else field
