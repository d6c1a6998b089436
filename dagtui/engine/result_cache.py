"""Reading and writing cached results. A cache that cannot be used gives a warning, and fails nothing."""

import asyncio
import hashlib
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Hashable
from contextlib import suppress
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from dagtui.engine.journal import Journal
from dagtui.errors import DagtuiError
from dagtui.events import Usage
from dagtui.history.cache_file import CacheFile, Group, Row
from dagtui.threads import abandonable, to_the_end

T = TypeVar("T")

_SHARED_FOR_SECONDS = 1.0


class Read(Struct, frozen=True, omit_defaults=True):
    """One thing that a step looked at through a `tool`, with the `digest` of what it found.

    A look at a file has the `path` as it was given, and the `name` that this led to. Any other has the
    `arguments` to make it again. It was made before the step created the files in `created_later`.
    A call that was `refused` told the step nothing but that.
    """

    tool: str
    digest: str
    path: str | None = None
    name: str = ""
    arguments: dict[str, Any] = {}
    refused: bool = False
    created_later: tuple[str, ...] = ()


class Write(Struct, frozen=True):
    """A file that a step left with the digest `after`. Only if it was `kept` can it be written again."""

    path: str
    before: str
    after: str
    tool: str = "write_file"
    kept: bool = False


class Entry(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A result, and all that it rests on.

    `key` maps a name, such as "its task", to a digest of what the step was given. `item` is a digest too.
    `sources` has the digest of each file that the step's globs matched. `view` is what shaped its tools'
    results, and `limits` are the rules that kept tools from it.
    """

    key: dict[str, str]
    item: str = ""
    result: str
    run: str
    model: str | None = None
    usage: Usage = Usage()
    seconds: float = 0.0
    reads: tuple[Read, ...] = ()
    writes: tuple[Write, ...] = ()
    sources: dict[str, str] = {}
    view: tuple[str, int, bool] | None = None
    limits: tuple[str, ...] = ()
    record: tuple[str, ...] = ()
    addresses: tuple[str, ...] = ()


Stored = tuple[int, Entry]
_ENTRY = msgspec.json.Decoder(Entry)


def digest_of(*values: object) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()[:32]


class ResultCache:
    def __init__(self, file: CacheFile, journal: Journal) -> None:
        self._file, self._journal = file, journal
        self._groups: dict[Group, dict[str, list[Stored]]] = {}
        self._using_file = asyncio.Lock()
        self._waiting: list[Row] = []
        self._shared: dict[Hashable, tuple[float, Any]] = {}

    async def entries(self, group: Group, item: str) -> list[Stored]:
        """Give the entries that there were when the run first asked for their group, the newest first."""
        if group not in self._groups:
            async with self._using_file:
                if group not in self._groups:
                    self._groups[group] = await self._or_warn(abandonable(lambda: self._load(group))) or {}
        return self._groups[group].get(item, [])

    async def files(self, row: int) -> dict[str, bytes]:
        async with self._using_file:
            packed = await self._or_warn(abandonable(lambda: self._file.files(row)))
        return msgspec.msgpack.decode(packed, type=dict[str, bytes]) if packed else {}

    async def add(self, group: Group, key: str, entry: bytes, files: dict[str, bytes]) -> None:
        """Return once the entry is on disk. Those that come while others are being written go together."""
        self._waiting.append(Row(group, key, entry, msgspec.msgpack.encode(files)))
        conversation = self._journal.state.start.conversation
        async with self._using_file:
            rows, self._waiting = self._waiting, []
            if rows:
                await self._or_warn(to_the_end(lambda: self._file.add(conversation, rows)))

    async def shared(self, name: Hashable, look: Callable[[], Awaitable[T]]) -> T:
        """Give what `look` finds, which is remembered under `name` for a second, or until `forget_shared`.

        So the items of a fan-out that come from the cache do not each read the same files again.
        """
        shared = self._shared  # If it is forgotten during the look, what the look found is forgotten too.
        if name not in shared or time.monotonic() > shared[name][0]:
            seen = await look()
            shared[name] = (time.monotonic() + _SHARED_FOR_SECONDS, seen)
        found: T = shared[name][1]
        return found

    def forget_shared(self) -> None:
        """Look again from now on, because something ran that may have changed the folder."""
        self._shared = {}

    def _load(self, group: Group) -> dict[str, list[Stored]]:
        """A renamed step finds its results. Two steps with one task stay apart, as two opinions should."""
        by_item, round_ = defaultdict(list), self._journal.state.last_round
        for row, step, encoded in self._file.entries(group):
            if step != group.step and round_ and step in round_.steps:
                continue
            with suppress(msgspec.DecodeError):  # An entry that another version wrote is only a miss.
                entry = _ENTRY.decode(encoded)
                by_item[entry.item].append((row, entry))
        return by_item

    async def _or_warn(self, work: Awaitable[T]) -> T | None:
        try:
            return await work
        except DagtuiError as error:
            self._journal.warn_once("CACHE_UNAVAILABLE", " ".join(str(error).splitlines()))
            return None
