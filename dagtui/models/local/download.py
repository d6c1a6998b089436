"""Downloading a model's file, from where the last try left off."""

import asyncio
import hashlib
import os
import re
import shutil
import threading
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from dagtui.models.local.files import ModelFile, locate, require_extra
from dagtui.models.protocol import NoModel
from dagtui.posix import try_lock
from dagtui.settings.folders import Folders
from dagtui.threads import abandonable

if TYPE_CHECKING:
    import httpx

Progress = Callable[[int, int | None], None]
"""Hears, on the event loop, how many bytes are here and how many there are in all."""

_REPORT_EVERY = 1 << 20
_LOCK_POLL_SECONDS = 0.25
_AGAIN = "Try again: the download goes on from where it stopped."


async def download(name: str, folders: Folders, progress: Progress = lambda done, total: None) -> Path:
    """Give the file of a built-in model, downloading it if need be. Cancelling keeps what has come."""
    loop, stop = asyncio.get_running_loop(), threading.Event()

    def report(done: int, total: int | None) -> None:
        if not stop.is_set():
            loop.call_soon_threadsafe(progress, done, total)

    def work() -> Path:
        file = locate(name, folders)
        require_extra()
        if not file.path.is_file():
            _Download(file, report, stop).run()
        return file.path

    try:
        return await abandonable(work)
    finally:
        stop.set()


class _Download:
    def __init__(self, file: ModelFile, report: Progress, stop: threading.Event) -> None:
        self._url = str(file.url)
        self._path = file.path
        self._part = file.path.with_name(f"{file.path.name}.part")
        self._report = report
        self._stop = stop

    def run(self) -> None:
        import httpx

        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            # Another dagtui may be fetching the same file.
            while not (lock := try_lock(self._path.with_name(f"{self._path.name}.lock"))):
                if self._stop.wait(_LOCK_POLL_SECONDS):
                    return
            with lock:
                while not self._path.is_file() and not self._stop.is_set():
                    have = self._have()
                    try:
                        self._request(have)
                    except httpx.TransportError:
                        if self._have() <= have:  # a link that keeps breaking still gets there
                            raise
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise NoModel(
                f"The download of {self._url} failed: {error}", f"Check your network. {_AGAIN}"
            ) from error
        except OSError as error:
            raise NoModel(f"Cannot write {self._part}: {error.strerror}", _AGAIN) from error

    def _have(self) -> int:
        return self._part.stat().st_size if self._part.exists() else 0

    def _request(self, have: int) -> None:
        import httpx

        headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={have}-"} if have else {})
        if token := os.environ.get("HF_TOKEN"):
            headers["Authorization"] = f"Bearer {token}"  # httpx drops it on a redirect to another host
        with httpx.stream("GET", self._url, headers=headers, follow_redirects=True, timeout=60) as response:
            if have and response.status_code == httpx.codes.REQUESTED_RANGE_NOT_SATISFIABLE:
                if response.headers.get("Content-Range") == f"bytes */{have}":
                    self._install(response)
                else:
                    self._part.unlink()
            elif not response.is_success:
                raise NoModel(
                    f"The download of {self._url} was refused with status {response.status_code}.",
                    "Check the name, set HF_TOKEN for a gated model, or fetch it yourself for local:PATH.",
                )
            elif self._receive(response, have if response.status_code == httpx.codes.PARTIAL_CONTENT else 0):
                self._install(response)

    def _receive(self, response: "httpx.Response", done: int) -> bool:
        """Write the body after the first `done` bytes, and say whether it all came."""
        length = int(response.headers.get("Content-Length", 0))
        total = done + length if length else None
        if length > shutil.disk_usage(self._path.parent).free:
            cause = f"The download needs {length / 1e9:.1f} GB, and there is no room in {self._path.parent}."
            raise NoModel(cause, "Free some space, and try again.")
        self._report(done, total)
        with self._part.open("ab" if done else "wb") as part:
            for piece in response.iter_bytes():
                if self._stop.is_set():
                    return False
                before, done = done, done + part.write(piece)
                if done // _REPORT_EVERY > before // _REPORT_EVERY or done == total:
                    self._report(done, total)
        return True

    def _install(self, response: "httpx.Response") -> None:
        """Put the file in its place, if it matches the checksum that the hub gives before it redirects."""
        tags = " ".join(hop.headers.get("X-Linked-Etag", "") for hop in (*response.history, response))
        expected = re.search(r"[0-9a-f]{64}", tags)
        with self._part.open("rb") as part:
            sound = part.read(4) == b"GGUF"
            part.seek(0)
            if sound and expected:
                sound = hashlib.file_digest(part, "sha256").hexdigest() == expected[0]
        if not sound:
            self._part.unlink()
            raise NoModel(f"What came from {self._url} is damaged, and was thrown away.", "Try again.")
        self._part.replace(self._path)
