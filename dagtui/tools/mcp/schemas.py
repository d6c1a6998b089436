"""An MCP server's names and schemas, cut down to what every model provider takes."""

import hashlib
import json
import re
from collections.abc import Container, Mapping
from contextlib import suppress
from typing import Any

_LONGEST_NAME = 64
_DEEPEST = 8
_KEPT = ("description", "minimum", "maximum", "minItems", "maxItems")
_KINDS = {"integer": (int,), "number": (int, float), "boolean": (bool,), "array": (list,), "object": (dict,)}


def safe_name(server: str, tool: str, taken: Container[str]) -> str:
    full = f"{server}__{tool}"
    name = re.sub(r"^(?![A-Za-z_])|[^A-Za-z0-9_-]", "_", full)
    if len(name) > _LONGEST_NAME or name in taken:
        mark = hashlib.sha256(full.encode(errors="replace")).hexdigest()[:8]
        return f"{name[: _LONGEST_NAME - len(mark) - 1]}_{mark}"
    return name


def safe_parameters(schema: dict[str, Any]) -> dict[str, Any]:
    """Replace each reference by its target, and each set of alternatives by the first that is not null."""
    return {"properties": {}, **_plain(schema, schema, ()), "type": "object"}


def fitted_arguments(given: Mapping[str, Any], parameters: dict[str, Any]) -> dict[str, Any]:
    """Drop null for an optional argument, and read JSON sent as text. Strict servers refuse both."""
    return {
        name: _fitted(value, parameters["properties"].get(name, {}).get("type", ""))
        for name, value in given.items()
        if value is not None or name in parameters.get("required", ())
    }


def _fitted(value: Any, kind: str) -> Any:
    if isinstance(value, str) and kind in _KINDS:
        with suppress(ValueError):
            if type(read := json.loads(value)) in _KINDS[kind]:
                return read
    return value


def _plain(schema: Any, root: dict[str, Any], within: tuple[str, ...]) -> dict[str, Any]:
    if not isinstance(schema, dict):
        return {"type": "string"}
    reference = str(schema.get("$ref", ""))
    if len(within) > _DEEPEST or (reference and reference in within):
        return {"type": "object"}
    if reference:
        rest = {key: value for key, value in schema.items() if key != "$ref"}
        return _plain({**_referred(reference, root), **rest}, root, (*within, reference))
    for key in ("anyOf", "oneOf", "allOf"):
        options = [each for each in _list(schema.get(key)) if isinstance(each, dict)]
        if options := [each for each in options if each.get("type") != "null"]:
            rest = {name: value for name, value in schema.items() if name != key}
            return _plain(rest if "properties" in rest else {**options[0], **rest}, root, within)
    values = _list(schema.get("enum", [schema["const"]] if "const" in schema else None))
    plain = {"type": _type(schema, values), **{key: schema[key] for key in _KEPT if key in schema}}
    if plain["type"] == "string" and (words := [value for value in values if isinstance(value, str)]):
        plain["enum"] = words
    if plain["type"] == "array":
        plain["items"] = _plain(schema.get("items"), root, (*within, ""))
    if isinstance(properties := schema.get("properties"), dict):
        plain["properties"] = {name: _plain(each, root, (*within, "")) for name, each in properties.items()}
        if required := [name for name in _list(schema.get("required")) if str(name) in properties]:
            plain["required"] = required
    return plain


def _type(schema: dict[str, Any], values: list[Any]) -> str:
    for name in _list(schema.get("type")):
        if name != "null":
            return str(name)
    if "properties" in schema or "items" in schema:
        return "object" if "properties" in schema else "array"
    return {bool: "boolean", int: "integer", float: "number"}.get(type(next(iter(values), "")), "string")


def _referred(reference: str, root: dict[str, Any]) -> dict[str, Any]:
    found: Any = root
    for key in reference.split("/")[1:]:
        found = found.get(key) if isinstance(found, dict) else None
    return found if isinstance(found, dict) else {}


def _list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]
