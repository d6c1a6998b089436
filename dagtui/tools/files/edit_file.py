"""The `edit_file` tool. An edit applies to the file as it is now, so it never takes back someone else's."""

from msgspec import Struct

from dagtui.errors import DagtuiError
from dagtui.threads import abandonable
from dagtui.tools.context import ToolContext
from dagtui.tools.files.changes import TextChange
from dagtui.tools.files.editing import edited
from dagtui.tools.permissions.policy import Access, PermissionRequest
from dagtui.tools.tool import Tool, ToolResult


class Arguments(Struct, frozen=True):
    path: str
    old: str
    new: str


class EditFile(Tool[Arguments]):
    name = "edit_file"
    description = "Replace text that occurs once"
    arguments = Arguments
    access = Access.WRITE

    async def permission(self, arguments: Arguments, context: ToolContext) -> PermissionRequest:
        change = await _change(arguments, context)
        file = change.file
        context.attempt.approvals.require_not_forbidden([file.permission])
        # Looking for similar names is too slow to do under the write lock, so a missing file is caught here.
        if not file.permission.guards and not await abandonable(context.workspace.on_disk(file.path).exists):
            raise await abandonable(lambda: context.attempt.paths.not_found(file))
        return await change.request("edit")

    async def run(self, arguments: Arguments, context: ToolContext) -> ToolResult:
        change = await _change(arguments, context)
        return ToolResult(await change.apply())


async def _change(arguments: Arguments, context: ToolContext) -> TextChange:
    file = await context.resolve(arguments.path, Access.WRITE)

    def revise(before: bytes | None) -> bytes:
        if before is None:
            raise DagtuiError(f"{file.name} does not exist.", "Use write_file to make it.")
        return edited(before, arguments.old, arguments.new, file.name)

    return TextChange(context, file, revise)
