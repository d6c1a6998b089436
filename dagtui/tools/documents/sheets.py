"""What is particular to workbooks: sheets' names, hidden cells, formulas, and sheets too large for anydoc."""

import io

from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from dagtui.tools.documents.formats import LARGEST_EXPANDED
from dagtui.tools.documents.markup import mark_runs, mark_struck_cells
from dagtui.tools.documents.package import Package

# anydoc builds a tree of a whole sheet, which takes about 50 times the size of its XML in memory.
LARGEST_FORMATTED = 12_000_000
UNFORMATTED = (
    "This workbook is large, so numbers are given as they are stored: 12.5% is 0.125, and there are no "
    "currency signs or leading zeros. Hidden rows are included. Errors and formulas with no result are "
    "empty, and strike-through is lost."
)

_HIDDEN = rb"""hidden=["'](?:1|true)"""
_FORMULA_WITHOUT_RESULT = rb"</f>(?:<v ?/>|<v></v>|</c>)"


def is_large(package: Package) -> bool:
    return package.largest_part > LARGEST_FORMATTED or package.expanded_size > LARGEST_EXPANDED


def spell_out_workbook(package: Package) -> list[str]:
    """Show what is hidden, since a filter hides rows too, and give a formula that has no result as text."""
    notes = {}
    if package.holds("xl/sharedStrings.xml", rb"vertAlign|strike"):
        with package.editing("xl/sharedStrings.xml") as strings:
            mark_runs(strings, {})
    if package.holds("xl/styles.xml", rb"strike") and not mark_struck_cells(package):
        notes["struck"] = "Some numbers or dates are struck through, which the text does not show."
    if package.holds("xl/workbook.xml", rb"state=.(?:hidden|veryHidden)"):
        with package.editing("xl/workbook.xml") as workbook:
            for sheet in workbook.iter("{*}sheet"):
                sheet.attrib.pop("state", None)
    for name in package.names(r"xl/worksheets/[^/]+\.xml"):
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
            rows = (f"| {' | '.join(map(_cell, row))} |" for row in cells.iter_rows())
            lines += [header := next(rows), "| --- " * (header.count(" | ") + 1) + "|", *rows, ""]
    return "\n".join(lines).strip()


def _cell(value: object) -> str:
    if type(value) is float:
        return f"{value:.15g}"  # Spreadsheets show 15 digits.
    if type(value) is str:
        return value.replace("|", "\\|").replace("\n", " ")
    return str(value).upper()
