"""Read a plan from whatever JSON a model sent."""

import json
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from msgspec.structs import replace

from dagtui.plan.aliases import (
    PLAN_KEYS,
    STEP_KEYS,
    References,
    by_spelling,
    decode_if_json,
    means_nothing,
    normalize_key,
    scalar_text,
)
from dagtui.plan.model import Fault, Plan, Step
from dagtui.text import one_line, printable

EMPTY_STEP = "EMPTY_STEP"

_STEP_SPELLINGS = by_spelling(STEP_KEYS | {"task": (*STEP_KEYS["task"], "action", "objective", "content")})
_PLAN_SPELLINGS = by_spelling(
    {
        "steps": (*PLAN_KEYS["steps"], "subtasks"),
        "answer": ("final_answer", "reply"),
        "discard": (),
        "check": ("checks",),
        "edges": ("dependencies",),
    }
)
_DEEPEST_WRAPPER = 6

Fields = dict[str, list[Any]]


def read_plan(data: object, kept: Collection[str] = ()) -> Plan:
    """Read a model's parsed reply. This never raises: a plan with no steps and no answer is unusable.

    `kept` are the ids of finished steps that the plan may depend on. A dependency that names no step stays
    as it was written, so that validation warns of it.
    """
    fields = _unwrapped(data)
    steps, warnings = _steps(_entries(fields), kept)
    if not steps:
        return Plan(answer=_first_text(fields.get("answer", [])) or None, warnings=warnings)
    references = References(steps, kept)
    steps, dropped = _with_edges(steps, fields.get("edges", []), references)
    discard = Step(id="", dependencies=tuple(_references(fields.get("discard"))))
    return Plan(
        steps=tuple(references.resolved(step) for step in steps),
        discard=References((), kept).resolved(discard).dependencies,
        warnings=warnings + dropped,
        check=tuple(_commands(fields.get("check", []))),
    )


def _fields(entry: Mapping[Any, Any], spellings: Mapping[str, str]) -> Fields:
    """Group an object's values by the key that they stand for, with the preferred spelling first."""
    fields: Fields = {}
    given: Fields = {}
    for key, value in entry.items():
        given.setdefault(normalize_key(key), []).append(value)
    for spelling, key in spellings.items():
        if spelling in given:
            fields.setdefault(key, []).extend(given[spelling])
    return fields


def _unwrapped(data: object, depth: int = 0) -> Fields:
    """Find the plan's own keys, inside wrappers such as `{"plan": …}` or a tool call written out."""
    data = decode_if_json(data)
    if depth > _DEEPEST_WRAPPER:
        return {}
    if isinstance(data, list):
        whole = _unwrapped(data[0], depth + 1) if len(data) == 1 and isinstance(data[0], dict) else {}
        return whole or {"steps": [data]}
    if not isinstance(data, dict):
        return {}
    fields = _fields(data, _PLAN_SPELLINGS)
    if _entries(fields):
        return fields
    for key, value in data.items():
        if normalize_key(key) in ("plan", "arguments", "parameters", "input") or len(data) == 1:
            inner = {} if normalize_key(key) in _PLAN_SPELLINGS else _unwrapped(value, depth + 1)
            if _entries(inner) or _first_text(inner.get("answer", [])):
                return _keyed(key, value) or fields | inner
    if _first_text(fields.get("answer", [])):
        return fields
    if _is_step(data):
        return {"steps": [[data]]}
    return {"steps": [data]} if all(_is_step(value) for value in data.values()) else {}


def _keyed(key: object, value: object) -> Fields:
    """In `{"a": {"task": …}}` the key is the one step's id, not a wrapper."""
    return (
        {"steps": [{key: value}]}
        if _is_step(value) and normalize_key(key) not in ("plan", "arguments")
        else {}
    )


def _is_step(value: object) -> bool:
    if not isinstance(value, dict) or _entries(_fields(value, _PLAN_SPELLINGS)):
        return False
    fields = _fields(value, _STEP_SPELLINGS)
    return "task" in fields or ("title" in fields and "id" in fields)


def _entries(fields: Fields) -> list[Any]:
    """Give the steps as a list, though they may have come as one step or as an object keyed by id."""
    for value in map(decode_if_json, fields.get("steps", [])):
        if isinstance(value, list) and value:
            return value
        if isinstance(value, dict) and value:
            if any(isinstance(task, str) for task in _fields(value, _STEP_SPELLINGS).get("task", [])):
                return [value]
            return [
                {"id": id, **entry} if isinstance(entry, dict) else {"id": id, "task": entry}
                for id, entry in value.items()
            ]
    return []


