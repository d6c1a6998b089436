"""What the cache asks of files: what one holds as an attempt's tools would find it, and writing one again."""

import asyncio
from pathlib import Path

from msgspec.structs import replace

from dagtui.errors import DagtuiError
from dagtui.threads import abandonable
from dagtui.tools.context import ToolContext
from dagtui.tools.files.changes import TextChange
from dagtui.tools.permissions.policy import Access, Verdict
from dagtui.tools.scope import FileState
from dagtui.tools.tool import ToolResult
from dagtui.workspace.digests import MISSING, TOO_LARGE, digest_at, digest_of_contents
from dagtui.workspace.files import changed_since_read

_QUICK_TO_HASH = 50_000_000  # bytes


async def file_state(context: ToolContext, path: str) -> FileState:
    """Starting a thread takes as long as hashing a small file, so only a large one gets its own."""
    state, large = await asyncio.to_thread(_look, context, path)
    return replace(state, digest=await abandonable(lambda: digest_at(large))) if large else state


def _look(context: ToolContext, path: str) -> tuple[FileState, Path | None]:
    """Give the state and, if the file is too large to hash at once, where it is."""
    attempt, reads = context.attempt, context.tool == "read_file"
    find = attempt.paths.find if context.tool == "write_file" else attempt.paths.find_existing
    try:
        file = find(path, context.tool, Access.READ if reads else Access.WRITE)
    except (DagtuiError, OSError, ValueError):
        return FileState(path, MISSING, allowed=False), None
    verdict, on_disk = attempt.approvals.policy.judge(file.permission), context.workspace.on_disk(file.path)
    digest = digest_at(on_disk, _QUICK_TO_HASH) if verdict is Verdict.YES or not reads else ""
    state = FileState(file.name, digest, verdict is Verdict.YES, verdict is Verdict.ASK)
    return state, on_disk if digest == TOO_LARGE else None


async def write_again(
    context: ToolContext, path: str, before: str, contents: bytes, *, asking: bool
) -> ToolResult:
    """Replace a file that still has the digest `before`. A deny rule holds even when not `asking`."""
    file = await context.resolve(path, Access.WRITE, may_be_new=True)

    def revise(present: bytes | None) -> bytes:
        if digest_of_contents(present) != before:
            raise changed_since_read(file.name)
        return contents

    context.attempt.approvals.require_not_forbidden([file.permission])
    if asking:
        await context.authorize(await TextChange(context, file, revise).request("write"))
    await context.workspace.change_file(file.path, revise)
    return ToolResult("")
