"""The schema of a result: reading one as a user wrote it, and finding where a value does not fit it."""

import json
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dagtui.documents import load_document
from dagtui.errors import UsageError
from dagtui.plan.validate import nearest, quoted
from dagtui.text import one_line

if TYPE_CHECKING:
    from jsonschema.protocols import Validator

Schema = dict[str, Any]

TYPES = ("string", "number", "integer", "boolean", "array", "object")
_TYPE_NAMES = {"str": "string", "text": "string", "date": "string", "float": "number", "list": "array"}
# The keywords that have no validator of their own.
_ANNOTATIONS = (
    *("$schema", "$id", "$defs", "$comment", "$anchor", "$dynamicAnchor", "title", "description", "default"),
    *("examples", "then", "else", "minContains", "maxContains", "id", "example"),
)
_MOST_MISFITS = 10
_LIKE_A_KEYWORD = 0.85


def read_schema(written: object, folder: Path) -> Schema:
    """Give the JSON Schema that a user wrote: as itself, as a path from `folder`, or as names and types.

    Raises a UsageError that says what is wrong with it.
    """
    try:
        if isinstance(written, str):
            written = json.loads(written) if written.lstrip().startswith("{") else _load(written, folder)
        if not isinstance(written, dict) or not written:
            raise UsageError(
                "It is not a table with keys.",
                'Write names and types, as in { total = "number" }, a JSON Schema, or the path of one.',
            )
        # The round trip refuses what TOML can hold and JSON cannot, such as a date.
        table: Schema = json.loads(json.dumps(written, allow_nan=False, ensure_ascii=False).encode())
        if _is_names_and_types(table):
            return _expanded(table, "")
        _check(table)
        return table
    except (ValueError, TypeError, RecursionError) as error:
        reason = "it is nested too deeply" if isinstance(error, RecursionError) else error
        raise UsageError(f"It is not valid JSON: {reason}.", "Mend it there.") from error


def json_in(text: str) -> tuple[str, Any]:
    """Give the JSON that a text is, or that a code fence or prose surrounds, and its value.

    Raises ValueError. Nothing is repaired, and no part of a broken value is taken for the whole.
    """
    text = text.removeprefix("\ufeff").strip()
    fenced = text.split("```")[1].partition("\n")[2].strip() if text.count("```") == 2 else ""
    start, end = re.search(r"[{\[]", text), max(text.rfind("}"), text.rfind("]"))
    spanned = text[start.start() : end + 1] if start else ""
    *others, last = filter(None, [text, spanned, fenced]) if text else [""]
    for candidate in others:
        with suppress(ValueError):
            return candidate, _strictly(candidate)
    return last, _strictly(last)


def _strictly(text: str) -> Any:
    def finite(written: str) -> float:
        if not math.isfinite(number := float(written)):
            raise ValueError(f"{written[:40]} is not a number that JSON can hold")
        return number

    return json.loads(text, parse_constant=finite, parse_float=finite)


def misfits(value: Any, schema: Schema) -> list[str]:
    """Say where a value breaks the schema, and how. Only the first few places are given."""
    errors = _validator(schema).iter_errors(value)
    found = [f"{each.json_path}: {_short(each.message)}" for each in islice(errors, _MOST_MISFITS)]
    return found + (["There are more faults than these."] if next(errors, None) else [])


def _short(message: str) -> str:
    """A message begins by quoting the value, which may be long, and ends with what is wrong."""
    return message if len(message) <= 300 else f"{message[:100]}…{message[-200:]}"


def _load(name: str, folder: Path) -> object:
    if name in TYPES:
        return {"type": name}
    beside = folder / Path(name).expanduser()
    return load_document(beside if beside.exists() or not Path(name).exists() else Path(name), "schema file")


def _validator(schema: Schema) -> "Validator":
    from jsonschema.validators import Draft202012Validator, validator_for
    from referencing import Registry

    kind = validator_for(schema, Draft202012Validator)
    # With a registry of its own, the validator never fetches a `$ref` from the network.
    return kind(schema, registry=Registry())


def _keywords() -> set[str]:
    from jsonschema.validators import Draft202012Validator

    return {*Draft202012Validator.VALIDATORS, *_ANNOTATIONS}


def _is_names_and_types(table: Schema) -> bool:
    """Tell the short form from a JSON Schema, though a field may be called `type` or `title`."""
    if list(table) == ["type"] or "$schema" in table or "$ref" in table:
        return False
    if all(map(_is_type_name, table.values())):
        return True
    if table.get("type") in ("object", "array"):
        return False
    if any(_is_type_name(table.get(key)) for key in _ANNOTATIONS):  # Such as title = "string"
        return True
    # As JSON Schema, a table of nothing but annotations would accept any value.
    return not table.keys() <= _keywords() or table.keys() <= set(_ANNOTATIONS)


def _is_type_name(written: object) -> bool:
    name = written[0] if isinstance(written, list) and len(written) == 1 else written
    return isinstance(name, str) and name.lower() in TYPES


def _expanded(written: object, name: str) -> Schema:
    match written:
        case dict():
            fields = {key: _expanded(value, key) for key, value in written.items()}
            return {
                "type": "object",
                "properties": fields,
                "required": list(fields),
                "additionalProperties": False,
            }
        case [member]:
            return {"type": "array", "items": _expanded(member, name)}
        case str() if written.lower() in TYPES:
            return {"type": written.lower()}
    near = _TYPE_NAMES.get(str(written).lower()) or nearest(str(written), TYPES, 0.55)
    raise UsageError(
        f"The field {quoted(name)} has the unknown type {quoted(str(written))}.",
        f"Did you mean {quoted(near)}?"
        if near and isinstance(written, str)
        else f'Use one of {", ".join(TYPES)}, a list such as ["string"], or else a JSON Schema.',
    )


def _check(schema: Schema) -> None:
    from jsonschema.exceptions import SchemaError
    from referencing import Registry, Resource
    from referencing.exceptions import Unresolvable
    from referencing.jsonschema import DRAFT202012

    if not isinstance(schema.get("$schema", ""), str):
        raise UsageError("Its $schema is not text.", "Remove it.")
    try:
        _validator(schema).check_schema(schema)
    except SchemaError as error:
        is_type = list(error.path)[-1:] == ["type"] and isinstance(error.instance, str)
        cure = f"The types are {', '.join(TYPES)} and null." if is_type else "Mend it there."
        raise UsageError(
            f"It is not valid JSON Schema at {error.json_path}: {one_line(error.message)}.", cure
        ) from error
    root = Resource.from_contents(schema, DRAFT202012)
    keywords = _keywords()
    for part, resolver in _parts(root, Registry().resolver_with_root(root)):
        for key in part.keys() - keywords:
            # JSON Schema ignores a keyword that it does not know, so a misspelt one would check nothing.
            if (near := nearest(key, keywords, _LIKE_A_KEYWORD)) and not key.startswith("x-"):
                raise UsageError(
                    f"It has the unknown keyword {quoted(key)}.", f"Did you mean {quoted(near)}?"
                )
        try:
            if "$ref" in part:
                resolver.lookup(part["$ref"])
        except Unresolvable as error:
            raise UsageError(
                f"It refers to {quoted(part['$ref'])}, which is not in it.",
                "Copy that schema into its $defs.",
            ) from error


def _parts(resource: Any, resolver: Any) -> Iterator[tuple[Schema, Any]]:
    """Give a schema and each one inside it, with what resolves its references."""
    if isinstance(resource.contents, dict):
        yield resource.contents, resolver
        for inner in resource.subresources():
            yield from _parts(inner, resolver.in_subresource(inner))
