"""Word files, workbooks, slides and their kin as Markdown, with notes on what is left out."""

import re
from typing import TYPE_CHECKING

from dagtui.errors import DagtuiError
from dagtui.tools.documents import open_document, sheets, slides, word
from dagtui.tools.documents.formats import (
    COMPOUND_FILE,
    LARGEST_EXPANDED,
    LARGEST_EXPANDED_WORKBOOK,
    MOST_ELEMENTS,
    PROTECTED,
    RTF,
    SPLIT_IT,
    ZIP,
    Document,
    left_out,
)
from dagtui.tools.documents.package import Package

if TYPE_CHECKING:
    from anydoc import Format

_FORMAT_NOTES = {
    "doc": "Left out: pictures, text boxes, comments, headers and footers. Superscripts, hidden text and "
    "text that a tracked change deleted read as plain text. Saved as .docx, it would lose less.",
    "ppt": "Left out: pictures, comments, slide numbers and the columns of tables. Superscripts read as "
    "plain text. Saved as .pptx, it would lose less.",
    "xlsx": "Left out: hidden rows and columns, pictures, charts, comments and strike-through. A date with "
    "a Korean or Japanese weekday is given as a count of days. Saved as .xlsx, it would lose less.",
    "rtf": "Left out: pictures, comments, headers and footers. Superscripts read as plain text. Saved as "
    ".docx, it would lose less.",
    "epub": "Left out: pictures. Superscripts read as plain text.",
}
_HANGUL = (
    "Left out: pictures, equations, comments, headers and footers. Superscripts and struck text read as "
    "plain text."
)
_UNREAD_PARTS = {
    "comments": r"(xl|ppt)/(threadedC|c)omments.*",
    "charts and shapes": r"xl/drawings/drawing.*",
    "embedded charts or objects": r"Object \d+/styles\.xml",
}
_SPELL_OUT = {
    "docx": word.spell_out_word,
    "pptx": slides.spell_out_slides,
    "xlsx": sheets.spell_out_workbook,
    **dict.fromkeys(("odt", "odp", "ods"), open_document.spell_out_open_document),
}
# The text is read, not rendered, so C:\\temp would mislead. Code, equations and a table's \| are kept.
_ESCAPE = re.compile(
    r"(```.*?```|\$\$.*?\$\$|\$[^\s$][^\n$]*(?<![\s\\])\$)|\\([]\\[*_<>~#`$.+!)-])|(&)amp;", re.S
)


def read_office_file(data: bytes) -> Document:
    if data.startswith(RTF):
        document = Document(_markdown(data, "rtf"), (_FORMAT_NOTES["rtf"],))
    else:
        document = _read_package(data) if data.startswith(ZIP) else _read_compound_file(data)
    if not document.text:
        raise DagtuiError("holds no text.", " ".join(document.notes))
    return document


def _read_package(data: bytes) -> Document:
    package = Package(data)
    if not package.names(r"\[Content_Types\]\.xml|mimetype|word/document\.xml"):
        raise _unknown("a binary ZIP archive")
    is_workbook = bool(package.names(r"xl/workbook\.\w+")) or package.holds("mimetype", b"spreadsheet")
    package.require_at_most(LARGEST_EXPANDED_WORKBOOK if is_workbook else LARGEST_EXPANDED)
    if package.holds("mimetype", b"hwp"):
        return _read_hangul(data)
    missing = package.media() + [what for what, names in _UNREAD_PARTS.items() if package.names(names)]
    if is_workbook and sheets.is_large(package):
        return Document(sheets.stored_values(data), (sheets.UNFORMATTED, *left_out(missing)))
    package.require_elements_at_most(MOST_ELEMENTS)
    if not (format_name := _format_of(data)):
        raise _unknown("a binary ZIP archive")
    if package.holds("META-INF/manifest.xml", b"encryption-data"):
        raise DagtuiError(PROTECTED)
    notes = _SPELL_OUT[format_name](package) if format_name in _SPELL_OUT else []
    if format_name == "epub":
        notes = [_FORMAT_NOTES["epub"]]
    if package.names(r"xl/workbook\.bin"):
        notes, missing = [_FORMAT_NOTES["xlsx"]], []
    text = _markdown(package.to_bytes(), format_name)
    return Document(
        sheets.with_sheet_names(text, data) if is_workbook else text, (*notes, *left_out(missing))
    )


def _read_compound_file(data: bytes) -> Document:
    if not data.startswith(COMPOUND_FILE):
        raise ValueError("its contents are not of that format.")
    if "EncryptedPackage".encode("utf-16-le") in data:
        raise DagtuiError(PROTECTED)
    if not (format_name := _format_of(data)):
        if b"HWP Document File" in data:
            return _read_hangul(data)
        raise _unknown("a binary file")
    text = _markdown(data, format_name)
    # anydoc calls every Excel format xlsx.
    text = sheets.with_sheet_names(text, data) if format_name == "xlsx" else text
    return Document(text, (_FORMAT_NOTES[format_name],))


def _read_hangul(data: bytes) -> Document:
    from hwpx import HwpxDocument

    return Document(HwpxDocument.open(data).text.markdown(list_labels=True, notes=True).strip(), (_HANGUL,))


def _format_of(data: bytes) -> "Format | None":
    import anydoc  # It is slow to load, and a large workbook does without it.

    return anydoc.format_from_bytes(data)


def _markdown(data: bytes, format_name: "Format") -> str:
    import anydoc

    try:
        markdown = anydoc.to_markdown_bytes(data, format_name).strip()
    except anydoc.EncryptedError:
        raise DagtuiError(PROTECTED) from None
    except anydoc.ResourceLimitError as error:
        raise DagtuiError(f"is too large to read ({error}).", SPLIT_IT) from None
    if "\\" not in markdown and "&" not in markdown:
        return markdown
    return _ESCAPE.sub(lambda found: found[found.lastindex or 0], markdown)


def _unknown(what: str) -> DagtuiError:
    return DagtuiError(
        f"is {what}, and not a document that can be read.", "Inspect or convert it with a command."
    )
