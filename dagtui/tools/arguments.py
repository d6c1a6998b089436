"""A tool's arguments, from one msgspec Struct: their JSON schema, and the reading of what a model sent.

Reading is lenient, because models send numbers as text, null for what is optional, and the names that other
agents' tools use.
"""

import json
import math
from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any, TypeVar

import msgspec
from msgspec import inspect

from dagtui.errors import DagtuiError

ArgumentsT = TypeVar("ArgumentsT")

# What models call our arguments when they were trained on other agents' tools.
_ALIASES = {
    "file_path": "path",
    "filename": "path",
    "file": "path",
    "directory": "path",
    "old_string": "old",
    "old_str": "old",
    "old_text": "old",
    "new_string": "new",
    "new_str": "new",
    "new_text": "new",
    "cmd": "command",
    "cwd": "directory",
    "workdir": "directory",
    "run_in_background": "background",
    "replace_all": "all",
    "start_line": "offset",
    "include": "glob",
    "case_insensitive": "ignore_case",
}
_JSON_TYPES: dict[type[inspect.Type], str] = {
    inspect.StrType: "string",
    inspect.IntType: "integer",
    inspect.FloatType: "number",
    inspect.BoolType: "boolean",
    inspect.DictType: "object",
}
_LEFT_OUT = ("", "null", "None")
# Marks a text argument that takes a JSON object or array too, and gets it as JSON text.
JSON_AS_TEXT = msgspec.Meta(extra={"json_as_text": True})
# Marks a time with an upper limit. Other agents' tools take milliseconds, so its refusal names the unit.
SECONDS = msgspec.Meta(extra={"seconds": True})


def json_schema(arguments: type) -> dict[str, Any]:
    """Give a schema that every provider takes. msgspec's own has references, titles, defaults and nulls."""
    return msgspec.json.decode(_encoded_schema(arguments), type=dict[str, Any])


@lru_cache(maxsize=256)
def _encoded_schema(arguments: type) -> bytes:
    """Inspecting a type is slow, and every step asks. The schema is kept as JSON so that each gets a copy."""
    return msgspec.json.encode(_schema(inspect.type_info(arguments)))


def _schema(kind: inspect.Type) -> dict[str, Any]:
    match kind:
        case inspect.Metadata():
            return _schema(kind.type) | (kind.extra_json_schema or {})
        case inspect.UnionType():
            return _schema(_without_none(kind))
        case inspect.StructType():
            properties = {field.encode_name: _schema(field.type) for field in kind.fields}
            required = [field.encode_name for field in kind.fields if field.required]
            return {"type": "object", "properties": properties} | ({"required": required} if required else {})
        case inspect.CollectionType():
            return {"type": "array", "items": _schema(kind.item_type)}
        case inspect.LiteralType():
            return {"type": "string", "enum": list(kind.values)}
        case _:
            return {"type": _JSON_TYPES[type(kind)]}


def _without_none(union: inspect.UnionType) -> inspect.Type:
    return next(each for each in union.types if not isinstance(each, inspect.NoneType))


def read_arguments(
    tool: str, arguments: type[ArgumentsT], given: Mapping[str, Any], offered: Collection[str] | None = None
) -> ArgumentsT:
    """Give typed arguments, or raise an error that names the bad one and lists those that the tool has.

    `offered` names the arguments that the model was told of, if that is not all of them.
    """
    struct = inspect.type_info(arguments)
    assert isinstance(struct, inspect.StructType)
    fields = {field.encode_name: field for field in struct.fields}
    if offered is not None:
        fields = {name: fields[name] for name in offered}

    def misuse(cause: str) -> DagtuiError:
        names = [name if field.required else f"{name} (optional)" for name, field in fields.items()]
        return DagtuiError(cause, f"Its arguments are: {', '.join(names) or 'none'}.")

    values: dict[str, Any] = {}
    for spelling, value in given.items():
        name = spelling if spelling in fields else _ALIASES.get(spelling, spelling)
        if value is None:
            continue
        if name not in fields:
            raise misuse(f"{tool} has no argument {spelling}.")
        if not fields[name].required and value in _LEFT_OUT:
            continue
        try:
            coerced = _coerced(value, fields[name].type)
        except ValueError as error:
            raise misuse(f"{name} {error}.") from None
        if values.setdefault(name, coerced) != coerced:
            raise misuse(f"{name} was given twice, under two names.")
    if missing := [name for name, field in fields.items() if field.required and name not in values]:
        raise misuse(f"{tool} needs {' and '.join(missing)}.")
    try:
        return msgspec.convert(values, arguments, strict=False)
    except msgspec.ValidationError as error:
        raise misuse(f"{str(error).replace('`$.', '`')}.") from None


def _coerced(value: Any, kind: inspect.Type) -> Any:
    """Give `value` as the type that was asked for. A ValueError's text continues "<the argument> …"."""
    match kind:
        case inspect.Metadata(extra={"json_as_text": True}) if not isinstance(value, str):
            return json.dumps(value, ensure_ascii=False, indent=2)
        case inspect.Metadata(extra={"seconds": True}, type=inspect.FloatType(le=float() | int() as most)):
            if (seconds := _number(value, inspect.FloatType(ge=0))) > most:
                raise ValueError(
                    f"cannot be more than {most:g}. It is in seconds, so {seconds:g} is too long"
                )
            return seconds
        case inspect.Metadata():
            return _coerced(value, kind.type)
        case inspect.UnionType():
            return _coerced(value, _without_none(kind))
        case inspect.IntType() | inspect.FloatType():
            return _number(value, kind)
        case inspect.BoolType() if str(value).lower() not in ("true", "false", "1", "0"):
            raise ValueError("must be true or false")
        case inspect.StrType() if isinstance(value, list | dict):
            raise ValueError("must be one string")
        case inspect.StrType() if not isinstance(value, str):
            return json.dumps(value)
        case inspect.CollectionType() | inspect.StructType() | inspect.DictType() if isinstance(value, str):
            with suppress(ValueError):
                return json.loads(value)
    return value


def _number(value: Any, kind: inspect.IntType | inspect.FloatType) -> float:
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        number = math.nan
    if isinstance(value, bool) or not math.isfinite(number):
        raise ValueError("must be a number")
    if number < 0 and kind.ge == 0:
        raise ValueError("cannot be negative")
    if kind.le is not None and number > kind.le:
        raise ValueError(f"cannot be more than {kind.le:g}")
    return int(number) if isinstance(kind, inspect.IntType) else number
