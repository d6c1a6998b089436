"""Turns a downloaded page or document into text for a model. Everything here blocks."""

from dagtui.errors import DagtuiError
from dagtui.tools.files.documents import pdf_text, word_text


def page_text(body: bytes, media_type: str, charset: str | None, url: str) -> str:
    if body.startswith(b"%PDF-"):
        return pdf_text(body, url)
    if media_type.endswith("wordprocessingml.document"):
        return word_text(body, url)
    text = body.decode(charset or "utf-8", "replace").removeprefix("\ufeff")
    if "\0" in text[:8192]:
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
