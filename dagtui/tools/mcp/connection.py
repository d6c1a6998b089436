"""The connection to one MCP server. The SDK wants it opened and closed by a single task."""

import asyncio
import importlib
import os
import shutil
import threading
from collections.abc import Mapping
from contextlib import AsyncExitStack, ExitStack, closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

import msgspec

from dagtui import posix
from dagtui.errors import DagtuiError
from dagtui.messages import Image
from dagtui.redaction import redact
from dagtui.settings.schema import McpServer
from dagtui.settings.secrets import remember_named
from dagtui.text import one_line
from dagtui.threads import abandonable, to_the_end
from dagtui.tools.tool import ToolResult

if TYPE_CHECKING:
    from mcp import Client
    from mcp.client._transport import Transport
    from mcp_types import CallToolResult, ContentBlock, Tool

START_TIMEOUT = 20.0
CALL_TIMEOUT = 300.0
_TIME_TO_EXIT = 0.07
_MOST_PAGES = 100
_LONGEST_LOG_LINE = 100_000


class ServerFault(DagtuiError):
    """The server failed, and not just this call, so the user is told as well as the model."""


class Connection:
    """Making a connection starts its server. While `fault` is set, it has no tools."""

    def __init__(self, name: str, settings: McpServer, workspace: Path, log_file: Path) -> None:
        self.name = name
        self.tools: list[Tool] = []
        self.fault: ServerFault | None = None
        self.was_up = False
        self.settings = settings
        self._workspace = workspace
        self._log_file = log_file
        self._client: Client | None = None
        self._tether: posix.ServerTether | None = None
        self._settled = asyncio.Event()
        remember_named({"env": settings.env, "headers": settings.headers})
        self._task = asyncio.create_task(self._stay_connected(), name=f"mcp:{name}")

    async def settled(self) -> None:
        await self._settled.wait()

    async def call(self, tool: str, arguments: Mapping[str, Any]) -> ToolResult:
        from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError

        if self._client is None or self.fault:
            raise self.fault or self._fail("has stopped")
        try:
            async with asyncio.timeout(CALL_TIMEOUT):
                result = await self._client.call_tool(tool, dict(arguments))
        except TimeoutError:
            raise ServerFault(f"MCP server {self.name} gave no answer in {CALL_TIMEOUT:g} s.") from None
        except (ConnectionClosedError, SessionNotFoundError):
            raise self._fail("has stopped") from None
        except MCPError as error:
            return ToolResult(str(error), failed=True)
        return ToolResult(_text_of(result), failed=result.is_error, images=_images_of(result))

    async def aclose(self) -> None:
        """End the server ourselves. The SDK would wait seconds for it to exit, which would delay quitting."""
        group = await abandonable(self._tether.group) if self._tether else None
        if not self._task.cancelling():
            self._task.cancel()
        for force in (False, True):
            await asyncio.wait([self._task], timeout=_TIME_TO_EXIT)
            if group:
                posix.end_group(group, force=force)
        await asyncio.wait([self._task], timeout=_TIME_TO_EXIT)

    async def _stay_connected(self) -> None:
        try:
            await abandonable(lambda: importlib.import_module("mcp"))
            from mcp import Client

            # A server that is merely slow, as when npx downloads it, still joins once it is up.
            late = f"did not start in {START_TIMEOUT:g} s"
            timer = asyncio.get_running_loop().call_later(START_TIMEOUT, self._fail, late)
            async with AsyncExitStack() as stack:
                stack.callback(timer.cancel)
                transport = await self._transport(stack)
                client = await stack.enter_async_context(Client(transport, validate_tool_results=False))
                self.tools = await _all_tools(client)
                timer.cancel()
                self._client, self.fault, self.was_up = client, None, True
                self._settled.set()
                await asyncio.Future()
        except Exception as error:
            self._fail(f"{'has stopped' if self.was_up else 'could not start'}: {_cause(error)}")
        finally:
            self._client = self._tether = None
            self._settled.set()

    async def _transport(self, stack: AsyncExitStack) -> "Transport":
        from mcp.client.streamable_http import streamable_http_client
        from mcp.shared._httpx_utils import create_mcp_http_client

        if (url := self.settings.url) is None:
            files = stack.enter_context(ExitStack())
            return await to_the_end(lambda: self._stdio(files))
        # The SDK works only with its own kind of client.
        http = await abandonable(lambda: create_mcp_http_client(self.settings.headers))
        http.timeout = (30, None, 30, 30)  # Connect, read, write, pool. A tool may take any time to answer.
        return streamable_http_client(url, http_client=await stack.enter_async_context(http))

    def _stdio(self, files: ExitStack) -> "Transport":
        from mcp.client.stdio import StdioServerParameters, stdio_client

        command = os.path.expanduser(self.settings.command or "")  # noqa: PTH111 (Path would drop a ./)
        located = str(self._workspace / command) if "/" in command else command
        if not shutil.which(located, path=self.settings.env.get("PATH")):
            raise DagtuiError(f"the command {command!r} was not found")
        log = files.enter_context(_pipe_to(self._log_file))
        self._tether = files.enter_context(closing(posix.ServerTether()))
        program, *arguments = self._tether.around([located, *self.settings.args])
        parameters = StdioServerParameters(
            command=program, args=arguments, env=self.settings.env, cwd=self._workspace
        )
        return stdio_client(parameters, log)

    def _fail(self, what: str) -> ServerFault:
        cure = f"Check mcp.{self.name} in the settings or in .mcp.json"
        cure += "." if self.settings.url else f"; the server's own messages are in {self._log_file}."
        self.tools, self.fault = [], ServerFault(f"MCP server {self.name} {what}.", cure)
        self._settled.set()
        return self.fault


