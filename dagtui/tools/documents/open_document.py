"""What is particular to OpenDocument texts, sheets and slides, which share one vocabulary."""

from typing import Any

from dagtui.tools.documents import markup
from dagtui.tools.documents.markup import add, attribute, mark, words_of
from dagtui.tools.documents.package import Package
from dagtui.tools.documents.symbols import as_shown, is_symbol_font

_TEXT = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}"
_CLASS = "{urn:oasis:names:tc:opendocument:xmlns:presentation:1.0}class"


def spell_out_open_document(package: Package) -> list[str]:
    """Number slides, mark superscripts, subscripts and hidden text, and set comments apart from the text."""
    shared = package.parse("styles.xml")
    with package.editing("content.xml") as root:
        styles = _styles(shared) | _styles(root)
        _mark_text(root, styles, with_strike=False)  # anydoc marks struck text itself.
        _answer_fields(root)
        _set_comments_apart(root)
        _number_slides(root, styles)
        if (body := root.find("{*}body/{*}text")) is not None:
            _mark_text(shared, _styles(shared), with_strike=True)
            for label in ("Header", "Footer"):
                for words in filter(None, dict.fromkeys(map(words_of, shared.iter("{*}" + label.lower())))):
                    add(body, "p", namespace=_TEXT).text = f"[{label}: {words}]"
        return [markup.TRACKED] if root.find(".//{*}changed-region") is not None else []


def _styles(part: Any) -> dict[str, Any]:
    return {attribute(style, "name"): style for style in part.iter("{*}style")}


def _mark_text(part: Any, styles: dict[str, Any], *, with_strike: bool) -> None:
    formats = {name: _format(style, with_strike) for name, style in styles.items()}
    fonts = {name: attribute(style.find("{*}text-properties"), "font-name") for name, style in styles.items()}
    for span in part.iter("{*}span"):
        if is_symbol_font(font := fonts.get(name := attribute(span, "style-name"), "")):
            span.text = as_shown(span.text or "", font)
        mark([span], formats.get(name))
    if "hidden" in formats.values():
        for paragraph in part.iter("{*}p", "{*}h"):
            if formats.get(attribute(paragraph, "style-name")) == "hidden":
                mark([paragraph], "hidden")
    if "struck" in formats.values():
        for cell in part.iterfind("{*}body/{*}spreadsheet//{*}table-cell"):
            if formats.get(attribute(cell, "style-name")) == "struck":
                mark(cell.iterfind("{*}p"), "struck")
    for reading in part.iter("{*}ruby-text"):
        reading.text = f"({reading.text or ''})"


def _format(style: Any, with_strike: bool) -> str | None:
    for properties in style:
        if attribute(properties, "display") == "none" or attribute(properties, "visibility") == "hidden":
            return "hidden"
        line, kind = (attribute(properties, f"text-line-through-{each}") for each in ("style", "type"))
        is_struck = line != "none" and bool(line or kind not in ("", "none"))
        # Calc writes only the type for a part of a cell. anydoc reads only the style, and not a cell's.
        if is_struck and (with_strike or not line or attribute(style, "family") == "table-cell"):
            return "struck"
        height = attribute(properties, "text-position").partition(" ")[0]
        if height not in ("", "0%"):
            return "sub" if height.startswith(("sub", "-")) else "super"
    return None


def _answer_fields(root: Any) -> None:
    """Give the state of the check boxes and lists that came from a Word form."""
    for field in list(root.iter("{*}fieldmark")):
        values = [(attribute(each, "name"), attribute(each, "value")) for each in field]
        entries = [value for name, value in values if name == "Dropdown_ListEntry"]
        if attribute(field, "type").endswith("FORMCHECKBOX"):
            answer = markup.check_box(("Checkbox_Checked", "true") in values)
        else:
            answer = "".join(entries[int(dict(values).get("Dropdown_Selected", 0)) :][:1])
        field.clear(keep_tail=True)
        field.tag, field.text = f"{_TEXT}span", answer


def _set_comments_apart(root: Any) -> None:
    for comment in list(root.iter("{*}annotation")):
        said = markup.comment_label(comment.findtext("{*}creator", ""), words_of(comment))
        comment.clear(keep_tail=True)
        if comment.getparent().tag.startswith(_TEXT):
            comment.tag, comment.text = f"{_TEXT}span", said
        else:  # It belongs to a cell or a slide.
            comment.tag, comment.text = f"{_TEXT}p", said
            comment.getparent().append(comment)


def _number_slides(root: Any, styles: dict[str, Any]) -> None:
    for number, page in enumerate(root.iterfind("{*}body/{*}presentation/{*}page"), 1):
        for placeholder in page.iter("{*}page-number"):
            placeholder.text = ""
        style = styles.get(attribute(page, "style-name"), ())
        hidden = any(attribute(properties, "visibility") == "hidden" for properties in style)
        box = add(page, "frame", "text-box")
        add(box, "p", namespace=_TEXT).text = markup.slide_label(number, hidden)
        box.getparent().set(_CLASS, "title")  # anydoc puts titles before all else on a slide.
        page.insert(0, box.getparent())
