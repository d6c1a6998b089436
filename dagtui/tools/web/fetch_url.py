"""`fetch_url` and `web_search`."""

import asyncio
import importlib
from typing import TYPE_CHECKING, Any
from urllib.parse import urlencode

import msgspec

from dagtui.errors import DagtuiError
from dagtui.redaction import redact
from dagtui.text import one_line
from dagtui.threads import abandonable
from dagtui.tools.context import Attempt
from dagtui.tools.permissions.approvals import PermissionRequest
from dagtui.tools.permissions.guards import Guard, is_private
from dagtui.tools.permissions.policy import Access, Permission, exact_rule
from dagtui.tools.protocol import ToolResult
from dagtui.tools.web.page_text import page_text

if TYPE_CHECKING:
    from dagtui.tools.web.download import Download

_MOST_REDIRECTS = 10
_MOST_HITS = 8
_SEARCH_TIMEOUT = 30


class _Hit(msgspec.Struct):
    url: str
    title: str | None = None
    content: str | None = None


class _SearxngReply(msgspec.Struct):
    results: list[_Hit]


class Web:
    def __init__(self, attempt: Attempt) -> None:
        self._attempt = attempt

    async def fetch_url(self, url: str, offset: int = 0) -> ToolResult:
        page = await self._follow(url.strip() if "://" in url else f"https://{url.strip()}", guarded=True)
        text = await abandonable(
            lambda: redact(page_text(page.body, page.media_type, page.charset, page.url))
        )
        if offset >= len(text):
            raise DagtuiError(f"{page.url} has only {len(text):,} characters of text.")
        part = self._attempt.size_limit.head(text[offset:])
        end = offset + len(part)
        more = f"\n[More follows: read on with offset={end}.]" if end < len(text) else ""
        return ToolResult(part + more, sources=(page.url,))

    async def web_search(self, query: str) -> ToolResult:
        if not query.strip():
            raise DagtuiError("The query is empty.")
        permission = Permission("web_search", Access.ACT, "web_search", (query,))
        await self._attempt.authorize(
            PermissionRequest("web_search", "search the web for", query, (permission,))
        )
        server = self._attempt.approvals.settings.searxng_url
        hits = await (self._ask_searxng(server, query) if server else _ask_ddgs(query))
        entries, _ = self._attempt.size_limit.lines(map(_entry, hits[:_MOST_HITS]))
        return ToolResult(
            "\n".join(entries).strip() or "Nothing was found. Try other words.",
            sources=tuple(hit.url for hit in hits[: len(entries)]),
        )

    async def _ask_searxng(self, server: str, query: str) -> list[_Hit]:
        address = server.rstrip("/").removesuffix("/search")
        cure = "The user can check tools.searxng_url, and that the server has the json format turned on."
        try:
            # The user chose this server, so it may be a private one.
            page = await self._follow(f"{address}/search?{urlencode({'q': query, 'format': 'json'})}")
            return msgspec.json.decode(page.body, type=_SearxngReply).results
        except DagtuiError as error:
            raise DagtuiError(error.cause, cure) from None
        except msgspec.DecodeError:
            raise DagtuiError(f"{address} did not answer as SearXNG does.", cure) from None

    async def _follow(self, url: str, *, guarded: bool = False) -> "Download":
        """Download an address, clearing each host that its redirects lead to before anything goes there."""
        await abandonable(lambda: importlib.import_module("dagtui.tools.web.download"))
        from dagtui.tools.web import download

        cleared: set[Permission] = set()

        async def authorize(target: download.Target, *, private: bool) -> None:
            guards = frozenset({Guard.PRIVATE} if private else ())
            subjects = (target.host, f"{target.host}:{target.port}")
            permission = Permission(
                "fetch_url", Access.ACT, exact_rule("fetch_url", target.host), subjects, (), guards
            )
            if guarded and permission not in cleared:
                await self._attempt.authorize(
                    PermissionRequest("fetch_url", "fetch", str(target.url), (permission,))
                )
                cleared.add(permission)

        for _ in range(_MOST_REDIRECTS + 1):
            target = download.Target.of(url)
            await authorize(target, private=is_private(target.host))  # even to look a name up sends it out
            addresses = await abandonable(target.addresses)
            if any(map(is_private, addresses)):
                await authorize(target, private=True)
            page = await download.get(target, addresses)
            if page.redirect is None:
                return page
            url = page.redirect
        raise DagtuiError(f"{url} redirects more than {_MOST_REDIRECTS} times.")


def _entry(hit: _Hit) -> str:
    return f"{one_line(hit.title or '', 120)}\n{hit.url}\n{one_line(hit.content or '', 300)}".strip() + "\n"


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
