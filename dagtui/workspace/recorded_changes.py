"""Load what events say was changed, from the file tools' backups and from records. All of it blocks."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from typing import NamedTuple

from msgspec import Struct

from dagtui.errors import DagtuiError
from dagtui.events import ChangesRecorded, FileChanged
from dagtui.settings.folders import Folders
from dagtui.workspace.backups import Backups, digest
from dagtui.workspace.snapshots.changes import Change, Entry, parents
from dagtui.workspace.snapshots.disk import entry_at, read_path, usual_entries
from dagtui.workspace.snapshots.repository import Repository

# An event that is enough to reverse a change: a file tool's own, or the record of what commands changed.
Source = FileChanged | ChangesRecorded


class Made(NamedTuple):
    source: Source
    change: Change


def sources_among(events: Collection[object]) -> list[Source]:
    """Leave out the events that only describe part of a record, and put the rest in the order made."""
    found = [
        event
        for event in events
        if isinstance(event, ChangesRecorded) or (isinstance(event, FileChanged) and not event.record)
    ]
    return sorted(found, key=lambda event: event.seq)


class ConversationStore(Struct, frozen=True):
    """Where one conversation keeps the contents of what it changed in one folder."""

    conversation: str
    repository: Repository
    backups: Backups

    @classmethod
    def of(cls, folders: Folders, conversation: str, repository: Repository) -> "ConversationStore":
        return cls(conversation, repository, Backups(folders.backups(conversation)))

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Take the repository's lock. Afterwards, drop the whole copies that `load` made of large backups."""
        with self.repository.locked():
            yield
            with suppress(DagtuiError, OSError, ValueError):  # The next run tidies too.
                if self.repository.blobs.scattered:
                    self.repository.tidy()

    def load(self, sources: Sequence[Source], *, redo: bool = False) -> list[Made]:
        """Give every change, in order, with its contents in the repository. Call it under the lock."""
        self.repository.join(self.conversation)
        usual = usual_entries(self.repository.home)
        # A file tool's event has no mode. It keeps the file's, so the mode that is next known is the one.
        next_known: dict[str, Entry | None] = {}
        made: list[Made] = []
        blob = cache(self._blob)  # What one edit made is what the next one began with.
        for source in reversed(sources):
            if isinstance(source, ChangesRecorded):
                changes = self.repository.record(self.conversation, source.record)[::-1]
                next_known |= {change.path: change.before for change in changes}
            else:
                changes = list(self._of_tool(source, next_known, blob, *usual, redo=redo))
            made += (Made(source, change) for change in changes)
        return made[::-1]

    def _of_tool(
        self,
        event: FileChanged,
        next_known: dict[str, Entry | None],
        blob: Callable[[str, str], str],
        folder: Entry,
        file: Entry,
        *,
        redo: bool,
    ) -> Iterator[Change]:
        """Give the change to the file, and then the making of each folder that the tool made for it."""
        root = self.repository.folder

        def mode_of(path: str, usual: Entry) -> int:
            known = next_known[path] if path in next_known else entry_at(root / path)
            is_alike = known and (known.is_file, known.is_folder) == (usual.is_file, usual.is_folder)
            return known.mode if known and is_alike else usual.mode

        mode = mode_of(event.path, file)
        before = Entry(mode, blob(event.before, event.path)) if event.before else None
        yield Change(event.path, before, Entry(mode, blob(event.after, event.path)))
        for parent in () if before else parents(event.path):
            # An undo that removed the folder also removed its mark.
            if not (self.backups.made_folder(root / parent) or (redo and not entry_at(root / parent))):
                break
            yield Change(parent, None, Entry(mode_of(parent, folder)))

    def _blob(self, wanted: str, path: str) -> str:
        """Contents that are lost get a name that no blob has, so they matter only if they are needed."""
        data = self.backups.contents(wanted)
        if data is None:  # The first release kept only what a file held before. The rest is still in it.
            with suppress(OSError):
                present = read_path(self.repository.folder / path)[1]
                if present is not None and digest(present) == wanted:
                    self.backups.keep(data := present)
        return f"lost-{wanted}" if data is None else self.repository.blobs.add(data)
