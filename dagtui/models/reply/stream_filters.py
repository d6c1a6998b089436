"""Filters that keep reasoning, keys and tool calls written as text out of what the user sees streaming."""

import re
from collections.abc import Callable

from dagtui.redaction import redact, unfinished_key

_OPENERS = ("<think>", "<thinking>")
_CLOSERS = ("</think>", "</thinking>")
_TAG = re.compile("|".join(_OPENERS + _CLOSERS))
_CLOSER = re.compile("|".join(_CLOSERS))
_LONGEST_TAG = max(map(len, _CLOSERS))

_CALL = re.compile(
    r"<tool_call>|<function=|<\|python_tag\|>|\[TOOL_CALLS\]"
    r"""|(?:```\w*\s*)?(?:\[\s*)?\{\s*["'](?:name|tool|function|arguments|parameters|type)["']"""
)
_MAY_OPEN_CALL = re.compile(r"[<\[{`]")
_LOOKAHEAD = 40


class ThinkTagFilter:
    """Takes `<think>` blocks out of text that comes in pieces.

    Some templates open the block in the prompt, so that only its closing tag comes. What was shown until
    then is withdrawn. For a model that is known to do so, `starts_inside` holds text back until the tag.
    """

    def __init__(
        self, show: Callable[[str], None], withdraw: Callable[[], None], *, starts_inside: bool = False
    ) -> None:
        self._show = show
        self._withdraw = withdraw
        self._inside = self._presumed_inside = starts_inside
        self._pending = ""
        self._searched = 0
        self.text = ""
        self.opened_in_prompt = False

    def feed(self, delta: str) -> None:
        self._pending += delta
        while self._leave() if self._inside else self._advance():
            pass

    def finish(self) -> None:
        if self._presumed_inside:  # no closing tag came, so it was not thinking after all
            self._inside = self._presumed_inside = False
            self.feed("")
        if not self._inside:
            self._emit(self._pending)
        self._pending = ""

    def _leave(self) -> bool:
        """Skip to the end of the block, and say whether its closing tag has come."""
        closer = _CLOSER.search(self._pending, self._searched)
        if not closer:
            self._searched = max(0, len(self._pending) - _LONGEST_TAG)
            return False
        self.opened_in_prompt |= self._presumed_inside
        self._pending = self._pending[closer.end() :]
        self._inside = self._presumed_inside = False
        self._searched = 0
        return True

    def _advance(self) -> bool:
        """Show the text up to the next tag, and say whether there was a tag."""
        pending = self._pending
        tag = _TAG.search(pending)
        if not tag:
            last = pending.rfind("<")
            unsure = last >= 0 and any(name.startswith(pending[last:]) for name in _OPENERS + _CLOSERS)
            cut = last if unsure else len(pending)
            self._emit(pending[:cut])
            self._pending = pending[cut:]
            return False
        before, self._pending = pending[: tag.start()], pending[tag.end() :]
        if _ends_in_quotation(self.text + before):
            self._emit(before + tag[0])
        elif tag[0] in _OPENERS:
            self._emit(before)
            self._inside = True
        else:
            self.opened_in_prompt = True
            if self.text:
                self.text = ""
                self._withdraw()
        return True

    def _emit(self, text: str) -> None:
        if text := text if self.text else text.lstrip():
            self.text += text
            self._show(text)


def _ends_in_quotation(text: str) -> bool:
    """Tell a tag that is being talked about, in code or in a string, from one that is being used."""
    line = text.rpartition("\n")[2].replace('\\"', "")
    return text.count("`") % 2 == 1 or line.count('"') % 2 == 1


def without_thoughts(text: str) -> str:
    thoughts = ThinkTagFilter(lambda _: None, lambda: None)
    thoughts.feed(text)
    thoughts.finish()
    return thoughts.text


class SecretFilter:
    """Hides keys in text that comes in pieces, by holding back what may be the start of one."""

    def __init__(self, show: Callable[[str], None]) -> None:
        self._show = show
        self._pending = ""

    def feed(self, delta: str) -> None:
        text = redact(self._pending + delta)
        cut = unfinished_key(text)
        self._pending = text[cut:]
        if cut:
            self._show(text[:cut])

    def finish(self) -> None:
        if self._pending:
            self._show(self._pending)


class ToolCallFilter:
    """Passes text on until a tool call may be starting. `passed` counts the characters let through."""

    def __init__(self, show: Callable[[str], None]) -> None:
        self._show = show
        self._pending = ""
        self._holding = False
        self.passed = 0

    def feed(self, delta: str) -> None:
        if self._holding:
            return
        pending = self._pending + delta
        call = _CALL.search(pending)
        stop = call or _MAY_OPEN_CALL.search(pending, max(0, len(pending) - _LOOKAHEAD))
        cut = stop.start() if stop else len(pending)
        self._holding = call is not None
        self._pending = pending[cut:]
        if cut:
            self.passed += cut
            self._show(pending[:cut])
