"""The `web_search` tool, which asks the user's SearXNG server, or else the ddgs library."""

import asyncio
from typing import Any
from urllib.parse import urlencode

import msgspec
from msgspec import Struct

from dagtui.errors import DagtuiError
from dagtui.text import one_line
from dagtui.threads import abandonable
from dagtui.tools.context import ToolContext
from dagtui.tools.permissions.policy import Access, Permission, PermissionRequest
from dagtui.tools.profiles import ShortSpec
from dagtui.tools.tool import Tool, ToolResult
from dagtui.tools.web.redirects import follow

_MOST_HITS = 8
_SEARCH_TIMEOUT = 30


class Arguments(Struct, frozen=True):
    query: str

    def __post_init__(self) -> None:
        if not self.query.strip():
            raise DagtuiError("The query is empty.")


class _Hit(Struct):
    url: str
    title: str | None = None
    content: str | None = None


class _SearxngReply(Struct):
    results: list[_Hit]


class WebSearch(Tool[Arguments]):
    name = "web_search"
    description = (
        "Search the web, and get up to 8 titles, addresses and snippets. Read a page with fetch_url."
    )
    short = ShortSpec("Search the web", ("query",))
    arguments = Arguments
    access = Access.ACT
    read_only = True

    async def permission(self, arguments: Arguments, context: ToolContext) -> PermissionRequest:
        permission = Permission(self.name, Access.ACT, self.name, (arguments.query,))
        return PermissionRequest(self.name, "search the web for", arguments.query, (permission,))

    async def run(self, arguments: Arguments, context: ToolContext) -> ToolResult:
        server = context.attempt.approvals.settings.searxng_url
        hits = await (_ask_searxng(server, arguments.query) if server else _ask_ddgs(arguments.query))
        entries, _ = context.size_limit.lines(map(_entry, hits[:_MOST_HITS]))
        return ToolResult(
            "\n".join(entries).strip() or "Nothing was found. Try other words.",
            sources=tuple(hit.url for hit in hits[: len(entries)]),
        )


def _entry(hit: _Hit) -> str:
    return f"{one_line(hit.title or '', 120)}\n{hit.url}\n{one_line(hit.content or '', 300)}".strip() + "\n"


async def _ask_searxng(server: str, query: str) -> list[_Hit]:
    """The user chose this server, so it needs no permission even at a private address."""
    address = server.rstrip("/").removesuffix("/search")
    cure = "The user can check tools.searxng_url, and that the server has the json format turned on."
    try:
        page = await follow(f"{address}/search?{urlencode({'q': query, 'format': 'json'})}")
        return msgspec.json.decode(page.body, type=_SearxngReply).results
    except DagtuiError as error:
        raise DagtuiError(error.cause, cure) from None
    except msgspec.DecodeError:
        raise DagtuiError(f"{address} did not answer as SearXNG does.", cure) from None


async def _ask_ddgs(query: str) -> list[_Hit]:
    def search() -> list[dict[str, Any]]:
        from ddgs import DDGS
        from ddgs.exceptions import DDGSException

        try:
            return DDGS().text(query, max_results=_MOST_HITS)
        except DDGSException as error:
            raise DagtuiError(f"The search failed: {error}", "Try other words, or fetch_url.") from None

    try:
        rows = await asyncio.wait_for(abandonable(search), _SEARCH_TIMEOUT)
    except TimeoutError:
        raise DagtuiError(f"The search gave no answer in {_SEARCH_TIMEOUT} s.") from None
    return [_Hit(row["href"], row.get("title"), row.get("body")) for row in rows if row.get("href")]
