"""Which files are documents, what reading one gives, and the limits. There is no I/O here."""

from pathlib import PurePath
from typing import NamedTuple

LARGEST_FILE = 100_000_000
LARGEST_EXPANDED = 40_000_000
LARGEST_EXPANDED_WORKBOOK = 250_000_000
MOST_ELEMENTS = 2_000_000  # in one part. anydoc has this limit too, but takes seconds to reach it.
MOST_MEMORY = 1_000_000_000
MOST_SECONDS = 60

SPLIT_IT = "Split it, or extract a part with a command."
PROTECTED = "is protected by a password."  # It follows the file's name.


PDF, RTF, ZIP, COMPOUND_FILE = b"%PDF-", b"{\\rtf", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_KINDS = {
    "a PDF": ".pdf",
    "a Word file": ".docx .docm .dotx .doc",
    "a spreadsheet": ".xlsx .xlsm .xlsb .xltx .xls .ods",
    "a presentation": ".pptx .pptm .ppsx .ppt .odp",
    "an OpenDocument text": ".odt",
    "a Hangul (HWP) document": ".hwpx .hwp",
    "an e-book": ".epub",
}
_KIND_OF_SUFFIX = {suffix: kind for kind, suffixes in _KINDS.items() for suffix in suffixes.split()}
# Many programs export HTML or tab-separated text under these names.
_OFTEN_TEXT = (".xls", ".doc")
BINARY_SUFFIXES = frozenset(
    ".png .jpg .jpeg .gif .webp .ico .bmp .tiff .zip .gz .7z .tar .jar .mp3 .mp4 .wav .ttf .woff2 .sqlite "  # noqa: SIM905
    ".parquet".split()
)


class Document(NamedTuple):
    """A document as text. `notes` are sentences that name what the text leaves out."""

    text: str
    notes: tuple[str, ...] = ()


def kind_named_by(name: str) -> str | None:
    """Give the kind of document that a file's name promises, such as "a PDF"."""
    return _KIND_OF_SUFFIX.get(PurePath(name).suffix.lower())


def is_named_as_binary(name: str) -> bool:
    """Say whether text under this name would be a file that no program opens."""
    return bool(kind_named_by(name)) or PurePath(name).suffix.lower() in BINARY_SUFFIXES


def is_document(name: str, start: bytes) -> bool:
    """Say whether a file that begins with `start` is for the document reader, whatever it is called."""
    if start.startswith((PDF, RTF, ZIP, COMPOUND_FILE)):
        return True
    return bool(start and kind_named_by(name)) and not name.lower().endswith(_OFTEN_TEXT)


def left_out(things: list[str]) -> list[str]:
    """Give the note that names `things`, or no note if there are none."""
    return [f"Left out: {'; '.join(things)}."] if things else []
