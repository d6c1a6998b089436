"""What a handler is given, and what it may return."""

import json
import select
import socket
import threading
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import Enum
from urllib.parse import unquote

PATIENCE = 30


@dataclass
class Tool:
    """A tool call. Arguments given as a string are sent as they are."""

    name: str
    arguments: dict | str = field(default_factory=dict)
    id: str | None = None
    index: int | None = None

    @property
    def encoded(self):
        if isinstance(self.arguments, str):
            return self.arguments
        return json.dumps(self.arguments, ensure_ascii=False)


class Cut(Enum):
    """How a reply ends badly."""

    LENGTH = "the limit on output is reached"
    QUIETLY = "the response ends in good order, but with no finish reason"
    DROPPED = "the connection closes in the middle of the response"
    STALLED = "nothing more comes until the client hangs up"


@dataclass
class Reply:
    """`text` may be any iterable of pieces, such as a generator that blocks between them.

    `usage` is input and output tokens, or None to report none. `cached` of the input came from the cache.
    An `Error` as the `cut` is sent within the stream. `finish` is the provider's own reason for ending,
    in place of the usual one. In OpenAI's protocol, `more_usage` is added to the report of usage.
    """

    text: str | Iterable[str] = ""
    tools: Iterable[Tool] = ()
    thinking: str = ""
    usage: tuple[int, int] | None = (100, 20)
    cached: int = 0
    cut: "Cut | Error | None" = None
    finish: str | None = None
    more_usage: dict = field(default_factory=dict)

    @property
    def pieces(self):
        return filter(None, [self.text] if isinstance(self.text, str) else self.text)


@dataclass
class Error:
    """A `body` is sent as it is, in place of the one that the protocol makes of the other fields."""

    status: int
    message: str = "Something went wrong."
    code: str | None = None
    headers: dict = field(default_factory=dict)
    body: object = None


@dataclass
class Call:
    """A chat request. `hung_up` is set once the client is seen to have left before the reply ended."""

    path: str
    headers: dict
    body: dict
    connection: socket.socket
    port: int
    closing: threading.Event
    hung_up: threading.Event = field(default_factory=threading.Event)
    time: float = field(default_factory=time.monotonic)

    @property
    def purpose(self):
        """X-Dagtui-Call, decoded: plan, analysis, answer, compact or step:<id>."""
        return unquote(self.headers.get("x-dagtui-call", ""))

    @property
    def messages(self):
        return self.body.get("messages") or self.body.get("input") or self.body["contents"]

    @property
    def prompt(self):
        """The text of every message, in the OpenAI and Ollama protocols."""
        contents = (message.get("content") or "" for message in self.messages)
        return "\n".join(c if isinstance(c, str) else "".join(p.get("text", "") for p in c) for c in contents)

    @property
    def results(self):
        """The tool results so far, in the OpenAI and Ollama protocols."""
        return [message["content"] for message in self.messages if message["role"] == "tool"]

    def wait(self, event=None):
        """Block until `event` is set, and say whether it was. Ends early if the client or the server goes."""
        event = event or threading.Event()
        for _ in range(PATIENCE * 100):
            if event.wait(0.01):
                return True
            if self.closing.is_set():
                break
            if select.select([self.connection], [], [], 0)[0]:
                self.hung_up.set()
                break
        return False


def in_turn(*answers):
    """Make a handler that gives these answers one by one, and then the last for ever."""
    waiting = list(answers)
    return lambda call: waiting.pop(0) if len(waiting) > 1 else waiting[0]
