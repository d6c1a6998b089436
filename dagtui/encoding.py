"""Turning the bytes of a user's file into text, in whichever encoding it was saved."""

import io
import re
from codecs import BOM_UTF16_BE, BOM_UTF32_BE
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, TextIO

UTF8 = "utf-8"
_EXAMINED = 10_000_000
_SAMPLE = 100_000
_SAMPLE_OF_OUTPUT = 10_000
_LEAST_EVIDENCE = 4  # Fewer bytes may be one character of UTF-8 that was cut off.
# A few words fit several encodings about equally well. Korean and Western Windows then get the benefit.
_PREFERENCE = {"cp949": 3, "cp1252": 3}
_FEW_WORDS = 20
# The second byte of an East Asian character may be an ASCII letter or sign, or in GB18030 a digit.
_WORD = re.compile(rb"(?:[\x80-\xff]\d[\x80-\xff]\d|[@-\xff])+")
# A word in one of these has several bytes over 127 in a row. Lone ones are accents and signs, as in "5 µg".
_NOT_LATIN = ("cp949", "cp874", "tis-620", "cp1251", "koi8-r", "koi8-u", "cp1253", "cp1255", "cp1256")


def encoding_of(data: bytes) -> str | None:
    """Name the codec that reads `data`, or give None if it is binary.

    The codec reads a byte order mark as U+FEFF, so encoding the text again gives the same bytes.
    """
    if b"\0" not in data[:8192]:
        if _is_mostly_utf8(data):
            return UTF8
        data = _telling_part(data)
    import chardet

    guesses = chardet.detect_all(
        data,
        ignore_threshold=True,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        max_bytes=_SAMPLE,
        prefer_superset=True,
        compat_names=False,
        exclude_encodings=None if re.search(rb"[\x80-\xff]{2}", data) else _NOT_LATIN,
    )
    best = max(guesses, key=lambda guess: guess["confidence"] * _PREFERENCE.get(guess["encoding"] or "", 1))
    if (name := best["encoding"]) in ("utf-16", "utf-32"):
        return f"{name}-{'be' if data.startswith((BOM_UTF16_BE, BOM_UTF32_BE)) else 'le'}"
    return UTF8 if name in ("utf-8-sig", "ascii") else name


def decode(data: bytes, encoding: str | None = None) -> str:
    """Give the text without its byte order mark. Bytes that make no character become U+FFFD."""
    return data.decode(encoding or encoding_of(data) or UTF8, "replace").removeprefix("\ufeff")


def decode_exactly(data: bytes) -> str:
    """Do as `decode` does, for text that is acted on. Raises UnicodeDecodeError if any of it is damaged."""
    return data.decode(encoding_of(data) or UTF8).removeprefix("\ufeff")


def decode_output(data: bytes) -> str:
    """Give a program's output, where the lines of one file may be UTF-8 and those of another may not."""
    with suppress(UnicodeDecodeError):
        return data.decode()
    lines = data.splitlines(keepends=True)
    foreign = b"".join(line for line in lines if not _is_mostly_utf8(line))
    is_text = b"\0" not in foreign and sum(byte > 0x7F for byte in foreign) >= _LEAST_EVIDENCE
    encoding = (encoding_of(foreign[:_SAMPLE_OF_OUTPUT]) if is_text else None) or UTF8
    return "".join(line.decode(UTF8 if _is_mostly_utf8(line) else encoding, "replace") for line in lines)


def read_text(path: Path) -> str:
    """Give the text of a small file, with LF line ends."""
    return io.StringIO(decode(path.read_bytes()), newline=None).read()


def open_text(file: BinaryIO) -> TextIO | None:
    """Read a file of any size as `decode` would, with LF line ends, or give None if it is binary."""
    start = file.read(8192)
    if not (encoding := encoding_of(start if b"\0" in start else start + file.read(_EXAMINED))):
        return None
    file.seek(0)
    mark = "\ufeff".encode(encoding, "ignore")
    if file.read(len(mark)) != mark:
        file.seek(0)
    return io.TextIOWrapper(file, encoding, "replace")


def _telling_part(data: bytes) -> bytes:
    """Give the part of a text that says something about its encoding, which the rest would drown.

    A table may repeat two or three words in thousands of rows, and chardet takes so much text with so few
    characters for no East Asian language, so each word is then given once. It takes colour codes for binary.
    """
    lines = b"".join(line for line in data.splitlines(keepends=True) if not line.isascii())
    lines = lines[:_SAMPLE].replace(b"\x1b", b"")
    words = dict.fromkeys(word for word in _WORD.findall(lines) if not word.isascii())
    is_repetitive = len(words) <= _FEW_WORDS and lines.count(b"\n") > len(words)
    return b"".join(word + b" " for word in words) if is_repetitive else lines


def _is_mostly_utf8(data: bytes) -> bool:
    """A few bad bytes, as in a log that was cut off, do not make a file another encoding."""
    if data.isascii():
        return True
    text = data.decode(UTF8, "ignore")
    bad_bytes = len(data) - len(text.encode())
    return not bad_bytes or 3 * bad_bytes <= len(text) - len(text.encode("ascii", "ignore"))
