"""One directory of the pool: finding out what it holds, and making it hold something else."""

import os
import stat
import threading
from collections.abc import Collection, Iterator, Mapping
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import BinaryIO

from dagtui.errors import DagtuiError
from dagtui.workspace.backups import make_newer
from dagtui.workspace.copies.coverage import CopyCoverage
from dagtui.workspace.paths import real_path, remove
from dagtui.workspace.snapshots.blobs import Blobs, blob_name, write_whole
from dagtui.workspace.snapshots.changes import Change, Entry, differences
from dagtui.workspace.snapshots.coverage import Coverage
from dagtui.workspace.snapshots.disk import UNREAD, entries_now, read_path
from dagtui.workspace.snapshots.git import Git
from dagtui.workspace.snapshots.scan import Stopped, take_snapshot
from dagtui.workspace.snapshots.snapshot import Snapshot

# Threads that write many files at once only slow one another down. In turn, the first step starts sooner too.
_LARGE_UPDATE = threading.Lock()
_MANY_CHANGES = 1000


class CopyBlobs(Blobs):
    """A copy's own way into the repository. It needs no lock, since nothing is removed during a run.

    Only `known` contents are taken to be stored. What an earlier run saw in the copy may be gone since.
    """

    known: Collection[str] = ()

    def add(self, data: bytes, stored: Collection[str] = ()) -> str:
        return super().add(data, self.known)


