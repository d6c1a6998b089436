"""Turns a downloaded page or document into text for a model. Everything here blocks."""

from dagtui.encoding import decode, encoding_of
from dagtui.errors import DagtuiError
from dagtui.tools.documents.formats import is_document
from dagtui.tools.documents.reader import read_document


def page_text(body: bytes, media_type: str, charset: str | None, url: str) -> str:
    if is_document("", body):  # An address that ends in .pdf may well give a web page.
        document = read_document(body, url)
        return f"[{' '.join(document.notes)}]\n{document.text}" if document.notes else document.text
    encoding = charset or encoding_of(body)
    if not encoding or "\0" in (text := decode(body, encoding))[:8192]:
        raise DagtuiError(f"{url} is not text: it is {media_type or 'binary'}.")
    if "html" in media_type:
        text = _main_text(text if charset else body, text, url)  # a page may name its own encoding
    if not text.strip():
        raise DagtuiError(f"{url} has no text.", "It may need JavaScript. Try another source.")
    return text


def _main_text(html: str | bytes, text: str, url: str) -> str:
    import trafilatura

    page = trafilatura.load_html(html)
    if page is None:  # trafilatura refuses a fragment of HTML, which browsers do show.
        page = trafilatura.load_html(f"<html><body>{text}</body></html>")
    main = trafilatura.extract(page, url=url, output_format="markdown", include_links=True)
    return main or trafilatura.html2txt(page)
