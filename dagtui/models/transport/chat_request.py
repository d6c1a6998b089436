"""Writing a request in OpenAI's chat format, in a way that its endpoint accepts.

litellm takes this format for every provider, and most self-hosted servers speak it.
"""

import json
import re
from collections.abc import Iterator
from copy import deepcopy
from typing import Any
from urllib.parse import quote
from zlib import crc32

from dagtui.messages import Message, ToolCall
from dagtui.models.endpoint import Endpoint, Quirk
from dagtui.models.prompts import TOOLS_AS_TEXT
from dagtui.models.protocol import Form, Request
from dagtui.models.reasoning import ReplyState
from dagtui.tools.protocol import ToolSpec

Json = dict[str, Any]

_NOT_IN_A_NAME = re.compile(r"[^A-Za-z0-9_-]")
_LONGEST_NAME = 64
_LONGEST_REPLY = 32_768
_NO_RESULT = "(This call was interrupted, and has no result.)"


def chat_body(request: Request, endpoint: Endpoint) -> Json:
    """Give the part of the body that a request cannot do without: its messages, tools and reply form."""
    return {**_tools_and_form(request, endpoint), "messages": _messages(request, endpoint)}


def chat_headers(request: Request, endpoint: Endpoint) -> dict[str, str]:
    """Give the user's own headers, and one that tells a gateway's log what the call is for."""
    kind, colon, step = request.call.partition(":")
    purpose = kind + colon + quote(step, safe="", errors="replace")
    return {**endpoint.params.get("extra_headers", {}), "X-Dagtui-Call": purpose}


def optional_params(endpoint: Endpoint, prompt_tokens: int) -> Json:
    """Give the parameters that a request can do without, except those that the endpoint has refused."""
    params: Json = {"stream_options": {"include_usage": True}, "stream": True} | endpoint.params
    if not params["stream"] or "stream" in endpoint.refused_params:
        del params["stream_options"]
    limit = "max_completion_tokens" if "max_completion_tokens" in params else "max_tokens"
    room_for_reply = endpoint.window - prompt_tokens
    # A model with no limit of its own on output is listed with its window as the limit.
    listed = endpoint.listing.max_output_tokens or 0
    longest = params.get(limit, listed if 0 < listed < endpoint.window else _LONGEST_REPLY)
    if endpoint.known_window and room_for_reply < longest:
        params[limit] = room_for_reply
    return {name: value for name, value in params.items() if name not in endpoint.refused_params}


def sent_name(name: str) -> str:
    """Give a tool's name in the 64 plain characters that providers allow."""
    if len(name) <= _LONGEST_NAME and not _NOT_IN_A_NAME.search(name):
        return name
    return f"{_NOT_IN_A_NAME.sub('_', name)[: _LONGEST_NAME - 9]}_{crc32(name.encode(errors='replace')):08x}"


def _tools_and_form(request: Request, endpoint: Endpoint) -> Json:
    if request.form is Form.JSON:
        if Quirk.NO_SCHEMA in endpoint.quirks:
            return {"response_format": {"type": "json_object"}}
        schema = {"name": sent_name(request.tools[0].name), "schema": request.tools[0].parameters}
        return {"response_format": {"type": "json_schema", "json_schema": _copied(schema)}}
    if not request.tools or Quirk.NO_TOOLS in endpoint.quirks:
        return {}
    body: Json = {"tools": _copied([{"type": "function", "function": _function(t)} for t in request.tools])}
    if request.form is Form.FORCED_TOOL:
        body["tool_choice"] = {"type": "function", "function": {"name": sent_name(request.tools[0].name)}}
    return body


def _function(tool: ToolSpec) -> Json:
    parameters = {"type": "object", "properties": {}} | tool.parameters
    return {"name": sent_name(tool.name), "description": tool.description, "parameters": parameters}


def _copied(value: object) -> Any:
    """Copy a schema, because litellm rewrites it in place for some providers."""
    return json.loads(_json(value))