class Directory:
    """The files are in `path`. Whoever has `lock` owns it. Beside it in `home` are:

    - `snapshot.json`, which spares the next run from reading every file;
    - `clean`, a mark that its build and cache folders come from no work that failed to land;
    - an empty `.git`, at which a search stops looking for ignore rules in the folders above.
    """

    def __init__(self, home: Path, lock: BinaryIO, git: Git, real: Coverage) -> None:
        self.home, self.lock, self.path = home, lock, home / "files"
        self.blobs = CopyBlobs(git)
        self.contents: dict[str, Entry] = {}
        self.needs_scan = True
        self._cleared_at = 0
        self._real = real.folder
        self._coverage = CopyCoverage(self.path, git, real)
        self.snapshot = self._saved = Snapshot({})
        for folder in (self.path, home / ".git"):
            folder.mkdir(parents=True, exist_ok=True)
        with suppress(OSError, ValueError, TypeError):
            self.snapshot = self._saved = Snapshot.decode((home / "snapshot.json").read_bytes())

    @property
    def strays(self) -> set[str]:
        """What the last scan passed over, other than build and cache folders."""
        return self.snapshot.uncovered() - self._coverage.generated

    def clear(self, stop: threading.Event) -> None:
        """Remove what the last step left that bringing the copy up to date would not."""
        was_clean = (self.home / "clean").exists()
        (self.home / "clean").unlink(missing_ok=True)
        if self.needs_scan:
            self.path.chmod(0o700)
            self.scan(stop)
        for path in self.strays if was_clean else self.snapshot.uncovered():
            if real_path((self.path / path).parent) == (self.path / path).parent:
                remove(self.path / path)
            self.contents.pop(path, None)
            folder, _, name = path.rpartition("/")
            del self.snapshot.listings[folder].uncovered[name]
        self.home.touch()  # The file system's clock lags behind the system's, so it is asked for the time.
        self._cleared_at = self.home.stat().st_ctime_ns

    def walk(self, path: str) -> Iterator[tuple[str, os.stat_result]]:
        """Give `path` and all that lies under it, whether or not a scan covers that. No link is followed."""
        waiting = [path] if real_path((self.path / path).parent) == (self.path / path).parent else []
        while waiting:
            with suppress(OSError):
                status = (self.path / (name := waiting.pop())).lstat()
                yield name, status
                if stat.S_ISDIR(status.st_mode):
                    waiting += (f"{name}/{child.name}" for child in (self.path / name).iterdir())

    def was_written(self, path: str) -> bool:
        """Say whether the present step wrote at or under `path`, which may be left from an earlier one."""
        return any(status.st_ctime_ns >= self._cleared_at for _, status in self.walk(path))

    def mark_clean(self) -> None:
        (self.home / "clean").touch()

    def scan(self, stop: threading.Event | None = None) -> None:
        self.snapshot = take_snapshot(self._coverage, self.blobs, self.snapshot, stop)
        self.contents, self.needs_scan = self.snapshot.entries(), False

    def look_at(self, paths: Collection[str]) -> None:
        """Learn what a few paths hold, whether or not a scan would cover them."""
        for path, entry in entries_now(self.path, paths, self.blobs).items():
            if entry and entry.blob != UNREAD:
                self.contents[path] = entry
            else:
                self.contents.pop(path, None)
        self.blobs.flush()

    def make(self, wanted: Mapping[str, Entry], stop: threading.Event) -> None:
        """Write only what differs. Each file that is written gets the present time."""
        changes, self.needs_scan = differences(self.contents, wanted), True
        folders = {path.rpartition("/")[0] for path, _, _ in changes}
        folders |= {path for path, _, after in changes if after and after.is_folder}
        for folder in sorted(folders & self.contents.keys()):
            if (entry := self.contents[folder]).is_folder and entry.mode & stat.S_IRWXU != stat.S_IRWXU:
                (self.path / folder).chmod(0o700)
        checked: set[str] = set()
        try:
            with _LARGE_UPDATE if len(changes) > _MANY_CHANGES else nullcontext():
                for change in changes:
                    if stop.is_set():
                        raise Stopped
                    self._write(change, wanted, checked)
        finally:
            self.blobs.flush()
        for folder in sorted(folders & wanted.keys(), reverse=True):
            if wanted[folder].is_folder:
                (self.path / folder).chmod(stat.S_IMODE(wanted[folder].mode))
        self.contents, self.needs_scan = dict(wanted), False

    def save(self) -> None:
        if self.snapshot is not self._saved:
            write_whole(self.home / "snapshot.json", self.snapshot.encode())

    def _write(self, change: Change, wanted: Mapping[str, Entry], checked: set[str]) -> None:
        """Changes come in the order of their paths, so a folder is dealt with before all that it holds."""
        name, before, after = change
        folder = name.rpartition("/")[0]
        if after is None and folder and not (folder in wanted and wanted[folder].is_folder):
            return  # It went with its folder.
        if folder not in checked:
            if real_path(parent := self.path / folder) != parent:
                raise DagtuiError(f"The folder {folder} was replaced by a link while the copy was updated.")
            parent.mkdir(parents=True, exist_ok=True)
            checked.add(folder)
        if before is None and after and after.is_file:
            # A first copy is nearly all such files, so they are spared every look that is not needed.
            with suppress(FileExistsError):
                self._create(name, after)
                return
        path = self.path / name
        if after and after.is_folder and path.is_dir() and not path.is_symlink():
            return
        replaced = path.lstat().st_mtime if before and os.path.lexists(path) else 0.0
        remove(path)
        if after is None:
            return
        if after.is_folder:
            path.mkdir(0o700)
        elif after.is_link:
            path.symlink_to(os.fsdecode(self.blobs.read(after.blob)))
        else:
            self._create(name, after)
            make_newer(path, name, replaced)

    def _create(self, name: str, entry: Entry) -> None:
        data = memoryview(self._contents_of(name, entry))
        file = os.open(f"{self.path}/{name}", os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
        try:
            while data:
                data = data[os.write(file, data) :]
            os.fchmod(file, stat.S_IMODE(entry.mode))
        finally:
            os.close(file)

    def _contents_of(self, name: str, entry: Entry) -> bytes:
        """The real file nearly always has them still, and is much faster to read than the repository."""
        with suppress(OSError):
            if (data := read_path(f"{self._real}/{name}")[1]) is not None and blob_name(data) == entry.blob:
                return data
        return self.blobs.read(entry.blob)
