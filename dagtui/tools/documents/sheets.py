"""What is particular to workbooks: sheets' names, hidden cells, formulas, and sheets too large for anydoc."""

import io
import re
from collections.abc import Iterator, Sequence
from copy import deepcopy
from datetime import date
from functools import cache
from itertools import islice
from typing import Any

from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from dagtui.tools.documents.formats import LARGEST_EXPANDED
from dagtui.tools.documents.markup import attribute, font_format, mark, mark_runs, namespace_of
from dagtui.tools.documents.package import Package

# anydoc builds a tree of a whole sheet, which takes about 50 times the size of its XML in memory.
LARGEST_FORMATTED = 12_000_000
UNFORMATTED = (
    "This workbook is large, so numbers are given as they are stored: 12.5% is 0.125, and there are no "
    "currency signs or leading zeros. Hidden rows are included. Errors and formulas with no result are "
    "empty, and strike-through and superscripts are lost."
)

_HIDDEN = rb"""hidden=["'](?:1|true)"""
_FORMULA_WITHOUT_RESULT = rb"</f>(?:<v ?/>|<v></v>|</c>)"
_CELLS_NAMED = 20
_ROWS_AT_ONCE = 500
_DIGITS_SHOWN = 15
_day = cache(date.isoformat)
# Excel in Korea, Japan and China has built-in formats of its own, and writes the weekday as aaa.
_EAST_ASIAN_DATES = {str(number) for number in (*range(27, 32), 36, *range(50, 59))}
_EAST_ASIAN_TIMES = {"32", "33"}
_EAST_ASIAN_DATE_SIGNS = rb"""numFmtId=["'](?:2[7-9]|3[0-6]|5[0-8])["']|(?i:aaa)|ge"""
_QUOTED = re.compile(r'"[^"]*"|\\.|\[[^]]*]')


def is_large(package: Package) -> bool:
    return package.largest_part > LARGEST_FORMATTED or package.expanded_size > LARGEST_EXPANDED


def spell_out_workbook(package: Package) -> list[str]:
    """Show what is hidden, since a filter hides rows too, and give a formula that has no result as text."""
    notes = {}
    if package.holds("xl/sharedStrings.xml", rb"vertAlign|strike"):
        with package.editing("xl/sharedStrings.xml") as strings:
            _mark_rich_text(strings)
    if package.holds("xl/styles.xml", _EAST_ASIAN_DATE_SIGNS):
        _restate_east_asian_dates(package)
    if package.holds("xl/styles.xml", rb"strike") and (cells := _mark_struck_cells(package)):
        named = ", ".join(cells[:_CELLS_NAMED]) + " and others" * (len(cells) > _CELLS_NAMED)
        notes["struck"] = f"These numbers or dates are struck through, which the text does not show: {named}."
    if package.holds("xl/workbook.xml", rb"state=.(?:hidden|veryHidden)"):
        with package.editing("xl/workbook.xml") as workbook:
            for sheet in workbook.iter("{*}sheet"):
                sheet.attrib.pop("state", None)
    for name in package.names(r"xl/worksheets/[^/]+\.xml"):
        if package.holds(name, rb"<hyperlink "):
            notes["links"] = "The addresses of links are left out."
        if package.holds(name, rb"<rPr"):
            with package.editing(name) as sheet:
                _mark_rich_text(sheet)
        if package.holds(name, _HIDDEN):
            notes["hidden"] = "Hidden and filtered rows and columns are included."
            with package.editing(name) as sheet:
                for line in sheet.iter("{*}row", "{*}col"):
                    line.attrib.pop("hidden", None)
        if package.holds(name, _FORMULA_WITHOUT_RESULT):
            with package.editing(name) as sheet:
                for formula in sheet.iter("{*}f"):
                    cell = formula.getparent()
                    if formula.text and cell.get("t") != "str" and not cell.findtext("{*}v"):
                        notes["formulas"] = (
                            "A formula that was saved without its result is given as =FORMULA."
                        )
                        cell[:] = [formula]
                        cell.set("t", "str")
                        formula.tag, formula.text = formula.tag.removesuffix("f") + "v", f"={formula.text}"
    return list(notes.values())


def _mark_rich_text(part: Any) -> None:
    mark_runs((font.getparent() for font in part.iter("{*}rPr")), lambda run: font_format(run.find("{*}rPr")))


def _restate_east_asian_dates(package: Package) -> None:
    """Give these dates a format that anydoc knows, or else it shows them as a count of days."""
    with package.editing("xl/styles.xml") as styles:
        for each in styles.iterfind("{*}numFmts/*"):
            codes = _QUOTED.sub("", each.get("formatCode", "")).lower()
            if "aaa" in codes or re.search(r"g+e\b|g+e+[md./]", codes):
                each.set("formatCode", "yyyy-mm-dd" + " hh:mm:ss" * ("h" in codes))
        written = {each.get("numFmtId") for each in styles.iterfind("{*}numFmts/*")}
        for style in styles.iterfind("{*}cellXfs/*"):
            if (number := style.get("numFmtId")) in (_EAST_ASIAN_DATES | _EAST_ASIAN_TIMES) - written:
                style.set("numFmtId", "14" if number in _EAST_ASIAN_DATES else "21")


