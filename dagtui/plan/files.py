"""Plan files, in TOML or JSON: loaded with every fault named, and written so that they load again."""

import json
import tomllib
from collections import Counter
from collections.abc import Collection
from pathlib import Path
from typing import Any, Literal

import msgspec

from dagtui.errors import UsageError
from dagtui.plan.file_parser import read_document
from dagtui.plan.graph import stages
from dagtui.plan.model import Fault, Plan, Step
from dagtui.plan.validate import DISCONNECTED_NODE, find_faults, quoted

MAX_FILE_BYTES = 5 * 1024 * 1024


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
    plan, faults = read_document(_parse(path), agents, roles)
    warnings = list(plan.warnings)
    for fault in find_faults(plan.steps):
        (warnings if fault.code == DISCONNECTED_NODE else faults).append(fault)
    faults += warnings if strict else []
    if faults:
        count = "a fault" if len(faults) == 1 else f"{len(faults):,} faults"
        lines = "".join(f"\n  {fault.code}: {fault.message}" for fault in faults)
        raise UsageError(
            f"The plan file {path} has {count}:{lines}", "Nothing was run. Mend the file and try again."
        )
    return Plan(steps=plan.steps, goal=plan.goal, warnings=tuple(warnings), check=plan.check)


def check_plan(plan: Plan) -> None:
    """Raise a UsageError if a plan that did not come through `load_plan` has a fault that it would refuse."""
    _, faults = read_document({"steps": json.loads(msgspec.json.encode(plan.steps))}, None, None)
    faults += [fault for fault in find_faults(plan.steps) if fault.code != DISCONNECTED_NODE]
    if faults:
        lines = "".join(f"\n  {fault.code}: {fault.message}" for fault in faults)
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
    warnings: list[dict[str, str]] = msgspec.to_builtins(list[Fault](plan.warnings))
    if format == "json":
        document = head | {"steps": steps} | ({"warnings": warnings} if annotated else {})
        return json.dumps(document, indent=2, ensure_ascii=False) + "\n"
    # The tables are written one by one, because tomli-w would put a short step on a single line,
    # which is hard to edit.
    tables = [_toml(head)] if head else []
    tables += [f"[[steps]]\n{_toml(step)}" for step in steps]
    tables += [f"[[warnings]]\n{_toml(warning)}" for warning in warnings if annotated]
    return "\n".join(tables)


def _fields(step: Step) -> dict[str, Any]:
    fields = {name: _without_nul(getattr(step, name)) for name in Step.__struct_fields__}
    return {name: value for name, value in fields.items() if value or name == "dependencies"}


def _without_nul(value: Any) -> Any:
    """Remove NUL characters, since a plan file that held one would be refused."""
    return value.replace("\0", "") if isinstance(value, str) else value


def _toml(table: dict[str, Any]) -> str:
    import tomli_w

    # A multi-line string cannot hold a carriage return.
    return tomli_w.dumps(table, multiline_strings=not any("\r" in str(value) for value in table.values()))


def _parse(path: Path) -> object:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise UsageError(f"Cannot read the plan file {path}: {error.strerror}.", "Check the path.") from error
    if len(content) > MAX_FILE_BYTES:
        raise UsageError(f"The plan file {path} is over the limit of 5 MB.", "Split it, or use for_each.")
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise UsageError(f"The plan file {path} is not UTF-8 text.", "Save it as UTF-8.") from error
    suffix = path.suffix.lower()
    # A pipe has no suffix to go by.
    is_json = suffix == ".json" or (suffix != ".toml" and "".join(text[:200].split()).startswith(("{", "[{")))
    try:
        return json.loads(text, object_pairs_hook=_without_repeats) if is_json else tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        reason = "it is nested too deeply" if isinstance(error, RecursionError) else error
        raise UsageError(
            f"The plan file {path} is not valid {'JSON' if is_json else 'TOML'}: {reason}.",
            "Mend it there. A plan file is TOML (.toml) or JSON (.json).",
        ) from error


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Refuse a repeated key. The JSON parser would keep only the last, and could silently lose an edge."""
    table = dict(pairs)
    if len(table) < len(pairs):
        ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"the key {quoted(key)} appears twice in one object")
    return table
