"""Explaining why text that looks like a passage of a file is not in it. There is no I/O here."""

import unicodedata

from dagtui.redaction import HIDDEN

_MOST_NAMED = 4
# Each character that is easily taken for another, with that other. The invisible ones stand for nothing.
_TAKEN_FOR = {
    **dict.fromkeys("\u00a0\u2002\u2003\u2007\u2008\u2009\u200a\u202f\u205f\u3000", " "),
    **dict.fromkeys("\u00ad\u200b\u200c\u200d\u200e\u200f\u2060\ufe0f\ufeff", ""),
    **dict.fromkeys("\u2018\u2019\u02bc\u2032", "'"),
    **dict.fromkeys("\u201c\u201d\u2033", '"'),
    **dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2212", "-"),
    **{chr(code + 0xFEE0): chr(code) for code in range(ord("!"), ord("~") + 1)},  # the fullwidth forms
    "\u2026": "...",
    "\t": " ",
}


def unseen_difference(text: str, old: str) -> str:
    """Say how `old` differs from a passage of `text` that looks the same, or give "" if there is none."""
    if HIDDEN in old and HIDDEN not in text:
        return f"{HIDDEN} stands for a key that you were not shown. Quote only the text before or after it."
    plain_text, plain_old = _plain(text), _plain(old)
    if not plain_old.strip() or (start := plain_text.find(plain_old)) < 0:
        return ""
    first = plain_text.count("\n", 0, start)
    passage = "\n".join(text.removeprefix("\ufeff").split("\n")[first : first + old.count("\n") + 1])
    differences = [
        f"{holder} has {names}"
        for holder, names in (("the file", _only_in(passage, old)), ("old", _only_in(old, passage)))
        if names
    ]
    if not differences and unicodedata.normalize("NFC", old) in unicodedata.normalize("NFC", passage):
        form = "composed (NFC)" if unicodedata.is_normalized("NFC", passage) else "decomposed (NFD)"
        differences = [f"the file stores its letters {form}, and old does not"]
    if not differences:
        return ""
    return f"Line {first + 1} only looks the same: {', and '.join(differences)}."


def _plain(text: str) -> str:
    """Replace the look-alikes. A tab may stand for any number of spaces, so those are left out."""
    for character in _TAKEN_FOR.keys() & set(text):
        text = text.replace(character, _TAKEN_FOR[character])
    return unicodedata.normalize("NFC", text).replace(" ", "")


def _only_in(one: str, other: str) -> str:
    """Name the look-alikes of which `one` has more than `other`."""
    extra = sorted(each for each in _TAKEN_FOR.keys() & set(one) if one.count(each) > other.count(each))
    return ", ".join(
        f"U+{ord(each):04X} ({unicodedata.name(each, 'tab').lower()})" for each in extra[:_MOST_NAMED]
    )
