"""`list_files` and `search_files`."""

import heapq
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from functools import cache

from dagtui.errors import DagtuiError
from dagtui.figures import counted
from dagtui.settings.secrets import redact
from dagtui.tools.approvals import Request
from dagtui.tools.attempt import Attempt
from dagtui.tools.guards import Guard, guards_by_name
from dagtui.tools.permissions import Access, Need
from dagtui.tools.places import Place
from dagtui.tools.protocol import ToolResult
from dagtui.tools.ripgrep import Found, ripgrep
from dagtui.tools.threads import abandonable

_LISTED_IN_FULL = 200
_MOST_LISTING = 64_000_000
_MOST_MATCHES = 1_000_000
_LONGEST_LINE = 300
_AS_LINES = ["--with-filename", "--line-number", "--crlf", "--max-columns=2000", "--max-columns-preview"]


class Search:
    def __init__(self, attempt: Attempt) -> None:
        self._attempt = attempt

    async def list_files(self, path: str = ".", pattern: str = "") -> ToolResult:
        place, is_folder = await self._open(path, "list_files", "list")
        if not is_folder:
            return ToolResult(place.name)
        folders, _, name = pattern.removeprefix("./").rpartition("/")
        if name in ("", "**") and pattern:
            folders, name = f"{folders or '**'}/**", "*"
        # As a file type, because ripgrep's --glob would bring back ignored files.
        only = [f"--type-add=wanted:{name}", "--type=wanted"] if name.strip("*") else []
        found = await ripgrep(place.path, self._attempt.places.workspace, ["--files", *only], _MOST_LISTING)
        if found.complaint:
            raise DagtuiError(
                f"{pattern} is not a glob that can be used.", "Try one like *.py or src/**/*.ts."
            )
        return ToolResult(await abandonable(lambda: self._listing(place, found, pattern, folders)))

    async def search_files(self, pattern: str, path: str = ".") -> ToolResult:
        place, is_folder = await self._open(path, "search_files", "search")
        folder, targets = (place.path, []) if is_folder else (place.path.parent, ["--", place.path.name])
        workspace, arguments = self._attempt.places.workspace, [*_AS_LINES, f"--regexp={pattern}", *targets]
        found, note = await ripgrep(folder, workspace, arguments, _MOST_MATCHES), ""
        if found.complaint:
            note = (
                "[Not a valid regex (no look-around, backreference or line end), so taken as plain text.]\n"
            )
            found = await ripgrep(folder, workspace, ["--fixed-strings", *arguments], _MOST_MATCHES)
        if found.complaint:
            raise DagtuiError("That pattern cannot be searched for.", "Search for text within one line.")
        return ToolResult(note + await abandonable(lambda: self._matches(place, is_folder, found)))

    async def _open(self, path: str, tool: str, action: str) -> tuple[Place, bool]:
        places = self._attempt.places
        place = await abandonable(lambda: places.find(path, tool, Access.READ))
        await self._attempt.clear(Request(tool, action, place.name, (place.need,)))

        def is_folder() -> bool:
            if not place.path.exists():
                raise places.missing(place)
            if not (place.path.is_dir() or place.path.is_file()):
                raise DagtuiError(f"{place.name} is neither a folder nor a regular file.")
            return place.path.is_dir()

        return place, await abandonable(is_folder)

    def _listing(self, place: Place, found: Found, pattern: str, folders: str) -> str:
        prefix = _prefix(place)
        paths = found.output.decode(errors="replace").split("\0")[:-1]
        if folders:
            fits = cache(lambda folder: _fits(folder, folders) or _fits(prefix + folder, folders))
            paths = [path for path in paths if fits(path.rpartition("/")[0])]
        if any(rule.startswith("list_files") for rule in self._attempt.approvals.policy.deny):
            paths = [path for path in paths if not self._denied("list_files", prefix + path)]
        if not paths:
            return f"No files{f' match {pattern}' if pattern else ''} in {place.name} (ignored ones aside)."
        total = f"{'' if found.whole else 'More than '}{counted(len(paths), 'file')}"
        note = f"[{total}. Narrow path or pattern to see the rest.]"
        if len(paths) > _LISTED_IN_FULL and not pattern:
            tops = Counter(path[: path.find("/") + 1] or path for path in paths)
            entries = [f"{top} ({counted(n, 'file')})" if top[-1] == "/" else top for top, n in tops.items()]
            return self._fitted(_first(prefix, entries), note, more=len(tops) < len(paths))
        return self._fitted(_first(prefix, paths), note, more=not found.whole)

    def _matches(self, place: Place, is_folder: bool, found: Found) -> str:
        prefix = _prefix(place)
        by_file: dict[str, list[str]] = {}
        for record in found.output.decode(errors="replace").split("\n")[:-1]:
            path, separator, line = record.partition("\0")
            if separator and line[:1].isdigit():
                by_file.setdefault(prefix + path if is_folder else place.name, []).append(line.rstrip("\r"))
        secrets_cleared = Guard.SECRET in place.need.guards
        shown = (
            path
            for path in sorted(by_file)
            if (secrets_cleared or not guards_by_name(path, writing=False))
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
        path = os.path.join(self._attempt.places.workspace, name)  # noqa: PTH118 (many times faster)
        from_home = path.replace(os.path.expanduser("~"), "~", 1)  # noqa: PTH111
        need = Need(tool, Access.READ, tool, (name, f"./{name}", path, from_home))
        return self._attempt.approvals.policy.denial(need) is not None

    def _fitted(self, lines: Iterable[str], note: str, *, more: bool) -> str:
        kept, room = [], self._attempt.room
        for line in lines:
            if (room := room - len(line) - 1) < 0:
                break
            kept.append(line)
        return "\n".join([*kept, note] if more or room < 0 else kept)


def _prefix(folder: Place) -> str:
    return "" if folder.name == "." else folder.name.rstrip("/") + "/"


def _first(prefix: str, entries: list[str]) -> Iterator[str]:
    """Give entries in order, as they are asked for: sorting them all would hold the interpreter too long."""
    heapq.heapify(entries)
    return (prefix + heapq.heappop(entries) for _ in range(len(entries)))


def _shortened(line: str) -> str:
    line = redact(line)
    return line if len(line) <= _LONGEST_LINE else line[:_LONGEST_LINE] + "…"


def _fits(folder: str, pattern: str) -> bool:
    """Match a folder against a glob in which `**` stands for any number of folders."""
    parts = [part for part in folder.split("/") if part]
    reached = {0}
    for glob in filter(None, pattern.split("/")):
        if glob == "**":
            reached = set(range(min(reached, default=len(parts) + 1), len(parts) + 1))
        else:
            reached = {n + 1 for n in reached if n < len(parts) and fnmatchcase(parts[n], glob)}
    return len(parts) in reached
