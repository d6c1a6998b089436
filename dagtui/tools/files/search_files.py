"""The `search_files` tool."""

import asyncio
import os
import re
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import replace

from dagtui.errors import DagtuiError
from dagtui.text import one_line
from dagtui.threads import abandonable
from dagtui.tools.context import ToolContext
from dagtui.tools.files.converted_search import Converted, files_to_convert, search_converted
from dagtui.tools.files.excerpts import shortened
from dagtui.tools.files.globs import Glob
from dagtui.tools.files.long_lines import LongLines
from dagtui.tools.files.scanning import ScanTarget
from dagtui.tools.permissions.guards import Guard, guards_by_name
from dagtui.tools.permissions.policy import Access, PermissionRequest
from dagtui.tools.profiles import ShortSpec
from dagtui.tools.tool import Tool, ToolResult
from dagtui.workspace.listing.scan import Scan, ScanOutput, run_scan

_MOST_BYTES = 1_000_000
# A scan gives a line's number, then `:` for a match or `-` for context, then its text.
_LINE = re.compile(r"(\d+)([:-])")


class Arguments(Struct):
    pattern: Annotated[str, Meta(description="Regular expression in ripgrep's syntax, within one line.")]
    path: Annotated[str, Meta(description="Folder or file. Default: the workspace.")] = "."
    glob: Annotated[str, Meta(description="Only files that match, such as *.py or src/**/*.{ts,tsx}.")] = ""
    context: Annotated[int, Meta(ge=0, le=50, description="Lines around each match, up to 50.")] = 0
    ignore_case: bool = False

    def __post_init__(self) -> None:
        if "\n" in self.pattern:
            raise DagtuiError("That pattern cannot be searched for.", "Search for text within one line.")
        if "*" in self.path and not self.glob:  # Models often give the glob as the path.
            self.path, self.glob = ".", self.path


class SearchFiles(Tool[Arguments]):
    name = "search_files"
    description = (
        "Search text and documents, and get path:line:text for each match. "
        "Secret and git-ignored files are skipped; give an ignored folder as path to search it."
    )
    short = ShortSpec("Find a regex in files", ("pattern", "path"))
    arguments = Arguments
    access = Access.READ
    read_only = True

    async def permission(self, arguments: Arguments, context: ToolContext) -> PermissionRequest:
        return await context.request_to_read(arguments.path, "search")

    async def run(self, arguments: Arguments, context: ToolContext) -> ToolResult:
        glob = Glob.of(arguments.glob)
        target = await ScanTarget.open(context, arguments.path)
        scan = replace(
            target.scan(glob.rough_names),
            pattern=arguments.pattern,
            context=arguments.context,
            ignore_case=arguments.ignore_case,
        )
        found, listed = await asyncio.gather(run_scan(scan, _MOST_BYTES), files_to_convert(scan))
        note = ""
        if found.error:
            note = "[Not a regex that can be used, so taken as plain text.]\n"
            scan = replace(scan, literal=True)
            found = await run_scan(scan, _MOST_BYTES)
        if found.error:
            raise DagtuiError(f"The search failed: {one_line(found.error)}")
        if found.too_slow:
            raise DagtuiError("The search took too long.", "Use a simpler pattern, or a narrower path.")
        select = partial(_searchable, target, glob)
        async with search_converted(scan, listed, select, _MOST_BYTES) as converted:
            text = await abandonable(lambda: _matches(target, scan, found, converted, glob))
        passed_over = converted.notes(partial(_name_of, target))
        return ToolResult("\n".join([note + (text or _no_matches(arguments)), *passed_over]))


def _no_matches(arguments: Arguments) -> str:
    where = f" in files that match {arguments.glob}" if arguments.glob else ""
    case = "" if arguments.ignore_case else "; (?i) ignores case"
    return f"No matches{where}. Ignored, binary and secret files are left out{case}."


def _name_of(target: ScanTarget, path: str) -> str:
    return target.prefix + path if target.is_folder else target.start.name


def _searchable(target: ScanTarget, glob: Glob, paths: Iterable[str]) -> Iterator[str]:
    """Give, in order, the paths that fit the glob and that are neither secret nor denied."""
    secrets_allowed = Guard.SECRET in target.start.permission.guards
    for path in sorted(glob.select(paths, target.prefix) if target.is_folder else paths):
        name = _name_of(target, path)
        if (secrets_allowed or not guards_by_name(name, writing=False)) and not target.is_denied(name):
            yield path


def _lines_by_file(found: ScanOutput) -> dict[str, list[str]]:
    by_file: dict[str, list[str]] = {}
    for record in found.output.split(b"\n")[:-1]:
        path, separator, line = record.partition(b"\0")
        if separator and _LINE.match(text := line.decode(errors="replace")):
            by_file.setdefault(os.fsdecode(path), []).append(text.rstrip("\r"))
    return by_file


def _matches(target: ScanTarget, scan: Scan, found: ScanOutput, converted: Converted, glob: Glob) -> str:
    by_file, by_copy = _lines_by_file(found), _lines_by_file(converted.found)
    by_file |= {path: by_copy.get(copy.name, []) for path, copy in converted.paths.items()}
    files = (
        (
            _name_of(target, path),
            by_file[path],
            LongLines(scan, converted.paths.get(path, scan.folder / path)),
        )
        for path in _searchable(target, glob, filter(by_file.get, by_file))
    )
    note = "[More lines match. Narrow pattern or path to see them.]"
    lines = _as_grep_prints(files, separated=scan.context > 0)
    return target.fitted(lines, note, more=not (found.complete and converted.found.complete))


def _as_grep_prints(files: Iterable[tuple[str, list[str], LongLines]], *, separated: bool) -> Iterator[str]:
    """If `separated`, a line of `--` stands between lines that are not neighbours."""
    previous = None
    for name, lines, long_lines in files:
        for line in lines:
            start = _LINE.match(line)
            assert start
            number, mark = int(start[1]), start[2]
            if separated and previous not in (None, (name, number - 1)):
                yield "--"
            previous = (name, number)
            text = line[start.end() :]
            shown = long_lines.around_match(number, text) if mark == ":" else shortened(text)
            yield f"{name}{mark}{number}{mark}{shown}"
