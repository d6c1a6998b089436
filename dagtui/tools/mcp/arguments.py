"""Fitting what a model sent to an MCP tool's schema."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from dagtui.errors import DagtuiError
from dagtui.tools.mcp.schemas import Schema, plain_parameters

_MAY_ADD_NAMES = ("patternProperties", "dependentSchemas", "if")
_KINDS = {"integer": (int,), "number": (int, float), "boolean": (bool,), "array": (list,), "object": (dict,)}


def fitted_arguments(tool: str, given: Mapping[str, Any], parameters: Schema) -> dict[str, Any]:
    """Drop null for an optional argument, and read JSON sent as text. Strict servers refuse both.

    Most servers silently pass over an unknown argument, so one is refused here unless the schema is open.
    """
    known = plain_parameters(parameters)["properties"]
    kept = {
        name: value
        for name, value in given.items()
        if value is not None or name in parameters.get("required", ())
    }
    is_open = parameters.get("additionalProperties", not known) is not False or any(
        key in parameters for key in _MAY_ADD_NAMES
    )
    if not is_open and (unknown := [name for name in kept if name not in known]):
        raise DagtuiError(
            f"{tool} has no argument {unknown[0]}.", f"Its arguments are: {', '.join(known) or 'none'}."
        )
    return {name: _fitted(value, known.get(name, {})) for name, value in kept.items()}


def _fitted(value: Any, schema: Schema) -> Any:
    kinds = [each.get("type") for each in schema.get("anyOf", [schema])]
    if isinstance(value, str) and "string" not in kinds:
        with suppress(ValueError):
            read = json.loads(value)
            if any(type(read) in _KINDS.get(kind, ()) for kind in kinds):
                return read
    return value
