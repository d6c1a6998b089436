"""Writes out as text what a document says through its formatting, which anydoc would drop.

Each function changes a package in memory before anydoc reads it, and gives notes for the reader. Tags are
matched in any namespace, because the strict and the usual form of Office files differ only in that.
"""

from collections.abc import Iterable
from copy import deepcopy
from itertools import groupby
from typing import Any

from dagtui.tools.documents.package import Package
from dagtui.tools.documents.scripts import script

_TRACKED = "Tracked changes are shown as if they were accepted."
_EXCEL_STRIKE = "{http://schemas.openxmlformats.org/spreadsheetml/2006/main}strike"  # anydoc knows Word's.
_WRAPPED = {"hidden": "[Hidden: {}]", "struck": "~~{}~~"}
_OFF = ("0", "false", "off")


def spell_out_word(package: Package) -> list[str]:
    """Mark superscripts, subscripts and hidden text, and bring in comments, headers and footers."""
    styles = {}
    if package.holds("word/styles.xml", rb"vertAlign|vanish"):
        styles = {_get(each, "styleId"): _run_format(each) for each in package.parse("word/styles.xml")}
    margins = package.names(r"word/header\d*\.xml") + package.names(r"word/footer\d*\.xml")
    notes = []
    for name in package.names(r"word/(document\d*|footnotes|endnotes)\.xml"):
        is_body = "document" in name
        if package.holds(name, rb":(?:ins|del|moveTo) "):
            notes = [_TRACKED]
        if (is_body and margins) or package.holds(name, rb"vertAlign|vanish|rStyle|commentReference"):
            with package.editing(name) as root:
                mark_runs(root, styles)
                _insert_word_comments(root, package)
                if is_body:
                    _append_margins(root.find("{*}body"), package, margins)
    return notes


def _run_format(run_or_style: Any) -> str | None:
    if _is_on(run_or_style.find("{*}rPr/{*}vanish")):
        return "hidden"
    if _is_on(run_or_style.find("{*}rPr/" + _EXCEL_STRIKE)):
        return "struck"
    position = run_or_style.find("{*}rPr/{*}vertAlign")
    return None if position is None else _get(position, "val").removesuffix("script")


def mark_runs(root: Any, styles: dict[str, str | None]) -> None:
    """Mark the runs of a Word file, or of Excel's strings, which are built alike."""
    settings = root.iter("{*}vertAlign", "{*}vanish", "{*}rStyle", _EXCEL_STRIKE)
    formats = {}
    for run in (setting.getparent().getparent() for setting in settings):
        if run.find("{*}t") is not None:
            style = run.find("{*}rPr/{*}rStyle")
            formats[run] = _run_format(run) or (None if style is None else styles.get(_get(style, "val")))
    # Word splits a phrase into runs at will, so neighbours of one format are marked as a whole.
    for paragraph in {run.getparent() for run, how in formats.items() if how}:
        for how, runs in groupby(paragraph.iterfind("{*}r"), formats.get):
            _mark([text for run in runs for text in run.iterfind("{*}t")], how)


def _insert_word_comments(root: Any, package: Package) -> None:
    comments = {_get(comment, "id"): comment for comment in package.parse("word/comments.xml")}
    for reference in list(root.iter("{*}commentReference")):
        if (comment := comments.get(_get(reference, "id"))) is not None:
            _add(reference.getparent(), "t").text = _comment(_get(comment, "author"), _words(comment))


def _append_margins(body: Any, package: Package, names: list[str]) -> None:
    texts = (("Header" if "header" in name else "Footer", _words(package.parse(name))) for name in names)
    for label, text in dict.fromkeys(texts):
        if text:
            _add(body, "p", "r", "t").text = f"[{label}: {text}]"


def mark_struck_cells(package: Package) -> bool:
    """Mark the cells of an Excel file whose font is struck through, and say whether all of them were text."""
    styles = package.parse("xl/styles.xml")
    fonts = {str(n) for n, font in enumerate(styles.iterfind("{*}fonts/*")) if _is_on(font.find("{*}strike"))}
    struck = {
        str(n) for n, style in enumerate(styles.iterfind("{*}cellXfs/*")) if style.get("fontId") in fonts
    }
    strings, all_marked = list(package.parse("xl/sharedStrings.xml")), True
    for name in package.names(r"xl/worksheets/[^/]+\.xml") if struck else ():
        with package.editing(name) as sheet:
            for cell in list(sheet.iter("{*}c")):
                if cell.get("s") not in struck or not len(cell):
                    continue
                if cell.get("t") == "s":
                    string = deepcopy(strings[int(cell.findtext("{*}v"))])
                    string.tag, cell[:] = _namespace(cell) + "is", [string]
                    cell.set("t", "inlineStr")
                _mark(texts := cell.findall("{*}is/{*}t") + cell.findall("{*}is/{*}r/{*}t"), "struck")
                all_marked &= bool(texts)
    return all_marked


