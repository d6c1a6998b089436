"""Asking a model for a value of a given shape, in the strictest way that it can manage."""

import json
from collections.abc import Callable, Iterator
from typing import Generic, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from dagtui.messages import Message
from dagtui.models.errors import CutOff, EmptyReply, FormSkipped
from dagtui.models.jsontext import find_values, read_value
from dagtui.models.prompts import JSON_REPLY
from dagtui.models.protocol import Form, FormRefused, Models, Request, Watcher
from dagtui.models.reply.stream_filters import without_thoughts
from dagtui.models.reply.tool_calls import as_call, read_arguments
from dagtui.tools.protocol import ToolSpec

T = TypeVar("T")


class Structured(Struct, Generic[T], frozen=True):
    """`value` is None when no reply could be read. `text` is the last reply that came whole."""

    value: T | None
    text: str


async def ask_structured(
    models: Models, request: Request, read: Callable[[object], T | None], watcher: Watcher
) -> Structured[T]:
    """Ask for the shape of the request's only tool: as a tool call, then in JSON mode, then as text."""
    (shape,) = request.tools
    text = setback = ""
    candidates: list[object]
    for form in Form:
        if setback:
            watcher.retrying(f"{setback}; asking for {form.value}", 0)
        try:
            reply = await models.complete(_in_form(request, form), watcher)
        except FormSkipped:
            setback = ""
            continue
        except FormRefused:
            setback, candidates = f"The model refused {form.value}", []
        except EmptyReply as empty:
            setback, candidates = empty.brief, []
        except CutOff as cut:
            # A whole value may come before the cut. A loose piece is not taken, since more may have followed.
            setback = "The reply was cut off"
            candidates = [value for value in _in_text(cut.text, shape) if _has_shape(value, shape)]
        else:
            setback, candidates = "The reply could not be read", _candidates(reply, shape)
            text = _as_text(reply)
        for candidate in candidates:
            if (value := read(candidate)) is not None:
                return Structured(value, text)
    return Structured(None, text)


def _in_form(request: Request, form: Form) -> Request:
    if form is Form.FORCED_TOOL:
        return replace(request, form=form)
    schema = json.dumps(request.tools[0].parameters, ensure_ascii=False, separators=(",", ":"))
    *earlier, last = request.messages
    last = last.with_text(f"{last.text}\n\n{JSON_REPLY.substitute(schema=schema)}")
    tools = request.tools if form is Form.JSON else ()
    return replace(request, form=form, messages=(*earlier, last), tools=tools)


def _candidates(reply: Message, shape: ToolSpec) -> list[object]:
    """List what in a reply may be the value, the likeliest first.

    Objects with the schema's keys come first. Other objects may be the items of one list, so they are
    offered together, and then one by one.
    """
    values = [_unwrapped(call.arguments, shape) for call in reply.tool_calls if not call.fault]
    parts = [value for value in values if isinstance(value, dict) and _has_shape(value, shape)]
    values = [*([_joined(parts)] if len(parts) > 1 else []), *values, *_in_text(reply.text, shape)]
    shaped = [value for value in values if _has_shape(value, shape)]
    loose = [value for value in values if not _has_shape(value, shape)]
    objects = [value for value in loose if isinstance(value, dict)]
    return [*shaped, *([objects] if len(objects) > 1 else []), *loose]


def _joined(parts: list[dict[str, object]]) -> dict[str, object]:
    """Make one value of parallel calls, each of which may hold a part of its lists."""
    joined: dict[str, object] = {}
    for part in parts:
        for name, more in part.items():
            so_far = joined.setdefault(name, more)
            if isinstance(so_far, list) and isinstance(more, list):
                joined[name] = so_far + [item for item in more if item not in so_far]
    return joined


def _in_text(text: str, shape: ToolSpec) -> Iterator[object]:
    text = without_thoughts(text)
    if text.startswith('"') and (encoded := read_value(text)):
        yield _unwrapped(encoded, shape)
    for found in find_values(text):
        yield _unwrapped(found.value, shape)


def _unwrapped(value: object, shape: ToolSpec) -> object:
    """Take a value out of what models wrap it in: a list of one, a tool call, or the tool's name."""
    if isinstance(value, list) and len(value) == 1 and (as_call(value[0]) or _has_shape(value[0], shape)):
        value = value[0]
    if not isinstance(value, dict):
        return value
    call = as_call(value)
    return read_arguments(call.arguments if call else value.get(shape.name, value), shape.parameters)


def _has_shape(value: object, shape: ToolSpec) -> bool:
    return isinstance(value, dict) and not value.keys().isdisjoint(shape.parameters.get("properties", ()))


def _as_text(reply: Message) -> str:
    calls = (call.fault or json.dumps(call.arguments, ensure_ascii=False) for call in reply.tool_calls)
    return "\n".join([without_thoughts(reply.text), *calls]).strip()
