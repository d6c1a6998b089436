"""What the cache asks of files: what one holds as an attempt's tools would find it, and writing one again."""

from dagtui.errors import DagtuiError
from dagtui.threads import abandonable
from dagtui.tools.context import ToolContext
from dagtui.tools.files.changes import TextChange
from dagtui.tools.permissions.policy import Access, Verdict
from dagtui.tools.scope import FileState
from dagtui.tools.tool import ToolResult
from dagtui.workspace.digests import MISSING, digest_at, digest_of_contents
from dagtui.workspace.files import changed_since_read


async def file_state(context: ToolContext, path: str) -> FileState:
    attempt, reads = context.attempt, context.tool == "read_file"

    def look() -> FileState:
        find = attempt.paths.find if context.tool == "write_file" else attempt.paths.find_existing
        try:
            file = find(path, context.tool, Access.READ if reads else Access.WRITE)
        except (DagtuiError, OSError, ValueError):
            return FileState(path, MISSING, allowed=False)
        verdict = attempt.approvals.policy.judge(file.permission)
        allowed = verdict is Verdict.YES
        digest = digest_at(context.workspace.on_disk(file.path)) if allowed or not reads else ""
        return FileState(file.name, digest, allowed, verdict is Verdict.ASK)

    return await abandonable(look)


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
