"""A reply, put together from the chunks of its stream."""

from dataclasses import dataclass
from typing import Any

from dagtui.messages import Message, Reasoning
from dagtui.models.endpoint import Endpoint, Quirk
from dagtui.models.protocol import Form, Request, Watcher
from dagtui.models.reply.stream_filters import SecretFilter, ThinkTagFilter, ToolCallFilter
from dagtui.models.reply.tool_calls import RawCall, add_fragment, finish_calls, written_calls
from dagtui.models.tokens import estimate
from dagtui.models.transport.chat_format import sent_name

# litellm appends Gemini's signature, which may be kilobytes long, to a call's id. It gives it apart, too.
_SIGNATURE_IN_ID = "__thought__"
_LOOP = 1500  # the fewest characters that are a loop, if they are one passage three times or more
_LONGEST_PASSAGE = 2000
_PIECES_BETWEEN_CHECKS = 32


@dataclass
class Ending:
    """How a stream ended, as far as the provider said. Filled in even when the stream fails.

    `unstreamed` is for a server that was asked for a stream, and sent one document.
    """

    reason: str | None = None
    usage: Any = None
    unstreamed: bool = False


class Reply:
    def __init__(self, request: Request, endpoint: Endpoint, watcher: Watcher) -> None:
        self._endpoint = endpoint
        self._watcher = watcher
        self._tools = {} if request.form is Form.JSON else {sent_name(t.name): t for t in request.tools}
        self._open_gates()
        self._thoughts = ThinkTagFilter(
            self._show, self._withdraw, presumed=Quirk.THINKS_FIRST in endpoint.quirks
        )
        self._drafts: list[RawCall] = []
        self._reasoning: dict[str, Any] = {}
        self._written: list[str] = []

    @property
    def begun(self) -> bool:
        return bool(self._written)

    @property
    def estimated_tokens(self) -> int:
        return estimate("".join(self._written))

    def is_looping(self) -> bool:
        """Say whether the model is writing one passage over and over. It looks only now and then."""
        if len(self._written) % _PIECES_BETWEEN_CHECKS:
            return False
        tail = "".join(self._written[-3 * _LONGEST_PASSAGE :])[-3 * _LONGEST_PASSAGE :]
        loops = ((period, max(_LOOP, 3 * period)) for period in range(1, _LONGEST_PASSAGE + 1))
        return any(len(tail) >= size and tail.endswith(tail[-size:-period]) for period, size in loops)

    def take(self, delta: Any) -> None:
        """Add one of litellm's deltas, or a message that came whole."""
        # A missing attribute costs pydantic an exception, and this runs for every token.
        fields = vars(delta) | (delta.model_extra or {})
        if text := fields.get("content"):
            self._written.append(text)
            self._thoughts.feed(text)
        if thought := fields.get("reasoning_content"):
            self._written.append(thought)
            self._reasoning["reasoning_content"] = self._reasoning.get("reasoning_content", "") + thought
        for block in fields.get("thinking_blocks") or ():
            self._add_block(dict(block))
        for name in ("reasoning_items", "reasoning_details"):
            if items := fields.get(name):
                self._reasoning.setdefault(name, []).extend(items)
        for call in fields.get("tool_calls") or ():
            self._add_call(call)

    def _add_block(self, block: dict[str, Any]) -> None:
        """Join the pieces of a block of thinking. Its signature comes last, and closes it."""
        blocks = self._reasoning.setdefault("thinking_blocks", [])
        if blocks and blocks[-1]["type"] == block["type"] == "thinking" and not blocks[-1].get("signature"):
            so_far, more = blocks.pop().get("thinking") or "", block.get("thinking") or ""
            repeated = block.get("signature") and more == so_far
            block["thinking"] = so_far if repeated else so_far + more
        blocks.append(block)

    def _add_call(self, call: Any) -> None:
        fragment = RawCall(
            call.function.name or "",
            call.function.arguments or "",
            (call.id or "").partition(_SIGNATURE_IN_ID)[0],
            getattr(call, "index", len(self._drafts)),
            dict(getattr(call, "provider_specific_fields", None) or {}),
        )
        self._written.append(fragment.name + fragment.arguments)
        if fragment.arguments:
            self._watcher.arguments(fragment.arguments)
        add_fragment(self._drafts, fragment)

    def _open_gates(self) -> None:
        self._shown = SecretFilter(self._watcher.text)
        self._gate = ToolCallFilter(self._shown.feed)

    def _show(self, text: str) -> None:
        (self._gate if self._tools else self._shown).feed(text)

    def _withdraw(self) -> None:
        self._open_gates()
        self._watcher.retrying("That was the model's reasoning; its reply follows", 0)

    def as_sent(self) -> str:
        """Give the text and the calls' arguments unread, for a reply that is not whole."""
        self._thoughts.finish()
        return "\n".join([self._thoughts.text, *(draft.arguments for draft in self._drafts)])

    def finish(self) -> Message:
        self._thoughts.finish()
        if self._thoughts.opened_in_prompt:
            self._endpoint.quirks.add(Quirk.THINKS_FIRST)
        else:
            self._endpoint.quirks.discard(Quirk.THINKS_FIRST)
        text, drafts = self._thoughts.text, self._drafts
        if self._tools:
            text, written = written_calls(text, self._tools)
            drafts = drafts or written  # a server that reads a call out of the text may leave it there too
            if (held := text[self._gate.passed :]).strip():
                self._shown.feed(held)
        self._shown.finish()
        calls = finish_calls(drafts, self._tools)
        reasoning = dict(self._reasoning)
        if of_calls := {draft.id: draft.provider_fields for draft in drafts if draft.provider_fields}:
            reasoning["calls"] = of_calls
        if reasoning:
            reasoning["model"] = self._endpoint.model
        return Message.of("assistant", text.strip(), *calls, *([Reasoning(reasoning)] if reasoning else []))