def _mark_struck_cells(package: Package) -> list[str]:
    """Mark the text of cells whose font is struck through. Give the addresses of those that hold no text."""
    styles = package.parse("xl/styles.xml")
    fonts = {str(n) for n, font in enumerate(styles.iterfind("{*}fonts/*")) if font_format(font) == "struck"}
    struck = {
        str(n) for n, style in enumerate(styles.iterfind("{*}cellXfs/*")) if style.get("fontId") in fonts
    }
    strings, unmarked = list(package.parse("xl/sharedStrings.xml")), []
    for title, name in _sheet_parts(package).items() if struck else ():
        with package.editing(name) as sheet:
            for cell in list(sheet.iter("{*}c")):
                if cell.get("s") not in struck or not len(cell):
                    continue
                if cell.get("t") == "s":
                    string = deepcopy(strings[int(cell.findtext("{*}v"))])
                    string.tag, cell[:] = namespace_of(cell) + "is", [string]
                    cell.set("t", "inlineStr")
                if texts := cell.findall("{*}is/{*}t") + cell.findall("{*}is/{*}r/{*}t"):
                    mark(texts, "struck")
                else:
                    unmarked.append(f"{title}!{cell.get('r', '?')}")
    return unmarked


def _sheet_parts(package: Package) -> dict[str, str]:
    """Give the name of each worksheet's part, by the sheet's own name."""
    targets = {link.get("Id"): link.get("Target") for link in package.parse("xl/_rels/workbook.xml.rels")}
    parts = {
        sheet.get("name"): "xl/worksheets/"
        + targets.get(attribute(sheet, "id"), "").rpartition("worksheets/")[2]
        for sheet in package.parse("xl/workbook.xml").iter("{*}sheet")
    }
    return {title: name for title, name in parts.items() if package.names(re.escape(name))}


def with_sheet_names(markdown: str, data: bytes) -> str:
    """Head each sheet alike. anydoc names no sheet that is alone, and passes over empty and hidden ones."""
    sheets = CalamineWorkbook.from_filelike(io.BytesIO(data)).sheets_metadata
    lines = markdown.split("\n")
    if markdown.startswith("|"):
        visible = [sheet for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
        lines[:0] = [f"## {(visible or sheets)[0].name}", ""]
    headings = {line: number for number, line in enumerate(lines) if line.startswith("## ")}
    for sheet in sheets:
        hidden = sheet.visible != SheetVisibleEnum.Visible
        if (number := headings.get(f"## {sheet.name}".strip())) is None:
            lines.append(f"\n## {sheet.name}\n\n[{'Hidden, and left out' if hidden else 'No cells'}.]")
        elif hidden:
            lines[number] = f"## {sheet.name} (hidden)"
    return "\n".join(lines)


def stored_values(data: bytes) -> str:
    """Give every sheet as a Markdown table, without its number formats."""
    workbook, lines = CalamineWorkbook.from_filelike(io.BytesIO(data)), []
    for sheet in workbook.sheets_metadata:
        lines += [f"## {sheet.name}{' (hidden)' * (sheet.visible != SheetVisibleEnum.Visible)}", ""]
        if sheet.typ != SheetTypeEnum.WorkSheet:
            continue
        if (cells := workbook.get_sheet_by_name(sheet.name, load_merged_cells=False)).height:
            header, *rows = _rows(cells.iter_rows())
            rule = " | ".join(["---"] * (header.count(" | ") + 1))
            lines.append("| " + " |\n| ".join([header, rule, *rows]) + " |\n")
    return "\n".join(lines).strip()


def _rows(rows: Iterator[Sequence[object]]) -> Iterator[str]:
    """Cells are written a column at a time, since a call for each would take longer than the parse."""
    while block := list(islice(rows, _ROWS_AT_ONCE)):
        columns = map(_column, zip(*block, strict=True))
        yield from map(" | ".join, zip(*columns, strict=True))


def _column(values: Sequence[Any]) -> Sequence[str]:
    import msgspec  # It writes numbers several times as fast as Python does, but is slow to load.

    types = set(map(type, values))
    if types == {float}:
        numbers = (msgspec.json.encode(values).decode()[1:-1] + ",").replace(".0,", ",").split(",")[:-1]
        if max(map(len, numbers)) <= _DIGITS_SHOWN:
            return numbers
    elif types == {str} and "|" not in (text := "".join(values)) and "\n" not in text:
        return values
    elif types == {date}:
        return list(map(_day, values))
    return list(map(_cell, values))


def _cell(value: object) -> str:
    if type(value) is float:
        return f"{value:.{_DIGITS_SHOWN}g}"
    if type(value) is str:
        return value.replace("|", "\\|").replace("\n", " ")
    return str(value).upper()
