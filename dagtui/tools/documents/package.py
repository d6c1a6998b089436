"""The ZIP archive of XML parts that Word, Excel, PowerPoint, OpenDocument and HWPX files all are."""

import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from dagtui.errors import DagtuiError
from dagtui.figures import counted
from dagtui.tools.documents.formats import SPLIT_IT

# Text is in none of these, so they are never expanded.
_NOT_TEXT = {
    "picture": re.compile(r"(?:\w+/media|Pictures|BinData)/[^/]+"),
    "embedded file": re.compile(r"\w+/embeddings/[^/]+"),
}


class Package:
    """An archive whose parts can be changed in memory."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        self._archive = zipfile.ZipFile(io.BytesIO(data))
        self._changed: dict[str, bytes] = {}
        sizes = {part.filename: part.file_size for part in self._archive.infolist()}
        self._sizes = {name: size for name, size in sizes.items() if not _is_media(name)}
        self._media = sizes.keys() - self._sizes.keys()

    @property
    def expanded_size(self) -> int:
        return sum(self._sizes.values())

    @property
    def largest_part(self) -> int:
        return max(self._sizes.values())

    def require_at_most(self, limit: int) -> None:
        if self.expanded_size > limit:
            raise DagtuiError(
                f"expands to {self.expanded_size / 10**6:,.0f} MB, and the limit is {limit // 10**6} MB.",
                SPLIT_IT,
            )

    def require_elements_at_most(self, limit: int) -> None:
        for name, size in self._sizes.items():
            if name.endswith(".xml") and size > limit * len("<a/>"):
                part = self.read(name)
                if (count := part.count(b"<") - part.count(b"</")) > limit:
                    raise DagtuiError(f"has {count:,} XML elements, and the limit is {limit:,}.", SPLIT_IT)

    def names(self, pattern: str) -> list[str]:
        return sorted(name for name in self._sizes if re.fullmatch(pattern, name))

    def read(self, name: str) -> bytes:
        """Give a part, or nothing if there is none. No more is expanded than the archive declared."""
        if name in self._changed or name not in self._sizes:
            return self._changed.get(name, b"")
        with self._archive.open(name) as part:
            return part.read(self._sizes[name])

    def holds(self, name: str, pattern: bytes) -> bool:
        """Search a part's bytes, which is many times faster than parsing it."""
        return re.search(pattern, self.read(name)) is not None

    def parse(self, name: str) -> Any:
        from lxml import etree

        parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
        return etree.fromstring(self.read(name) or b"<none/>", parser)

    @contextmanager
    def editing(self, name: str) -> Iterator[Any]:
        from lxml import etree

        yield (root := self.parse(name))
        self._changed[name] = etree.tostring(root, encoding="utf-8")

    def media(self) -> list[str]:
        """Name what the archive holds besides text."""
        counts = {
            what: sum(map(bool, map(names.fullmatch, self._media))) for what, names in _NOT_TEXT.items()
        }
        return [counted(count, what) for what, count in counts.items() if count]

    def to_bytes(self) -> bytes:
        if not self._changed and not self._media:
            return self._data
        with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
            for name in self._sizes:
                archive.writestr(name, self.read(name))
            for name in self._media:
                archive.writestr(name, b"")
        return file.getvalue()


def _is_media(name: str) -> bool:
    return any(names.fullmatch(name) for names in _NOT_TEXT.values())
