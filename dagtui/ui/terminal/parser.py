"""What the terminal sends, as keys and pastes."""

from collections.abc import Iterator

from textual._xterm_parser import BRACKETED_PASTE_END, BRACKETED_PASTE_START, XTermParser
from textual.events import Paste
from textual.message import Message


class InputParser(XTermParser):
    """Reads pastes itself, because Textual would treat what follows an escape in one as key presses."""

    def __init__(self, debug: bool = False) -> None:
        super().__init__(debug)
        self._pasted: list[str] | None = None
        self._tail = ""  # a mark may be split between two reads

    def feed(self, data: str) -> Iterator[Message]:
        while data:
            mark = BRACKETED_PASTE_START if self._pasted is None else BRACKETED_PASTE_END
            before, found, rest = (self._tail + data).partition(mark)
            piece, data = data[: len(data) - len(rest)], rest
            self._tail = "" if found else before[-len(mark) :]
            if self._pasted is None:
                yield from super().feed(piece)
                self._pasted = [] if found else None
                continue
            self._pasted.append(piece)
            if found:
                list(super().feed(mark))  # Textual's parser sees an empty paste, which we drop.
                text, self._pasted = "".join(self._pasted).removesuffix(mark), None
                yield Paste(text)
