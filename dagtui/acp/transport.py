"""JSON-RPC messages, one to a line.

The SDK's own reader ends the connection on some malformed messages and leaves others unanswered. This one
answers each with the protocol's error, and reads on.
"""

import asyncio
import json
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, BinaryIO, Literal

import msgspec
from acp import RequestError
from msgspec import UNSET, Struct, UnsetType

LONGEST_LINE = 50_000_000  # bytes
_TIME_FOR_LAST_ANSWERS = 5.0


class _Error(Struct):
    code: int
    message: str


class _Message(Struct):
    """What a request, a notification and a response may hold."""

    jsonrpc: Literal["2.0"]
    id: int | str | UnsetType | None = UNSET
    method: str | UnsetType = UNSET
    params: dict[str, Any] | list[Any] | None = None
    result: Any = UNSET
    error: _Error | UnsetType = UNSET

    def __post_init__(self) -> None:
        if self.method is UNSET and self.result is UNSET and self.error is UNSET:
            raise ValueError("A message needs a method, a result or an error")


class LineTransport:
    """Reads `source` in a thread, so that it may be a pipe, a file or a terminal. `write` must not block."""

    def __init__(self, source: BinaryIO, write: Callable[[str], None]) -> None:
        self._write = write
        self._lines: asyncio.Queue[bytes] = asyncio.Queue()
        self._unanswered: set[int | str | None] = set()
        self._answered = asyncio.Event()
        loop = asyncio.get_running_loop()
        threading.Thread(target=self._read, args=(source, loop), name="acp", daemon=True).start()

    async def send(self, message: dict[str, Any]) -> None:
        self._write(json.dumps(message, separators=(",", ":")) + "\n")
        if "method" not in message:
            self._unanswered.discard(message["id"])
            self._answered.set()

    async def receive(self) -> dict[str, Any] | None:
        """Give the next valid message, or None once the input has ended."""
        while line := await self._lines.get():
            if line.strip() and (message := await self._valid(line)):
                # A prompt is not waited for: an editor that has gone is like a user who quits, and cancels.
                if "id" in message and message.get("method") not in (None, "session/prompt"):
                    self._unanswered.add(message["id"])
                return message
        with suppress(TimeoutError):
            async with asyncio.timeout(_TIME_FOR_LAST_ANSWERS):
                while self._unanswered:
                    self._answered.clear()
                    await self._answered.wait()
        return None

    async def close(self) -> None:
        """The streams belong to the process, so there is nothing to close."""

    async def _valid(self, line: bytes) -> dict[str, Any] | None:
        message = None
        try:
            if len(line) > LONGEST_LINE:
                raise msgspec.ValidationError("The message is over the limit of 50 MB")
            message = json.loads(line)
            msgspec.convert(message, _Message)
        except msgspec.ValidationError as fault:
            error = RequestError.invalid_request({"details": str(fault)})
        except (ValueError, RecursionError) as fault:
            error = RequestError.parse_error({"details": str(fault)})
        else:
            return dict(message)
        # The id of a broken response is one of ours, and would be taken for one of the client's.
        is_request = isinstance(message, dict) and not message.keys() & {"result", "error"}
        named = message.get("id") if is_request and message else None
        request = named if type(named) in (int, str) else None
        await self.send({"jsonrpc": "2.0", "id": request, "error": error.to_error_obj()})
        return None

    def _read(self, source: BinaryIO, loop: asyncio.AbstractEventLoop) -> None:
        with suppress(RuntimeError):  # The loop has closed.
            with suppress(OSError):  # The input went away, which is the same as its end.
                while line := source.readline(LONGEST_LINE + 1):
                    loop.call_soon_threadsafe(self._lines.put_nowait, line)
                    while line and not line.endswith(b"\n"):
                        line = source.readline(LONGEST_LINE)
            loop.call_soon_threadsafe(self._lines.put_nowait, b"")
