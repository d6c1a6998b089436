"""One tool of an MCP server, as a `Tool`."""

import base64
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from dagtui.errors import DagtuiError
from dagtui.figures import counted
from dagtui.messages import Image
from dagtui.redaction import redact
from dagtui.threads import abandonable
from dagtui.tools.context import ToolContext
from dagtui.tools.images import checked_image
from dagtui.tools.mcp.arguments import fitted_arguments
from dagtui.tools.mcp.connection import Connection, ServerFault
from dagtui.tools.mcp.schemas import whole_parameters
from dagtui.tools.tool import Tool, ToolResult, ToolSpec

if TYPE_CHECKING:
    import mcp_types

_LONGEST_DESCRIPTION = 1024  # Some providers refuse a longer one.
_MOST_IMAGES = 10


class McpTool(Tool[dict[str, Any]]):
    """The schema is the server's, so arguments are a dict. `warn` tells the user of a server's fault."""

    def __init__(
        self, name: str, server: Connection, listed: "mcp_types.Tool", warn: Callable[[DagtuiError], None]
    ) -> None:
        self.name = name
        self.description = (listed.description or listed.name).strip()[:_LONGEST_DESCRIPTION]
        self.read_only = bool(listed.annotations and listed.annotations.read_only_hint)
        self.server = server
        self._name_on_server = listed.name
        self._parameters = whole_parameters(listed.input_schema)
        self._warn = warn

    @property
    def is_listed(self) -> bool:
        """Whether its server is up, and still has this tool."""
        return any(each.name == self._name_on_server for each in self.server.tools)

    def is_in(self, profile: str) -> bool:
        return True

    def spec(self, profile: str = "small") -> ToolSpec:
        return ToolSpec(
            self.name, self.description, self._parameters, self.read_only, self.server.instructions
        )

    def read_arguments(self, given: Mapping[str, Any], profile: str) -> dict[str, Any]:
        return fitted_arguments(self.name, given, self._parameters)

    async def run(self, arguments: dict[str, Any], context: ToolContext) -> ToolResult:
        try:
            result = await self.server.call(self._name_on_server, arguments)
        except ServerFault as fault:
            self._warn(fault)
            raise DagtuiError(fault.cause, "Go on without it.") from None
        images, notes = await abandonable(lambda: _checked(result.images, context.attempt.scope.sees_images))
        whole = redact(result.output)  # Keys are hidden first, so that the cut cannot leave half of one.
        if len(text := context.size_limit.head(whole)) < len(whole):
            text += f"\n[Cut at {len(text):,} of {len(whole):,} characters. Ask for less to see the rest.]"
        return ToolResult("\n".join(filter(None, [text, *notes])), result.failed, images=tuple(images))


def _checked(sent: tuple[Image, ...], sees_images: bool) -> tuple[list[Image], list[str]]:
    """Give the images that the model can be shown, and a note about each one that the server sent."""
    if sent and not sees_images:
        return [], [f"[The result held {counted(len(sent), 'image')}, and this model cannot see images.]"]
    images, notes = [], []
    for number, each in enumerate(sent[:_MOST_IMAGES], 1):
        try:
            image, note = checked_image(base64.b64decode(each.data), f"Attachment {number}")
            images.append(image)
        except DagtuiError as error:
            note = f"[{error.cause}]"
        except ValueError:
            note = f"[Attachment {number} cannot be read as an image: it is not valid Base64.]"
        notes.append(note)
    if len(sent) > _MOST_IMAGES:
        notes.append(f"[Only the first {_MOST_IMAGES} of {len(sent)} images are shown.]")
    return images, notes
