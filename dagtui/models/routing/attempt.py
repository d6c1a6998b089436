"""One request to one endpoint."""

import logging
from typing import TYPE_CHECKING, Any

from dagtui import figures
from dagtui.messages import Message
from dagtui.models.endpoint import Endpoint
from dagtui.models.errors import CutOff, EmptyReply, FormSkipped
from dagtui.models.protocol import ModelError, Request, Watcher
from dagtui.models.reply.builder import Ending, Reply
from dagtui.models.routing.faults import FeatureDropped, TransientError, dropped, interpret, overflow
from dagtui.models.routing.timeouts import PendingRequest, StallMonitor
from dagtui.models.tokens import estimate_request
from dagtui.models.transport.chat_format import arguments_for, optional_params

if TYPE_CHECKING:
    from dagtui.models.transport.litellm.adapter import LitellmTransport

log = logging.getLogger(__name__)

_LEAST_REPLY = 32
_TRUNCATION_SLACK = 8  # a truncated prompt is counted as the window, give or take special tokens
_CUT_SHORT = ("length", "max_tokens", "model_context_window_exceeded")
_FILTERED = ("content_filter", "refusal")


async def attempt(
    request: Request, endpoint: Endpoint, line: StallMonitor, library: "LitellmTransport", watcher: Watcher
) -> Message:
    """Give the whole reply, or raise a `ModelError` whose class says what to do next."""
    if request.form in endpoint.refused_forms:
        raise FormSkipped(f"{endpoint.name} does not take {request.form.value}.")
    prompt_tokens = estimate_request(request)
    if endpoint.known_window and prompt_tokens + _LEAST_REPLY > endpoint.known_window:
        raise overflow(
            endpoint, f"it has about {prompt_tokens:,} tokens, and the window {endpoint.window:,}."
        )

    reply = Reply(request, endpoint, watcher)
    turn = PendingRequest(prompt_tokens, bool(request.tools), endpoint.params.get("timeout"))
    ending = Ending()

    def take(delta: Any) -> None:
        reply.take(delta)
        if reply.begun:
            line.hear(turn)
        # A small model can loop until its window is full, which takes a CPU half an hour.
        if (endpoint.free or endpoint.slots) and reply.is_looping():
            cause = f"{endpoint.label} kept repeating one passage."
            raise TransientError(
                "The model repeats itself", cause, "Try again, or use a larger model.", tries=3
            )

    try:
        async with line.watch(turn, watcher):
            await library.stream(arguments_for(request, endpoint, prompt_tokens), take, ending)
    except TimeoutError:
        cause = f"{endpoint.label} sent nothing for {figures.duration(line.allowance(turn))}."
        cure = "Check the server. If it is only slow, raise `timeout` in the model's params."
        raise TransientError("The reply stalled", cause, cure, tries=2) from None
    except TransientError:
        raise
    except Exception as error:
        failure = library.failure(error)
        log.info(
            "%s failed on %s: %s: %s", request.call, endpoint.label, type(error).__name__, failure.message
        )
        # The exception is left behind: it may hold the key.
        raise interpret(failure, request, endpoint, optional_params(endpoint, prompt_tokens)) from None
    finally:
        if reply.begun or ending.usage or ending.reason:
            watcher.spent(
                endpoint.name, library.price(endpoint, ending.usage, prompt_tokens, reply.estimated_tokens)
            )
    return _whole(reply, ending, endpoint)


def _whole(reply: Reply, ending: Ending, endpoint: Endpoint) -> Message:
    if not ending.reason and ending.unstreamed and not reply.begun:
        endpoint.refused_params.add("stream")
        raise FeatureDropped("stream", endpoint, "it answered with one document.")
    if not ending.reason:
        raise dropped(endpoint, "the stream ended before the model had finished.")
    if (
        endpoint.truncates
        and getattr(ending.usage, "prompt_tokens", 0) >= endpoint.window - _TRUNCATION_SLACK
    ):
        raise overflow(endpoint, f"the server kept only the last {endpoint.window:,} tokens of it.")
    if ending.reason in _CUT_SHORT:
        raise CutOff(
            f"The reply from {endpoint.name} was cut off at the limit on its length.",
            "Ask for less at once, or raise context_window, or max_tokens in the model's params.",
            reply.as_sent(),
        )
    if ending.reason in _FILTERED:
        raise ModelError(
            f"The provider's filter stopped the reply from {endpoint.name}.", "Reword the request."
        )
    message = reply.finish()
    if not message.text and not message.tool_calls:
        raise EmptyReply(f"The reply from {endpoint.name} was empty.", "Try again, or use another model.")
    return message
