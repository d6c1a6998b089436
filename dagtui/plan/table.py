"""One table of a plan file, whose values are read by kind. Whatever is wrong is noted as a fault."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from dagtui.plan.aliases import normalize_key, scalar_text
from dagtui.plan.model import Fault
from dagtui.plan.validate import quoted

NOT_TEXT = re.compile(r"[\x00\ud800-\udfff]")


class Table:
    """`owner` names the table in each fault, as in 'Step "tests"'. `cure` answers an unknown key."""

    def __init__(
        self,
        written: Mapping[str, Any],
        spellings: Mapping[str, str],
        owner: str,
        faults: list[Fault],
        cure: Callable[[str], str],
    ) -> None:
        self.owner = owner
        self._faults = faults
        self._values: dict[str, list[Any]] = {}
        for key, value in written.items():
            if (name := spellings.get(normalize_key(key))) is None:
                self.fault("UNKNOWN_KEY", f"has the unknown key {quoted(key)}. {cure(key)}")
            elif value is not None:
                self._values.setdefault(name, []).append(value)

    def fault(self, code: str, predicate: str) -> None:
        self._faults.append(Fault(code, f"{self.owner} {predicate}"))

    def values(self, key: str) -> Sequence[Any]:
        """Give the key's value under each of its spellings."""
        return self._values.get(key, ())

    def value(self, key: str) -> Any:
        first, *others = self.values(key) or [None]
        if any(other != first for other in others):
            self._given_twice(key)
        return first

    def members(self, key: str) -> list[Any]:
        """Give the members of a list, which may be written as its only member."""
        return [
            each for value in self.values(key) for each in (value if isinstance(value, list) else [value])
        ]

    def text(self, key: str, *, if_wrong: str | None = None) -> str | None:
        if key not in self._values:
            return None
        texts = [scalar_text(value) for value in self.values(key)]
        if any(text is None or NOT_TEXT.search(text) for text in texts):
            self.fault("BAD_VALUE", f"has a value for {key} that is not text. Write one string.")
            return if_wrong
        if len(set(texts)) > 1:
            self._given_twice(key)
        return next((text for text in texts if text and text.strip()), None)

    def texts(self, key: str) -> tuple[str, ...] | None:
        """Give a list of strings. An empty list is not the same as none."""
        if key not in self._values:
            return None
        texts = [scalar_text(value) for value in self.members(key)]
        if any(text is None or NOT_TEXT.search(text) for text in texts):
            self.fault(
                "BAD_VALUE", f"has a value for {key} that is not text. Write a string, or a list of them."
            )
            return None
        return tuple(text for text in texts if text and text.strip())

    def flag(self, key: str) -> bool | None:
        values = {str(value).lower() for value in self.values(key)}
        if len(values) > 1 or not values <= {"true", "false"}:
            self._wrong(key, "true or false, once")
        return values == {"true"} if values else None

    def choice(self, key: str, choices: Sequence[str]) -> Any:
        if (value := self.value(key)) is None:
            return None
        if (chosen := str(value).strip().lower()) not in choices:
            self._wrong(key, f"{', '.join(map(quoted, choices[:-1]))} or {quoted(choices[-1])}")
            return None
        return chosen

    def number(self, key: str, is_allowed: Callable[[float], bool], expected: str) -> float | None:
        if (value := self.value(key)) is None:
            return None
        try:
            if is_allowed(number := float(scalar_text(value) or "")):
                return number
        except ValueError:
            pass
        self._wrong(key, expected)
        return None

    def _wrong(self, key: str, expected: str) -> None:
        self.fault("BAD_VALUE", f"has a wrong value for {key}. Write {expected}.")

    def _given_twice(self, key: str) -> None:
        self.fault("BAD_VALUE", f"gives its {key} twice, under two spellings. Keep one.")
