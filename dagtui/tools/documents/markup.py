"""Writes out as text what a document says through its formatting, which anydoc would drop.

The module of each format changes a package in memory with these, before anydoc reads it. Tags are matched in
any namespace, because the strict and the usual form of Office files differ only in that.
"""

from collections.abc import Callable, Iterable
from itertools import groupby
from typing import Any

from dagtui.tools.documents.scripts import script

TRACKED = "Tracked changes are shown as if they were accepted."
OFF = ("0", "false", "off")
_WRAPPED = {"hidden": "[Hidden: {}]", "struck": "~~{}~~"}


def mark(elements: Iterable[Any], how: str | None) -> None:
    """Rewrite the text of neighbouring elements, so that 10 and a raised 6 read as 10⁶ and not as 106."""
    elements = list(elements)
    text = "".join(element.text or "" for element in elements)
    if not (core := text.strip()) or how not in (*_WRAPPED, "super", "sub"):
        return
    marked = _WRAPPED[how].format(core) if how in _WRAPPED else script(core, how)
    for element in elements:
        element.text = ""
    set_text(elements[0], text.replace(core, marked))


def mark_runs(runs: Iterable[Any], format_of: Callable[[Any], str | None]) -> None:
    """Mark runs of a Word file, or of Excel's strings, which are built alike."""
    formats = {run: format_of(run) for run in runs if run.find("{*}t") is not None}
    # A phrase is split into runs at will, so neighbours of one format are marked as a whole.
    for paragraph in {run.getparent() for run, how in formats.items() if how}:
        for how, neighbours in groupby(paragraph.iterfind("{*}r"), formats.get):
            mark([text for run in neighbours for text in run.iterfind("{*}t")], how)


def font_format(font: Any, *, with_strike: bool = True) -> str | None:
    """Say what the properties of a run, a style or a cell's font mean for its text."""
    if font is None:
        return None
    if is_on(font.find("{*}vanish")):
        return "hidden"
    if with_strike and (is_on(font.find("{*}strike")) or is_on(font.find("{*}dstrike"))):
        return "struck"
    position = font.find("{*}vertAlign")
    return None if position is None else attribute(position, "val").removesuffix("script")


def slide_label(number: int, hidden: bool) -> str:
    return f"[Slide {number}{', hidden' * hidden}]"


def comment_label(author: str, words: str) -> str:
    return f"[Comment{author and ' by '}{author}: {words}]"


def check_box(checked: bool) -> str:
    return "☑" if checked else "☐"


def words_of(element: Any) -> str:
    """Give the text of an element's paragraphs on one line, without what was deleted or is a field's code."""
    for unseen in element.iter("{*}delText", "{*}instrText", "{*}posOffset", "{*}align"):
        unseen.text = ""
    for tab in element.iter("{*}tab", "{*}br", "{*}s"):
        tab.text = " "
    return " ".join(" ".join("".join(each.itertext()) for each in element.iter("{*}p")).split())


def is_on(setting: Any) -> bool:
    return setting is not None and attribute(setting, "val") not in OFF


def attribute(element: Any, name: str) -> str:
    """Give an attribute of any namespace. It is empty if there is none, or no element."""
    items = () if element is None else element.items()
    return next((value for key, value in items if key.rpartition("}")[2] == name), "")


def set_text(element: Any, text: str) -> None:
    element.text = text
    element.set("{http://www.w3.org/XML/1998/namespace}space", "preserve")


def namespace_of(element: Any) -> str:
    return str(element.tag[: element.tag.find("}") + 1])


def add(parent: Any, *tags: str, namespace: str = "") -> Any:
    """Append elements, each inside the one before, and give the innermost."""
    for tag in tags:
        parent.append(parent := parent.makeelement((namespace or namespace_of(parent)) + tag))
    return parent
