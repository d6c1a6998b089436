"""What dagtui keeps on disk beside the history. Deleting, pruning and `doctor` all go through `STORES`.

Everything here blocks.
"""

import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from dagtui.history.cache_file import delete_cached_results
from dagtui.settings.folders import Folders
from dagtui.temporary import clear_abandoned


class Store(Struct, frozen=True):
    """`forget` deletes what one conversation has in the store.

    `prune` deletes what belongs to no conversation, and has not been used since the given time.
    """

    name: str
    path: Callable[[Folders], Path]
    forget: Callable[[Folders, str], None] = lambda folders, conversation: None
    prune: Callable[[Folders, float], None] = lambda folders, before: None


def _forget_backups(folders: Folders, conversation: str) -> None:
    with suppress(FileNotFoundError):
        shutil.rmtree(folders.backups(conversation))


def _forget_snapshots(folders: Folders, conversation: str) -> None:
    from dagtui.workspace.snapshots.repository import delete_snapshots  # Reading the history never needs it.

    delete_snapshots(folders, conversation)


def _forget_results(folders: Folders, conversation: str) -> None:
    delete_cached_results(folders.result_cache, conversation)


def _prune_build_caches(folders: Folders, before: float) -> None:
    """Each workspace has a folder, which each step touches. `tmp` holds the folders of running steps."""
    clear_abandoned(folders.sandbox / "tmp")
    for cache in folders.sandbox.glob("*/"):
        if cache.name != "tmp" and cache.stat().st_mtime < before:
            shutil.rmtree(cache, ignore_errors=True)


STORES = (
    Store("cached results", lambda folders: folders.result_cache, _forget_results),
    Store("backups", lambda folders: folders.backups(""), _forget_backups),
    Store("snapshots and copies", lambda folders: folders.snapshots, _forget_snapshots),
    Store("the sandbox's caches", lambda folders: folders.sandbox, prune=_prune_build_caches),
)


def sizes(folders: Folders) -> dict[str, int]:
    """Give the bytes that the history and each store take."""
    history = sum(_size(f"{folders.history_file}{suffix}") for suffix in ("", "-wal"))
    return {"history": history} | {store.name: _size(str(store.path(folders))) for store in STORES}


def _size(top: str) -> int:
    total, ahead = 0, [top]
    while ahead:
        with suppress(OSError):  # Another process may be removing it.
            if (path := Path(ahead.pop())).is_dir() and not path.is_symlink():
                ahead += [entry.path for entry in os.scandir(path)]
            else:
                total += path.lstat().st_size
    return total
