"""Leaving out signed reasoning that a provider has refused.

A signature covers all that comes before it, so even a changed list of tools spoils it. Only the refused turns
lose their reasoning. What the model thinks afterwards is signed without them, and is sent back as usual.
"""

from msgspec.structs import replace

from dagtui.messages import Message
from dagtui.models.endpoint import Endpoint
from dagtui.models.protocol import Request


def leave_out_reasoning(request: Request, endpoint: Endpoint) -> None:
    """Stop sending the reasoning that this request holds."""
    endpoint.stale_reasoning.update(_identity(message) for message in request.messages if message.reasoning)


def without_stale_reasoning(request: Request, endpoint: Endpoint) -> Request:
    if not endpoint.stale_reasoning:
        return request
    messages = (
        one.without_reasoning() if one.reasoning and _identity(one) in endpoint.stale_reasoning else one
        for one in request.messages
    )
    return replace(request, messages=tuple(messages))


def _identity(message: Message) -> int:
    return hash(repr(message.reasoning))
