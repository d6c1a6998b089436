"""The items that a step fans out over."""

import json
import re
from collections.abc import Callable
from typing import Any

from dagtui.plan.aliases import decode_if_json

_FENCE = re.compile(r"^[ \t]*```[^`\n]*$", re.MULTILINE)
_ITEM = re.compile(r"\{item(?:\.([^{}\n]+))?\}")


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


def object_in(item: str) -> dict[str, Any] | None:
    return value if isinstance(value := decode_if_json(item), dict) else None


def task_for(task: str, item: str, escape: Callable[[str], str] = str) -> str:
    """Replace `{item}`, and `{item.NAME}` if the item is an object with that field."""

    def replacement(found: re.Match[str]) -> str:
        text = item if found[1] is None else _field(item, found[1])
        return found[0] if text is None else escape(text)

    return _ITEM.sub(replacement, task)


def missing_fields(task: str, item: str) -> list[str]:
    """Name the fields that a task asks of an item which is an object, and that it lacks."""
    names = [name for name in _ITEM.findall(task) if name]
    return [name for name in names if object_in(item) is not None and _field(item, name) is None]


def item_title(item: str) -> str:
    """An object goes by its first text, since its JSON would begin as that of every other item does."""
    return next((each for each in (object_in(item) or {}).values() if isinstance(each, str) and each), item)


def _field(item: str, name: str) -> str | None:
    """A name with dots, unless a field has that very name, leads into the objects inside the item."""
    value: Any = object_in(item) or {}
    for part in [name] if name in value else name.split("."):
        if not isinstance(value, dict) or part not in value:
            return None
        value = value[part]
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