def spell_out_slides(package: Package) -> list[str]:
    """Begin each slide with its number, and mark superscripts and subscripts."""
    links = package.parse("ppt/_rels/presentation.xml.rels")
    targets = {link.get("Id"): link.get("Target").rpartition("/")[2] for link in links}
    for number, entry in enumerate(package.parse("ppt/presentation.xml").iterfind("{*}sldIdLst/*"), 1):
        link = next(value for name, value in entry.items() if name.endswith("}id"))
        with package.editing(f"ppt/slides/{targets[link]}") as slide:
            for run in slide.iterfind(".//{*}rPr[@baseline]/.."):
                if height := float(run.find("{*}rPr").get("baseline").rstrip("%")):
                    _mark(run.findall("{*}t"), "super" if height > 0 else "sub")
            shapes = slide.find(".//{*}spTree")
            label = _add(shapes, "sp", "txBody")
            drawing = _namespace(label).replace("presentationml", "drawingml")
            _add(label, "p", "r", "t", namespace=drawing).text = _slide(number, slide.get("show") in _OFF)
            shapes.insert(0, label.getparent())
    return []


def spell_out_open_document(package: Package) -> list[str]:
    """Number slides, mark superscripts, subscripts and hidden text, and set comments apart from the text."""
    shared = package.parse("styles.xml")
    with package.editing("content.xml") as root:
        formats = {
            _get(style, "name"): _open_document_format(style)
            for part in (shared, root)
            for style in part.iter("{*}style")
        }
        for span in root.iter("{*}span"):
            _mark([span], formats.get(_get(span, "style-name")))
        for cell in root.iterfind("{*}body/{*}spreadsheet//{*}table-cell"):
            if formats.get(_get(cell, "style-name")) == "struck cell":
                _mark(cell.iterfind("{*}p"), "struck")
        text = "{" + root.nsmap["text"] + "}"
        for comment in list(root.iter("{*}annotation")):
            said = _comment(comment.findtext("{*}creator", ""), _words(comment))
            comment.clear(keep_tail=True)
            if comment.getparent().tag.startswith(text):
                comment.tag, comment.text = f"{text}span", said
            else:  # It belongs to a cell or a slide.
                comment.tag, comment.text = f"{text}p", said
                comment.getparent().append(comment)
        for number, page in enumerate(root.iterfind("{*}body/{*}presentation/{*}page"), 1):
            box = _add(page, "frame", "text-box")
            hidden = formats.get(_get(page, "style-name")) == "hidden"
            _add(box, "p", namespace=text).text = _slide(number, hidden)
            page.insert(0, box.getparent())
        if (body := root.find("{*}body/{*}text")) is not None:
            for label in ("Header", "Footer"):
                for words in filter(None, dict.fromkeys(map(_words, shared.iter("{*}" + label.lower())))):
                    _add(body, "p", namespace=text).text = f"[{label}: {words}]"
        return [_TRACKED] if root.find(".//{*}changed-region") is not None else []


def _open_document_format(style: Any) -> str | None:
    for properties in style:
        if _get(properties, "display") == "none" or _get(properties, "visibility") == "hidden":
            return "hidden"
        line, kind = (_get(properties, f"text-line-through-{each}") for each in ("style", "type"))
        if line != "none" and (line or kind not in ("", "none")):
            if _get(style, "family") == "table-cell":
                return "struck cell"
            if not line:  # Calc writes only the type for a part of a cell, and anydoc reads only the style.
                return "struck"
        height = _get(properties, "text-position").partition(" ")[0]
        if height not in ("", "0%"):
            return "sub" if height.startswith(("sub", "-")) else "super"
    return None


def _mark(elements: Iterable[Any], how: str | None) -> None:
    """Rewrite the text of neighbouring elements, so that 10 and a raised 6 read as 10⁶ and not as 106."""
    elements = list(elements)
    text = "".join(element.text or "" for element in elements)
    if not (core := text.strip()) or how not in (*_WRAPPED, "super", "sub"):
        return
    marked = _WRAPPED[how].format(core) if how in _WRAPPED else script(core, how)
    for element in elements:
        element.text = ""
    elements[0].text = text.replace(core, marked)
    elements[0].set("{http://www.w3.org/XML/1998/namespace}space", "preserve")


def _slide(number: int, hidden: bool) -> str:
    return f"[Slide {number}{', hidden' * hidden}]"


def _comment(author: str, words: str) -> str:
    return f"[Comment{author and ' by '}{author}: {words}]"


def _words(element: Any) -> str:
    """Give the text of an element's paragraphs on one line, without what was deleted or is a field's code."""
    for unseen in element.iter("{*}delText", "{*}instrText", "{*}posOffset", "{*}align"):
        unseen.text = ""
    for tab in element.iter("{*}tab", "{*}br", "{*}s"):
        tab.text = " "
    return " ".join(" ".join("".join(each.itertext()) for each in element.iter("{*}p")).split())


def _is_on(setting: Any) -> bool:
    return setting is not None and _get(setting, "val") not in _OFF


def _get(element: Any, attribute: str) -> str:
    return next((value for name, value in element.items() if name.rpartition("}")[2] == attribute), "")


def _namespace(element: Any) -> str:
    return str(element.tag[: element.tag.find("}") + 1])


def _add(parent: Any, *tags: str, namespace: str = "") -> Any:
    """Append elements, each inside the one before, and give the innermost."""
    for tag in tags:
        parent.append(parent := parent.makeelement((namespace or _namespace(parent)) + tag))
    return parent
