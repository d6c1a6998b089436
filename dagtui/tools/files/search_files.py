"""`list_files` and `search_files`."""

import heapq
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache

from dagtui.errors import DagtuiError
from dagtui.figures import counted
from dagtui.redaction import redact
from dagtui.text import one_line
from dagtui.threads import abandonable
from dagtui.tools.context import Attempt
from dagtui.tools.files.globs import Glob, unusable
from dagtui.tools.permissions.approvals import PermissionRequest
from dagtui.tools.permissions.guards import Guard, guards_by_name
from dagtui.tools.permissions.paths import ResolvedPath
from dagtui.tools.permissions.policy import Access, Permission
from dagtui.tools.protocol import ToolResult
from dagtui.workspace.listing.scan import Scan, ScanOutput, run_scan

_LISTED_IN_FULL = 200
_MOST_LISTING = 64_000_000
_MOST_MATCHES = 1_000_000
_LONGEST_LINE = 300


class Search:
    def __init__(self, attempt: Attempt) -> None:
        self._attempt = attempt

    async def list_files(self, path: str = ".", pattern: str = "") -> ToolResult:
        if "*" in path and not pattern:
            path, pattern = ".", path
        glob = Glob.of(pattern)
        target, is_folder = await self._open(path, "list_files", "list")
        if not is_folder:
            return ToolResult(target.name)
        found = await run_scan(Scan(target.path, self._attempt.paths.workspace, glob.names), _MOST_LISTING)
        if found.complaint:
            raise unusable(pattern) if glob.names else DagtuiError(f"The listing failed: {found.complaint}")
        return ToolResult(await abandonable(lambda: self._listing(target, found, pattern, glob)))

    async def search_files(self, pattern: str, path: str = ".") -> ToolResult:
        if "\n" in pattern:
            raise DagtuiError("That pattern cannot be searched for.", "Search for text within one line.")
        path, glob = (".", Glob.of(path)) if "*" in path else (path, Glob.of(""))
        target, is_folder = await self._open(path, "search_files", "search")
        scan = Scan(target.path, self._attempt.paths.workspace, glob.names, pattern)
        if not is_folder:
            scan = replace(scan, folder=target.path.parent, file=target.path.name)
        found, note = await run_scan(scan, _MOST_MATCHES), ""
        if found.complaint:
            note = "[Not a regex that can be used, so taken as plain text.]\n"
            found = await run_scan(replace(scan, literal=True), _MOST_MATCHES)
        if found.complaint:
            raise DagtuiError(f"The search failed: {one_line(found.complaint)}")
        if found.too_slow:
            raise DagtuiError("The search took too long.", "Use a simpler pattern, or a narrower path.")
        return ToolResult(note + await abandonable(lambda: self._matches(target, is_folder, found, glob)))

    async def _open(self, path: str, tool: str, action: str) -> tuple[ResolvedPath, bool]:
        paths = self._attempt.paths
        target = await abandonable(lambda: paths.find_existing(path, tool, Access.READ))
        await self._attempt.authorize(PermissionRequest(tool, action, target.name, (target.permission,)))

        def is_folder() -> bool:
            if not target.path.exists():
                raise paths.missing(target)
            if not (target.path.is_dir() or target.path.is_file()):
                raise DagtuiError(f"{target.name} is neither a folder nor a regular file.")
            return target.path.is_dir()

        return target, await abandonable(is_folder)

    def _listing(self, target: ResolvedPath, found: ScanOutput, pattern: str, glob: Glob) -> str:
        prefix = _prefix(target)
        paths = found.output.decode(errors="replace").split("\0")[:-1]
        if glob.folders:
            fits = cache(lambda folder: glob.fits_folder(folder) or glob.fits_folder(prefix + folder))
            paths = [path for path in paths if fits(path.rpartition("/")[0])]
        if any(rule.startswith("list_files") for rule in self._attempt.approvals.policy.deny):
            paths = [path for path in paths if not self._denied("list_files", prefix + path)]
        if not paths:
            return f"No files{f' match {pattern}' if pattern else ''} in {target.name} (ignored ones aside)."
        total = f"{'' if found.whole else 'More than '}{counted(len(paths), 'file')}"
        note = f"[{total}. Narrow path or pattern to see the rest.]"
        if len(paths) > _LISTED_IN_FULL and not pattern:
            tops = Counter(path[: path.find("/") + 1] or path for path in paths)
            entries = [f"{top} ({counted(n, 'file')})" if top[-1] == "/" else top for top, n in tops.items()]
            return self._fitted(_first(prefix, entries), note, more=len(tops) < len(paths))
        return self._fitted(_first(prefix, paths), note, more=not found.whole)

    def _matches(self, target: ResolvedPath, is_folder: bool, found: ScanOutput, glob: Glob) -> str:
        prefix = _prefix(target)
        by_file: dict[str, list[str]] = {}
        for record in found.output.decode(errors="replace").split("\n")[:-1]:
            path, separator, line = record.partition("\0")
            if separator and line[:1].isdigit():
                by_file.setdefault(prefix + path if is_folder else target.name, []).append(line.rstrip("\r"))
        secrets_cleared = Guard.SECRET in target.permission.guards
        shown = (
            path
            for path in sorted(by_file)
            if (secrets_cleared or not guards_by_name(path, writing=False))
            and glob.fits_folder(path.rpartition("/")[0])
            and not self._denied("search_files", path)
        )
        lines = (f"{path}:{_shortened(line)}" for path in shown for line in by_file[path])
        text = self._fitted(
            lines, "[More lines match. Narrow pattern or path to see them.]", more=not found.whole
        )
        return text or "No matches. Ignored, binary and secret files are left out; (?i) ignores case."

    def _denied(self, tool: str, name: str) -> bool:
        if not self._attempt.approvals.settings.deny:
            return False
        path = os.path.join(self._attempt.paths.workspace, name)  # noqa: PTH118 (many times faster)
        from_home = path.replace(os.path.expanduser("~"), "~", 1)  # noqa: PTH111
        permission = Permission(tool, Access.READ, tool, (name, f"./{name}", path, from_home))
        return self._attempt.approvals.policy.denial(permission) is not None

    def _fitted(self, lines: Iterable[str], note: str, *, more: bool) -> str:
        kept, left_over = self._attempt.size_limit.lines(lines)
        return "\n".join([*kept, note] if more or left_over else kept)


def _prefix(folder: ResolvedPath) -> str:
    return "" if folder.name == "." else folder.name.rstrip("/") + "/"


def _first(prefix: str, entries: list[str]) -> Iterator[str]:
    """Give entries in order, as they are asked for: sorting them all would hold the interpreter too long."""
    heapq.heapify(entries)
    return (prefix + heapq.heappop(entries) for _ in range(len(entries)))


def _shortened(line: str) -> str:
    line = redact(line)
    return line if len(line) <= _LONGEST_LINE else line[:_LONGEST_LINE] + "…"
