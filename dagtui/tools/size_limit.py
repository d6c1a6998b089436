"""How much text a result may hold."""

from collections.abc import Iterable

from msgspec import Struct


class SizeLimit(Struct, frozen=True):
    """Text must fit both measures. `size` is in bytes of UTF-8, which follow a model's tokens closely."""

    characters: int
    size: int

    def fits(self, text: str) -> bool:
        return len(text) <= self.characters and len(_encoded(text)) <= self.size

    def minus(self, text: str) -> "SizeLimit":
        return SizeLimit(self.characters - len(text), self.size - len(_encoded(text)))

    def halved(self) -> "SizeLimit":
        return SizeLimit(max(self.characters // 2, 1), max(self.size // 2, 1))

    def head(self, text: str) -> str:
        return _encoded(text[: self.characters])[: self.size].decode(errors="ignore")

    def tail(self, text: str) -> str:
        return _encoded(text[-self.characters :])[-self.size :].decode(errors="ignore")

    def lines(self, lines: Iterable[str]) -> tuple[list[str], bool]:
        """Give the first lines that fit, and whether any was left over. The very first is cut to fit."""
        kept: list[str] = []
        left = self
        for line in lines:
            if not left.fits(line):
                return kept or [self.head(line)], True
            kept.append(line)
            left = left.minus(line + "\n")
        return kept, False


def _encoded(text: str) -> bytes:
    return text.encode(errors="replace")
