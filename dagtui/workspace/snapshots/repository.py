"""All that dagtui keeps about one folder, and the lock that its processes share for that folder."""

import hashlib
import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from dagtui import posix
from dagtui.errors import DagtuiError
from dagtui.settings.folders import Folders
from dagtui.temporary import clear_abandoned
from dagtui.workspace.paths import remove
from dagtui.workspace.snapshots.apply import apply_changes, recover, was_cut_off
from dagtui.workspace.snapshots.blobs import Blobs, write_whole
from dagtui.workspace.snapshots.changes import Change, blobs_of, decode, encode
from dagtui.workspace.snapshots.git import Git
from dagtui.workspace.snapshots.snapshot import Snapshot


class Repository:
    """A bare git repository that holds the contents of `folder`'s files, with these beside its objects:

    - `records/CONVERSATION/NAME.json`: changes that were made or are held, which events refer to by name;
    - `latest.json`: the latest snapshot, which spares the next run from reading every file;
    - `accounted.jsonl`: what dagtui has itself written to the folder while runs were watching it;
    - `journal.json`: changes that are being applied;
    - `unmended.json`: paths that could not be put back after a kill, until a run has named them;
    - `sweep`: a mark that a conversation was deleted, and that its blobs are still to be removed.

    Unless a method says otherwise, call it only inside `locked()`.
    """

    def __init__(self, folders: Folders, folder: Path) -> None:
        self.folder = folder
        self.home = folders.snapshots / hashlib.sha256(bytes(folder)).hexdigest()[:24]
        self.git = Git(self.home, folder)
        self.blobs = Blobs(self.git)
        self._latest = self.home / "latest.json"
        self._accounted = self.home / "accounted.jsonl"
        self._sweep = self.home / "sweep"
        # The two locks lie outside the repository, so that they outlast its deletion.
        self._lock = self.home.with_suffix(".lock")
        self._watchers = self.home.with_suffix(".watchers")
        # Private copies lie outside it too, so that a git command in one never finds this repository.
        self.copies = self.home.with_suffix(".copies")

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Wait for the folder's lock, and first mend what a process that was killed left half done."""
        self.home.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with posix.wait_for_lock(self._lock):
            self.blobs.create()
            if not (self.home / "folder").exists():
                write_whole(self.home / "folder", bytes(self.folder))
            try:
                if was_cut_off(self.home):
                    recover(self.folder, self.blobs)
                yield
            finally:
                self.blobs.flush()

    @property
    def needs_mending(self) -> bool:
        """Whether changes are half applied, or still being applied. This needs no lock, and is quick."""
        return was_cut_off(self.home)

    def mend(self) -> None:
        """Take the lock and let go of it, which is all that mending needs."""
        with self.locked():
            pass

    def apply(
        self,
        changes: Sequence[Change],
        optional: Callable[[str], bool] = lambda _: False,
        record: tuple[str, str] | None = None,
    ) -> dict[str, str]:
        """Do as `apply_changes` does, and see that no run takes the changes for those of its commands.

        `record` gives a conversation and a name, under which the changes are kept if they are made.
        """
        file = self.join(record[0]) / f"{record[1]}.json" if record else None
        left = apply_changes(self.folder, changes, self.blobs, optional, file)
        self.account_for([change for change in changes if change.path not in left])
        return left

    def join(self, conversation: str) -> Path:
        """Note that a conversation has contents here, and give the folder of its records."""
        (records := self.home / "records" / conversation).mkdir(parents=True, exist_ok=True)
        return records

    def keep(self, conversation: str, changes: Sequence[Change], name: str = "") -> str:
        """Store changes for as long as their conversation lasts, and give the name of the record.

        While the caller is watching, this needs no lock.
        """
        name = name or os.urandom(8).hex()
        write_whole(self.join(conversation) / f"{name}.json", encode(changes))
        return name

    def has_record(self, conversation: str, name: str) -> bool:
        """This needs no lock."""
        return (self.home / "records" / conversation / f"{name}.json").exists()

    def record(self, conversation: str, name: str) -> list[Change]:
        try:
            changes = decode((self.home / "records" / conversation / f"{name}.json").read_bytes())
        except (OSError, ValueError):
            raise DagtuiError(
                f"The snapshot of what this run changed is missing or damaged in {self.home}."
            ) from None
        # A record that was once a journal also lists the read-only folders that were written in.
        return [change for change in changes if change.before != change.after]

    def remove_copies(self, keep: int = 0) -> None:
        """Delete the private copies that are not in use, but for the first few. This needs no lock."""
        for copy in self.copies.glob("*/"):
            if (
                copy.name.isdigit()
                and int(copy.name) >= keep
                and (lock := posix.try_lock(copy.with_suffix(".lock")))
            ):
                with lock:
                    remove(copy)

    def latest(self) -> Snapshot:
        try:
            return Snapshot.decode(self._latest.read_bytes())
        except (OSError, ValueError, TypeError):
            return Snapshot({})

    def remember(self, snapshot: Snapshot) -> None:
        if not self._sweep.exists():
            write_whole(self._latest, snapshot.encode())

    def watch(self) -> BinaryIO:
        """Announce a run that holds a snapshot in memory. Until the file is closed, no blob is removed."""
        return posix.wait_for_lock(self._watchers, shared=True)

    def account_for(self, changes: Sequence[Change]) -> None:
        if changes and self._is_watched():
            with self._accounted.open("ab") as log:
                log.write(b"\n" + encode(changes))  # The line before may have been cut off by a kill.

    def accounted_since(self, position: int) -> tuple[list[Change], int]:
        """Give what dagtui wrote after `position` in the log, and the position to give next time."""
        changes = []
        with suppress(FileNotFoundError), self._accounted.open("rb") as log:
            log.seek(position)
            for line in log:
                with suppress(ValueError):
                    changes += decode(line)
            position = log.tell()
        return changes, position

    def forget(self, conversation: str) -> None:
        """Remove a conversation's records, and the contents that only it had."""
        self._sweep.touch()
        self._latest.unlink(missing_ok=True)
        shutil.rmtree(self.join(conversation))
        self.tidy()

    def tidy(self) -> None:
        """Remove what nothing needs any more. If a run is watching, this is left to the last that ends."""
        if self._is_watched():
            return
        self._accounted.unlink(missing_ok=True)
        clear_abandoned(self.home)
        if self._sweep.exists():
            self.remove_copies()
        if not any(self.home.glob("records/*")):
            (self.home / "HEAD").unlink()
            shutil.rmtree(self.home)
        elif self._sweep.exists() or self.blobs.scattered:
            records = (decode(path.read_bytes()) for path in self.home.glob("records/*/*.json"))
            self.blobs.keep_only(self.latest().blobs().union(*map(blobs_of, records)))
            self._sweep.unlink(missing_ok=True)

    def _is_watched(self) -> bool:
        if unwatched := posix.try_lock(self._watchers):
            unwatched.close()
        return unwatched is None


def landed_name(held: str) -> str:
    """Give the name of the record of a landing, from that of the changes that were held for it."""
    return f"{held}-landed"


def delete_snapshots(folders: Folders, conversation: str) -> None:
    """Delete what a conversation has in the repository of any folder."""
    for records in list(folders.snapshots.glob(f"*/records/{conversation}")):
        repository = Repository(folders, Path(os.fsdecode((records.parents[1] / "folder").read_bytes())))
        with repository.locked():
            repository.forget(conversation)