def _json(value: object) -> str:
    return _encodable(json.dumps(value, ensure_ascii=False))


def _encodable(text: str) -> str:
    """Replace lone surrogates, which come from file names that are not UTF-8."""
    return text.encode(errors="replace").decode()


def _messages(request: Request, endpoint: Endpoint) -> list[Json]:
    messages = list(_with_every_call_answered(request.messages))
    if Quirk.NO_TOOLS in endpoint.quirks and request.tools and request.form is Form.FREE:
        tools = "\n".join(_json(_function(tool)) for tool in request.tools)
        messages = [Message.of("system", TOOLS_AS_TEXT.substitute(tools=tools)), *map(_as_prose, messages)]
    elif Quirk.CALLS_AS_TEXT in endpoint.quirks:
        messages = list(map(_as_prose, messages))
    written = [_message(message, endpoint) for message in _with_roles_merged(messages, endpoint)]
    if "claude" in endpoint.model and endpoint.listing.caches_prompts:
        # Claude caches only up to a mark, and writing to the cache costs extra. So the last message is
        # marked only in a step, which will send the same turns again.
        for message in (written[0], written[-1]):
            if message["role"] == "system" or request.call.startswith("step:"):
                message["cache_control"] = {"type": "ephemeral"}
    return written


def _with_every_call_answered(messages: tuple[Message, ...]) -> Iterator[Message]:
    """Put one result right after each tool call, and none anywhere else, as providers demand."""
    unanswered: dict[str, ToolCall] = {}
    after_results: list[Message] = []
    for message in (*messages, None):
        if message and message.answers and unanswered.pop(message.answers.id, None):
            yield message
        elif message and message.role != "assistant":
            after_results.append(_as_prose(message))
        else:
            yield from (Message.result(call, _NO_RESULT) for call in unanswered.values())
            yield from after_results
            if message:
                unanswered, after_results = {call.id: call for call in message.tool_calls}, []
                yield message


def _as_prose(message: Message) -> Message:
    """Write a message's tool calls, or its tool result, as plain text."""
    if message.role == "tool":
        return Message.of("user", f"<tool_response>\n{message.text}\n</tool_response>")
    calls = (
        _json({"name": sent_name(call.name), "arguments": call.arguments}) for call in message.tool_calls
    )
    written = "".join(f"\n<tool_call>\n{call}\n</tool_call>" for call in calls)
    return Message.of(message.role, message.text + written if message.text else written.lstrip())


def _with_roles_merged(messages: list[Message], endpoint: Endpoint) -> list[Message]:
    """Leave a system message only at the start, and never two user messages in a row.

    Some chat templates refuse anything else.
    """
    merged: list[Message] = []
    for message in messages:
        leading = not merged or merged[-1].role == "system"
        if message.role == "system" and (not leading or Quirk.NO_SYSTEM_MESSAGE in endpoint.quirks):
            message = Message("user", message.parts)
        if merged and message.role == merged[-1].role and message.role in ("system", "user"):
            message = message.with_text(f"{merged.pop().text}\n\n{message.text}")
        merged.append(message)
    return merged


def _message(message: Message, endpoint: Endpoint) -> Json:
    written: Json = {"role": message.role, "content": _encodable(message.text)}
    if message.answers:
        written["tool_call_id"] = message.answers.id
    state = ReplyState.for_model(message, endpoint.model)
    if message.tool_calls:
        written["tool_calls"] = [_call(call, state.call_fields.get(call.id)) for call in message.tool_calls]
    reasoning = {"reasoning_content": state.thinking} if state.thinking else {}
    reasoning |= deepcopy(state.message_fields)  # litellm may edit what it is given
    return written | {name: value for name, value in reasoning.items() if name not in endpoint.refused_params}


def _call(call: ToolCall, provider_fields: Json | None) -> Json:
    function = {"name": sent_name(call.name), "arguments": _json(call.arguments)}
    written = {"id": call.id, "type": "function", "function": function}
    return written | {"provider_specific_fields": deepcopy(provider_fields)} if provider_fields else written
