"""An MCP server's names and schemas, in the forms that model providers take."""

import hashlib
import json
import re
from collections.abc import Container
from typing import Any

Schema = dict[str, Any]

_LONGEST_NAME = 64
_DEEPEST = 12
_MOST_EXPANDED = 2000
_CHOICES = ("anyOf", "oneOf")
_NOT_AT_THE_TOP = (*_CHOICES, "allOf", "enum", "const", "not", "$ref", "$schema")
_PLAIN = ("minimum", "maximum", "minItems", "maxItems")
_TOLD_IN_WORDS = (
    "format",
    "pattern",
    "default",
    "minLength",
    "maxLength",
    "exclusiveMinimum",
    "exclusiveMaximum",
)
_TYPES = {str: "string", bool: "boolean", int: "integer", float: "number", list: "array", dict: "object"}
_ANY_TYPE = ("string", "number", "boolean", "object", "array")


def safe_name(server: str, tool: str, taken: Container[str]) -> str:
    full = f"{server}__{tool}"
    name = re.sub(r"^(?![A-Za-z_])|[^A-Za-z0-9_-]", "_", full)
    if len(name) > _LONGEST_NAME or name in taken:
        mark = hashlib.sha256(full.encode(errors="replace")).hexdigest()[:8]
        return f"{name[: _LONGEST_NAME - len(mark) - 1]}_{mark}"
    return name


def whole_parameters(schema: Schema) -> Schema:
    """Change only what no provider takes: alternatives at the top level, and an array with no `items`."""
    top = _Narrowing(schema).joined(schema, ())
    if options := [each for key in _CHOICES for each in _list(top.get(key))]:
        shapes = [_Narrowing(schema).joined(each, ()) for each in options]
        top = _both(top, _one_object(shapes))
        if all(needs := [" and ".join(map(str, _list(each.get("required")))) for each in shapes]):
            top["description"] = (
                f"{top.get('description', '')} Give {'; or '.join(dict.fromkeys(needs))}.".strip()
            )
    kept = {key: value for key, value in top.items() if key not in _NOT_AT_THE_TOP}
    whole: Schema = _with_items(kept | {"type": "object", "properties": _table(top.get("properties"))})
    return whole


def plain_parameters(schema: Schema) -> Schema:
    """Narrow a schema to types, `enum` and `anyOf`, with no references. It keeps every choice.

    A format, a pattern or a default moves into the description.
    """
    return {"properties": {}, **_Narrowing(schema).plain(schema, ()), "type": "object"}


class _Narrowing:
    """`within` holds the references being expanded, and an empty text for each other level above."""

    def __init__(self, root: Schema) -> None:
        self._root = root
        self._expanded = 0

    def joined(self, schema: Any, within: tuple[str, ...]) -> Schema:
        """Give one schema for a reference or an `allOf`, with what stands beside it."""
        rest = {key: value for key, value in _table(schema).items() if key not in ("$ref", "allOf")}
        parts = _list(_table(schema).get("allOf"))
        if reference := str(_table(schema).get("$ref", "")):
            self._expanded += 1
            endless = reference in within or self._expanded > _MOST_EXPANDED
            parts = [{"type": "object"} if endless else self._referred(reference), *parts]
        for part in parts if len(within) < _DEEPEST else ():
            rest = _both(rest, self.joined(part, (*within, reference)))
        return rest

    def plain(self, given: Any, within: tuple[str, ...]) -> Schema:
        schema = self.joined(given, within)
        if len(within) >= _DEEPEST:
            return {"type": "object"}
        within = (*within, str(_table(given).get("$ref", "")))
        shared = {key: value for key, value in schema.items() if key not in (*_CHOICES, "description")}
        options = [each for key in _CHOICES for each in _list(schema.get(key))]
        if options and "properties" not in schema:
            inherited = {key: value for key, value in shared.items() if key not in _TOLD_IN_WORDS}
            shapes = [self.plain(inherited | _table(each), within) for each in options if not _is_null(each)]
        else:
            shapes = [self._of_type(shared, kind, within) for kind in _types(schema)]
        plain = _any_of(shapes)
        facts = [
            f"{key}: {json.dumps(schema[key], ensure_ascii=False)}" for key in _TOLD_IN_WORDS if key in schema
        ]
        words = [schema.get("description"), plain.get("description"), facts and f"({', '.join(facts)})"]
        return plain | ({"description": " ".join(map(str, filter(None, words)))} if any(words) else {})

    def _of_type(self, schema: Schema, kind: str, within: tuple[str, ...]) -> Schema:
        plain = {"type": kind, **{key: schema[key] for key in _PLAIN if key in schema}}
        if values := [each for each in _values(schema) if (kind == "string") == isinstance(each, str)]:
            # Gemini takes an enum only of strings.
            plain |= (
                {"enum": values} if kind == "string" else {"description": f"One of {json.dumps(values)}."}
            )
        if kind == "array":
            items = schema.get("prefixItems") or schema.get("items") or {"type": list(_ANY_TYPE[:-1])}
            plain["items"] = self.plain({"anyOf": items} if isinstance(items, list) else items, within)
        if kind == "object" and (properties := _table(schema.get("properties"))):
            plain["properties"] = {name: self.plain(each, within) for name, each in properties.items()}
            if required := [name for name in _list(schema.get("required")) if str(name) in properties]:
                plain["required"] = required
        return plain

    def _referred(self, reference: str) -> Schema:
        found: Any = self._root
        for key in reference.split("/")[1:]:
            if isinstance(found, list):
                found = {str(index): each for index, each in enumerate(found)}
            found = _table(found).get(key.replace("~1", "/").replace("~0", "~"))
        return _table(found)


