"""The items that a step fans out over."""

import json
import re

from dagtui.plan.aliases import decode_if_json

_FENCE = re.compile(r"^[ \t]*```[^`\n]*$", re.MULTILINE)


def items_of(result: str) -> list[str]:
    """Give the members of a JSON array, which may be in a code fence, else the non-empty lines."""
    outside_and_inside = _FENCE.split(result.removeprefix("\ufeff"))
    fenced = outside_and_inside[1::2]
    for text in (result.removeprefix("\ufeff"), *fenced):
        if isinstance(array := decode_if_json(text), list):
            return [item if isinstance(item, str) else json.dumps(item, ensure_ascii=False) for item in array]
    return [line.strip() for text in outside_and_inside for line in text.split("\n") if line.strip()]
