"""Keeping a reply's signed reasoning as it was written: each block whole, and in its place.

A signature holds only for its block's whole text, and only after what came before the block.
"""

from itertools import pairwise
from typing import Any

Json = dict[str, Any]

_TEXT_FIELDS = ("thinking", "text", "summary")
# On a thinking block that does not open its reply: the characters of text and the calls that came before it.
_PLACE = "written_after"


class ReasoningBlocks:
    """Joins streamed fragments. `fields` holds the blocks under the names by which they are sent back."""

    def __init__(self) -> None:
        self.fields: dict[str, list[Json]] = {}
        self._characters = 0
        self._calls = 0

    def count_text(self, text: str) -> None:
        self._characters += len(text if self._characters else text.lstrip())  # as the stored text is stripped

    def count_call(self) -> None:
        self._calls += 1

    def add(self, delta: Json) -> None:
        if items := delta.get("reasoning_items"):  # OpenAI's come whole.
            self.fields.setdefault("reasoning_items", []).extend(items)
        for fragment in delta.get("reasoning_details") or ():  # OpenRouter's
            _add_fragment(self.fields.setdefault("reasoning_details", []), dict(fragment))
        for fragment in delta.get("thinking_blocks") or ():  # Anthropic's
            place = {_PLACE: [self._characters, self._calls]} if self._characters or self._calls else {}
            _add_fragment(self.fields.setdefault("thinking_blocks", []), fragment | place)


def _add_fragment(blocks: list[Json], fragment: Json) -> None:
    if not blocks or not _continues(blocks[-1], fragment):
        blocks.append(fragment)
        return
    block = blocks[-1]
    for name, value in fragment.items():
        if name in _TEXT_FIELDS:
            # Some providers repeat the whole text beside the signature.
            if value and not (fragment.get("signature") and value == block.get(name)):
                block[name] = (block.get(name) or "") + value
        elif name != _PLACE and block.get(name) in (None, ""):
            block[name] = value


def _continues(block: Json, fragment: Json) -> bool:
    """A signature closes a block, and one of encrypted data comes whole."""
    if block.get("signature") or block.get("data") or block.get("type") != fragment.get("type"):
        return False
    both_have = (name for name in ("index", "id") if None not in (block.get(name), fragment.get(name)))
    return all(block[name] == fragment[name] for name in both_have)


def in_written_order(message: Json, *, may_split: bool) -> list[Json]:
    """Split an assistant message before each thinking block that followed some of its text or calls.

    The chat format has no order among a message's thinking, text and calls. litellm joins consecutive
    assistant messages into one turn for the providers that do, which restores it.
    """
    starting_at: dict[tuple[int, int], list[Json]] = {(0, 0): []}
    for block in message.get("thinking_blocks", ()):
        characters, calls = block.pop(_PLACE, (0, 0))
        starting_at.setdefault((characters, calls), []).append(block)
    if len(starting_at) == 1 or not may_split:
        return [message]
    for block in message["thinking_blocks"]:
        block.pop("text_offset", None)  # litellm's own note of the place, which counts in the whole text
    parts = []
    for start, end in pairwise([*starting_at, (None, None)]):
        fields = {
            "thinking_blocks": starting_at[start],  # type: ignore[index]
            "tool_calls": message.get("tool_calls", [])[start[1] : end[1]],
        }
        part = {"role": "assistant", "content": message["content"][start[0] : end[0]]}
        parts.append(part | {name: value for name, value in fields.items() if value})
    return parts
