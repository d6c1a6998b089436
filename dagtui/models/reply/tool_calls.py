"""Making whole tool calls from what models really send: streamed fragments, or calls written as text."""

import re
import secrets
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from msgspec import Struct, field

from dagtui.messages import ToolCall
from dagtui.models.jsontext import find_values, read_value
from dagtui.tools.protocol import ToolSpec

_TAGGED = re.compile(
    r'(?<!`)(?:(?:<tool_call>|(?<=</tool_call>)(?=\s*\{\s*"name"))'  # a later call may lack its opening tag
    r"(?P<body>.*?)(?:</tool_call>|(?=<tool_call>)|\Z)"
    r"|(?P<bare><function=.*?</function>))",
    re.DOTALL,
)
_FUNCTION = re.compile(r"\s*<function=([\w.-]+)>(.*)</function>", re.DOTALL)
_PARAMETER = re.compile(r"<parameter=([\w.-]+)>\n?(.*?)\n?</parameter>", re.DOTALL)
# GLM writes the tool's name, and then each argument as a key and a value.
_KEYED_CALL = re.compile(r"\s*([\w.-]+)\s*(<arg_key>.*)?", re.DOTALL)
_KEYED_ARGUMENT = re.compile(r"<arg_key>\s*([^<]*?)\s*</arg_key>\s*<arg_value>(.*?)</arg_value>", re.DOTALL)
_NAME = re.compile(r"""["']name["']\s*:\s*["']([\w.-]+)|<function=([\w.-]+)""")
_WRAPPING_BEFORE = re.compile(r"(?:```\w*|<\|python_tag\|>|\[TOOL_CALLS\])\s*\Z")
_WRAPPING_AFTER = re.compile(r"\s*```")
_QUOTED_LIMIT = 4000


class RawCall(Struct):
    """A call as the model sent it. If its arguments came as text, they have not been parsed yet."""

    name: str = ""
    arguments: Any = ""
    id: str = ""
    index: int | None = None
    provider_fields: dict[str, Any] = field(default_factory=dict)


def add_fragment(raw_calls: list[RawCall], fragment: RawCall) -> None:
    """Join a streamed fragment to the call that it continues, or begin a new one with it."""
    same_place = [raw for raw in raw_calls if raw.index == fragment.index]
    same_id = [raw for raw in same_place if raw.id == fragment.id]
    earlier = same_id or same_place or ([] if fragment.name else raw_calls)
    if not earlier or _begins_another(earlier[-1], fragment):
        fragment.name = fragment.name or (earlier[-1].name if earlier else "")
        raw_calls.append(fragment)
        return
    raw = earlier[-1]
    raw.name = raw.name or fragment.name
    raw.id = raw.id or fragment.id
    raw.arguments += fragment.arguments
    raw.provider_fields |= fragment.provider_fields


def _begins_another(raw: RawCall, fragment: RawCall) -> bool:
    """Say whether a fragment starts a new call.

    Two calls may share an index or an id, and every fragment of one call may repeat its name.
    """
    if not (fragment.name and raw.name):
        return fragment.arguments.lstrip().startswith("{") and read_value(raw.arguments) is not None
    if fragment.name != raw.name:
        return True
    if not raw.arguments:
        return bool(fragment.id) and fragment.id != raw.id
    return read_value(raw.arguments) is not None and (bool(fragment.arguments) or bool(fragment.id))


def as_call(value: object) -> RawCall | None:
    """Read `{"name": …, "arguments": …}` and its variants."""
    while isinstance(value, dict) and isinstance(inner := value.get("function"), dict):
        value = inner
    match value:
        case {"name": str(name), **rest} | {"tool": str(name), **rest} | {"function": str(name), **rest}:
            for key in ("arguments", "parameters", "args", "input"):
                if key in rest:
                    return RawCall(name, rest[key])
    return None


