"""The `read_file` tool."""

from typing import Annotated

from msgspec import Meta, Struct

from dagtui.threads import abandonable
from dagtui.tools.context import ToolContext
from dagtui.tools.files.excerpts import Excerpt, read_excerpt
from dagtui.tools.files.seen_files import SeenFiles
from dagtui.tools.permissions.policy import Access, PermissionRequest
from dagtui.tools.tool import Tool, ToolResult


class Arguments(Struct, frozen=True):
    path: str
    offset: Annotated[int, Meta(ge=0)] = 1
    limit: Annotated[int, Meta(ge=0)] = 0


class ReadFile(Tool[Arguments]):
    name = "read_file"
    description = "Read a text, PDF or Word file, by lines"
    arguments = Arguments
    access = Access.READ
    read_only = True

    async def permission(self, arguments: Arguments, context: ToolContext) -> PermissionRequest:
        return await context.request_to_read(arguments.path, "read")

    async def run(self, arguments: Arguments, context: ToolContext) -> ToolResult:
        file = await context.resolve(arguments.path, Access.READ)

        def read() -> Excerpt:
            path = context.workspace.on_disk(file.path)
            if not path.exists():
                raise context.attempt.paths.not_found(file)
            return read_excerpt(path, file.name, context.size_limit, arguments.offset, arguments.limit)

        excerpt = await abandonable(read)
        context.workspace.record_read(file.path, excerpt.digest)
        cut_short = None if excerpt.next_line and arguments.limit else bool(excerpt.next_line)
        context.attempt.state(SeenFiles).record_read(file.path, excerpt.digest, cut_short=cut_short)
        if not excerpt.text:
            return ToolResult("[The file is empty.]")
        notes = list(excerpt.notes)
        if excerpt.next_line:
            notes.append(f"More follows: read on with offset={excerpt.next_line}.")
        return ToolResult(f"{excerpt.text}\n[{' '.join(notes)}]" if notes else excerpt.text)
