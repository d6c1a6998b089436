"""Writing the file that a plan's step names in `save`."""

from dagtui.tools.context import ToolContext
from dagtui.tools.permissions.policy import Access, PermissionRequest
from dagtui.tools.tool import ToolResult


async def save_file(context: ToolContext, path: str, contents: bytes) -> ToolResult:
    """The user agreed to this by naming the plan file, so it is written unasked, as its commands are run.

    Where those commands are confined, a path that they could not write needs permission.
    """
    file = await context.resolve(path, Access.WRITE, may_be_new=True)
    approvals = context.attempt.approvals
    approvals.require_not_forbidden([file.permission])
    if approvals.settings.confines and file.permission.guards:
        await context.authorize(PermissionRequest(context.tool, "write", file.name, (file.permission,)))
    await context.workspace.change_file(file.path, lambda before: contents)
    return ToolResult("")
