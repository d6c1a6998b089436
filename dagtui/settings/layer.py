"""A layer is one source of settings. Each is checked alone, so that an error names its file or option."""

import difflib
import re
from collections.abc import Collection, Mapping
from typing import Any, get_args

import msgspec

from dagtui.errors import UsageError
from dagtui.plan.model import Isolation
from dagtui.settings import schema
from dagtui.tools.registry import TOOL_CLASSES, is_mcp_tool

Layer = dict[str, Any]
"""Values by dotted key: `run.max_rounds`, `models.smart`, `agents.reviewer`."""

TOOL_NAMES = (*TOOL_CLASSES, "read_result", "fail_step", "ask_user", "add_steps")
_TABLES: dict[str, type[schema.Table]] = {
    "run": schema.RunSettings,
    "tools": schema.ToolSettings,
    "ui": schema.UiSettings,
}
_NAMED_TABLES: dict[str, type[schema.Table]] = {"agents": schema.Agent, "mcp": schema.McpServer}
_SECTIONS = ("models", *_TABLES, *_NAMED_TABLES, "keys")
CHOICES: dict[str, tuple[str, ...]] = {
    "run.isolation": get_args(Isolation),
    "run.planner": schema.PLANNERS,
    "run.scheduler": schema.SCHEDULERS,
    "tools.permissions": tuple(mode.value for mode in schema.Permissions),
}


class _InvalidSetting(Exception):
    """Holds a cause and a cure. The caller adds the name of the file or option."""


def from_tables(tables: Mapping[str, Any], source: str) -> Layer:
    """Check the tables of a settings file."""
    flat = {}
    try:
        for written, table in tables.items():
            section = _canonical_name(written, _SECTIONS, "")
            flat.update({f"{section}.{key}": value for key, value in _table(table, section).items()})
    except _InvalidSetting as fault:
        raise UsageError(f"{source}: {fault.args[0]}", fault.args[1]) from None
    return from_keys(flat, source)


def from_keys(values: Mapping[str, Any], source: str) -> Layer:
    """Check values by dotted key. Numbers may be text, as they are in the environment."""
    try:
        return dict(_checked(key, value) for key, value in values.items())
    except _InvalidSetting as fault:
        raise UsageError(f"{source}: {fault.args[0]}", fault.args[1]) from None


def to_settings(layer: Layer) -> schema.Settings:
    tables: dict[str, Any] = {}
    for key, value in layer.items():
        section, dot, name = key.partition(".")
        if dot:
            tables.setdefault(section, {})[name] = value
        else:
            tables[section] = value
    return msgspec.convert(tables, schema.Settings, strict=False)


def _checked(key: str, value: Any) -> tuple[str, Any]:
    section, _, name = key.partition(".")
    if section in _TABLES:
        key = f"{section}.{_canonical_name(name, _TABLES[section].__struct_fields__, f'{section}.')}"
    elif section in _NAMED_TABLES:
        value = _fields(value, _NAMED_TABLES[section], key)
    elif section == "models":
        key = key.lower() if name.lower() in (schema.SMART, schema.FAST) else key
        listed = value if isinstance(value, list) else [value]
        tables = [{"model": each} if isinstance(each, str) else each for each in listed]
        value = [_fields(table, schema.Deployment, key) for table in tables]
    if key == "run.check" and isinstance(value, str):
        value = [value]
    if key in CHOICES:
        value = str(value).lower()
        if value not in CHOICES[key]:
            raise _InvalidSetting(f"{key} cannot be {value!r}.", f"Use one of: {', '.join(CHOICES[key])}.")
    try:
        msgspec.json.encode(value, enc_hook=str)
        to_settings({key: value})
    except UnicodeEncodeError:
        raise _InvalidSetting(f"{key} is not UTF-8 text.", "Convert it to UTF-8, as iconv does.") from None
    except msgspec.ValidationError as error:
        problem = re.sub(r" - at `\$.*?(\.\w+)?`$", r" (at \1)", str(error)).replace("(at .", "(at ")
        problem = problem.removesuffix(" (at )").removesuffix(f" (at {key.rpartition('.')[2]})")
        shown = "" if isinstance(value, dict | list) else f" {value!r}"
        raise _InvalidSetting(
            f"{key} has a wrong value{shown}.", f"{problem}. Correct it, or remove it."
        ) from None
    _check_meaning(key, value)
    return key, value


def _check_meaning(key: str, value: Any) -> None:
    if key.startswith("mcp.") and bool(value.get("command")) == bool(value.get("url")):
        raise _InvalidSetting(f"{key} needs either a command or a url.", "Give it exactly one of the two.")
    if key == "run.check" and not all(command.strip() for command in value):
        raise _InvalidSetting(
            f"{key} holds an empty command.", "Give a command such as pytest, or remove it."
        )
    if key == "tools.writable" and (unfit := next((path for path in value if set(path) & set("*?\0")), None)):
        raise _InvalidSetting(f"{key} holds {unfit!r}, which is not a path.", "Name a folder, with no glob.")
    known: tuple[str, ...] = TOOL_NAMES
    if key in ("tools.allow", "tools.deny"):
        tools, known = [rule.partition(":")[0] for rule in value], (*known, "run_unconfined")
    else:
        tools = (value.get("tools") or []) if key.startswith("agents.") else []
    for tool in tools:
        # A misspelt deny rule would forbid nothing, and the user would not know.
        if tool not in known and not is_mcp_tool(tool) and "*" not in tool:
            raise _InvalidSetting(f"{key} names the unknown tool {tool!r}.", _suggest(tool, known, ""))


def _table(value: Any, key: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise _InvalidSetting(f"{key} must be a table.", f"Write its keys under a line [{key}].")
    return value


def _fields(value: Any, kind: type[schema.Table], key: str) -> dict[str, Any]:
    table = _table(value, key)
    return {_canonical_name(name, kind.__struct_fields__, f"{key}."): each for name, each in table.items()}


def _canonical_name(written: str, names: Collection[str], prefix: str) -> str:
    name = written.lower().replace("-", "_")
    if name in names:
        return name
    homes = [section for section, kind in _TABLES.items() if name in kind.__struct_fields__]
    cure = f"It belongs under [{homes[0]}]." if homes else _suggest(name, names, prefix)
    raise _InvalidSetting(f"unknown key {prefix}{written}.", cure)


def _suggest(name: str, names: Collection[str], prefix: str) -> str:
    nearest = difflib.get_close_matches(name, names, n=1, cutoff=0.5)
    return f"Did you mean {prefix}{nearest[0]}?" if nearest else f"Use one of: {', '.join(names)}."
