"""Reads documents in a child process, which can be killed and has limits. Everything here blocks.

A caller that runs in `threads.abandonable` ends the parse by being cancelled.
"""

import json
import select
import subprocess
import sys
import threading
import time
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256
from pathlib import Path

from dagtui.errors import DagtuiError
from dagtui.threads import stop_if_abandoned
from dagtui.tools.documents.formats import (
    LARGEST_FILE,
    MOST_MEMORY,
    MOST_SECONDS,
    SPLIT_IT,
    Document,
    kind_named_by,
)

_WORKER = Path(__file__).with_name("worker.py")
_PARSES_AT_ONCE = 2
_CHARACTERS_REMEMBERED = 50_000_000
_POLL_SECONDS = 0.05

# What each recent content gave, by its digest, and the contents that are being parsed now.
_parsed: OrderedDict[bytes, Document] = OrderedDict()
_in_progress: set[bytes] = set()
_turns = threading.Condition()


def read_document(source: bytes | Path, name: str) -> Document:
    with DocumentReader() as reader:
        return reader.read(source, name)


class DocumentReader:
    """Reads any number of documents with one child process, which starts when it is first needed."""

    def __init__(self) -> None:
        self._worker: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> "DocumentReader":
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()

    def read(self, source: bytes | Path, name: str) -> Document:
        """Give a document's text. The same contents are parsed only once, under whatever name."""
        if (source.stat().st_size if isinstance(source, Path) else len(source)) > LARGEST_FILE:
            raise DagtuiError(f"{name} is larger than {LARGEST_FILE // 10**6} MB, the limit for a document.")
        data = source.read_bytes() if isinstance(source, Path) else source
        digest = sha256(data).digest()
        with _turn_to_parse(digest) as known:
            document = known or self._parse(data, name)
            _remember(digest, document)
        return document

    def _parse(self, data: bytes, name: str) -> Document:
        match reply := self._ask(data, name):
            case {"text": text, "notes": notes}:
                return Document(text, tuple(notes))
            case {"refused": cause, "cure": cure}:
                raise DagtuiError(f"{name} {cause}", cure)
            case {"damaged": fault}:
                raise DagtuiError(f"{name} cannot be read as {kind_named_by(name) or 'a document'}: {fault}")
        assert reply is None
        self._stop()
        raise DagtuiError(
            f"{name} cannot be read: it needs more than {MOST_MEMORY // 10**9} GB of memory, the limit for a "
            "document, or it is damaged.",
            SPLIT_IT,
        )

    def _ask(self, data: bytes, name: str) -> object:
        """Give the worker's reply, or None if it died."""
        pipe = subprocess.PIPE
        # In a session of its own, the worker does not get the terminal's Ctrl+C.
        worker = self._worker = self._worker or subprocess.Popen(
            [sys.executable, "-P", _WORKER],
            stdin=pipe,
            stdout=pipe,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        assert worker.stdin and worker.stdout
        with suppress(BrokenPipeError):
            worker.stdin.writelines([b"%d\n" % len(data), data])
            worker.stdin.flush()
        reply, deadline = select.poll(), time.monotonic() + MOST_SECONDS
        reply.register(worker.stdout, select.POLLIN)
        while not reply.poll(_POLL_SECONDS * 1000):
            stop_if_abandoned()
            if time.monotonic() > deadline:
                self._stop()
                raise DagtuiError(
                    f"{name} was not read within {MOST_SECONDS} s, the limit for a document.",
                    SPLIT_IT,
                )
        line = worker.stdout.readline()
        return json.loads(line) if line.endswith(b"\n") else None

    def _stop(self) -> None:
        worker, self._worker = self._worker, None
        if worker:
            with suppress(BrokenPipeError), worker:
                worker.kill()


@contextmanager
def _turn_to_parse(digest: bytes) -> Iterator[Document | None]:
    """Give what these contents gave before, or else wait until this thread may parse them."""
    with _turns:
        while not (known := _parsed.get(digest)):
            if digest not in _in_progress and len(_in_progress) < _PARSES_AT_ONCE:
                _in_progress.add(digest)
                break
            _turns.wait(_POLL_SECONDS)
            stop_if_abandoned()
    try:
        yield known
    finally:
        if not known:
            with _turns:
                _in_progress.remove(digest)
                _turns.notify_all()


def _remember(digest: bytes, document: Document) -> None:
    with _turns:
        _parsed[digest] = document
        _parsed.move_to_end(digest)
        held = sum(len(each.text) for each in _parsed.values())
        while held > _CHARACTERS_REMEMBERED and len(_parsed) > 1:
            held -= len(_parsed.popitem(last=False)[1].text)
