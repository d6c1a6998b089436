"""The `read_file` tool."""

from typing import Annotated

from msgspec import Meta, Struct

from dagtui.errors import DagtuiError
from dagtui.threads import abandonable
from dagtui.tools.context import ToolContext
from dagtui.tools.files.excerpts import Excerpt, read_excerpt
from dagtui.tools.files.seen_files import SeenFiles
from dagtui.tools.images import is_image, read_image
from dagtui.tools.permissions.policy import Access, PermissionRequest
from dagtui.tools.profiles import ShortSpec
from dagtui.tools.tool import Tool, ToolResult


class Arguments(Struct, frozen=True):
    path: Annotated[str, Meta(description="Relative to the workspace, as in all tools.")]
    offset: Annotated[int, Meta(ge=0, description="First line to read, from 1.")] = 1
    limit: Annotated[int, Meta(ge=0, description="Number of lines. Default: as many as fit.")] = 0


class ReadFile(Tool[Arguments]):
    name = "read_file"
    description = (
        "Read a text, PDF or Office file, or look at a PNG, JPEG, GIF or WebP image. "
        "Each line comes after its number and a tab, which are not part of the file. A long file says how to "
        "read on. To read several files, make the calls in one turn."
    )
    short = ShortSpec("Read a text, PDF or Office file, by lines", ("path", "offset", "limit"))
    arguments = Arguments
    access = Access.READ
    read_only = True

    async def permission(self, arguments: Arguments, context: ToolContext) -> PermissionRequest:
        return await context.request_to_read(arguments.path, "read")

    async def run(self, arguments: Arguments, context: ToolContext) -> ToolResult:
        file = await context.resolve(arguments.path, Access.READ)
        path = context.workspace.on_disk(file.path)
        if await abandonable(lambda: is_image(path)):
            if not context.attempt.scope.sees_images:
                raise DagtuiError(f"{file.name} is a binary image file, and this model cannot see images.")
            image, description = await abandonable(lambda: read_image(path, file.name))
            context.workspace.record_read(file.path, None)
            return ToolResult(description, images=(image,))

        def read() -> Excerpt:
            if not path.exists():
                raise context.attempt.paths.not_found(file)
            lines, numbered = (arguments.offset, arguments.limit), context.profile.numbered_lines
            return read_excerpt(path, file.name, context.size_limit, *lines, numbered=numbered)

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
