"""Estimating token counts without a tokenizer. They err high, so a request that seems to fit does fit."""

import string
from math import ceil
from operator import mul

from dagtui.messages import Message
from dagtui.models.images import IMAGE_TOKENS
from dagtui.models.jsontext import as_bytes
from dagtui.models.protocol import Form, Request
from dagtui.models.reasoning import ReplyState
from dagtui.tools.protocol import ToolSpec

_MESSAGE_FRAME = 6
_TOOL_FRAME = 10
_COUNTS_KEPT = 4096
_TEMPLATE = 40  # what a chat template adds to any request
_TOOL_TEMPLATE = 100  # what a chat template adds to explain tool calls


def _kinds() -> bytes:
    """Map each byte of UTF-8 to its kind, so that counting runs at the speed of `bytes.count`."""
    table = bytearray(b"." * 0x80 + b"-" * 0x40 + b"2" * 0x20 + b"3" * 0x10 + b"4" * 0x10)
    for kind, members in zip(
        b"aA0 ", (string.ascii_lowercase, string.ascii_uppercase, string.digits, " "), strict=True
    ):
        for member in members.encode():
            table[member] = kind
    return bytes(table)


_KINDS = _kinds()
# The tokens that each kind of byte, or pair of kinds, takes on average.
_COSTS = {
    b"a": 0.27,
    b"A": 0.6,
    b"0": 1.0,  # Qwen, Gemma and Mistral spend a token on each digit
    b".": 0.75,
    b" ": 0.1,
    b"2": 0.8,  # accented Latin, Cyrillic, Greek, Arabic
    b"3": 1.3,  # Korean, Chinese, Japanese, box drawing
    b"4": 3.0,  # emoji
    # A change of kind starts a new token, which is why hashes and Base64 take so many.
    b"0a": 0.8,
    b"0A": 0.5,
    b"aA": 0.9,
    b" 0": 0.9,
    b"0.": 0.25,
}
_CHEAPEST_CHARACTER, _DEAREST_CHARACTER = _COSTS[b" "], _COSTS[b"4"]
# Every turn repeats earlier messages. They are known by hash and length, so that no long text is kept alive.
_counts: dict[tuple[int, int], int] = {}


def estimate(text: str) -> int:
    if (count := _counts.get(key := (hash(text), len(text)))) is None:
        if len(_counts) >= _COUNTS_KEPT:
            _counts.clear()
        count = _counts[key] = _count(text)
    return count


def fits(text: str, tokens: int) -> bool:
    """Say whether `estimate` is within so many tokens. The length alone usually settles it."""
    if len(text) * _DEAREST_CHARACTER <= tokens:
        return True
    return len(text) * _CHEAPEST_CHARACTER <= tokens + 1 and estimate(text) <= tokens


def _count(text: str) -> int:
    kinds = text.encode(errors="replace").translate(_KINDS)
    return ceil(sum(map(mul, map(kinds.count, _COSTS), _COSTS.values())))


def estimate_message(message: Message) -> int:
    calls = sum(_TOOL_FRAME + estimate(_json([call.name, call.arguments])) for call in message.tool_calls)
    thoughts = estimate(ReplyState.of(message).thinking) if message.reasoning else 0
    return _MESSAGE_FRAME + estimate(message.text) + calls + thoughts + IMAGE_TOKENS * len(message.images)


def estimate_request(request: Request) -> int:
    # In JSON mode the schema constrains the reply, and is not part of the prompt.
    tools = () if request.form is Form.JSON else request.tools
    offered = _estimate_tools(tools) if tools else 0
    return _TEMPLATE + offered + sum(map(estimate_message, request.messages))


def _estimate_tools(tools: tuple[ToolSpec, ...]) -> int:
    written = _json([[tool.name, tool.description, tool.parameters] for tool in tools])
    return _TOOL_TEMPLATE + _TOOL_FRAME * len(tools) + estimate(written)


def _json(value: object) -> str:
    return as_bytes(value).decode()
