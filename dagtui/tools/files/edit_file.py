"""The `edit_file` tool. An edit applies to the file as it is now, so it never takes back someone else's."""

from typing import Annotated

from msgspec import Meta, Struct

from dagtui.errors import DagtuiError
from dagtui.figures import counted
from dagtui.threads import abandonable
from dagtui.tools.context import ToolContext
from dagtui.tools.files.changes import TextChange
from dagtui.tools.files.editing import Edit, edited, lines_around
from dagtui.tools.files.text_files import TextFile
from dagtui.tools.permissions.guards import Guard
from dagtui.tools.permissions.paths import ResolvedPath
from dagtui.tools.permissions.policy import Access, PermissionRequest
from dagtui.tools.profiles import ShortSpec
from dagtui.tools.tool import Tool, ToolResult


class Arguments(Struct, frozen=True):
    path: str
    old: Annotated[
        str,
        Meta(
            description="The exact text, with its indentation and without line numbers. Quote just enough "
            "for it to occur once."
        ),
    ]
    new: Annotated[str, Meta(description="What replaces it. Empty to delete it.")]
    all: Annotated[bool, Meta(description="Replace every occurrence.")] = False


class EditFile(Tool[Arguments]):
    name = "edit_file"
    description = (
        "Replace text in a file. The result shows the lines around the change, so there is no need to read "
        "it again. Several edits in one turn apply in order."
    )
    short = ShortSpec("Replace text that occurs once", ("path", "old", "new"))
    arguments = Arguments
    access = Access.WRITE

    async def permission(self, arguments: Arguments, context: ToolContext) -> PermissionRequest:
        file = await context.resolve(arguments.path, Access.WRITE)
        context.attempt.approvals.require_not_forbidden([file.permission])
        # Looking for similar names is too slow to do under the write lock, so a missing file is caught here.
        if not file.permission.guards and not await abandonable(context.workspace.on_disk(file.path).exists):
            raise await abandonable(lambda: context.attempt.paths.not_found(file))
        return await TextChange(context, file, _Replacement(arguments, file, context)).request("edit")

    async def run(self, arguments: Arguments, context: ToolContext) -> ToolResult:
        file = await context.resolve(arguments.path, Access.WRITE)
        replacement = _Replacement(arguments, file, context)
        summary = await TextChange(context, file, replacement, lambda: arguments.old == arguments.new).apply()
        edit, around = replacement.last_edit, context.profile.lines_around_edit
        assert edit
        if arguments.all and arguments.old != arguments.new:
            summary += f" Replaced {counted(edit.occurrences, 'occurrence')}."
        # Permission to edit a secret file is not permission to read the rest of it.
        if not around or Guard.SECRET in file.permission.guards:
            return ToolResult(summary)
        lines, left_over = await abandonable(lambda: context.size_limit.lines(lines_around(edit, around)))
        return ToolResult("\n".join([summary, *lines, *["[…]"] * left_over]))


class _Replacement(Struct):
    """A `Revision` that remembers where it changed the file."""

    arguments: Arguments
    file: ResolvedPath
    context: ToolContext
    last_edit: Edit | None = None

    def __call__(self, before: bytes | None) -> bytes:
        if before is None:
            raise DagtuiError(f"{self.file.name} does not exist.", "Use write_file to make it.")
        old, new, numbered = self.arguments.old, self.arguments.new, self.context.profile.numbered_lines
        text = TextFile.of(before, self.file.name)
        self.last_edit = edited(
            text.utf8, old, new, self.file.name, every=self.arguments.all, numbered=numbered
        )
        return text.encoded(self.last_edit.contents)
