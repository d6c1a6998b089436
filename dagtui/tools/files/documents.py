"""The text of PDF and Word files. Everything here blocks."""

import io
import re

from dagtui.errors import DagtuiError

_LINE_STARTS = {"p": "", "br": "", "tr": "", "li": "- "} | {f"h{n}": "#" * n + " " for n in range(1, 7)}


def pdf_text(data: bytes, name: str) -> str:
    import pypdf

    try:
        pages = [page.extract_text().strip() for page in pypdf.PdfReader(io.BytesIO(data)).pages]
    except pypdf.errors.FileNotDecryptedError:
        raise DagtuiError(f"{name} is protected by a password.") from None
    except Exception as error:  # a damaged file can raise nearly anything
        raise DagtuiError(f"{name} cannot be read as a PDF: {error}") from None
    if not any(pages):
        raise DagtuiError(f"{name} holds no text.", "It may be a scan, which needs OCR.")
    return "\n\n".join(f"[Page {number}]\n{text}" for number, text in enumerate(pages, 1))


def word_text(data: bytes, name: str) -> str:
    """Give a paragraph or a table's row on each line, with headings and lists marked as in Markdown."""
    from xml.etree import ElementTree

    import mammoth

    try:
        html = mammoth.convert_to_html(io.BytesIO(data), convert_image=lambda _: []).value
    except Exception as error:
        raise DagtuiError(f"{name} cannot be read as a Word file: {error}") from None
    body = ElementTree.fromstring(f"<body>{html}</body>")
    in_cells = {inner for row in body.iter("tr") for cell in row for inner in cell.iter()}
    for element in body.iter():
        element.text = _start_of(element.tag, element in in_cells) + (element.text or "")
        element.tail = {"td": " ", "th": " ", "tr": "|"}.get(element.tag, "") + (element.tail or "")
    return re.sub(r"\| +", "| ", "".join(body.itertext())).strip()


def _start_of(tag: str, in_cell: bool) -> str:
    if tag in ("td", "th"):
        return "| "
    if tag not in _LINE_STARTS:
        return ""
    return " " if in_cell else f"\n{_LINE_STARTS[tag]}"
