"""A server in a process of its own, whose every reply takes a set time: for benchmarks."""

import subprocess
import sys
import threading
import time
from pathlib import Path

from tests.support.providers import OpenAIServer, Reply

PIECES = ("The step ", "is ", "done.")


class PacedServer:
    """Works on `slots` requests at once, each for `seconds`; the others wait their turn."""

    model = OpenAIServer.model

    def __init__(self, seconds, slots=1000):
        self._process = subprocess.Popen(
            [sys.executable, "-m", __name__, str(seconds), str(slots)],
            cwd=Path(__file__).parents[3],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        self.api_base = self._process.stdout.readline().strip()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self._process:
            self.kill()

    def kill(self):
        self._process.kill()


def _serve(seconds, slots):
    places = threading.Semaphore(slots)

    def answer(call):
        with places:
            time.sleep(seconds)
        return Reply(PIECES)

    with OpenAIServer(answer) as server:
        print(server.api_base, flush=True)
        sys.stdin.read()  # ends when the parent does


if __name__ == "__main__":
    _serve(float(sys.argv[1]), int(sys.argv[2]))
