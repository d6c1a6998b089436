"""The `search_files` tool."""

from dataclasses import replace

from msgspec import Struct

from dagtui.errors import DagtuiError
from dagtui.redaction import redact
from dagtui.text import one_line
from dagtui.threads import abandonable
from dagtui.tools.context import ToolContext
from dagtui.tools.files.globs import Glob
from dagtui.tools.files.scanning import ScanTarget
from dagtui.tools.permissions.guards import Guard, guards_by_name
from dagtui.tools.permissions.policy import Access, PermissionRequest
from dagtui.tools.tool import Tool, ToolResult
from dagtui.workspace.listing.scan import ScanOutput, run_scan

_MOST_BYTES = 1_000_000
_LONGEST_LINE = 300


class Arguments(Struct, frozen=True):
    pattern: str
    path: str = "."

    @property
    def path_and_glob(self) -> tuple[str, str]:
        """Models often give a glob as the path."""
        return (".", self.path) if "*" in self.path else (self.path, "")


class SearchFiles(Tool[Arguments]):
    name = "search_files"
    description = "Find a regex in files"
    arguments = Arguments
    access = Access.READ
    read_only = True

    async def permission(self, arguments: Arguments, context: ToolContext) -> PermissionRequest:
        return await context.request_to_read(arguments.path_and_glob[0], "search")

    async def run(self, arguments: Arguments, context: ToolContext) -> ToolResult:
        if "\n" in arguments.pattern:
            raise DagtuiError("That pattern cannot be searched for.", "Search for text within one line.")
        path, glob_text = arguments.path_and_glob
        glob = Glob.of(glob_text)
        target = await ScanTarget.open(context, path)
        scan = replace(target.scan(glob.names), pattern=arguments.pattern)
        found, note = await run_scan(scan, _MOST_BYTES), ""
        if found.error:
            note = "[Not a regex that can be used, so taken as plain text.]\n"
            found = await run_scan(replace(scan, literal=True), _MOST_BYTES)
        if found.error:
            raise DagtuiError(f"The search failed: {one_line(found.error)}")
        if found.too_slow:
            raise DagtuiError("The search took too long.", "Use a simpler pattern, or a narrower path.")
        return ToolResult(note + await abandonable(lambda: _matches(target, found, glob)))


def _matches(target: ScanTarget, found: ScanOutput, glob: Glob) -> str:
    prefix = target.prefix
    by_file: dict[str, list[str]] = {}
    for record in found.output.decode(errors="replace").split("\n")[:-1]:
        path, separator, line = record.partition("\0")
        if separator and line[:1].isdigit():
            name = prefix + path if target.is_folder else target.start.name
            by_file.setdefault(name, []).append(line.rstrip("\r"))
    secrets_allowed = Guard.SECRET in target.start.permission.guards
    shown = (
        path
        for path in sorted(by_file)
        if (secrets_allowed or not guards_by_name(path, writing=False))
        and glob.fits_folder(path.rpartition("/")[0])
        and not target.is_denied(path)
    )
    lines = (f"{path}:{_shortened(line)}" for path in shown for line in by_file[path])
    note = "[More lines match. Narrow pattern or path to see them.]"
    text = target.fitted(lines, note, more=not found.complete)
    return text or "No matches. Ignored, binary and secret files are left out; (?i) ignores case."


def _shortened(line: str) -> str:
    line = redact(line)
    return line if len(line) <= _LONGEST_LINE else line[:_LONGEST_LINE] + "…"
