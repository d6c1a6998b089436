"""Files of TOML or JSON that people write. A fault is reported with its place and, where known, its cause."""

import json
import re
import tomllib
import unicodedata
from collections import Counter
from pathlib import Path
from typing import Any

from dagtui.encoding import decode_exactly
from dagtui.errors import UsageError
from dagtui.text import one_line

MAX_FILE_BYTES = 5 * 1024 * 1024
MAX_KEY_PARTS = 100

_KEY_PART = r"""(?:[A-Za-z0-9_-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')"""
_LONG_KEY = rf"(?:{_KEY_PART}[ \t]*+\.[ \t]*+){{{MAX_KEY_PARTS}}}"
_MULTILINE_STRING = r'''"""(?:[^"\\]|\\[\s\S]|"(?!""))*+(?:"{3,5})?|\'\'\'(?:[^']|'(?!''))*+(?:'{3,5})?'''
# Strings and comments are matched whole, so that the dots in them are passed over.
_TOML_TOKEN = rf"{_MULTILINE_STRING}|(?P<long_key>{_LONG_KEY})|(?:{_KEY_PART}[ \t]*+\.?[ \t]*+)|[#\"'].*"
_PLACE = r"line (\d+),? column (\d+)"
_YAML_LINE = r"(?:---|- .*|[\w-]+:(?:\s.*)?)"


class WrittenFloat(float):
    """A number that remembers how it was written, for where it is wanted as text."""

    def __init__(self, written: str) -> None:
        self.written = written


def load_document(path: Path, kind: str) -> Any:
    """Give the contents of a file, which errors call a `kind`, such as "plan file"."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise UsageError(f"Cannot read the {kind} {path}: {error.strerror}.", "Check the path.") from error
    name = f"The {kind} {path}"
    if len(content) > MAX_FILE_BYTES:
        raise UsageError(f"{name} is over the limit of 5 MB.", "Split it, or use for_each.")
    try:
        text = decode_exactly(content)
    except UnicodeDecodeError as error:
        raise UsageError(f"{name} is not text, or has damaged characters.", "Save it as UTF-8.") from error
    suffix = path.suffix.lower()
    # A pipe has no suffix to go by.
    is_json = suffix == ".json" or (suffix != ".toml" and "".join(text[:200].split()).startswith(("{", "[{")))
    return parse_document(text, name, is_json=is_json, exact=True)


def parse_document(text: str, name: str, *, is_json: bool, exact: bool = False) -> Any:
    """Parse the text of the file that errors call `name`.

    With `exact`, JSON may not repeat a key, and each fraction is a `WrittenFloat`.
    """
    number = WrittenFloat if exact else float
    try:
        if is_json:
            return json.loads(text, object_pairs_hook=_without_repeats if exact else None, parse_float=number)
        _refuse_long_keys(text)
        return tomllib.loads(text, parse_float=number)
    except (ValueError, RecursionError) as error:
        reason = "it is nested too deeply" if isinstance(error, RecursionError) else str(error)
        raise UsageError(
            f"{name} is not valid {'JSON' if is_json else 'TOML'}: {reason}.", _cure(text, reason)
        ) from error


def _refuse_long_keys(text: str) -> None:
    """tomllib's time and memory grow with the square of the number of parts in a dotted key."""
    if all(line.count(".") < MAX_KEY_PARTS for line in text.split("\n")):
        return
    for token in re.finditer(_TOML_TOKEN, text):
        if token["long_key"]:
            line = text.count("\n", 0, token.start()) + 1
            raise ValueError(f"the key on line {line} is over the limit of {MAX_KEY_PARTS} dotted parts")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Refuse a repeated key. The JSON parser would keep only the last, and could silently lose an edge."""
    table = dict(pairs)
    if len(table) < len(pairs):
        ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f'the key "{one_line(key, 80)}" appears twice in one object')
    return table


def _cure(text: str, reason: str) -> str:
    """Say what to do. The usual causes come from pasting, and some of them cannot be seen."""
    lines = text.split("\n")
    place = re.search(_PLACE, reason)
    line = lines[int(place[1]) - 1] if place and int(place[1]) <= len(lines) else ""
    character = line[int(place[2]) - 1 :][:1] if place else ""
    if line.lstrip().startswith(("```", "~~~")) or text.lstrip().startswith("```"):
        return "The text is inside a Markdown code fence. Remove the lines that begin with ```."
    if character and not character.isascii() and not character.isalnum():
        named = f"U+{ord(character):04X} {unicodedata.name(character, 'a control character').lower()}"
        plain = "quotation mark" if "quotation" in named else "space" if character.isspace() else None
        mend = f"Replace each one with a plain {plain}." if plain else "Remove it, or type it again in ASCII."
        return f"The character there is {named}, as text from a web page or a word processor has. {mend}"
    first = next((each.strip() for each in lines if each.strip() and not each.lstrip().startswith("#")), "")
    if re.fullmatch(_YAML_LINE, first):
        return 'It looks like YAML. Write TOML (.toml) or JSON (.json): `id: tests` becomes `id = "tests"`.'
    if "key part" in reason or (character.isalnum() and not character.isascii()):
        return 'Mend the file there. A name in Korean or with spaces needs quotes, as in [agents."검토"].'
    return "Mend the file at that place."
