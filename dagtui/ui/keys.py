"""Key names: mapping Korean keys to Latin ones, reading the user's keymap, and writing keys for display."""

import re
import string
from collections.abc import Collection, Mapping

from textual.binding import Binding
from textual.keys import Keys, _character_to_key, format_key

from dagtui.ui.actions import UNBOUND

# The standard two-set Korean layout, key for key.
_LATIN = dict(
    zip("ㅂㅈㄷㄱㅅㅛㅕㅑㅐㅔㅁㄴㅇㄹㅎㅗㅓㅏㅣㅋㅌㅊㅍㅠㅜㅡ", "qwertyuiopasdfghjklzxcvbnm", strict=True)
)
_MODIFIERS = {"alt", "ctrl", "shift", "super", "meta"}
_NAMED = {key.value for key in Keys}
_PUNCTUATION = {_character_to_key(character) for character in string.punctuation}
_SHORT = {"enter": "⏎", "escape": "esc", "pageup": "pgup", "pagedown": "pgdn"}
_LONG = {short: name for name, short in _SHORT.items()}


def to_latin_key(key: str) -> str:
    """Give the key that a Korean layout sent as `key`: ctrl+c for ctrl+ㅊ."""
    return key[:-1] + _LATIN[key[-1]] if key[-1:] in _LATIN else key


def read_keymap(wanted: Mapping[str, str], actions: Collection[str]) -> tuple[dict[str, str], list[str]]:
    """Give the usable part of `[keys]`, and a message for each entry that is not."""
    from difflib import get_close_matches

    keymap, faults = {}, []
    for action, text in wanted.items():
        keys = [_spelled(key.strip()) for key in re.split(r"(?<=.),(?=.)", text)]
        if action not in actions:
            nearest = get_close_matches(action, actions, n=1)
            cure = f"Did you mean {nearest[0]}?" if nearest else "The help lists the names."
            faults.append(f"[keys] names an unknown action, {action}. {cure}")
        elif not all(map(_is_key, keys)):
            faults.append(f'[keys] gives {action} an unknown key, "{text}". Write one like "ctrl+r" or "f2".')
        else:
            keymap[action] = ",".join(keys)
    return keymap, faults


def key_label(binding: Binding, keymap: Mapping[str, str], *, every: bool = False) -> str:
    """Write a binding's first key, or `every` one, as the user has it: ^r, ⏎, f1."""
    keys = keymap.get(binding.id or "", binding.key).split(",")
    return " ".join(_label(key) for key in (keys if every else keys[:1]) if not key.startswith(UNBOUND))


def _label(key: str) -> str:
    *modifiers, name = key.split("+") if len(key) > 1 else [key]
    name = _SHORT.get(name) or format_key(name)
    return f"^{name}" if modifiers == ["ctrl"] else "+".join([*modifiers, name])


def _spelled(key: str) -> str:
    if len(key) <= 1:
        return "comma" if key == "," else key
    *modifiers, name = re.split(r" *[+-] *(?=.)", key.lower())
    return "+".join([*sorted(modifiers), _LONG.get(name, name)])


def _is_key(key: str) -> bool:
    *modifiers, name = key.split("+") if len(key) > 1 else [key]
    known = len(name) == 1 or name in _NAMED or name in _PUNCTUATION
    return known and _MODIFIERS.issuperset(modifiers)