def written_calls(text: str, offered: Collection[str]) -> tuple[str, list[RawCall]]:
    """Split text into its prose and the calls written in it.

    JSON with no tag around it counts as a call only if it names one of the `offered` tools.
    """
    if tagged := [match["body"] or match["bare"] or "" for match in _TAGGED.finditer(text)]:
        raw_calls = [raw for body in tagged for raw in _read_tagged(body, offered)]
        return (_TAGGED.sub("", text), raw_calls) if raw_calls else (text, [])
    prose, raw_calls, position = "", [], 0
    for found in find_values(text):
        calls = [as_call(item) for item in _listed(found.value)]
        if all(call and call.name in offered for call in calls):
            raw_calls += filter(None, calls)
            prose += _WRAPPING_BEFORE.sub("", text[position : found.start])
            fence = _WRAPPING_AFTER.match(text, found.end)
            position = fence.end() if fence else found.end
    return prose + text[position:], raw_calls


def _listed(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]


def _read_tagged(body: str, offered: Collection[str]) -> list[RawCall]:
    if (keyed := _KEYED_CALL.fullmatch(body)) and (keyed[2] or keyed[1] in offered):
        pairs = keyed[2] or ""
        whole = not _KEYED_ARGUMENT.sub("", pairs).strip()
        return [RawCall(keyed[1], dict(_KEYED_ARGUMENT.findall(pairs)) if whole else _Unreadable(body))]
    if function := _FUNCTION.match(body):
        return [RawCall(function[1], dict(_PARAMETER.findall(function[2])) or function[2])]
    calls = [as_call(item) for found in find_values(body) for item in _listed(found.value)]
    if any(calls):
        return list(filter(None, calls))
    if not (name := _NAME.search(body)):
        return []
    tool = name[1] or name[2]
    return [RawCall(tool, {} if read_value(body) == {"name": tool} else _Unreadable(body))]


class _Unreadable(str):
    """Text that stood where a whole call should have been."""


def finish_calls(raw_calls: Iterable[RawCall], tools: Mapping[str, ToolSpec]) -> tuple[ToolCall, ...]:
    """Read each call's arguments and make its id unique. `tools` is keyed by the names that were sent."""
    calls: dict[str, ToolCall] = {}
    for raw in raw_calls:
        if not raw.id or raw.id in calls:
            raw.id = secrets.token_hex(5)[:9]  # Mistral takes nine letters or digits, and nothing else
        tool = tools.get(raw.name) or tools.get(raw.name.removeprefix("functions."))
        name = tool.name if tool else raw.name or "unnamed"
        arguments = read_arguments(raw.arguments, tool.parameters if tool else {})
        sent = str(raw.arguments)[:_QUOTED_LIMIT]
        fault = f"The arguments are not a whole JSON object. Mend the quotes and brackets in: {sent}"
        calls[raw.id] = ToolCall(raw.id, name, arguments or {}, fault if arguments is None else None)
    return tuple(calls.values())


def read_arguments(sent: object, schema: Mapping[str, Any]) -> dict[str, Any] | None:
    """Give arguments as an object, decoding what the schema shows to have been encoded once too often."""
    if isinstance(sent, _Unreadable):
        return None
    if sent is None or (isinstance(sent, str) and sent.strip() in ("", "null")):
        return {}
    value = read_value(sent) if isinstance(sent, str) else sent
    properties = schema.get("properties", {})
    types = {name: spec.get("type") for name, spec in properties.items() if isinstance(spec, dict)}
    if isinstance(value, list):
        return next(({name: value} for name, kind in types.items() if kind == "array"), None)
    if not isinstance(value, dict):
        return None
    # Models write null for an argument that they do not mean to give.
    optional = {name for name, kind in types.items() if isinstance(kind, str)} - {*schema.get("required", ())}
    given = {name: item for name, item in value.items() if item is not None or name not in optional}
    return {name: _decoded(item, types.get(name)) for name, item in given.items()}


def _decoded(item: object, kind: object) -> object:
    if isinstance(item, str) and kind in ("array", "object", "integer", "number", "boolean"):
        value = read_value(item)
        if value is not None and isinstance(value, list | dict) == (kind in ("array", "object")):
            return value
    return item
