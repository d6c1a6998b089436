"""The keys that this process knows of, and how they are hidden in text that is stored or shown.

What the engine acts on is never rewritten, because a key may be an ordinary word, such as `postgres`.
"""

import json
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any
from zlib import crc32

HIDDEN = "[key hidden]"
# Anything shorter is a placeholder such as "ollama", and hiding it would eat ordinary words.
_SHORTEST_KEY = 8
# A margin of so many characters beside a cut holds the whole of any key that the cut runs through.
LONGER_THAN_A_KEY = 1024
# The fields of an event that name something or hold no text. Hiding a word in one would break the record.
_NAMING_FIELDS = frozenset(
    {"type", "event", "kind", "role", "status", "phase", "decision", "choice", "by"}
    | {"code", "tool", "model", "assignee", "data"}
    | {"conversation", "workspace", "path", "paths", "before", "after"}
    | {"id", "step", "steps", "dependencies", "for_each", "blocked_by", "kept_from", "added_by", "continued"}
    | {"yes", "cause", "when", "isolation"}
)
# A model, a provider or a user chose the names inside these fields, so they say nothing about the values.
_FREE_FIELDS = frozenset({"arguments", "fields", "inputs"})

# Each key with its reference, the longest key first.
_known: tuple[tuple[str, str], ...] = ()


def remember_secret(value: str, source: str = "") -> None:
    """Hide this key from now on. `source` says where it came from, such as a variable's name."""
    global _known
    value = value.strip()
    if len(value) >= _SHORTEST_KEY and not value.isdigit() and value not in dict(_known):
        # Sixteen bits tell a changed key from the old one, and are too few to give the key away.
        reference = f"{source}:{crc32(value.encode(errors='replace')) & 0xFFFF:04x}"
        _known = tuple(sorted([*_known, (value, reference)], key=lambda pair: -len(pair[0])))


def knows_keys() -> bool:
    return bool(_known)


def redact(text: str) -> str:
    for secret, _ in _known:
        text = text.replace(secret, HIDDEN)
    return text


def unfinished_key(text: str) -> int:
    """Give the place from which the end of `text` may be the start of a key, or else its length."""
    earliest = len(text)
    for secret, _ in _known:
        at = text.find(secret[0], max(0, len(text) - len(secret)))
        while at >= 0 and not secret.startswith(text[at:]):
            at = text.find(secret[0], at + 1)
        earliest = earliest if at < 0 else min(earliest, at)
    return earliest


def first_characters(text: str, count: int) -> str:
    """Give the start of a text, less any key that the cut would split: a part of one could not be hidden."""
    return text if len(text) <= count else text[: _key_across(text, count)[0]]


def last_characters(text: str, count: int) -> str:
    """Give the end of a text, less any key that the cut would split."""
    return text[_key_across(text, max(0, len(text) - count))[1] :]


def _key_across(text: str, place: int) -> tuple[int, int]:
    """Give the start and the end of the key that lies across this place, or else the place twice."""
    for secret, _ in _known:
        start = text.find(secret, max(0, place - len(secret) + 1), place + len(secret) - 1)
        if start >= 0:
            return start, start + len(secret)
    return place, place


def may_hold_key(line: str) -> bool:
    """Say quickly whether a line of JSON needs `hide_keys`."""
    return any(map(line.__contains__, _as_in_json(_known)))


@lru_cache(maxsize=1)
def _as_in_json(known: tuple[tuple[str, str], ...]) -> list[str]:
    return [json.dumps(secret, ensure_ascii=False)[1:-1] for secret, _ in known]


def hide_keys(fields: dict[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """Give an event's fields with their keys hidden, and a reference for each `[key hidden]` in them.

    The references stand beside the text and not in it, so that no model or file can forge one. A mark that
    was there already has an empty reference.
    """
    references: list[str] = []

    def hide(text: str, secrets: tuple[tuple[str, str], ...]) -> str:
        if not secrets:
            return text
        first, *others = text.split(secrets[0][0])
        pieces = [hide(first, secrets[1:])]
        for piece in others:
            references.append(secrets[0][1])
            pieces.append(hide(piece, secrets[1:]))
        return HIDDEN.join(pieces)

    return _rewritten(fields, lambda text: hide(text, ((HIDDEN, ""), *_known))), references


def fill_in_keys(fields: dict[str, Any], references: Iterable[str]) -> dict[str, Any]:
    """Reverse `hide_keys`. A key that this process lacks, or that has changed since, stays hidden."""
    secrets = {reference: secret for secret, reference in _known}
    waiting = iter(references)

    def fill_in(text: str) -> str:
        first, *others = text.split(HIDDEN)
        return first + "".join(secrets.get(next(waiting, ""), HIDDEN) + piece for piece in others)

    filled: dict[str, Any] = _rewritten(fields, fill_in)
    return filled


def _rewritten(value: Any, rewrite: Callable[[str], str], *, naming: bool = False, free: bool = False) -> Any:
    if isinstance(value, str):
        return value if naming else rewrite(value)
    if isinstance(value, list | tuple):
        return [_rewritten(each, rewrite, naming=naming, free=free) for each in value]
    if isinstance(value, dict):
        return {
            (rewrite(name) if free else name): _rewritten(
                each, rewrite, naming=not free and name in _NAMING_FIELDS, free=free or name in _FREE_FIELDS
            )
            for name, each in value.items()
        }
    return value
