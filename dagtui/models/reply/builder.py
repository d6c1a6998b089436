"""Putting a reply together from the events of its stream, and showing its text as it comes."""

from typing import Any

from dagtui.messages import Message
from dagtui.models.endpoint import Endpoint, Quirk
from dagtui.models.protocol import Form, Request, Watcher
from dagtui.models.reasoning import ReplyState
from dagtui.models.reply.stream_filters import SecretFilter, ThinkTagFilter, ToolCallFilter
from dagtui.models.reply.tool_calls import RawCall, add_fragment, finish_calls, written_calls
from dagtui.models.tokens import estimate
from dagtui.models.transport.protocol import (
    Finish,
    ProviderFields,
    ReasoningDelta,
    StreamEvent,
    TextDelta,
    TokenUsage,
    ToolCallDelta,
)
from dagtui.models.transport.tool_encoding import sent_name

# A reply is looping when it ends in one passage, three times or more, for at least this many characters.
_SHORTEST_LOOP = 1500
_LONGEST_PASSAGE = 2000
_BYTES_BETWEEN_CHECKS = 128


class ReplyBuilder:
    """Text goes through three filters on its way to the watcher: for reasoning, tool calls and keys."""

    def __init__(self, request: Request, endpoint: Endpoint, watcher: Watcher) -> None:
        self.usage: TokenUsage | None = None
        self.finish: Finish | None = None
        self.size = 0  # the bytes that the model has written
        self._checked_at = 0
        self._form = request.form
        self._drops_calls = not (request.tools_allowed or request.tools)
        self._endpoint = endpoint
        self._watcher = watcher
        self._tools = {} if request.form is Form.JSON else {sent_name(t.name): t for t in request.tools}
        self._text_may_hold_calls = bool(self._tools) and not _calls_natively(request, endpoint)
        self._reset_filters()
        self._think_filter = ThinkTagFilter(
            self._show, self._withdraw, starts_inside=Quirk.THINKS_FIRST in endpoint.quirks
        )
        self._native_calls: list[RawCall] = []
        self._thinking: list[str] = []
        self._provider_fields: dict[str, Any] = {}
        self._pieces: list[str] = []  # all that the model wrote, of every kind

    @property
    def begun(self) -> bool:
        return bool(self._pieces)

    @property
    def estimated_tokens(self) -> int:
        return estimate("".join(self._pieces))

    def add(self, event: StreamEvent) -> bool:
        """Take in an event, and say whether it was more of the model's writing."""
        pieces_before = len(self._pieces)
        match event:
            case TextDelta(text):
                self._pieces.append(text)
                self._think_filter.feed(text)
            case ReasoningDelta(text):
                self._pieces.append(text)
                self._thinking.append(text)
            case ToolCallDelta(name, arguments, call_id, index, fields):
                self._pieces.append(name + arguments)
                if arguments:
                    self._watcher.arguments(arguments)
                index = len(self._native_calls) if index is None else index
                add_fragment(self._native_calls, RawCall(name, arguments, call_id, index, dict(fields)))
            case ProviderFields(fields):
                self._provider_fields |= fields
            case TokenUsage():
                self.usage = event
            case Finish():
                self.finish = event
        if len(self._pieces) == pieces_before:
            return False
        self.size += len(self._pieces[-1].encode(errors="replace")) or 1
        return True

    def is_looping(self) -> bool:
        """Say whether the model keeps writing one passage. To save time, it looks only now and then."""
        if self.size < self._checked_at + _BYTES_BETWEEN_CHECKS:
            return False
        self._checked_at = self.size
        tail = "".join(self._pieces[-3 * _LONGEST_PASSAGE :])[-3 * _LONGEST_PASSAGE :]
        loops = ((period, max(_SHORTEST_LOOP, 3 * period)) for period in range(1, _LONGEST_PASSAGE + 1))
        return any(len(tail) >= size and tail.endswith(tail[-size:-period]) for period, size in loops)

    def partial_text(self) -> str:
        """Give the text and the calls' unparsed arguments, for a reply that was cut off."""
        self._think_filter.finish()
        return "\n".join([self._think_filter.text, *(call.arguments for call in self._native_calls)])

    def build(self) -> Message:
        """Give the finished message, and record on the endpoint what the reply showed of the model."""
        self._think_filter.finish()
        if self._think_filter.opened_in_prompt:
            self._endpoint.quirks.add(Quirk.THINKS_FIRST)
        else:
            self._endpoint.quirks.discard(Quirk.THINKS_FIRST)
        # A server can force a call out of any model, so only a call that was freely made shows the habit.
        native = bool(self._native_calls) and self._form is Form.FREE
        self._endpoint.has_called_natively |= native

        text, raw_calls = self._think_filter.text, self._native_calls
        if self._text_may_hold_calls:
            text, raw_calls = self._separate_calls(text)
            if (held_back := text[self._call_filter.passed :]).strip():
                self._secret_filter.feed(held_back)
        self._secret_filter.finish()
        calls = () if self._drops_calls else finish_calls(raw_calls, self._tools)
        state = ReplyState(
            self._endpoint.author,
            "".join(self._thinking),
            self._provider_fields,
            {call.id: call.provider_fields for call in raw_calls if call.provider_fields},
            native,
        )
        return Message.of("assistant", text.strip(), *calls, *state.parts())

    def _separate_calls(self, text: str) -> tuple[str, list[RawCall]]:
        """Give the reply's prose and its calls, for a model that may write calls as text."""
        prose, written = written_calls(text, self._tools)
        if not self._native_calls:
            return prose, written
        # A server that parses a call out of the text may leave it there too. Any other is a quotation.
        native, in_text = (
            [(call.name, call.arguments) for call in finish_calls(raw_calls, self._tools)]
            for raw_calls in (self._native_calls, written)
        )
        return prose if all(call in native for call in in_text) else text, self._native_calls

    def _reset_filters(self) -> None:
        self._secret_filter = SecretFilter(self._watcher.text)
        self._call_filter = ToolCallFilter(self._secret_filter.feed)

    def _show(self, text: str) -> None:
        (self._call_filter if self._text_may_hold_calls else self._secret_filter).feed(text)

    def _withdraw(self) -> None:
        self._reset_filters()
        self._watcher.retrying("That was the model's reasoning; its reply follows", 0)


def _calls_natively(request: Request, endpoint: Endpoint) -> bool:
    """Say whether the model calls tools through its provider's protocol, so that its text is only text.

    That matters only where a call would be run. A forced call asks for a value, which may come in any way,
    and a call in a turn that allows none has to be noticed, so that it is not taken for the report.
    """
    if request.form is not Form.FREE or not request.tools_allowed or Quirk.NO_TOOLS in endpoint.quirks:
        return False
    if endpoint.has_called_natively or endpoint.listing.calls_tools:
        return True
    # After a resume, the step's stored turns are the only evidence.
    return any(ReplyState.for_model(message, endpoint.author).native_calls for message in request.messages)
