"""Finding the JSON objects in a response: server-sent events, one object a line, or one document.

The content type is not consulted, since servers mislabel streams, or send a document in place of one.
"""

import json
import re
from collections.abc import Iterator
from typing import Any

from dagtui.models.transport.errors import StreamBroken
from dagtui.redaction import redact
from dagtui.text import one_line

LARGEST_OBJECT = 64_000_000  # bytes

_LINE_END = re.compile(rb"\r\n?|\n")
_LINES_WITHOUT_DATA = (b":", b"event:", b"id:", b"retry:")
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"


class ObjectSplitter:
    """Takes a response's bytes in pieces of any size. `done` says that the stream announced its end."""

    def __init__(self) -> None:
        self.done = False
        self._line = bytearray()
        self._object = bytearray()  # the lines so far of an object that spans several

    def feed(self, piece: bytes) -> Iterator[dict[str, Any]]:
        *ended, rest = _LINE_END.split(piece)
        for line in ended:
            self._line += line
            if (found := self._end_line()) is not None:
                yield found
        self._line += rest
        if len(self._line) + len(self._object) > LARGEST_OBJECT:
            raise StreamBroken(f"one piece of it was larger than {LARGEST_OBJECT // 10**6} MB.")

    def finish(self) -> Iterator[dict[str, Any]]:
        """Give the object on a last line that has no line end, and refuse whatever else is left."""
        yield from self.feed(b"\n")
        if self._object:
            text = one_line(redact(self._object[:10_000].decode(errors="replace")), 200)
            raise StreamBroken(f"the server sent something other than a JSON object: {text}")

    def _end_line(self) -> dict[str, Any] | None:
        line = bytes(self._line).removeprefix(_BYTE_ORDER_MARK)
        self._line.clear()
        if self.done or line.startswith(_LINES_WITHOUT_DATA):
            return None
        data = line.removeprefix(b"data:").strip()
        if data == b"[DONE]":
            self.done = True
            return None
        if line.startswith(b"error:"):  # This is how older versions of llama.cpp fail in mid-stream.
            data = b'{"error":%b}' % data.removeprefix(b"error:")
        self._object += data
        if not data.endswith(b"}"):
            return None
        try:
            found: dict[str, Any] = json.loads(self._object.decode(errors="replace"))
        except (ValueError, RecursionError):
            return None
        self._object.clear()
        return found
