"""A file's contents as a compressed difference from other contents. There is no I/O here."""

import struct
import zlib

from msgspec import Struct

_HEADER = struct.Struct(">32sQQ")
_NO_BASE = bytes(32)
_BLOCK = 1 << 16


class Delta(Struct, frozen=True):
    """The contents are those with the digest `base`, with `middle` in place of all but their two ends.

    `head` and `tail` are the lengths of those ends. With no `base`, the middle is everything.
    """

    middle: bytes
    base: str | None = None
    head: int = 0
    tail: int = 0

    @classmethod
    def between(cls, old: bytes, new: bytes, base: str) -> "Delta":
        head = _common_start(old, new)
        tail = _common_start(old[head:][::-1], new[head:][::-1])
        return cls(new[head : len(new) - tail], base, head, tail) if head or tail else cls(new)

    @classmethod
    def decode(cls, data: bytes) -> "Delta":
        """Raises ValueError if the data is damaged."""
        try:
            base, head, tail = _HEADER.unpack_from(data)
            middle = zlib.decompress(data[_HEADER.size :])
        except (struct.error, zlib.error) as error:
            raise ValueError(error) from None
        return cls(middle, None if base == _NO_BASE else base.hex(), head, tail)

    def encode(self) -> bytes:
        base = bytes.fromhex(self.base) if self.base else _NO_BASE
        return _HEADER.pack(base, self.head, self.tail) + zlib.compress(self.middle, 1)

    def apply(self, contents: bytearray) -> None:
        contents[self.head : len(contents) - self.tail] = self.middle


def _common_start(one: bytes, other: bytes) -> int:
    """Compare whole blocks, and ever smaller ones where they differ."""
    same, step, most = 0, _BLOCK, min(len(one), len(other))
    while step:
        if same + step <= most and one[same : same + step] == other[same : same + step]:
            same += step
        else:
            step //= 2
    return same