def _steps(entries: list[Any], kept: Collection[str]) -> tuple[list[Step], tuple[Fault, ...]]:
    drafts = [_step(decode_if_json(entry)) for entry in entries]
    taken = {step.id for step in drafts} | set(kept)
    steps, warnings = [], []
    for position, step in enumerate(drafts, 1):
        if not step.id:
            id = str(position)
            while id in taken:
                id += "b"
            step = replace(step, id=id)
        if step.task:
            steps.append(step)
        else:
            warnings.append(
                Fault(EMPTY_STEP, f'Step "{one_line(step.id, 80)}" has no task, and was left out.')
            )
    return steps, tuple(warnings)


def _step(entry: object) -> Step:
    if not isinstance(entry, dict):
        return Step(id="", task=_first_text([entry]) if isinstance(entry, str) else "")
    fields = _fields(entry, _STEP_SPELLINGS)
    # No spelling of an edge may be missed, and models invent them: `dependency_ids`, `dependent_on`.
    invented = [
        value
        for key, value in entry.items()
        if normalize_key(key).startswith("depend")
        and normalize_key(key) not in (*_STEP_SPELLINGS, "dependents")
    ]
    # `step` holds the number of the step, or else its task.
    step = _first_text([value for key, value in entry.items() if normalize_key(key) == "step"])
    title = _first_text(fields.get("title", []))
    task = _first_text(fields.get("task", []))
    step_is_id = step.isdecimal() or bool(task)
    return Step(
        id=next(_references(fields.get("id")), step if step_is_id else ""),
        title=title,
        task=task or title or ("" if step_is_id else step),
        dependencies=tuple(_references([fields.get("dependencies"), invented])),
        tool_hint=_hint(fields.get("tool_hint")),
        model_hint=_hint(fields.get("model_hint")),
        assignee=_hint(fields.get("assignee")),
        for_each=", ".join(_references(fields.get("for_each"))) or None,
        check=" && ".join(_commands(fields.get("check", []))) or None,
    )


def _with_edges(
    steps: list[Step], edges: list[Any], references: References
) -> tuple[list[Step], tuple[Fault, ...]]:
    """Move edges that were listed beside the steps into the steps."""
    ids = {step.id for step in steps}
    sources: dict[str, list[str]] = {}
    dropped = []
    for edge, source, target in _edges(edges):
        targets = references.resolved(Step(id="", dependencies=tuple(_references(target)))).dependencies
        for id in targets:
            sources.setdefault(id, []).extend(_references(source))
        if not targets or not ids.issuperset(targets):
            message = f"The edge {one_line(_first_text([edge]))} leads to no step, and was dropped."
            dropped.append(Fault("UNKNOWN_DEPENDENCY", message))
    joined = [replace(step, dependencies=(*step.dependencies, *sources.get(step.id, ()))) for step in steps]
    return joined, tuple(dropped)


def _edges(values: list[Any]) -> Iterator[tuple[object, object, object]]:
    """Give each edge as it was written, with its source and its target."""
    for value in map(decode_if_json, values):
        if isinstance(value, dict):
            yield from (({target: source}, source, target) for target, source in value.items())
        for edge in value if isinstance(value, list) else ():
            match edge:
                case {"from": source, "to": target} | {"source": source, "target": target} | [source, target]:
                    yield edge, source, target
                case _:
                    yield edge, None, None


def _references(value: object) -> Iterator[str]:
    """Give the names in a value of any shape, in order."""
    waiting = [value]
    while waiting:
        value = decode_if_json(waiting.pop())
        if isinstance(value, list):
            waiting.extend(reversed(value))
        elif isinstance(value, dict):
            fields = _fields(value, {"step": "id", **_STEP_SPELLINGS})
            named = fields.get("id") or fields.get("title") or fields.get("task")
            waiting.append(named[0] if named else list(value))
        elif name := printable(scalar_text(value) or "").strip().replace("\n", " "):
            yield name


def _commands(values: list[Any]) -> list[str]:
    """Give the commands among the values, each of which may be a list of them."""
    flat = (each for value in values for each in (value if isinstance(value, list) else [value]))
    texts = (printable(each).strip() for each in flat if isinstance(each, str))
    return [text for text in texts if not means_nothing(text)]


def _hint(values: object) -> str | None:
    return ", ".join(name for name in _references(values) if not means_nothing(name)) or None


def _first_text(values: list[Any]) -> str:
    """Give the first value that is not empty, as text."""
    for value in values:
        text = scalar_text(value) or ""
        if value and isinstance(value, list | dict):
            try:
                text = json.dumps(value, ensure_ascii=False, default=str, skipkeys=True)
            except (ValueError, RecursionError):
                continue
        if text := printable(text).strip():
            return text
    return ""
