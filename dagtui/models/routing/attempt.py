"""One request to one endpoint, from the check that it fits to the account of what it cost."""

import logging
from collections.abc import Callable

from msgspec.structs import replace

from dagtui import figures
from dagtui.events import Usage
from dagtui.messages import Message
from dagtui.models.endpoint import Endpoint
from dagtui.models.errors import CutOff, EmptyReply, FormSkipped
from dagtui.models.protocol import ModelError, Request, Watcher
from dagtui.models.reply.builder import ReplyBuilder
from dagtui.models.routing.costs import cost_of
from dagtui.models.routing.faults import REWORD, TransientError, broken_stream, interpret, overflow
from dagtui.models.routing.stale_reasoning import without_stale_reasoning
from dagtui.models.routing.timeouts import PendingRequest, StallMonitor
from dagtui.models.routing.vision import with_sendable_images
from dagtui.models.tokens import estimate_request
from dagtui.models.transport.errors import TransportError
from dagtui.models.transport.protocol import Finish, StreamEvent, TokenUsage, Transport

log = logging.getLogger(__name__)

_SHORTEST_REPLY = 32  # tokens that a request must leave free in the window
_MOST_BYTES_PER_TOKEN = 8  # twice the usual, so that a server's own limit comes first
_TRUNCATION_SLACK = 8  # A truncated prompt is counted as the whole window, give or take special tokens.


async def attempt(
    request: Request,
    endpoint: Endpoint,
    monitor: StallMonitor,
    transport: Transport,
    watcher: Watcher,
    on_output: Callable[[], None],
) -> Message:
    """Give the whole reply, or raise a `ModelError` whose class says what to do next.

    `on_output` is called whenever the model has written more.
    """
    if request.form in endpoint.refused_forms:
        raise FormSkipped(f"{endpoint.name} does not take {request.form.value}.")
    sent = await with_sendable_images(without_stale_reasoning(request, endpoint), endpoint, watcher)
    prompt_tokens = estimate_request(sent)
    if endpoint.known_window and prompt_tokens + _SHORTEST_REPLY > endpoint.known_window:
        raise overflow(
            endpoint, f"it has about {prompt_tokens:,} tokens, and the window {endpoint.window:,}."
        )

    reply = ReplyBuilder(request, endpoint, watcher)
    pending = PendingRequest(prompt_tokens, bool(request.tools), endpoint.params.get("timeout"))
    longest = endpoint.output_limit * _MOST_BYTES_PER_TOKEN

    def on_event(event: StreamEvent) -> None:
        if not reply.add(event):
            return
        monitor.record_output(pending)
        on_output()
        if reply.size > longest:  # Some servers have no limit of their own, or ignore the one that is sent.
            raise _cut_off(reply, endpoint)
        # A small model can loop until its window is full, which takes half an hour on a CPU.
        if (endpoint.free or endpoint.slots) and reply.is_looping():
            cause = f"{endpoint.label} kept repeating one passage."
            cure = "Try again, or use a larger model."
            raise TransientError("The model repeats itself", cause, cure, tries=3)

    try:
        async with monitor.watch(pending, watcher):
            await transport.stream(sent, endpoint, prompt_tokens, on_event)
    except TimeoutError:
        cause = f"{endpoint.label} sent nothing for {figures.duration(monitor.allowance(pending))}."
        cure = "Check the server. If it is only slow, raise `timeout` in the model's params."
        raise TransientError("The reply stalled", cause, cure, tries=2) from None
    except TransportError as error:
        log.info("%s failed on %s: %s: %s", request.call, endpoint.label, type(error).__name__, error.detail)
        raise interpret(error, request, endpoint) from None
    finally:
        if reply.begun or reply.usage or reply.finish:
            watcher.spent(endpoint.name, _usage(reply, prompt_tokens, endpoint, transport))
    return _whole_message(reply, endpoint)


def _usage(reply: ReplyBuilder, prompt_tokens: int, endpoint: Endpoint, transport: Transport) -> Usage:
    """Count and price a request. Estimates stand in for the counts that the server did not report."""
    reported = reply.usage or TokenUsage()
    tokens = replace(
        reported,
        input_tokens=reported.input_tokens or prompt_tokens,
        output_tokens=reported.output_tokens or reply.estimated_tokens,
    )
    return Usage(tokens.input_tokens, tokens.output_tokens, cost_of(tokens, endpoint, transport))


def _whole_message(reply: ReplyBuilder, endpoint: Endpoint) -> Message:
    """Give the reply's message, unless the way in which its stream ended shows that it cannot be used."""
    if reply.finish is None:
        raise broken_stream(endpoint, "the stream ended before the model had finished.")
    if endpoint.truncates and reply.usage and reply.usage.input_tokens >= endpoint.window - _TRUNCATION_SLACK:
        raise overflow(endpoint, f"the server kept only the last {endpoint.window:,} tokens of it.")
    if reply.finish is Finish.LENGTH_LIMIT:
        raise _cut_off(reply, endpoint)
    if reply.finish is Finish.FILTERED:
        raise ModelError(f"The provider's filter stopped the reply from {endpoint.name}.", REWORD)
    message = reply.build()
    if not message.text and not message.tool_calls:
        raise EmptyReply(f"The reply from {endpoint.name} was empty.", "Try again, or use another model.")
    return message


def _cut_off(reply: ReplyBuilder, endpoint: Endpoint) -> CutOff:
    return CutOff(
        f"The reply from {endpoint.name} was cut off at the limit on its length.",
        "Ask for less at once, or raise context_window, or max_tokens in the model's params.",
        reply.partial_text(),
    )
