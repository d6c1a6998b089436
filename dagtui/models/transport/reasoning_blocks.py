"""Joining the streamed fragments of signed reasoning. A signature holds only for its block's whole text."""

from typing import Any

Json = dict[str, Any]

_TEXT_FIELDS = ("thinking", "text", "summary")


class ReasoningBlocks:
    """`fields` holds the blocks under the names by which the provider wants them sent back."""

    def __init__(self) -> None:
        self.fields: dict[str, list[Json]] = {}

    def add(self, delta: Json) -> None:
        if items := delta.get("reasoning_items"):  # OpenAI's come whole.
            self.fields.setdefault("reasoning_items", []).extend(items)
        for name in ("thinking_blocks", "reasoning_details"):  # Anthropic's and OpenRouter's
            for fragment in delta.get(name) or ():
                _add_fragment(self.fields.setdefault(name, []), dict(fragment))


def _add_fragment(blocks: list[Json], fragment: Json) -> None:
    if not blocks or not _continues(blocks[-1], fragment):
        blocks.append(fragment)
        return
    block = blocks[-1]
    for name, value in fragment.items():
        if name not in _TEXT_FIELDS:
            block[name] = value if block.get(name) in (None, "") else block[name]
        # Some providers repeat the whole text beside the signature.
        elif value and not (fragment.get("signature") and value == block.get(name)):
            block[name] = (block.get(name) or "") + value


def _continues(block: Json, fragment: Json) -> bool:
    """A signature closes a block, and one of encrypted data comes whole."""
    if block.get("signature") or block.get("data") or block.get("type") != fragment.get("type"):
        return False
    both_have = (name for name in ("index", "id") if None not in (block.get(name), fragment.get(name)))
    return all(block[name] == fragment[name] for name in both_have)
