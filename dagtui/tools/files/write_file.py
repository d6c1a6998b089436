"""The `write_file` tool. It overwrites only what the model has seen, so that nobody's work is lost."""

from typing import Annotated

from msgspec import Struct

from dagtui.errors import DagtuiError
from dagtui.tools.arguments import JSON_AS_TEXT
from dagtui.tools.context import ToolContext
from dagtui.tools.files.changes import TextChange
from dagtui.tools.files.editing import rewritten
from dagtui.tools.files.seen_files import SeenFiles
from dagtui.tools.files.text_files import TextFile
from dagtui.tools.permissions.policy import Access, PermissionRequest
from dagtui.tools.profiles import ShortSpec
from dagtui.tools.tool import Tool, ToolResult
from dagtui.workspace.backups import digest


class Arguments(Struct, frozen=True):
    path: str
    content: Annotated[str, JSON_AS_TEXT]


class WriteFile(Tool[Arguments]):
    name = "write_file"
    description = (
        "Create a file, with any missing folders, or replace all of one. An existing file must have been "
        "read in an earlier turn and be unchanged since. To change part of a file, use edit_file."
    )
    short = ShortSpec("Write a whole file", ("path", "content"))
    arguments = Arguments
    access = Access.WRITE

    async def permission(self, arguments: Arguments, context: ToolContext) -> PermissionRequest:
        """A write that would be refused anyway is refused here, before the user is asked about it."""
        if arguments.path.endswith("/"):
            raise DagtuiError(
                f"{arguments.path} names a folder.", "Write a file in it, and the folder is made."
            )
        change = await _change(arguments, context)
        context.attempt.approvals.require_not_forbidden([change.file.permission])
        if context.attempt.state(SeenFiles).take_cut_short(change.file.path):
            raise DagtuiError(
                f"You have read only part of {change.file.name}, and the rest would be lost.",
                "Use edit_file. Repeat this call only if you mean to replace all of it.",
            )
        return await change.request("write")

    async def run(self, arguments: Arguments, context: ToolContext) -> ToolResult:
        change = await _change(arguments, context)
        return ToolResult(await change.apply())


async def _change(arguments: Arguments, context: ToolContext) -> TextChange:
    file = await context.resolve(arguments.path, Access.WRITE, may_be_new=True)
    seen = context.attempt.state(SeenFiles)
    is_exact = True

    def revise(before: bytes | None) -> bytes:
        nonlocal is_exact
        is_exact = before == arguments.content.encode()
        text = TextFile.of(before, file.name)
        if before is not None:
            seen.require_seen(file, digest(before))
        return text.encoded(rewritten(text.utf8, arguments.content, file.name))

    return TextChange(context, file, revise, lambda: is_exact)
