"""`read_file`, `write_file` and `edit_file`."""

import os
from collections.abc import Callable
from pathlib import Path

from dagtui.errors import DagtuiError
from dagtui.events import FileChanged
from dagtui.threads import abandonable, to_the_end
from dagtui.tools.approvals import Request
from dagtui.tools.attempt import Attempt
from dagtui.tools.diffs import diff
from dagtui.tools.editing import edited, rewritten
from dagtui.tools.permissions import Access
from dagtui.tools.places import Place, real
from dagtui.tools.protocol import ToolResult
from dagtui.tools.reading import LARGEST_EDITABLE, Excerpt, read_excerpt, require_file, require_text
from dagtui.tools.store import WRITING, Backups, digest, replace_file

# From a file's present contents, or None if there is no file, to its next.
Revision = Callable[[bytes | None], bytes]


class Files:
    """One attempt's dealings with files. It may overwrite only what it has seen."""

    def __init__(self, attempt: Attempt, backups: Backups) -> None:
        self._attempt = attempt
        self._backups = backups
        self._seen: dict[Path, str | None] = {}
        self._cut_short: dict[Path, bool] = {}
        # The same for this turn's reads, whose text the model has yet to see.
        self._just_read: dict[Path, str | None] = {}
        self._just_cut_short: dict[Path, bool] = {}

    def begin_turn(self) -> None:
        self._seen |= self._just_read
        self._cut_short |= self._just_cut_short
        self._just_read, self._just_cut_short = {}, {}

    async def read_file(self, path: str, offset: int = 1, limit: int = 0) -> ToolResult:
        place = await self._find_existing(path, "read_file", Access.READ)
        await self._attempt.clear(Request("read_file", "read", place.name, (place.need,)))

        def read() -> Excerpt:
            if not place.path.exists():
                raise self._attempt.places.missing(place)
            return read_excerpt(place.path, place.name, self._attempt.room, offset, limit)

        excerpt = await abandonable(read)
        self._just_read[place.path] = excerpt.digest
        if not excerpt.next_line or not limit:
            self._just_cut_short[place.path] = bool(excerpt.next_line)
        notes = list(excerpt.notes)
        if excerpt.next_line:
            notes.append(f"More follows: read on with offset={excerpt.next_line}.")
        if not excerpt.text:
            return ToolResult("[The file is empty.]")
        return ToolResult(f"{excerpt.text}\n[{' '.join(notes)}]" if notes else excerpt.text)

    async def write_file(self, path: str, content: str) -> ToolResult:
        if path.endswith("/"):
            raise DagtuiError(f"{path} names a folder.", "Write a file in it, and the folder is made.")
        place = await abandonable(lambda: self._attempt.places.find(path, "write_file", Access.WRITE))
        if self._cut_short.get(place.path):
            self._attempt.approvals.unmet([place.need])  # raises if forbidden
            del self._cut_short[place.path]
            raise DagtuiError(
                f"You have read only part of {place.name}, and the rest would be lost.",
                "Use edit_file. Repeat this call only if you mean to replace all of it.",
            )

        def revise(before: bytes | None) -> bytes:
            if before is not None:
                self._require_seen(place, digest(before))
            return rewritten(before, content, place.name)

        return await self._change(place, "write", revise)

    async def edit_file(self, path: str, old: str, new: str) -> ToolResult:
        """An edit is made to the file as it is now, so it cannot take back anyone else's."""
        place = await self._find_existing(path, "edit_file", Access.WRITE)
        if not place.need.guards and not await abandonable(place.path.exists):
            self._attempt.approvals.unmet([place.need])  # raises if forbidden
            raise await abandonable(lambda: self._attempt.places.missing(place))  # too slow for the lock

        def revise(before: bytes | None) -> bytes:
            if before is None:
                raise DagtuiError(f"{place.name} does not exist.", "Use write_file to make it.")
            return edited(before, old, new, place.name)

        return await self._change(place, "edit", revise)

    def _require_seen(self, place: Place, contents: str | None) -> None:
        if self._seen.get(place.path) == contents:
            return
        if self._just_read.get(place.path) == contents:
            raise DagtuiError(
                f"Not written: you made this call before you had seen what {place.name} holds.",
                "Call again now that you have.",
            )
        if place.path in self._seen or place.path in self._just_read:
            raise _changed(place)
        raise DagtuiError(f"{place.name} exists, and you have not read it.", "Read it first.")

    async def _find_existing(self, path: str, tool: str, access: Access) -> Place:
        return await abandonable(lambda: self._attempt.places.find_existing(path, tool, access))

    async def _change(self, place: Place, action: str, revise: Revision) -> ToolResult:
        if self._attempt.approvals.unmet([place.need]):
            await self._ask(place, action, revise)
        change = await to_the_end(lambda: self._commit(place, revise), self._record)
        if change is None:
            return ToolResult(f"{place.name} already holds exactly that.")
        verb = "Changed" if change.before else "Created"
        return ToolResult(f"{verb} {place.name} (+{change.added} -{change.removed} lines).")

    async def _ask(self, place: Place, action: str, revise: Revision) -> None:
        def preview() -> str:
            before = _contents(place)
            return diff(place.name, before, revise(before)).text

        tool, needs = place.need.tool, (place.need,)
        try:
            shown = await abandonable(preview)
        except (DagtuiError, OSError):
            if place.need.guards:  # why it fails would tell what the file holds
                await self._attempt.clear(Request(tool, action, place.name, needs))
            raise
        await self._attempt.clear(Request(tool, action, place.name, needs, shown))

    def _commit(self, place: Place, revise: Revision) -> FileChanged | None:
        with WRITING:
            before = _contents(place)
            after = revise(before)
            if after == before:
                return None
            if len(after) > LARGEST_EDITABLE:
                raise DagtuiError(f"{place.name} would be larger than 10 MB, the limit for changing a file.")
            if before is not None and not os.access(place.path, os.W_OK):
                raise DagtuiError(f"{place.name} is read-only.")

            def still_as_it_was() -> None:
                if _contents(place) != before:  # the user's editor does not take our lock
                    raise _changed(place)

            if before is not None:
                self._backups.keep(before)
            try:
                self._backups.make_folders_for(place.path)
                replace_file(place.path, after, still_as_it_was)
            except OSError:
                self._backups.remove_folders_of(place.path)
                raise
            for known in (self._seen, self._just_read):
                if before is None or known.get(place.path) == digest(before):
                    known[place.path] = digest(after)
        shown, scope = diff(place.name, before, after), self._attempt.scope
        return FileChanged(
            round=scope.round,
            step=scope.step,
            path=place.name,
            diff=shown.text,
            added=shown.added,
            removed=shown.removed,
            before=digest(before),
            after=digest(after),
        )

    def _record(self, change: FileChanged | None) -> None:
        if change:
            self._attempt.emit(change)


def _contents(place: Place) -> bytes | None:
    if real(place.path) != place.path:  # a link appeared while the question waited
        raise _changed(place)
    if not place.path.exists():
        return None
    require_file(place.path, place.name)
    if place.path.stat().st_size > LARGEST_EDITABLE:
        raise DagtuiError(
            f"{place.name} is larger than 10 MB, the limit for changing a file.", "Use a command."
        )
    data = place.path.read_bytes()
    require_text(data, place.name)
    return data


def _changed(place: Place) -> DagtuiError:
    return DagtuiError(f"{place.name} changed since you read it.", "Read it again, then redo your change.")
