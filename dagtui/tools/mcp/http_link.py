"""Reaching an MCP server by its address, and learning the HTTP status that the SDK's errors leave out."""

from contextlib import AsyncExitStack
from typing import TYPE_CHECKING, Any

from dagtui.settings.schema import McpServer
from dagtui.threads import abandonable

if TYPE_CHECKING:
    from mcp.client._transport import Transport

# By the protocol's rule, a server that answers the first POST with one of these is asked for the older SSE.
_MAY_BE_SSE = (400, 404, 405)
_CURES = {
    401: 'Give it a valid token, as in headers = { Authorization = "Bearer …" }. OAuth is not supported.',
    403: "Check that the token in its headers has access.",
    404: "Check its url, which often ends in /mcp or /sse.",
    405: "Check its url, which often ends in /mcp or /sse.",
    429: "It is limiting requests, so try again later.",
}


class HttpLink:
    """`status` is that of the latest request if the server refused it, and else 0."""

    def __init__(self, settings: McpServer) -> None:
        self.status = 0
        self._reason = ""
        self._settings = settings
        self._over_sse = False

    @property
    def refusal(self) -> str:
        return f"it answered HTTP {self.status} {self._reason}".strip()

    @property
    def cure(self) -> str:
        return _CURES.get(self.status, "")

    def fall_back(self) -> bool:
        """Switch to SSE if the server's refusal suggests it, and say whether that is a change."""
        if self._over_sse or self.status not in _MAY_BE_SSE:
            return False
        self._over_sse = True
        return True

    async def transport(self, stack: AsyncExitStack) -> "Transport":
        from mcp.client.sse import sse_client
        from mcp.client.streamable_http import streamable_http_client
        from mcp.shared._httpx_utils import create_mcp_http_client

        assert self._settings.url
        # The SDK works only with its own kind of client.
        http = await abandonable(lambda: create_mcp_http_client(self._settings.headers))
        http.timeout = (30, None, 30, 30)  # Connect, read, write, pool. A tool may take any time to answer.
        http.event_hooks["response"].append(self._note)
        if self._over_sse:
            return sse_client(self._settings.url, httpx_client_factory=lambda *_, **__: http)
        return streamable_http_client(self._settings.url, http_client=await stack.enter_async_context(http))

    async def _note(self, response: Any) -> None:
        """A streamable server may refuse GET and DELETE, which it need not support."""
        if response.request.method == "POST" or self._over_sse:
            self.status = response.status_code if response.is_error else 0
            self._reason = response.reason_phrase
