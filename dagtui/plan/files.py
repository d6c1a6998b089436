"""Plan files, in TOML or JSON: loaded with every fault named, and written so that they load again."""

import json
from collections.abc import Collection
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec.structs import replace

from dagtui.documents import load_document
from dagtui.errors import UsageError
from dagtui.plan.file_parser import read_document
from dagtui.plan.graph import stages
from dagtui.plan.model import Fault, Plan, Step, written_fields
from dagtui.plan.validate import DISCONNECTED_NODE, find_faults


def load_plan(
    path: Path,
    *,
    strict: bool = False,
    agents: Collection[str] | None = None,
    roles: Collection[str] | None = None,
) -> Plan:
    """Load and validate a plan file, or raise a UsageError that lists every fault.

    If given, `agents` are the names that an `assignee` may have, and `roles` those for a `model_hint`.
    With `strict`, a warning is a fault too.
    """
    plan, faults = read_document(load_document(path, "plan file"), agents, roles, path.parent)
    warnings = list(plan.warnings)
    for fault in find_faults(plan.steps):
        (warnings if fault.code == DISCONNECTED_NODE else faults).append(fault)
    faults += warnings if strict else []
    if faults:
        count = "a fault" if len(faults) == 1 else f"{len(faults):,} faults"
        lines = "".join(f"\n  {fault}" for fault in faults)
        raise UsageError(
            f"The plan file {path} has {count}:{lines}", "Nothing was run. Mend the file and try again."
        )
    return replace(plan, warnings=tuple(warnings))


def check_plan(plan: Plan) -> None:
    """Raise a UsageError if a plan that did not come through `load_plan` has a fault that it would refuse."""
    document = {"steps": json.loads(msgspec.json.encode(plan.steps)), "inputs": _inputs(plan)}
    _, faults = read_document(document, None, None)
    faults += [fault for fault in find_faults(plan.steps) if fault.code != DISCONNECTED_NODE]
    if faults:
        lines = "".join(f"\n  {fault}" for fault in faults)
        raise UsageError(f"The plan cannot be run:{lines}")


def dump_plan(plan: Plan, format: Literal["json", "toml"], *, annotated: bool) -> str:
    """Write a plan file. An `annotated` one adds each step's `stage`, and the plan's `warnings`.

    A file cannot hold a direct reply, so a plan with no steps is written as one step that holds the goal.
    """
    written = plan.steps or (Step(id="1", task=plan.goal or ""),)
    stage = stages(written) if annotated else {}
    steps = [_fields(step) | ({"stage": stage[step.id]} if annotated else {}) for step in written]
    head = {"goal": _without_nul(plan.goal)} if plan.goal else {}
    head |= {"check": [_without_nul(each) for each in plan.check]} if plan.check else {}
    head |= {"isolation": plan.isolation} if plan.isolation else {}
    head |= {"inputs": _inputs(plan)} if plan.inputs else {}
    warnings: list[dict[str, str]] = msgspec.to_builtins(list[Fault](plan.warnings))
    if format == "json":
        document = head | {"steps": steps} | ({"warnings": warnings} if annotated else {})
        return json.dumps(document, indent=2, ensure_ascii=False) + "\n"
    # The tables are written one by one, because tomli-w would put a short step on a single line,
    # which is hard to edit.
    tables = [_toml(head)] if head else []
    tables += [f"[[steps]]\n{_step_as_toml(step)}" for step in steps]
    tables += [f"[[warnings]]\n{_toml(warning)}" for warning in warnings if annotated]
    return "\n".join(tables)


def _fields(step: Step) -> dict[str, Any]:
    fields = {name: _without_nul(value) for name, value in written_fields(step).items()}
    # An empty `sources` and a false `isolated` each say something that leaving the key out does not.
    always = ("dependencies", "sources", "isolated")
    return {name: value for name, value in fields.items() if value or (name in always and value is not None)}


def _inputs(plan: Plan) -> dict[str, Any]:
    tables = {each.name: msgspec.to_builtins(each) for each in plan.inputs}
    return {name: {key: table[key] for key in table if key != "name"} for name, table in tables.items()}


def _step_as_toml(fields: dict[str, Any]) -> str:
    """A schema is written as a string of JSON, since TOML has no null and would need many tables for it."""
    schema = {"schema": json.dumps(fields["schema"], ensure_ascii=False)} if "schema" in fields else {}
    return _toml(fields | schema)


def _without_nul(value: Any) -> Any:
    """Remove NUL characters, since a plan file that held one would be refused."""
    return value.replace("\0", "") if isinstance(value, str) else value


def _toml(table: dict[str, Any]) -> str:
    import tomli_w

    # A multi-line string cannot hold a carriage return.
    return tomli_w.dumps(table, multiline_strings=not any("\r" in str(value) for value in table.values()))
