"""Downloading a model's file from Hugging Face, going on from where the last try stopped.

huggingface_hub makes the requests and retries them. Its `hf_hub_download` throws a partial file away when
it is interrupted, so this module keeps the partial file itself and calls `http_get`, the layer below.
`pyproject.toml` bounds the library to the versions in which `test_download.py` shows that to work.
"""

import asyncio
import hashlib
import logging
import re
import shutil
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dagtui.models.local.files import ModelFile, locate, require_extra
from dagtui.models.protocol import NoModel
from dagtui.posix import try_lock
from dagtui.settings.folders import Folders
from dagtui.threads import abandonable

if TYPE_CHECKING:
    from huggingface_hub import HfFileMetadata

Progress = Callable[[int, int | None], None]
"""Is told, on the event loop, how many bytes have come and how many there are in all."""

_CHUNK_BYTES = 1 << 20
_LOCK_POLL_SECONDS = 0.25
_TRY_AGAIN = "Try again: the download goes on from where it stopped."


class _Cancelled(Exception):
    """Ends the download's thread once nobody is waiting for it."""


async def download(name: str, folders: Folders, progress: Progress = lambda done, total: None) -> Path:
    """Give the file of a built-in model, downloading it if need be. Cancelling keeps what has come."""
    loop, cancelled = asyncio.get_running_loop(), threading.Event()

    def report(done: int, total: int | None) -> None:
        if cancelled.is_set():
            raise _Cancelled
        loop.call_soon_threadsafe(progress, done, total)

    def work() -> Path:
        file = locate(name, folders)
        require_extra()
        if not file.path.is_file():
            with suppress(_Cancelled):
                _download(file, report, cancelled)
        return file.path

    try:
        return await abandonable(work)
    finally:
        cancelled.set()


def _download(file: ModelFile, report: Progress, cancelled: threading.Event) -> None:
    from huggingface_hub.errors import HfHubHTTPError
    from huggingface_hub.utils import httpx as hub_http

    # The library would print its retries on the terminal. Without its handler they go to dagtui's log.
    logging.getLogger("huggingface_hub").handlers = [logging.NullHandler()]
    url, part = str(file.url), file.path.with_name(f"{file.path.name}.part")
    try:
        part.parent.mkdir(parents=True, exist_ok=True)
        # Another dagtui may be downloading the same file.
        while not (lock := try_lock(file.path.with_name(f"{file.path.name}.lock"))):
            if cancelled.wait(_LOCK_POLL_SECONDS):
                raise _Cancelled
        with lock:
            if not file.path.is_file():
                _check(part, url, _fetch_the_rest(part, url, report))
                part.replace(file.path)
    except HfHubHTTPError as error:
        raise NoModel(
            f"The download of {url} was refused with status {error.response.status_code}.",
            "Check the name, set HF_TOKEN for a gated model, or fetch it yourself for local:PATH.",
        ) from error
    except (hub_http.HTTPError, hub_http.InvalidURL, OSError) as error:
        if isinstance(error, OSError) and error.strerror:
            raise NoModel(f"Cannot write {part}: {error.strerror}", _TRY_AGAIN) from error
        raise NoModel(
            f"The download of {url} failed: {error}", f"Check your network. {_TRY_AGAIN}"
        ) from error


def _fetch_the_rest(part: Path, url: str, report: Progress) -> "HfFileMetadata":
    from huggingface_hub import constants, get_hf_file_metadata
    from huggingface_hub.file_download import http_get
    from huggingface_hub.utils import build_hf_headers

    # Progress and cancelling wait for a whole chunk, and the usual 10 MB takes too long on a slow link.
    constants.DOWNLOAD_CHUNK_SIZE = _CHUNK_BYTES
    remote = get_hf_file_metadata(url, retry_on_errors=True)
    have = part.stat().st_size if part.exists() else 0
    if remote.size is not None and have > remote.size:
        part.unlink()
        have = 0
    if remote.size and (needed := remote.size - have) > shutil.disk_usage(part.parent).free:
        cause = f"The download needs {needed / 1e9:.1f} GB, and there is no room in {part.parent}."
        raise NoModel(cause, "Free some space, and try again.")
    with part.open("ab") as output:
        http_get(
            url,
            output,
            resume_size=have,
            headers=build_hf_headers(),
            expected_size=remote.size,
            tqdm_class=_progress_bar(report),
        )
    return remote


def _progress_bar(report: Progress) -> Any:
    """Give a class with as much of tqdm's interface as huggingface_hub uses, which draws nothing."""

    class ProgressBar:
        def __init__(self, *, initial: int, total: int | None, **_: object) -> None:
            self._done, self._total = initial, total
            report(initial, total)

        def update(self, count: int) -> None:
            self._done += count
            report(self._done, self._total)

        def __enter__(self) -> "ProgressBar":
            return self

        def __exit__(self, *_: object) -> None:
            pass

    return ProgressBar


def _check(part: Path, url: str, remote: "HfFileMetadata") -> None:
    """Throw the file away unless it is a GGUF with the checksum that the hub gave for it."""
    with part.open("rb") as content:
        sound = content.read(4) == b"GGUF"
        content.seek(0)
        if sound and re.fullmatch(r"[0-9a-f]{64}", remote.etag or ""):
            sound = hashlib.file_digest(content, "sha256").hexdigest() == remote.etag
    if not sound:
        part.unlink()
        raise NoModel(f"What came from {url} is damaged, and was thrown away.", "Try again.")
