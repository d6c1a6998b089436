"""`read_file`, `write_file` and `edit_file`."""

import os
from collections.abc import Callable
from pathlib import Path

from dagtui.errors import DagtuiError
from dagtui.events import FileChanged
from dagtui.threads import abandonable, to_the_end
from dagtui.tools.context import Attempt
from dagtui.tools.files.editing import edited, rewritten
from dagtui.tools.files.excerpts import LARGEST_EDITABLE, Excerpt, read_excerpt, require_file, require_text
from dagtui.tools.permissions.approvals import PermissionRequest
from dagtui.tools.permissions.paths import ResolvedPath
from dagtui.tools.permissions.policy import Access
from dagtui.tools.protocol import ToolResult
from dagtui.workspace.backups import WRITE_LOCK, Backups, digest, replace_file
from dagtui.workspace.diffs import diff
from dagtui.workspace.paths import real_path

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
        target = await self._find_existing(path, "read_file", Access.READ)
        await self._attempt.authorize(
            PermissionRequest("read_file", "read", target.name, (target.permission,))
        )

        def read() -> Excerpt:
            if not target.path.exists():
                raise self._attempt.paths.missing(target)
            return read_excerpt(target.path, target.name, self._attempt.size_limit, offset, limit)

        excerpt = await abandonable(read)
        self._just_read[target.path] = excerpt.digest
        if not excerpt.next_line or not limit:
            self._just_cut_short[target.path] = bool(excerpt.next_line)
        notes = list(excerpt.notes)
        if excerpt.next_line:
            notes.append(f"More follows: read on with offset={excerpt.next_line}.")
        if not excerpt.text:
            return ToolResult("[The file is empty.]")
        return ToolResult(f"{excerpt.text}\n[{' '.join(notes)}]" if notes else excerpt.text)

    async def write_file(self, path: str, content: str) -> ToolResult:
        if path.endswith("/"):
            raise DagtuiError(f"{path} names a folder.", "Write a file in it, and the folder is made.")
        target = await abandonable(lambda: self._attempt.paths.find(path, "write_file", Access.WRITE))
        if self._cut_short.get(target.path):
            self._attempt.approvals.unmet([target.permission])  # raises if forbidden
            del self._cut_short[target.path]
            raise DagtuiError(
                f"You have read only part of {target.name}, and the rest would be lost.",
                "Use edit_file. Repeat this call only if you mean to replace all of it.",
            )

        def revise(before: bytes | None) -> bytes:
            if before is not None:
                self._require_seen(target, digest(before))
            return rewritten(before, content, target.name)

        return await self._change(target, "write", revise)

    async def edit_file(self, path: str, old: str, new: str) -> ToolResult:
        """An edit is made to the file as it is now, so it cannot take back anyone else's."""
        target = await self._find_existing(path, "edit_file", Access.WRITE)
        if not target.permission.guards and not await abandonable(target.path.exists):
            self._attempt.approvals.unmet([target.permission])  # raises if forbidden
            raise await abandonable(lambda: self._attempt.paths.missing(target))  # too slow for the lock

        def revise(before: bytes | None) -> bytes:
            if before is None:
                raise DagtuiError(f"{target.name} does not exist.", "Use write_file to make it.")
            return edited(before, old, new, target.name)

        return await self._change(target, "edit", revise)

    def _require_seen(self, target: ResolvedPath, contents: str | None) -> None:
        if self._seen.get(target.path) == contents:
            return
        if self._just_read.get(target.path) == contents:
            raise DagtuiError(
                f"Not written: you made this call before you had seen what {target.name} holds.",
                "Call again now that you have.",
            )
        if target.path in self._seen or target.path in self._just_read:
            raise _changed(target)
        raise DagtuiError(f"{target.name} exists, and you have not read it.", "Read it first.")

    async def _find_existing(self, path: str, tool: str, access: Access) -> ResolvedPath:
        return await abandonable(lambda: self._attempt.paths.find_existing(path, tool, access))

    async def _change(self, target: ResolvedPath, action: str, revise: Revision) -> ToolResult:
        if self._attempt.approvals.unmet([target.permission]):
            await self._ask(target, action, revise)
        change = await to_the_end(lambda: self._commit(target, revise), self._record)
        if change is None:
            return ToolResult(f"{target.name} already holds exactly that.")
        verb = "Changed" if change.before else "Created"
        return ToolResult(f"{verb} {target.name} (+{change.added} -{change.removed} lines).")

    async def _ask(self, target: ResolvedPath, action: str, revise: Revision) -> None:
        def preview() -> str:
            before = _contents(target)
            return diff(target.name, before, revise(before)).text

        tool, permissions = target.permission.tool, (target.permission,)
        try:
            shown = await abandonable(preview)
        except (DagtuiError, OSError):
            if target.permission.guards:  # why it fails would tell what the file holds
                await self._attempt.authorize(PermissionRequest(tool, action, target.name, permissions))
            raise
        await self._attempt.authorize(PermissionRequest(tool, action, target.name, permissions, shown))

    def _commit(self, target: ResolvedPath, revise: Revision) -> FileChanged | None:
        with WRITE_LOCK:
            before = _contents(target)
            after = revise(before)
            if after == before:
                return None
            if len(after) > LARGEST_EDITABLE:
                raise DagtuiError(f"{target.name} would be larger than 10 MB, the limit for changing a file.")
            if before is not None and not os.access(target.path, os.W_OK):
                raise DagtuiError(f"{target.name} is read-only.")

            def still_as_it_was() -> None:
                if _contents(target) != before:  # the user's editor does not take our lock
                    raise _changed(target)

            if before is not None:
                self._backups.keep(before)
            try:
                self._backups.make_folders_for(target.path)
                replace_file(target.path, after, still_as_it_was)
            except OSError:
                self._backups.remove_folders_of(target.path)
                raise
            for known in (self._seen, self._just_read):
                if before is None or known.get(target.path) == digest(before):
                    known[target.path] = digest(after)
        shown, scope = diff(target.name, before, after), self._attempt.scope
        return FileChanged(
            round=scope.round,
            step=scope.step,
            path=target.name,
            diff=shown.text,
            added=shown.added,
            removed=shown.removed,
            before=digest(before),
            after=digest(after),
        )

    def _record(self, change: FileChanged | None) -> None:
        if change:
            self._attempt.emit(change)


def _contents(target: ResolvedPath) -> bytes | None:
    if real_path(target.path) != target.path:  # a link appeared while the question waited
        raise _changed(target)
    if not target.path.exists():
        return None
    require_file(target.path, target.name)
    if target.path.stat().st_size > LARGEST_EDITABLE:
        raise DagtuiError(
            f"{target.name} is larger than 10 MB, the limit for changing a file.", "Use a command."
        )
    data = target.path.read_bytes()
    require_text(data, target.name)
    return data


def _changed(target: ResolvedPath) -> DagtuiError:
    return DagtuiError(f"{target.name} changed since you read it.", "Read it again, then redo your change.")
