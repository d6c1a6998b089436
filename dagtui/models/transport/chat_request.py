"""Writing a request in OpenAI's chat format, in a way that its endpoint accepts.

litellm takes this format for every provider, and most self-hosted servers speak it.
"""

from copy import deepcopy
from typing import Any
from urllib.parse import quote

import msgspec

from dagtui.messages import Message, ToolCall
from dagtui.models.endpoint import Endpoint, Quirk
from dagtui.models.jsontext import as_bytes
from dagtui.models.protocol import Form, Request
from dagtui.models.providers import OPENAI_SERVERS
from dagtui.models.reasoning import ReplyState
from dagtui.models.transport.message_order import arrange
from dagtui.models.transport.reasoning_blocks import in_written_order
from dagtui.models.transport.tool_encoding import definition, sent_name, to_json
from dagtui.text import encodable

Json = dict[str, Any]

# These stand in for reasoning that a summary dropped or another model wrote. The second is Google's own.
_NO_THINKING = " "
_NO_SIGNATURE = {"google": {"thought_signature": "skip_thought_signature_validator"}}


def chat_body(request: Request, endpoint: Endpoint) -> Json:
    """Give the part of the body that a request cannot do without: its messages, tools and reply form."""
    return {**_tools_and_form(request, endpoint), "messages": _messages(request, endpoint)}


def chat_headers(request: Request, endpoint: Endpoint) -> dict[str, str]:
    """Give the user's own headers, and one that tells a gateway's log what the call is for."""
    kind, colon, step = request.call.partition(":")
    purpose = kind + colon + quote(step, safe="", errors="replace")
    return {**endpoint.params.get("extra_headers", {}), "X-Dagtui-Call": purpose}


def optional_params(request: Request, endpoint: Endpoint, prompt_tokens: int) -> Json:
    """Give the parameters that a request can do without, except those that the endpoint has refused."""
    params: Json = {"stream_options": {"include_usage": True}, "stream": True} | endpoint.params
    if not params["stream"] or "stream" in endpoint.refused_params:
        del params["stream_options"]
    has_tools = request.tools and Quirk.NO_TOOLS not in endpoint.quirks
    # Claude drops its cache of the messages when tool_choice changes, so only the prompt forbids it calls.
    if has_tools and not request.tools_allowed and not _marks_cache(endpoint):
        params["tool_choice"] = "none"
    limit = "max_completion_tokens" if "max_completion_tokens" in params else "max_tokens"
    room_for_reply = endpoint.window - prompt_tokens
    if endpoint.known_window and room_for_reply < endpoint.output_limit:
        params[limit] = room_for_reply
    return {name: value for name, value in params.items() if name not in endpoint.refused_params}


def _tools_and_form(request: Request, endpoint: Endpoint) -> Json:
    if request.form is Form.JSON:
        if Quirk.NO_SCHEMA in endpoint.quirks:
            return {"response_format": {"type": "json_object"}}
        schema = {"name": sent_name(request.tools[0].name), "schema": request.tools[0].parameters}
        return {"response_format": {"type": "json_schema", "json_schema": _copied(schema)}}
    if not request.tools or Quirk.NO_TOOLS in endpoint.quirks:
        return {}
    functions = [definition(tool, plain=endpoint.needs_plain_schemas) for tool in request.tools]
    body: Json = {"tools": _copied([{"type": "function", "function": each} for each in functions])}
    if request.form is Form.FORCED_TOOL:
        body["tool_choice"] = {"type": "function", "function": {"name": sent_name(request.tools[0].name)}}
    return body


def _copied(value: object) -> Any:
    """Copy a schema, because litellm rewrites it in place for some providers."""
    return msgspec.json.decode(as_bytes(value))


def _messages(request: Request, endpoint: Endpoint) -> list[Json]:
    written = [
        part
        for message in arrange(request, endpoint)
        for part in in_written_order(
            _message(message, endpoint), may_split=endpoint.provider not in OPENAI_SERVERS
        )
    ]
    if _marks_cache(endpoint):
        # Claude caches only up to a mark, and writing to the cache costs extra. So the last message is
        # marked only in a step, which will send the same turns again.
        for message in (written[0], written[-1]):
            if message["role"] == "system" or request.call.startswith("step:"):
                in_parts = message["role"] == "user" and isinstance(message["content"], list)
                (message["content"][-1] if in_parts else message)["cache_control"] = {"type": "ephemeral"}
    return written


def _marks_cache(endpoint: Endpoint) -> bool:
    caches = "claude" in endpoint.model and endpoint.listing.caches_prompts
    return caches and "cache_control" not in endpoint.refused_params


def _message(message: Message, endpoint: Endpoint) -> Json:
    written: Json = {"role": message.role, "content": _content(message)}
    if message.answers:
        written["tool_call_id"] = message.answers.id
    state = ReplyState.for_model(message, endpoint.author)
    if message.tool_calls:
        written["tool_calls"] = [_call(call, state.call_fields.get(call.id)) for call in message.tool_calls]
        if Quirk.NEEDS_SIGNATURE in endpoint.quirks:
            written["tool_calls"][0].setdefault("extra_content", deepcopy(_NO_SIGNATURE))
    needs_thinking = message.role == "assistant" and Quirk.NEEDS_THINKING in endpoint.quirks
    reasoning = (
        {"reasoning_content": state.thinking or _NO_THINKING} if state.thinking or needs_thinking else {}
    )
    reasoning |= deepcopy(state.message_fields)  # litellm may edit what it is given
    return written | {name: value for name, value in reasoning.items() if name not in endpoint.refused_params}


def _content(message: Message) -> str | list[Json]:
    text = encodable(message.text)
    if not message.images:
        return text
    urls = (f"data:{image.media_type};base64,{image.data}" for image in message.images)
    images: list[Json] = [{"type": "image_url", "image_url": {"url": url}} for url in urls]
    return [{"type": "text", "text": text}, *images] if text else images


def _call(call: ToolCall, provider_fields: Json | None) -> Json:
    function = {"name": sent_name(call.name), "arguments": to_json(call.arguments)}
    written = {"id": call.id, "type": "function", "function": function}
    fields = deepcopy(provider_fields or {})
    if extra := fields.pop("extra_content", None):
        written["extra_content"] = extra
    return written | {"provider_specific_fields": fields} if fields else written
