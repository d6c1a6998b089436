"""A PDF's text, form fields and comments, page by page, as PDFium gives them."""

import ctypes
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import groupby
from typing import Any

import pypdfium2
from pypdfium2 import raw

from dagtui.errors import DagtuiError
from dagtui.tools.documents.formats import PROTECTED, Document, left_out
from dagtui.tools.documents.scripts import script

_RANGES_NAMED = 12
# A number with the character before it. PDFium takes the step back to the baseline for a new line.
_NUMBER = re.compile(r"(\S(?:[-−]?\d++)+)(\r\n(?=[ .,;)]))?")
_LEAST_SHIFT = 0.9  # points
_NOT_TEXT = {
    raw.FPDF_PAGEOBJ_IMAGE: "pictures",
    raw.FPDF_PAGEOBJ_PATH: "drawn lines, such as charts, strike-through and the borders that show a table's "
    "empty cells",
}
_ADDED_BY_READERS = {raw.FPDF_ANNOT_STRIKEOUT: "Struck out", raw.FPDF_ANNOT_HIGHLIGHT: "Highlighted"}


def read_pdf(data: bytes) -> Document:
    try:
        pdf = pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        if error.err_code == raw.FPDF_ERR_PASSWORD:
            raise DagtuiError(PROTECTED) from None
        raise
    with pdf:
        pdf.init_forms()
        pages, blank, pages_with = [], [], defaultdict(list)
        for number, page in enumerate(pdf, 1):
            letters = page.get_textpage()
            text = "\n".join([_text(letters), *_annotations(pdf, page, letters)]).strip()
            if not text:
                blank.append(number)
            for kind in sorted(_kinds_of_objects(page) & _NOT_TEXT.keys()):
                pages_with[_NOT_TEXT[kind]].append(number)
            pages.append(f"[Page {number}]\n{text or '[This page has no text. It may be a scan.]'}")
            page.close()
        if len(blank) == len(pages):
            raise DagtuiError("holds no text.", "It may be a scan, which needs OCR.")
        missing = [f"{what} ({_pages(numbers)})" for what, numbers in pages_with.items()]
        if pdf.count_attachments():
            missing.append("attached files")
        if pdf.get_formtype() in (raw.FORMTYPE_XFA_FULL, raw.FORMTYPE_XFA_FOREGROUND):
            missing.append("what is only in its XFA form")
    notes = [f"There is no text on {_pages(blank)}; a scan needs OCR."] if blank else []
    return Document("\n\n".join(pages), (*notes, *left_out(missing)))


def _text(letters: Any) -> str:
    def baseline(index: int) -> float:
        raw.FPDFText_GetCharOrigin(handle, index, x, y)
        return y.value

    def with_scripts(number: re.Match[str]) -> str:
        start, end = number.span(1)
        level = baseline(start)

        def position(index: int) -> str | None:
            shift = baseline(index) - level
            return None if abs(shift) < _LEAST_SHIFT else "super" if shift > 0 else "sub"

        is_plain = text[start + 1 : end].isdecimal() and not position(end - 1)
        if is_plain or not _is_upright(handle, end - 1, text[end - 1]):
            return number[0]
        parts = [(how, "".join(text[i] for i in each)) for how, each in groupby(range(start, end), position)]
        written = "".join(script(part, how) if how else part for how, part in parts)
        return written if parts[-1][0] else written + (number[2] or "")

    text: str = letters.get_text_range()
    handle, x, y = letters.raw, ctypes.c_double(), ctypes.c_double()
    # PDFium gives U+FFFE for the hyphen that breaks a word at the end of a line.
    return _NUMBER.sub(with_scripts, text).replace("\r\n", "\n").replace("\ufffe", "-").strip()


def _is_upright(letters: Any, index: int, expected: str) -> bool:
    """Say whether a character stands on a level line. A few rare ones put PDFium's count out of step."""
    in_step = raw.FPDFText_GetUnicode(letters, index) == ord(expected)
    return bool(
        in_step and raw.FPDFText_GetMatrix(letters, index, matrix := raw.FS_MATRIX()) and not matrix.b
    )


def _annotations(pdf: Any, page: Any, letters: Any) -> Iterator[str]:
    """Give a line for each form field, and for each mark or comment that a reader added."""
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, index)
        kind = raw.FPDFAnnot_GetSubtype(annotation)
        if kind == raw.FPDF_ANNOT_WIDGET:
            yield _field(pdf.formenv, annotation)
        elif kind not in (raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP):
            if kind in _ADDED_BY_READERS and raw.FPDFAnnot_GetRect(annotation, box := raw.FS_RECTF()):
                marked = letters.get_text_bounded(box.left, box.bottom, box.right, box.top)
                yield f"[{_ADDED_BY_READERS[kind]}: {' '.join(marked.split())}]"
            if comment := _string(raw.FPDFAnnot_GetStringValue, annotation, b"Contents"):
                yield f"[Comment: {comment}]"
        raw.FPDFPage_CloseAnnot(annotation)


def _field(form: Any, annotation: Any) -> str:
    name = _string(raw.FPDFAnnot_GetFormFieldName, form, annotation)
    value = _string(raw.FPDFAnnot_GetFormFieldValue, form, annotation)
    if not name:  # A PDF that was merged from others can have fields and no form.
        name, value = (_string(raw.FPDFAnnot_GetStringValue, annotation, key) for key in (b"T", b"V"))
    return f"[Field {name}: {value or '(empty)'}]"


def _string(getter: Callable[..., int], *arguments: object) -> str:
    """Call a getter of PDFium's. It gives the size of its UTF-16 answer, and then fills a buffer."""
    size = getter(*arguments, None, 0)
    buffer = (raw.FPDF_WCHAR * (size // 2))()
    getter(*arguments, buffer, size)
    return " ".join(ctypes.string_at(buffer, size).decode("utf-16-le", "replace").rstrip("\0").split())


def _kinds_of_objects(page: Any) -> set[int]:
    objects = [raw.FPDFPage_GetObject(page, index) for index in range(raw.FPDFPage_CountObjects(page))]
    kinds = set(map(raw.FPDFPageObj_GetType, objects))
    # The library's own walk also looks inside groups of objects, but takes several times as long.
    return {each.type for each in page.get_objects()} if raw.FPDF_PAGEOBJ_FORM in kinds else kinds


def _pages(numbers: list[int]) -> str:
    """Write page numbers as "pages 1-3, 7"."""
    runs = [[n for _, n in run] for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])]
    ranges = [f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs]
    more = " and others" if len(ranges) > _RANGES_NAMED else ""
    return f"page{'s' * (len(numbers) > 1)} {', '.join(ranges[:_RANGES_NAMED])}{more}"
