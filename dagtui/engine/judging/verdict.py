"""Reading the analyzer's verdict from what models really send."""

import math
import re
from collections.abc import Mapping

from msgspec import Struct

from dagtui.plan.aliases import means_nothing

_YES = frozenset({"true", "yes", "achieved", "1", "예", "네", "달성"})
_WORDS_OF_CONFIDENCE = {"high": 0.9, "medium": 0.6, "low": 0.3}
_NUMBER_AND_SCALE = re.compile(
    r"""['"]?(?P<number>-?\d*[.,]?\d+(?:e-?\d+)?)\s*"""
    r"(?:(?P<percent>%|percent|퍼센트)|(?:/|(?:out )?of)\s*(?P<scale>\d*\.?\d+))?"
)
_FIELD = r"""\b{}\b["'*\s]*[:=][*\s]*(?:"((?:[^"\\]|\\.)*)"?|([^\n,}}]*))"""


class Verdict(Struct, frozen=True):
    achieved: bool
    confidence: float
    reasoning: str
    final_answer: str = ""
    next: str = ""


UNREADABLE = Verdict(False, 0.0, "Could not parse analysis response")


def read_verdict(data: object) -> Verdict | None:
    if not isinstance(data, Mapping):
        return None
    fields = {re.sub(r"[\W_]", "", str(key).lower()): value for key, value in data.items()}
    achieved = fields.get("achieved", fields.get("goalachieved"))
    if achieved is None or isinstance(achieved, Mapping):
        return next(filter(None, map(read_verdict, data.values())), None)
    advice = _text(fields.get("next"))
    return Verdict(
        str(achieved).strip(" .*'").lower() in _YES,
        _confidence(fields.get("confidence")),
        _text(fields.get("reasoning")),
        _text(fields.get("finalanswer")),
        "" if means_nothing(advice.rstrip(".")) or advice == "False" else advice,
    )


def pick_verdict(broken: str) -> Verdict:
    """Pick the fields out of a reply that is not JSON."""
    fields = {}
    for name in ("achieved", "confidence", "reasoning", "final_answer", "next"):
        if found := re.search(_FIELD.format(name), broken, re.IGNORECASE):
            fields[name] = (found[1] or found[2] or "").replace("\\n", "\n").replace('\\"', '"')
    if word := re.match(r"\W*(true|false|yes|no)\b", fields.get("achieved", ""), re.IGNORECASE):
        return read_verdict(fields | {"achieved": word[1]}) or UNREADABLE
    return UNREADABLE


def _confidence(value: object) -> float:
    """Read a share from 0 to 1, a percentage, a mark such as "3/10" or "7 out of 10", or a word."""
    text = str(value).strip().lower()
    if not (found := _NUMBER_AND_SCALE.match(text)):
        return _WORDS_OF_CONFIDENCE.get(text, 0.0)
    number = float(found["number"].replace(",", "."))
    if found["scale"]:
        scale = float(found["scale"]) or math.inf
    elif found["percent"] or number > 10:
        scale = 100
    else:
        scale = 10 if number >= 2 else 1  # A bare 7 is a mark out of ten, and 1.2 is an overstated share.
    return min(1.0, max(0.0, number / scale)) if math.isfinite(number) else 0.0


def _text(value: object) -> str:
    if isinstance(value, list):
        return "\n".join(map(str, value))
    return "" if value is None else str(value).strip()
