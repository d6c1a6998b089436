"""Textual's terminal driver, changed to notice a terminal that has gone away and to stop without delay."""

import os
import select
import signal
from codecs import getincrementaldecoder
from contextlib import suppress
from io import TextIOWrapper
from typing import Any

from textual.drivers.linux_driver import LinuxDriver

from dagtui.ui.terminal.parser import InputParser

# How long after input the parser may still be waiting to tell Esc from the start of a sequence.
_ESCAPE_WAIT = 0.03
_ESCAPE_LOOKS = 8
_SAVE_TITLE, _RESTORE_TITLE = "\x1b[22;0t", "\x1b[23;0t"


class _Output(TextIOWrapper):
    """Ignores write errors.

    One would end Textual's writer thread, and the app would hang on its full queue.
    """

    def write(self, text: str) -> int:
        with suppress(OSError):
            super().write(text)
        return len(text)

    def flush(self) -> None:
        with suppress(OSError):
            super().flush()


class TerminalDriver(LinuxDriver):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        assert self._file is not None
        stream = open(self._file.fileno(), "wb", closefd=False)  # noqa: SIM115
        self._file = _Output(stream, encoding="utf-8", errors="replace")
        self._woken, self._wake = os.pipe()

    def write(self, data: str) -> None:
        # While an editor has the terminal there is no writer, and the run goes on.
        if self._writer_thread is not None and self._writer_thread.is_alive():
            super().write(data)

    def start_application_mode(self) -> None:
        super().start_application_mode()  # type: ignore[no-untyped-call]
        self.write(_SAVE_TITLE)

    def stop_application_mode(self) -> None:
        self.write(_RESTORE_TITLE)
        super().stop_application_mode()

    def disable_input(self) -> None:
        if self._key_thread is not None and self._key_thread.is_alive():
            os.write(self._wake, b"!")
        super().disable_input()

    def run_input_thread(self) -> None:
        """Sleep until there is input. Textual's own loop polls, and spins once the input has ended."""
        parser = InputParser(self._debug)
        decode = getincrementaldecoder("utf-8")("replace").decode
        looks = 0
        while True:
            ready, _, _ = select.select([self.fileno, self._woken], [], [], _ESCAPE_WAIT if looks else None)
            if self._woken in ready:
                os.read(self._woken, 64)
                return
            looks = _ESCAPE_LOOKS if ready else looks - 1
            if ready:
                data = self._read()
                if not data:
                    os.kill(os.getpid(), signal.SIGHUP)
                    return
                for message in parser.feed(text) if (text := decode(data)) else ():
                    self.process_message(message)
            for message in parser.tick():
                self.process_message(message)

    def _read(self) -> bytes:
        try:
            return os.read(self.fileno, 65536)
        except OSError:
            return b""