def _any_of(shapes: list[Schema]) -> Schema:
    """Join alternatives. Those that are lists of strings become one list."""
    flat = [each for shape in shapes for each in shape.get("anyOf", [shape])]
    if len(listed := [each for each in flat if "enum" in each]) > 1:
        values = list(dict.fromkeys(value for each in listed for value in each["enum"]))
        meanings = "; ".join(
            f"{each['enum'][0]}: {each['description']}" for each in listed if "description" in each
        )
        joined = {"type": "string", "enum": values} | ({"description": meanings} if meanings else {})
        flat = [joined, *(each for each in flat if "enum" not in each)]
    flat = [each for index, each in enumerate(flat) if each not in flat[:index]] or [{"type": "string"}]
    return flat[0] if len(flat) == 1 else {"anyOf": flat}


def _one_object(shapes: list[Schema]) -> Schema:
    """Give an object that has the properties of every shape, and requires what all of them do."""
    choices: dict[str, list[Any]] = {}
    for shape in shapes:
        for name, each in _table(shape.get("properties")).items():
            if each not in choices.setdefault(name, []):
                choices[name].append(each)
    first, *others = (_list(shape.get("required")) for shape in shapes)
    return {
        "properties": {name: {"anyOf": each} if each[1:] else each[0] for name, each in choices.items()},
        "required": [name for name in first if all(name in other for other in others)],
    }


def _both(first: Schema, second: Schema) -> Schema:
    """Give a schema with the properties and the required names of both. Otherwise the first one wins."""
    ours, theirs = _table(first.get("properties")), _table(second.get("properties"))
    properties = {name: _table(theirs.get(name)) | _table(ours.get(name)) for name in ours | theirs}
    required = list(dict.fromkeys(map(str, _list(first.get("required")) + _list(second.get("required")))))
    joined = {"properties": properties, "required": required}
    return {key: value for key, value in (second | first | joined).items() if value or key not in joined}


def _with_items(schema: Any) -> Any:
    if isinstance(schema, list):
        return [_with_items(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    inner = {key: _with_items(each) for key, each in schema.items()}
    return {"items": {}} | inner if "array" in _list(schema.get("type")) else inner


def _types(schema: Schema) -> list[str]:
    if named := [str(name) for name in _list(schema.get("type")) if name != "null"]:
        return named
    if "properties" in schema or "items" in schema:
        return ["object" if "properties" in schema else "array"]
    return list(dict.fromkeys(_TYPES[type(each)] for each in _values(schema)) or _ANY_TYPE)


def _values(schema: Schema) -> list[Any]:
    values = [schema["const"]] if "const" in schema else _list(schema.get("enum"))
    return [each for each in values if each is not None]


def _is_null(schema: Any) -> bool:
    return _table(schema).get("type") == "null" or _table(schema).get("const", "") is None


def _table(value: Any) -> Schema:
    return value if isinstance(value, dict) else {}


def _list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]
