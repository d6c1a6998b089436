"""Rearranging a request's messages into a sequence that its endpoint accepts.

Each rule looks only backwards. So when a step adds a turn, its request still begins with the whole of the
one before, and the provider's cache of that prefix is used.
"""

from collections.abc import Iterable, Iterator

from dagtui.messages import Message, ToolCall
from dagtui.models.endpoint import Endpoint, Quirk
from dagtui.models.prompts import TOOLS_AS_TEXT
from dagtui.models.protocol import Form, Request
from dagtui.models.transport.tool_encoding import definition, sent_name, to_json

_NO_RESULT = "(This call was interrupted, and has no result.)"
_ACKNOWLEDGEMENT = "I have the results."


def arrange(request: Request, endpoint: Endpoint) -> list[Message]:
    messages = list(_with_every_call_answered(request.messages))
    defines_tools = request.tools and request.form is not Form.JSON
    if Quirk.NO_TOOLS in endpoint.quirks and request.tools and request.form is Form.FREE:
        tools = "\n".join(to_json(definition(tool)) for tool in request.tools)
        messages = [Message.of("system", TOOLS_AS_TEXT.substitute(tools=tools)), *map(_as_prose, messages)]
    # Several providers refuse earlier tool calls in a request that defines no tools.
    elif Quirk.CALLS_AS_TEXT in endpoint.quirks or (not defines_tools and any(m.answers for m in messages)):
        messages = list(map(_as_prose, messages))
    if endpoint.provider != "anthropic":
        messages = list(_with_images_after_results(messages))
    return _with_roles_in_turn(messages, endpoint)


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
        return Message.of("user", f"<tool_response>\n{message.text}\n</tool_response>", *message.images)
    calls = (
        to_json({"name": sent_name(call.name), "arguments": call.arguments}) for call in message.tool_calls
    )
    written = "".join(f"\n<tool_call>\n{call}\n</tool_call>" for call in calls)
    return Message.of(
        message.role, message.text + written if message.text else written.lstrip(), *message.images
    )


def _with_images_after_results(messages: Iterable[Message]) -> Iterator[Message]:
    """Move the images in a turn's results to a user message after them. Few servers take one in a result."""
    moved: list[Message] = []
    for message in messages:
        if not (call := message.answers):
            yield from moved
            moved = []
        elif message.images:
            caption = f"Attached: the image from {sent_name(call.name)} {to_json(call.arguments)}"
            moved.append(Message.of("user", caption, *message.images))
            message = Message.result(call, f"{message.text}\n[The image follows these results.]".lstrip())
        yield message
    yield from moved


def _with_roles_in_turn(messages: Iterable[Message], endpoint: Endpoint) -> list[Message]:
    """Leave a system message only at the start, and never two user messages in a row.

    Some chat templates refuse anything else.
    """
    merged: list[Message] = []
    for message in messages:
        previous = merged[-1].role if merged else None
        leading = previous in (None, "system")
        if message.role == "system" and (not leading or Quirk.NO_SYSTEM_MESSAGE in endpoint.quirks):
            message = Message("user", message.parts)
        if message.role == previous and previous in ("system", "user"):
            first = merged.pop()
            text = f"{first.text}\n\n{message.text}"
            message = Message.of(message.role, text, *first.images, *message.images)
        elif (previous, message.role) == ("tool", "user") and Quirk.NO_USER_AFTER_TOOL in endpoint.quirks:
            merged.append(Message.of("assistant", _ACKNOWLEDGEMENT))
        merged.append(message)
    return merged
