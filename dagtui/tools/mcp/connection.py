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

from dagtui import posix
from dagtui.errors import DagtuiError
from dagtui.redaction import redact
from dagtui.settings.schema import McpServer
from dagtui.settings.secrets import remember_named
from dagtui.temporary import temporary_folder
from dagtui.text import one_line
from dagtui.threads import abandonable, to_the_end
from dagtui.tools.mcp.http_link import HttpLink
from dagtui.tools.mcp.results import read_result
from dagtui.tools.tool import ToolResult
from dagtui.workspace.paths import as_stored

if TYPE_CHECKING:
    from mcp import Client
    from mcp.client._transport import Transport
    from mcp_types import Tool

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
        self.instructions = ""
        self.fault: ServerFault | None = None
        self.was_up = False
        self.settings = settings
        self._workspace = workspace
        self._log_file = log_file
        self._client: Client | None = None
        self._tether: posix.ServerTether | None = None
        self._http = HttpLink(settings)
        self._tools_changed = False
        self._listing = asyncio.Lock()
        self._settled = asyncio.Event()
        remember_named({"env": settings.env, "headers": settings.headers})
        self._task = asyncio.create_task(self._stay_connected(), name=f"mcp:{name}")

    async def settled(self) -> None:
        """Wait until the server is up or has failed. If its tools have changed, list them again."""
        await self._settled.wait()
        async with self._listing:
            if self._tools_changed and self._client and not self.fault:
                self._tools_changed = False
                try:
                    self.tools = await asyncio.wait_for(_all_tools(self._client), START_TIMEOUT)
                except Exception as error:
                    self._fail(f"could not list its tools again: {_cause(error)}")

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
            if self._http.status in (401, 403):
                cause = f"MCP server {self.name} refused the call: {self._http.refusal}."
                raise ServerFault(cause, self._http.cure) from None
            return ToolResult(
                f"{error} ({self._http.refusal})" if self._http.status else str(error), failed=True
            )
        return read_result(result)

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
            # A server that is merely slow, as when npx downloads it, still joins once it is up.
            late = f"did not start in {START_TIMEOUT:g} s"
            timer = asyncio.get_running_loop().call_later(START_TIMEOUT, self._fail, late)
            with ExitStack() as stack:
                stack.callback(timer.cancel)
                try:
                    await self._connect(timer)
                except Exception:
                    if self.was_up or not self._http.fall_back():
                        raise
                    await self._connect(timer)
        except Exception as error:
            cause = self._http.refusal if self._http.status else _cause(error)
            self._fail(f"{'has stopped' if self.was_up else 'could not start'}: {cause}")
        finally:
            self._client = self._tether = None
            self._settled.set()

    async def _connect(self, timer: asyncio.TimerHandle) -> None:
        """Connect, list the tools, and stay until the connection fails or is cancelled."""
        from mcp import Client

        async with AsyncExitStack() as stack:
            if self.settings.url:
                transport = await self._http.transport(stack)
            else:
                files = stack.enter_context(ExitStack())
                transport = await to_the_end(lambda: self._stdio(files))
            client = await stack.enter_async_context(
                Client(transport, validate_tool_results=False, message_handler=self._hear)
            )
            await _subscribe_to_changes(client, stack)
            self.tools, self.instructions = (
                await _all_tools(client),
                redact(client.instructions or "").strip(),
            )
            timer.cancel()
            self._client, self.fault, self.was_up = client, None, True
            self._settled.set()
            await asyncio.Future()

    async def _hear(self, message: object) -> None:
        if getattr(message, "method", None) == "notifications/tools/list_changed":
            self._tools_changed = True

    def _stdio(self, files: ExitStack) -> "Transport":
        from mcp.client.stdio import StdioServerParameters, stdio_client

        command = os.path.expanduser(self.settings.command or "")  # noqa: PTH111 (Path would drop a ./)
        folder = as_stored(self._workspace / os.path.expanduser(self.settings.cwd or ""))  # noqa: PTH111
        if not folder.is_dir():
            raise DagtuiError(f"its cwd {folder} is not a folder")
        located = str(folder / command) if "/" in command else command
        if not shutil.which(located, path=self.settings.env.get("PATH")):
            raise DagtuiError(f"the command {command!r} was not found")
        log = files.enter_context(_pipe_to(self._log_file))
        self._tether = files.enter_context(
            closing(posix.ServerTether(files.enter_context(temporary_folder())))
        )
        program, *arguments = self._tether.around([located, *self.settings.args])
        parameters = StdioServerParameters(command=program, args=arguments, env=self.settings.env, cwd=folder)
        return stdio_client(parameters, log)

    def _fail(self, what: str) -> ServerFault:
        cure = f"Check mcp.{self.name} in the settings or in .mcp.json"
        cure += "." if self.settings.url else f"; the server's own messages are in {self._log_file}."
        self.tools, self.fault = [], ServerFault(f"MCP server {self.name} {what}.", self._http.cure or cure)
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


async def _subscribe_to_changes(client: "Client", stack: AsyncExitStack) -> None:
    """Since the protocol of 2026, a server tells only its subscribers that its tools changed."""
    from mcp.client.subscriptions import ListenNotSupportedError, SubscriptionLost
    from mcp.shared.exceptions import MCPError

    if (tools := client.server_capabilities.tools) and tools.list_changed:
        with suppress(ListenNotSupportedError, SubscriptionLost, MCPError):
            await stack.enter_async_context(client.listen(tools_list_changed=True))


async def _all_tools(client: "Client") -> "list[Tool]":
    tools: list[Tool] = []
    cursor = None
    for _ in range(_MOST_PAGES if client.server_capabilities.tools else 0):
        page = await client.list_tools(cursor=cursor, cache_mode="refresh")
        tools += page.tools
        if not (cursor := page.next_cursor):
            break
    return tools


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return one_line(str(error)).rstrip(".") or type(error).__name__
