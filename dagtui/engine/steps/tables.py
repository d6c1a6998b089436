"""Rows as JSON, JSON Lines or CSV. A CSV is made safe to open in a spreadsheet."""

import csv
import io
import json
import re
from collections.abc import Iterable, Sequence
from typing import Any

Row = dict[str, Any]
_BYTE_ORDER_MARK = "\ufeff"  # Without it, Excel reads a CSV in a legacy encoding.
_FENCED = re.compile(r"\s*```\w*\r?\n(.*\n)```\s*", re.DOTALL)
_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]")
_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?")


def encode_rows(rows: Sequence[Row], path: str, columns: Sequence[str]) -> bytes:
    if path.lower().endswith(".csv"):
        text = _csv([columns, *(map(row.get, columns) for row in rows)])
    elif path.lower().endswith(".jsonl"):
        text = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
    else:
        text = json.dumps(rows, ensure_ascii=False, indent=2) + "\n"
    return text.encode(errors="replace")


def _csv(lines: Iterable[Iterable[object]]) -> str:
    table = io.StringIO()
    csv.writer(table).writerows(map(_cell, line) for line in lines)
    return _BYTE_ORDER_MARK + table.getvalue()


def for_spreadsheets(text: str) -> str:
    """Make the CSV that a step wrote itself safe to open. It is written anew only if it holds a formula."""
    text = text.removeprefix(_BYTE_ORDER_MARK)
    if fenced := _FENCED.fullmatch(text):
        text = fenced[1]
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    lines = list(csv.reader(io.StringIO(text, newline="")))
    has_formula = any(_cell(cell) != cell for line in lines for cell in line)
    return _csv(lines) if has_formula else _BYTE_ORDER_MARK + text


def _cell(value: object) -> str:
    """A spreadsheet would run text that begins as a formula does, unless an apostrophe comes first."""
    if not isinstance(value, str):
        return "" if value is None else json.dumps(value, ensure_ascii=False)
    return f"'{value}" if _FORMULA.match(value) and not _NUMBER.fullmatch(value) else value
