"""File contents, stored as the blobs of a bare git repository.

Starting git takes longer than most commands' changes take to store, so the first few blobs are written here
as loose objects. Past those, `git fast-import` writes one pack. Loose objects also let the file tools'
changes be undone on a machine that has no git.
"""

import hashlib
import os
import shutil
import subprocess
import zlib
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from dagtui.errors import DagtuiError
from dagtui.workspace.snapshots.git import Git, finish

_MOST_LOOSE = 100
_MOST_LOOSE_BYTES = 50_000_000
# git tries each blob against those nearest in size, which is where other versions of its file are.
_AS_DIFFERENCES = ("--window=2", "--threads=1", "--delta-base-offset")
_CONFIG = """\
[core]
repositoryformatversion = 0
bare = true
compression = 1
protectNTFS = false
protectHFS = false
quotePath = false
"""


class MissingBlob(DagtuiError):
    def __init__(self) -> None:
        super().__init__("the copy of its earlier contents is missing or damaged")


def blob_name(data: bytes) -> str:
    hashed = hashlib.sha1(_header(data), usedforsecurity=False)
    hashed.update(data)
    return hashed.hexdigest()


class Blobs:
    """Use it only under the folder's lock, and `flush` it before the lock is let go."""

    def __init__(self, git: Git) -> None:
        self.git = git
        self._objects = git.home / "objects"
        self._added = 0
        self._importer: subprocess.Popen[bytes] | None = None
        self._reader: subprocess.Popen[bytes] | None = None

    def create(self) -> None:
        """Make the repository, if it is not there. git knows one by its `HEAD`, so that is written last."""
        home = self.git.home
        if not (home / "HEAD").exists():
            for folder in (home, home / "refs", self._objects, self._objects / "pack"):
                folder.mkdir(mode=0o700, exist_ok=True)
            write_whole(home / "config", _CONFIG.encode())
            write_whole(home / "HEAD", b"ref: refs/heads/unused\n")

    def add(self, data: bytes, stored: Collection[str] = ()) -> str:
        """Store `data` and give its name. `stored` names blobs that are known to be here already."""
        name = blob_name(data)
        if name in stored:
            return name
        self._added += 1
        if self._added <= _MOST_LOOSE or self.git.program is None:
            self._loose(name).parent.mkdir(exist_ok=True)
            write_whole(self._loose(name), zlib.compress(_header(data) + data, 1))
            return name
        self._importer = self._importer or self.git.start("fast-import", "--quiet", "--depth=0")
        assert self._importer.stdin
        with suppress(BrokenPipeError):  # `flush` reports why git ended.
            self._importer.stdin.write(b"blob\ndata %d\n%b\n" % (len(data), data))
        return name

    def read(self, name: str) -> bytes:
        try:
            data = zlib.decompress(self._loose(name).read_bytes()).partition(b"\0")[2]
        except (OSError, zlib.error):
            data = self._read_packed(name)
        if blob_name(data) != name:
            raise MissingBlob
        return data

    def missing(self, names: Collection[str]) -> set[str]:
        self.flush()
        asked = "".join(f"{name}\n" for name in names).encode()
        answers = self.git.run("cat-file", "--batch-check=%(objectname)", given=asked).decode()
        return set(names) - set(answers.splitlines())

    def flush(self) -> None:
        """Finish storing what was added, and end the git commands that were started."""
        importer, reader = self._importer, self._reader
        self._importer = self._reader = None
        self._added = 0
        if reader:
            reader.communicate()
        if importer:
            finish(importer)

    @property
    def scattered(self) -> bool:
        """Whether packing is worth it: by git's own count of files, or since the loose objects are large.

        Each version of a file is loose at its whole size, and is packed as a difference.
        """
        if len([*self._objects.glob("pack/*.pack")]) > 50 or len([*self._objects.glob("17/*")]) > 27:
            return True
        return sum(path.stat().st_size for path in self._objects.glob("??/*")) > _MOST_LOOSE_BYTES

    def keep_only(self, names: Collection[str]) -> None:
        """Put these blobs in one pack, and delete all others from the disk."""
        if self.git.program is None:
            for path in self._objects.glob("??/*"):
                if path.parent.name + path.name not in names:
                    path.unlink()
            return
        wanted = "".join(f"{name}\n" for name in set(names) - self.missing(names)).encode()
        pack = self.git.run("pack-objects", "-q", *_AS_DIFFERENCES, "objects/pack/pack", given=wanted)
        # An index goes before its pack, so that git never finds an index alone.
        for path in sorted(self._objects.glob("pack/*"), key=lambda path: path.suffix != ".idx"):
            if path.stem != f"pack-{pack.decode().strip()}":
                path.unlink()
        for folder in self._objects.glob("??"):
            shutil.rmtree(folder)

    def _read_packed(self, name: str) -> bytes:
        if self._importer:
            self.flush()
        if self.git.program is None:
            raise MissingBlob
        reader = self._reader = self._reader or self.git.start("cat-file", "--batch")
        assert reader.stdin
        assert reader.stdout
        reader.stdin.write(f"{name}\n".encode())
        reader.stdin.flush()
        match reader.stdout.readline().split():
            case [_, b"blob", size]:
                return reader.stdout.read(int(size) + 1)[:-1]
        self.flush()  # git may have ended at a damaged object, so the next read starts it again.
        raise MissingBlob

    def _loose(self, name: str) -> Path:
        return self._objects / name[:2] / name[2:]


def write_whole(path: Path, data: bytes) -> None:
    """Write one of the repository's own files, so that a kill leaves all of it or none."""
    draft = path.with_name(f"tmp_{os.urandom(6).hex()}")
    try:
        draft.write_bytes(data)
        draft.replace(path)
    except OSError:
        draft.unlink(missing_ok=True)
        raise


def _header(data: bytes) -> bytes:
    return b"blob %d\0" % len(data)
