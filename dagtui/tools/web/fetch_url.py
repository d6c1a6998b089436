"""The `fetch_url` tool."""

from typing import TYPE_CHECKING, Annotated

from msgspec import Meta, Struct

from dagtui.errors import DagtuiError
from dagtui.redaction import redact
from dagtui.threads import abandonable
from dagtui.tools.context import ToolContext
from dagtui.tools.permissions.guards import Guard, is_private
from dagtui.tools.permissions.policy import Access, Permission, PermissionRequest, exact_rule
from dagtui.tools.profiles import ShortSpec
from dagtui.tools.tool import Tool, ToolResult
from dagtui.tools.web.page_text import page_text
from dagtui.tools.web.redirects import follow, parse_url

if TYPE_CHECKING:
    from dagtui.tools.web.download import Target


class Arguments(Struct):
    url: str
    offset: Annotated[int, Meta(ge=0, description="Character to start at, to read on in a long page.")] = 0

    def __post_init__(self) -> None:
        self.url = self.url.strip() if "://" in self.url else f"https://{self.url.strip()}"


class FetchUrl(Tool[Arguments]):
    name = "fetch_url"
    description = (
        "Fetch an http(s) address with GET, and get the page's main text as Markdown, or the text of a PDF "
        "or JSON. It runs no JavaScript. For raw HTML, headers or other methods, run curl."
    )
    short = ShortSpec("Read a web page", ("url", "offset"))
    arguments = Arguments
    access = Access.ACT
    read_only = True

    async def permission(self, arguments: Arguments, context: ToolContext) -> PermissionRequest:
        target = await parse_url(arguments.url)
        return self._request(target, is_private(target.host))

    async def run(self, arguments: Arguments, context: ToolContext) -> ToolResult:
        granted = {(await self.permission(arguments, context)).permissions}

        async def authorize(target: "Target", private: bool) -> None:
            """A redirect, or a name that leads to a private address, needs a permission of its own."""
            request = self._request(target, private)
            if request.permissions not in granted:
                await context.authorize(request)
                granted.add(request.permissions)

        page = await follow(arguments.url, authorize)
        text = await abandonable(
            lambda: redact(page_text(page.body, page.media_type, page.charset, page.url))
        )
        if arguments.offset >= len(text):
            raise DagtuiError(f"{page.url} has only {len(text):,} characters of text.")
        part = context.size_limit.head(text[arguments.offset :])
        end = arguments.offset + len(part)
        more = f"\n[More follows: read on with offset={end}.]" if end < len(text) else ""
        return ToolResult(part + more, sources=(page.url,))

    def _request(self, target: "Target", private: bool) -> PermissionRequest:
        permission = Permission(
            self.name,
            Access.ACT,
            rule=exact_rule(self.name, target.host),
            subjects=(target.host, f"{target.host}:{target.port}"),
            guards=frozenset({Guard.PRIVATE} if private else ()),
        )
        return PermissionRequest(self.name, "fetch", str(target.url), (permission,))
