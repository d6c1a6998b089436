"""The items that a step fans out over."""

import json
import re

from dagtui.plan.aliases import decode_if_json

_FENCE = re.compile(r"^[ \t]*```[^`\n]*$", re.MULTILINE)


def items_of(result: str) -> list[str]:
    """Give the members of a JSON array, which may be in a code fence, else the non-empty lines."""
    if (items := array_in(result)) is not None:
        return items
    parts = _FENCE.split(result.removeprefix("\ufeff"))
    return [line.strip() for text in parts for line in text.split("\n") if line.strip()]


def array_in(result: str) -> list[str] | None:
    """Give the members of the JSON array that a result is, or holds in a code fence."""
    whole = result.removeprefix("\ufeff")
    for text in (whole, *_FENCE.split(whole)[1::2]):
        if isinstance(array := decode_if_json(text), list):
            return [item if isinstance(item, str) else json.dumps(item, ensure_ascii=False) for item in array]
    return None
