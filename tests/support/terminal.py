"""A program in a real pseudo-terminal, with its screen read by a terminal emulator."""

import fcntl
import os
import pty
import select
import struct
import subprocess
import termios
import time

import pyte

_PATIENCE = 40
UP, ESCAPE, ENTER, BACKSPACE = "\x1b[A", "\x1b", "\r", "\x7f"


def control(letter):
    return chr(ord(letter) & 0x1F)


class Terminal:
    """`output` is every byte that the program has written."""

    def __init__(self, command, *, cwd, env, size=(120, 34)):
        self._master, self._slave = pty.openpty()
        self._screen = pyte.Screen(*size)
        self._stream, self._fed = pyte.ByteStream(self._screen), 0
        self.output = bytearray()
        self.resize(*size)
        self._modes = termios.tcgetattr(self._slave)
        self.process = subprocess.Popen(
            list(map(str, command)),
            cwd=cwd,
            env={k: v for k, v in env.items() if k not in ("COLUMNS", "LINES")} | {"TERM": "xterm-256color"},
            stdin=self._slave,
            stdout=self._slave,
            stderr=self._slave,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        self.close()
        os.close(self._slave)

    def close(self):
        """Go away, as a terminal does when its window is closed."""
        if self._master is not None:
            os.close(self._master)
            self._master = None

    def resize(self, columns, rows):
        self._screen.resize(rows, columns)
        fcntl.ioctl(self._master, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))

    def type(self, text):
        os.write(self._master, text.encode())

    def read(self, timeout):
        """Take what the program writes within `timeout`, and say whether there was anything."""
        ready = select.select([] if self._master is None else [self._master], [], [], timeout)[0]
        self.output += os.read(self._master, 1 << 16) if ready else b""
        return bool(ready)

    @property
    def screen(self):
        self._stream.feed(bytes(self.output[self._fed :]))
        self._fed = len(self.output)
        columns, rows = range(self._screen.columns), range(self._screen.lines)
        return "\n".join("".join(self._screen.buffer[y][x].data for x in columns).rstrip() for y in rows)

    @property
    def restored(self):
        """Whether the line modes, the main screen, the cursor and the mouse are as a shell needs them."""
        switches = [
            (b"?1049h", b"?1049l"),
            (b"?25l", b"?25h"),
            (b"?1000h", b"?1000l"),
            (b"?2004h", b"?2004l"),
        ]
        undone = all(self.output.rfind(on) < self.output.rfind(off) for on, off in switches)
        return undone and termios.tcgetattr(self._slave) == self._modes

    def until(self, happened, *, glance=0.02):
        deadline = time.monotonic() + _PATIENCE
        while not happened():
            ended = self.process.poll() is not None
            alive = self.read(glance) or not ended
            assert (alive and time.monotonic() < deadline) or happened(), f"It never came:\n{self.screen}"

    def see(self, text):
        self.until(lambda: not self.read(0) and text in self.screen)

    def finish(self):
        """Wait for the program's end, and give its exit status."""
        self.until(lambda: self.process.poll() is not None, glance=0.002)
        while self.read(0):
            pass
        assert b"Traceback" not in self.output, self.output[-3000:].decode(errors="replace")
        return self.process.returncode
