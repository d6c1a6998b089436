import pytest

from dagtui.errors import DagtuiError
from dagtui.tools.mcp.arguments import fitted_arguments
from dagtui.tools.mcp.schemas import plain_parameters, whole_parameters

STRING = {"type": "string"}
NODE = {"type": "object", "properties": {"next": {"$ref": "#/$defs/Node"}}, "additionalProperties": False}
SCHEMA = {
    "type": "object",
    "$defs": {"Node": NODE},
    "required": ["order"],
    "properties": {
        "order": {"oneOf": [{"const": "up", "description": "A to Z"}, {"const": "down"}]},
        "day": {"anyOf": [{"type": "null"}, {"type": "string", "format": "date"}], "description": "When."},
        "size": {"type": ["integer", "null"], "default": 5},
        "both": {"allOf": [{"properties": {"a": STRING}, "required": ["a"]}, {"properties": {"b": STRING}}]},
        "node": {"$ref": "#/$defs/Node"},
        "value": {},
    },
}


def test_a_schema_stays_whole():
    assert whole_parameters(SCHEMA) == SCHEMA


def test_alternatives_at_the_top_become_one_object_and_an_array_gets_items():
    shapes = [
        {"properties": {"kind": {"const": name}, name: each}, "required": ["kind", name]}
        for name, each in (("url", STRING), ("ids", {"type": "array"}))
    ]
    assert whole_parameters({"oneOf": shapes}) == {
        "type": "object",
        "description": "Give kind and url; or kind and ids.",
        "required": ["kind"],
        "properties": {
            "kind": {"anyOf": [{"const": "url"}, {"const": "ids"}]},
            "url": STRING,
            "ids": {"type": "array", "items": {}},
        },
    }


def test_a_narrowed_schema_keeps_every_choice():
    plain = plain_parameters(SCHEMA)
    kinds = [each["type"] for each in plain["properties"].pop("value")["anyOf"]]
    assert kinds == ["string", "number", "boolean", "object", "array"]
    assert plain == {
        "type": "object",
        "required": ["order"],
        "properties": {
            "order": {"type": "string", "enum": ["up", "down"], "description": "up: A to Z"},
            "day": {"type": "string", "description": 'When. (format: "date")'},
            "size": {"type": "integer", "description": "(default: 5)"},
            "both": {"type": "object", "properties": {"a": STRING, "b": STRING}, "required": ["a"]},
            "node": {"type": "object", "properties": {"next": {"type": "object"}}},
        },
    }


def test_references_that_multiply_are_not_expanded_without_end():
    levels = {
        str(n): {"properties": {name: {"$ref": f"#/$defs/{n + 1}"} for name in "abcdefgh"}} for n in range(30)
    }
    assert len(str(plain_parameters({"$defs": levels, "$ref": "#/$defs/0"}))) < 200_000


def test_arguments_sent_as_text_get_their_types():
    given = {"order": "7", "size": "3", "both": '{"a": "x"}', "node": "true", "value": "1", "day": None}
    fitted = {"order": "7", "size": 3, "both": {"a": "x"}, "node": "true", "value": "1"}
    assert fitted_arguments("t", given, SCHEMA) == fitted


def test_an_unknown_argument_is_refused_unless_the_schema_is_open():
    with pytest.raises(DagtuiError, match="t has no argument limit"):
        fitted_arguments("t", {"limit": 1}, SCHEMA)
    assert fitted_arguments("t", {"limit": 1}, SCHEMA | {"additionalProperties": True}) == {"limit": 1}
