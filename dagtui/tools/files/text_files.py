"""Which files may be changed as text, and how a change keeps their encoding. There is no I/O here."""

from msgspec import Struct

from dagtui.encoding import UTF8, encoding_of
from dagtui.errors import DagtuiError
from dagtui.tools.documents.formats import is_document, is_named_as_binary, kind_named_by

_WAYS_TO_MAKE = {
    "a PDF": "write Markdown or HTML and convert it (pandoc, or soffice --headless --convert-to pdf), or use "
    "Python's reportlab",
    "a Word file": "write Markdown and convert it (pandoc in.md -o out.docx), or use Python's python-docx",
    "a spreadsheet": "write a .csv, which spreadsheets open, or use Python's openpyxl",
    "a presentation": "write Markdown and convert it (pandoc in.md -o out.pptx), or use Python's python-pptx",
}


class TextFile(Struct, frozen=True):
    """A file's contents as UTF-8, which is what edits work on, and the encoding that it is stored in."""

    name: str
    utf8: bytes
    encoding: str

    @classmethod
    def of(cls, stored: bytes | None, name: str) -> "TextFile":
        """Refuse what is not text, or is new and has a name that promises something else."""
        kind = kind_named_by(name)
        is_misnamed = not stored and is_named_as_binary(name)
        encoding = None if is_misnamed or is_document(name, stored or b"") else encoding_of(stored or b"")
        if encoding is None:
            way = _WAYS_TO_MAKE.get(kind or "", "use a program or library that writes that format")
            raise DagtuiError(
                f"{name} is {kind or 'a binary file'}, which cannot be written as text.",
                f"To make or change a real one with run_command, {way}.",
            )
        if not stored or encoding == UTF8:
            return cls(name, stored or b"", UTF8)
        text = stored.decode(encoding, "replace")
        if text.encode(encoding, "replace") != stored:
            raise DagtuiError(
                f"{name} has bytes that would not survive being saved as {encoding} again.", "Use a command."
            )
        return cls(name, text.encode(), encoding)

    def encoded(self, utf8: bytes) -> bytes:
        """Give new contents in this file's encoding."""
        if self.encoding == UTF8:
            return utf8
        try:
            return utf8.decode().encode(self.encoding)
        except UnicodeEncodeError as error:
            character = f"{error.object[error.start]} (U+{ord(error.object[error.start]):04X})"
            raise DagtuiError(
                f"{self.name} is saved as {self.encoding}, which has no {character}.",
                f"Do without it, or first convert the file with iconv -f {self.encoding} -t utf-8.",
            ) from None
