"""Keeps and shows a command's output, in bounded memory however much it prints."""

import asyncio
import codecs
import re
import string
from collections.abc import Callable

from dagtui.encoding import decode_output
from dagtui.redaction import LONGER_THAN_A_KEY, redact
from dagtui.text import printable
from dagtui.tools.shell.screen import Screen
from dagtui.tools.size_limit import SizeLimit

_KEY_CHARACTERS = string.ascii_letters + string.digits + "_-+/=."
_REDRAWS = re.compile(r"\r[^\r\n]")
_LIVE_INTERVAL = 0.1
_LIVE_PIECE = 4000
_LIVE_SLOWS_EVERY = 20_000


class HeadAndTail:
    """Keeps as much of the start and the end of the output as a result can hold, less what was redrawn."""

    def __init__(self, limit: SizeLimit) -> None:
        self._limit = limit
        # Each end fills half of the limit, and a character takes at most four bytes.
        self._most = 2 * limit.characters + 4 * LONGER_THAN_A_KEY
        self._head = bytearray()
        self._tail = bytearray()
        self._size = 0
        self._screen = Screen()

    def add(self, data: bytes) -> None:
        self._keep(self._screen.feed(data))

    def _finish(self) -> None:
        self._keep(self._screen.feed(b"", last=True))

    def _keep(self, data: bytes) -> None:
        self._size += len(data)
        free = self._most - len(self._head)
        self._head += data[:free]
        self._tail += data[free:][-self._most :]
        del self._tail[: -self._most]

    def uncut(self) -> str | None:
        """Give the output as it was printed, keys included, or None if it does not fit."""
        self._finish()
        text = decode_output(bytes(self._head + self._tail))
        return text if self._size == len(self._head) + len(self._tail) and self._limit.fits(text) else None

    def is_blank(self) -> bool:
        self._finish()
        return not self._tail and not printable(self._head.decode(errors="replace")).strip()

    def text(self, advice: str = "", reserved: str = "") -> str:
        """Give the output with its keys hidden, leaving space for `reserved` to follow it.

        If its middle has to go, `advice` says how to see it.
        """
        self._finish()
        limit = self._limit.minus(reserved)
        if self._size == len(self._head) + len(self._tail):
            head = tail = redact(decode_output(bytes(self._head + self._tail)))
            if limit.fits(head):
                return head
        else:  # A key may have been split where bytes were dropped, so the text next to the gap goes too.
            head = redact(decode_output(bytes(self._head)))[:-LONGER_THAN_A_KEY]
            tail = redact(decode_output(bytes(self._tail)))[LONGER_THAN_A_KEY:]
        gap = f"\n[… cut here: the output was {self._size:,} bytes.{advice} …]\n"
        half = limit.minus(gap).halved()
        return half.head(head) + gap + half.tail(tail)


class LiveOutput:
    """Shows the latest output ten times a second. Each piece is stored, so a flood is shown less often."""

    def __init__(self, show: Callable[[str], None]) -> None:
        self._show = show
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        self._waiting = ""
        self._skipped = False
        self._shown = 0
        self._timer: asyncio.TimerHandle | None = None

    def add(self, data: bytes) -> None:
        most = _LIVE_PIECE + LONGER_THAN_A_KEY
        text = self._waiting + self._decoder.decode(data[-4 * most :])
        self._skipped |= len(text) > most
        self._waiting = text[-most:]
        if self._timer is None:
            delay = _LIVE_INTERVAL * 2 ** (self._shown // _LIVE_SLOWS_EVERY)
            self._timer = asyncio.get_running_loop().call_later(delay, self._flush)

    def close(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._flush(last=True)

    def _flush(self, *, last: bool = False) -> None:
        self._timer = None
        text = redact(self._waiting)
        # An unfinished word may be the first half of a key, so it waits for the rest.
        self._waiting = (
            "" if last else text[len(text.rstrip(_KEY_CHARACTERS)) :].lstrip(".")[-LONGER_THAN_A_KEY:]
        )
        text = text.removesuffix(self._waiting)
        if self._skipped:
            text, self._skipped = "\n[…]\n" + text[LONGER_THAN_A_KEY:], False
        if text:
            if _REDRAWS.search(text):  # What is shown cannot be taken back, so the latest frame gets a line.
                text = "\n" * text.startswith("\r") + Screen().feed(text.encode(), last=True).decode()
            self._shown += len(text)
            self._show(text)
