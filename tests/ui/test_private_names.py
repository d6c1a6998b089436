"""The names inside Textual and Rich that the app relies on, though neither promises to keep them.

If one of these tests fails after an upgrade, the code that uses the name must be looked at again.
"""

import ast
import inspect
import re
from functools import cache
from importlib import import_module
from pathlib import Path

import textual.screen
from rich import markdown

import dagtui.ui

PRIVATE_MEMBERS = {
    "BaseApp": {"_disable_tooltips", "_driver", "_exit_renderables", "_handle_exception"},
    "DagtuiApp": {"_mounted_event"},
    "RunScreen": {"_compositor", "_compositor_refresh", "_dirty_widgets", "_refresh_layout"},
    "TerminalDriver": {"_debug", "_file", "_key_thread", "_writer_thread"},
}
PRIVATE_IMPORTS = {
    "textual._xterm_parser.BRACKETED_PASTE_END",
    "textual._xterm_parser.BRACKETED_PASTE_START",
    "textual._xterm_parser.XTermParser",
    "textual.keys._character_to_key",
}
LIBRARIES = ("textual", "rich")


def modules():
    folder = Path(dagtui.ui.__file__).parent
    for file in folder.rglob("[!_]*.py"):
        name = ".".join(file.relative_to(folder).with_suffix("").parts)
        yield import_module(f"dagtui.ui.{name}"), ast.parse(file.read_text(encoding="utf-8"))


@cache
def private_names_of(library_class):
    return set(re.findall(r"(?m)(?:self\.|def |^    )(_[a-z]\w*)", inspect.getsource(library_class)))


def test_the_private_members_that_we_use_or_override_are_these_and_still_exist():
    """A member that the library renames drops out of what is found, and a new use of one adds to it."""
    found = {}
    for module, tree in modules():
        for node in (node for node in tree.body if isinstance(node, ast.ClassDef)):
            bases = [
                base for base in getattr(module, node.name).__mro__ if base.__module__.startswith(LIBRARIES)
            ]
            ours = {getattr(part, "attr", None) or getattr(part, "name", None) for part in ast.walk(node)}
            if shared := ours & {name for base in bases for name in private_names_of(base)}:
                found[node.name] = shared
    assert found == PRIVATE_MEMBERS


def test_the_private_names_that_we_import_are_these():
    """Importing the modules shows that the names still exist."""
    imported = {
        f"{node.module}.{alias.name}"
        for _, tree in modules()
        for node in ast.walk(tree)
        if isinstance(node, ast.ImportFrom) and node.module.startswith(LIBRARIES)
        for alias in node.names
    }
    assert {name for name in imported if "._" in name} == PRIVATE_IMPORTS


def test_textual_still_reads_the_update_period_that_we_set():
    assert "UPDATE_PERIOD" in inspect.getsource(textual.screen.Screen)


def test_rich_still_renders_the_tokens_and_elements_that_we_give_it():
    assert "self.parsed" in inspect.getsource(markdown.Markdown.__rich_console__)
    assert {"heading_open", "fence", "code_block", "hr", "table_open"} <= set(markdown.Markdown.elements)
