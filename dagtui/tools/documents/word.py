"""What is particular to Word files: styles, symbols, form fields, comments, headers and footers."""

import re
from functools import partial
from typing import Any

from dagtui.tools.documents import markup
from dagtui.tools.documents.markup import add, attribute, is_on, namespace_of, set_text, words_of
from dagtui.tools.documents.package import Package
from dagtui.tools.documents.symbols import as_shown, is_symbol_font

# A part that has none of these needs no change, and parsing it would take longer than anydoc does.
_SIGNS = (
    *(b"vertAlign", b"vanish", b":position", b"commentReference", b"ffData"),
    *(b":sym ", b'"Symbol', b'"Wingdings', b'"Webdings', b"noBreakHyphen", b":ruby"),
)
_LEAST_SHIFT = 4  # half points
_EXPONENT = re.compile(r"[-−+]?\d{1,3}")

Styles = dict[str, str | None]


def spell_out_word(package: Package) -> list[str]:
    """Mark superscripts, subscripts and hidden text, and bring in comments, headers and footers."""
    styles = _styles(package)
    signs = [*_SIGNS, *(f'"{name}"'.encode() for name, how in styles.items() if how)]
    margins = package.names(r"word/header\d*\.xml") + package.names(r"word/footer\d*\.xml")
    notes = []
    for name in package.names(r"word/(document\d*|footnotes|endnotes)\.xml"):
        is_body = "document" in name
        if package.holds(name, rb":(?:ins|del|moveTo) "):
            notes = [markup.TRACKED]
        if (is_body and margins) or any(map(package.read(name).__contains__, signs)):
            with package.editing(name) as root:
                _spell_out(root, styles, with_strike=False)  # anydoc marks struck text itself.
                _insert_comments(root, package, styles)
                if is_body:
                    _append_margins(root.find("{*}body"), package, margins, styles)
    return notes


def _styles(package: Package) -> Styles:
    """Give each style's format, which may come from one that it is based on."""
    if not package.holds("word/styles.xml", rb"vertAlign|vanish"):
        return {}
    styles = {attribute(each, "styleId"): each for each in package.parse("word/styles.xml").iter("{*}style")}

    def format_of(name: str) -> str | None:
        for _ in styles:  # Styles may be based on each other in a circle.
            if (style := styles.get(name)) is None:
                break
            if how := markup.font_format(style.find("{*}rPr"), with_strike=False):
                return how
            name = attribute(style.find("{*}basedOn"), "val")
        return None

    return {name: format_of(name) for name in styles}


def _spell_out(root: Any, styles: Styles, *, with_strike: bool) -> None:
    for fonts in root.iter("{*}rFonts"):
        if is_symbol_font(font := attribute(fonts, "ascii")):
            for text in fonts.getparent().getparent().iterfind("{*}t"):
                text.text = as_shown(text.text or "", font)
    for element in list(root.iter("{*}sym", "{*}noBreakHyphen", "{*}ruby")):
        text = _text_in_place_of(element)
        element.clear()
        element.tag = namespace_of(element) + "t"
        set_text(element, text)
    for field in list(root.iter("{*}ffData")):
        run = field.getparent().getparent()
        run.addprevious(answer := run.makeelement(run.tag))
        set_text(add(answer, "t"), _answer(field))
    runs = [each.getparent() for each in root.iter("{*}rPr")]
    for style in root.iter("{*}pStyle"):
        if styles.get(attribute(style, "val")):
            runs += style.getparent().getparent().iter("{*}r")
    markup.mark_runs(runs, partial(_format, styles=styles, with_strike=with_strike))


def _format(run: Any, styles: Styles, with_strike: bool) -> str | None:
    font = run.find("{*}rPr")
    if how := markup.font_format(font, with_strike=with_strike):
        return how
    shift = attribute(run.find("{*}rPr/{*}position"), "val")
    is_shifted = shift.removeprefix("-").isdecimal() and abs(int(shift)) >= _LEAST_SHIFT
    if is_shifted and _EXPONENT.fullmatch(run.findtext("{*}t", "")):
        return "sub" if shift.startswith("-") else "super"
    if not styles:
        return None
    own, paragraph = run.find("{*}rPr/{*}rStyle"), next(run.iterancestors("{*}p"), run)
    how = styles.get(attribute(own, "val")) or styles.get(
        attribute(paragraph.find("{*}pPr/{*}pStyle"), "val")
    )
    return None if how == "hidden" and run.find("{*}rPr/{*}vanish") is not None else how


def _text_in_place_of(element: Any) -> str:
    match element.tag.rpartition("}")[2]:
        case "sym":
            return as_shown(chr(int(attribute(element, "char") or "20", 16)), attribute(element, "font"))
        case "ruby":
            base, reading = (
                "".join(text.text or "" for text in element.iterfind(f"{{*}}{part}//{{*}}t"))
                for part in ("rubyBase", "rt")
            )
            return f"{base}({reading})"
    return "-"


def _answer(field: Any) -> str:
    """Give the state of a check box or a list. A text field's answer is ordinary text already."""
    if (box := field.find("{*}checkBox")) is not None:
        checked = box.find("{*}checked")
        return markup.check_box(is_on(box.find("{*}default") if checked is None else checked))
    entries = [attribute(entry, "val") for entry in field.iterfind("{*}ddList/{*}listEntry")]
    result, default = (attribute(field.find("{*}ddList/{*}" + each), "val") for each in ("result", "default"))
    return "".join(entries[int(result or default or 0) :][:1])


def _insert_comments(root: Any, package: Package, styles: Styles) -> None:
    _spell_out(part := package.parse("word/comments.xml"), styles, with_strike=True)
    comments = {attribute(comment, "id"): comment for comment in part}
    for reference in list(root.iter("{*}commentReference")):
        if (comment := comments.get(attribute(reference, "id"))) is not None:
            label = markup.comment_label(attribute(comment, "author"), words_of(comment))
            add(reference.getparent(), "t").text = label


def _append_margins(body: Any, package: Package, names: list[str], styles: Styles) -> None:
    labels = []
    for name in names:
        _spell_out(part := package.parse(name), styles, with_strike=True)
        if text := words_of(part):
            labels.append(f"[{'Header' if 'header' in name else 'Footer'}: {text}]")
    for label in dict.fromkeys(labels):
        add(body, "p", "r", "t").text = label
