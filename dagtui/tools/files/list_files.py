"""The `list_files` tool."""

import heapq
from collections import Counter
from collections.abc import Iterator
from typing import Annotated

from msgspec import Meta, Struct

from dagtui.errors import DagtuiError
from dagtui.figures import counted
from dagtui.threads import abandonable
from dagtui.tools.context import ToolContext
from dagtui.tools.files.globs import Glob
from dagtui.tools.files.scanning import ScanTarget
from dagtui.tools.permissions.policy import Access, PermissionRequest
from dagtui.tools.profiles import ShortSpec
from dagtui.tools.tool import Tool, ToolResult
from dagtui.workspace.listing.scan import ScanOutput, run_scan

_MOST_LISTED_IN_FULL = 200
_MOST_BYTES = 64_000_000


class Arguments(Struct):
    path: Annotated[str, Meta(description="Folder. Default: the workspace.")] = "."
    pattern: Annotated[str, Meta(description="Glob, such as test_*.py (any depth) or src/**/*.ts.")] = ""

    def __post_init__(self) -> None:
        if "*" in self.path and not self.pattern:  # Models often give the glob as the path.
            self.path, self.pattern = ".", self.path


class ListFiles(Tool[Arguments]):
    name = "list_files"
    description = (
        "List the files in a folder and below it, except git-ignored ones. Past 200 files with no pattern, "
        "it gives a count for each subfolder."
    )
    short = ShortSpec("List files, by glob", ("path", "pattern"))
    arguments = Arguments
    access = Access.READ
    read_only = True

    async def permission(self, arguments: Arguments, context: ToolContext) -> PermissionRequest:
        return await context.request_to_read(arguments.path, "list")

    async def run(self, arguments: Arguments, context: ToolContext) -> ToolResult:
        pattern, glob = arguments.pattern, Glob.of(arguments.pattern)
        target = await ScanTarget.open(context, arguments.path)
        if not target.is_folder:
            return ToolResult(target.start.name)
        found = await run_scan(target.scan(glob.rough_names), _MOST_BYTES)
        if found.error:
            raise DagtuiError(f"The listing failed: {found.error}")
        return ToolResult(await abandonable(lambda: _listing(target, found, pattern, glob)))


def _listing(target: ScanTarget, found: ScanOutput, pattern: str, glob: Glob) -> str:
    prefix = target.prefix
    paths = glob.select(found.output.decode(errors="replace").split("\0")[:-1], prefix)
    if any(rule.startswith("list_files") for rule in target.context.attempt.approvals.policy.deny):
        paths = [path for path in paths if not target.is_denied(prefix + path)]
    if not paths:
        return (
            f"No files{f' match {pattern}' if pattern else ''} in {target.start.name} (ignored ones aside)."
        )
    total = f"{'' if found.complete else 'More than '}{counted(len(paths), 'file')}"
    note = f"[{total}. Narrow path or pattern to see the rest.]"
    if len(paths) > _MOST_LISTED_IN_FULL and not pattern:
        tops = Counter(path[: path.find("/") + 1] or path for path in paths)
        entries = [f"{top} ({counted(n, 'file')})" if top[-1] == "/" else top for top, n in tops.items()]
        return target.fitted(_sorted_lazily(prefix, entries), note, more=len(tops) < len(paths))
    return target.fitted(_sorted_lazily(prefix, paths), note, more=not found.complete)


def _sorted_lazily(prefix: str, entries: list[str]) -> Iterator[str]:
    """Sorting all entries at once would hold the interpreter's lock long enough to stall the screen."""
    heapq.heapify(entries)
    return (prefix + heapq.heappop(entries) for _ in range(len(entries)))
