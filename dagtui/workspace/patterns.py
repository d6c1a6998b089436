"""What a glob may mean beyond Python's reading of it. There is no I/O here."""

import re
import unicodedata
from itertools import product

MOST_CHOICES = 100

_CHOICE = re.compile(r"\{([^{}]*)\}")


def brace_choices(pattern: str) -> tuple[str, ...]:
    """Expand `*.{csv,tsv}`. It stops once there are more than `MOST_CHOICES`."""
    ahead = [pattern]
    done: list[str] = []
    while ahead and len(done) <= MOST_CHOICES:
        if choice := _CHOICE.search(text := ahead.pop()):
            ahead += [text[: choice.start()] + each + text[choice.end() :] for each in choice[1].split(",")]
        else:
            done.append(text)
    return tuple(done)


def readings(pattern: str) -> set[str]:
    """Give globs for Python that together match all that a user may have meant by this one.

    Braces may be choices or part of a name, and so may brackets. Each name may be stored composed or, as
    macOS does, decomposed.
    """
    choices = brace_choices(pattern)
    if len(choices) > MOST_CHOICES:
        choices = (_CHOICE.sub("*", pattern),)
    return {
        "/".join(parts)
        for choice in {pattern, *choices}
        for parts in product(*map(_spellings, choice.split("/")))
    }


def _spellings(part: str) -> set[str]:
    forms = {part, unicodedata.normalize("NFC", part), unicodedata.normalize("NFD", part)}
    return forms | {form.replace("[", "[[]") for form in forms}
