"""Keeping connections open between requests."""

from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from functools import lru_cache
from typing import Any

import httpx

from dagtui.models.connections import client_options
from dagtui.threads import abandonable

# Reading has no timeout here, because `routing/timeouts.py` decides when a reply has stalled.
_TIMEOUT = httpx.Timeout(None, connect=10.0)
_LIMITS = httpx.Limits(keepalive_expiry=60.0)
_parsed = lru_cache(httpx.URL)


class ClientPool:
    """Lends each request a client of its own, which holds one connection.

    One client for all would look at every open connection whenever a request starts or ends, so the cost
    of a request would grow with the number of steps that run at once.
    """

    def __init__(self) -> None:
        self._options: dict[str, dict[str, Any]] = {}
        self._idle: defaultdict[str, list[httpx.AsyncClient]] = defaultdict(list)
        self._clients: list[httpx.AsyncClient] = []

    @asynccontextmanager
    async def post(self, url: str, headers: httpx.Headers, body: bytes) -> AsyncIterator[httpx.Response]:
        """Give the response as a stream. The client has no defaults to merge, so the request is made here."""
        request = httpx.Request("POST", _parsed(url), headers=headers, content=body)
        idle = self._idle[url]
        client = idle.pop() if idle else await self._new_client(url)
        try:
            async with aclosing(await client.send(request, stream=True)) as response:
                yield response
        finally:
            idle.append(client)

    async def aclose(self) -> None:
        clients, self._clients = self._clients, []
        self._idle.clear()
        for client in clients:
            await client.aclose()

    async def _new_client(self, url: str) -> httpx.AsyncClient:
        if url not in self._options:
            self._options[url] = await abandonable(lambda: client_options(url))
        self._clients.append(httpx.AsyncClient(timeout=_TIMEOUT, limits=_LIMITS, **self._options[url]))
        return self._clients[-1]
