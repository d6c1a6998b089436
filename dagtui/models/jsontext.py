"""Finding JSON in what a model wrote. A value that was never closed is never completed by guesswork."""

import json
import re
from collections import Counter
from collections.abc import Iterator

import msgspec
from msgspec import Struct

_OBJECT = r"""\{\s*(?:["'“]|\w+\s*:|/[/*])"""
_OPENER = re.compile(rf"(?:\[\s*(?://[^\n]*\s*)?)?{_OBJECT}")
# Strings and comments are matched whole, to the end of the text if need be, to hide their brackets.
_TOKEN = re.compile(
    r""""(?:[^"\\]++|\\.)*+"?|(?<![\w"])'(?:[^'\\\n]++|\\.)*+'|(?<!:)//[^\n]*|[][{}]""", re.DOTALL
)
_STEPS = re.compile(r"""["']steps["']\s*:\s*\[|\[(?=\s*\{)""")
_COMMENT = re.compile(r"""("(?:[^"\\]++|\\.)*+")|(?<!:)//[^\n]*|/\*.*?(?:\*/|\Z)""", re.DOTALL)
_SYNTAX = re.compile(r"""\\u\w{4}|\\.|\b(?:true|false|null|none)\b|0+\b|[][{}:,"'“”\s]""", re.IGNORECASE)
_REPAIR_LIMIT = 200_000  # json-repair is pure Python, and would hold up the event loop


class Found(Struct, frozen=True):
    value: object
    start: int
    end: int


def find_values(text: str) -> Iterator[Found]:
    """Give each outermost object, or list of objects, up to the first one that is left open."""
    position = 0
    while (opener := _OPENER.search(text, position)) and (end := _end_of(text, opener.start())):
        if value := _parse(text[opener.start() : end]):
            yield Found(value, opener.start(), end)
        position = end


def read_value(text: str) -> object:
    """Read text that should be one JSON value, however many times it was encoded. None if it is not."""
    value: object = text
    while isinstance(value, str):
        try:
            value = json.loads(value, strict=False)
        except (ValueError, RecursionError):
            return next((found.value for found in find_values(str(value))), None)
    return value


def whole_objects(partial: str) -> list[object]:
    """Give the steps that are already complete in a plan that is still streaming."""
    steps = _STEPS.search(partial)
    objects = []
    position = steps.end() if steps else len(partial)
    while (token := _TOKEN.search(partial, position)) and token[0] != "]":
        if token[0] != "{":
            position = token.end()
            continue
        if not (position := _end_of(partial, token.start())):
            break
        if value := _parse(partial[token.start() : position]):
            objects.append(value)
    return objects


def _end_of(text: str, start: int) -> int:
    """Give the position after the bracket that closes the one at `start`, or 0."""
    depth = 0
    for token in _TOKEN.finditer(text, start):
        depth += (token[0] in "[{") - (token[0] in "]}")
        if depth == 0:
            return token.end()
    return 0


def _parse(closed: str) -> object:
    try:
        return json.loads(closed, strict=False)
    except RecursionError:
        return None
    except ValueError:
        return _repair(closed) if len(closed) <= _REPAIR_LIMIT else None


def _repair(closed: str) -> object:
    """Repair the syntax, or give None if json-repair would drop any content, such as part of an edit."""
    import json_repair

    tokens = Counter(_TOKEN.findall(closed))
    if tokens["["] != tokens["]"]:
        return None
    try:
        value = json_repair.loads(closed, skip_json_loads=True)
        kept = _content(json.dumps(value, ensure_ascii=False))
    except (ValueError, RecursionError):
        return None
    return value if _content(_COMMENT.sub(r"\1", closed)) <= kept else None


def _content(text: str) -> Counter[str]:
    return Counter(_SYNTAX.sub("", text))


def as_bytes(value: object) -> bytes:
    """Write compact JSON quickly. Lone surrogates, from file names that are not UTF-8, are replaced."""
    try:
        return msgspec.json.encode(value)
    except UnicodeEncodeError:
        return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode(errors="replace")