def _pipe_to(log_file: Path) -> TextIO:
    """Give a pipe whose lines are added to the log. Keys are hidden, since servers print their settings."""
    log_file.parent.mkdir(parents=True, exist_ok=True)
    log_file.touch(mode=0o600)
    reading, writing = os.pipe()

    def copy() -> None:
        with os.fdopen(reading, encoding="utf-8", errors="replace") as pipe:
            while line := pipe.readline(_LONGEST_LOG_LINE):
                with suppress(OSError), log_file.open("a", encoding="utf-8") as log:
                    log.write(redact(line))

    threading.Thread(target=copy, name="dagtui-mcp-log", daemon=True).start()
    return os.fdopen(writing, "w")


async def _all_tools(client: "Client") -> "list[Tool]":
    tools: list[Tool] = []
    cursor = None
    for _ in range(_MOST_PAGES if client.server_capabilities.tools else 0):
        page = await client.list_tools(cursor=cursor)
        tools += page.tools
        if not (cursor := page.next_cursor):
            break
    return tools


def _image_in(block: "ContentBlock") -> Image | None:
    """A picture comes as an image block, or as an embedded resource with an image's media type."""
    inner = getattr(block, "resource", block)
    media_type, data = getattr(inner, "mime_type", None), getattr(inner, "data", getattr(inner, "blob", None))
    return (
        Image(str(media_type), data) if data is not None and (media_type or "").startswith("image/") else None
    )


def _images_of(result: "CallToolResult") -> tuple[Image, ...]:
    """These are as the server sent them, and have yet to be checked."""
    return tuple(filter(None, map(_image_in, result.content)))


def _text_of(result: "CallToolResult") -> str:
    pieces = []
    for block in result.content:
        if _image_in(block):
            continue
        inner = getattr(block, "resource", block)
        stand_in = f"[{block.type}: {getattr(inner, 'uri', 'not shown')}]"
        pieces.append(getattr(inner, "text", stand_in))
    if not pieces and result.structured_content is not None:
        return msgspec.json.encode(result.structured_content).decode()
    return "\n".join(pieces) or ("" if _images_of(result) else "[No output.]")


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return one_line(str(error)).rstrip(".") or type(error).__name__
