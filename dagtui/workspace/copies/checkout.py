"""One attempt's work in a copy: what it has changed, catching up with the folder, and landing."""

import os
import threading
from collections.abc import Sequence
from contextlib import suppress

from msgspec.structs import replace

from dagtui.errors import DagtuiError
from dagtui.events import ChangesHeld, CopyChanged, Event
from dagtui.workspace.backups import WRITE_LOCK
from dagtui.workspace.copies.conflicts import OpenConflict, adds_marker, present
from dagtui.workspace.copies.coverage import may_be_generated
from dagtui.workspace.copies.directory import Directory
from dagtui.workspace.copies.landing import Landings
from dagtui.workspace.copies.leftovers import Leftovers
from dagtui.workspace.copies.pool import Pool
from dagtui.workspace.copies.source import Base
from dagtui.workspace.diffs import Diff
from dagtui.workspace.snapshots.changes import Change, Entry, differences, parents, without_implied_folders
from dagtui.workspace.snapshots.describe import MOST_EVENTS
from dagtui.workspace.snapshots.merge import Merged, merge_into

_LONGEST_HELD_DIFF = 50_000


class Checkout:
    """`base` is the folder as the copy last caught up with it, and the step's changes lead from there.

    They are stored under one name after each write and command, so that a kill loses none. `left_out` are
    the paths whose changes will not land, because that would overwrite an ignored file or move a shared one.
    """

    base: Base
    directory: Directory

    def __init__(self, landings: Landings, held: CopyChanged) -> None:
        self.held = held
        self.written: set[str] = set(held.written)
        self.left_out: set[str] = set()
        self.conflicts: list[OpenConflict] = []
        self.stop = threading.Event()
        self.has_changed = False
        self._landings = landings
        self._repository = landings.repository
        self._stored: list[Change] = []
        self._diffs: dict[Change, Diff] = {}
        self._colliding: set[str] = set()
        self._displaced: set[str] = set()
        self._spared: set[str] = set()
        self._just_written = set(held.written)
        self._as_written: dict[str, Entry | None] = {}

    @property
    def leftovers(self) -> Leftovers:
        return Leftovers(self.directory, self.base, self._repository.folder)

    def open(self, pool: Pool) -> None:
        """Take a directory and bring it up to date, with the changes that the step holds from before."""
        self._pool, self._source, conversation = pool, pool.source, self._landings.conversation
        with self._source.now(self.stop) as base:
            self._repository.join(conversation)
            if self.held.files:
                self._stored = self._repository.record(conversation, self.held.record)
                self.written.update(filter(may_be_generated, (change.path for change in self._stored)))
            merged = self._merged(self._stored)
        self.directory = self._pool.take()
        try:
            self.directory.blobs.known = base.blobs
            self.directory.clear(self.stop)
            self._rebase(base, self._stored, merged)
        except BaseException:
            self._pool.give_back(self.directory)
            raise

    def close(self, *, clean: bool) -> None:
        if clean:
            with suppress(OSError):
                self.directory.mark_clean()
        self._pool.give_back(self.directory)

    def note_write(self, path: str) -> None:
        """Note that a file tool has written `path`, which therefore lands even from a build folder."""
        self.written.add(path)
        self._just_written.add(path)

    def store(self) -> CopyChanged | None:
        """Store the step's changes as they are now, and give the event for them if they are news."""
        if self.directory.needs_scan:
            self.directory.scan()
        self.directory.look_at(self.written)
        self._note_writers()
        if (changes := self._changes()) == self._stored and (self.has_changed or not changes):
            return None
        self._repository.keep(self._landings.conversation, changes, self.held.record)
        self.has_changed = True
        self._stored, listed = changes, without_implied_folders(changes)
        diffs, paths = self._diffs_of(listed), tuple(change.path for change in listed[:MOST_EVENTS])
        self.held = CopyChanged(
            self.held.round,
            self.held.step,
            self.held.record,
            files=len(listed),
            paths=paths,
            written=tuple(path for path in paths if path in self._as_written),
            added=sum(each.added for each in diffs),
            removed=sum(each.removed for each in diffs),
        )
        return self.held

    def store_last(self) -> CopyChanged | None:
        """Store what is to be held. That includes no deletion of a file whose only copy stays behind."""
        stored = self.store()
        self._spared = set(self.leftovers.moved_here(self._stored, self.left_out))
        return self.store() if self._spared else stored

    def as_held(self) -> ChangesHeld:
        text = "".join(each.text for each in self._diffs_of(without_implied_folders(self._stored)))
        if len(text) > _LONGEST_HELD_DIFF:
            text = text[:_LONGEST_HELD_DIFF].rpartition("\n")[0] + "\n[… The rest is shown by dagtui diff.]\n"
        fields = {name: getattr(self.held, name) for name in CopyChanged.__struct_fields__}
        return ChangesHeld(**fields, diff=text)

    def obstacles(self) -> list[str]:
        """Say what the agent has to mend before its changes can land."""
        unresolved = self._unresolved()
        named = {conflict.change.path for conflict in unresolved}
        marked = (each.path for each in self._stored if adds_marker(each, self.directory.blobs))
        found = [
            *map(str, unresolved),
            *(f"{path} has conflict markers" for path in marked if path not in named),
            *(
                f"{path} would be lost, since its contents are now in {place}, which does not land. "
                f"Put it back, or take it out of {place} too if it is not wanted"
                for path, place in self.leftovers.moved_here(self._stored, self.left_out).items()
            ),
        ]
        self.directory.blobs.flush()
        unreadable = (self.leftovers.strays() & self.base.entries.keys()) - self.base.ignored
        return found + [
            f"{path} is now over 20 MB or unreadable, and cannot be merged" for path in unreadable
        ]

    def may_write(self, path: str) -> bool:
        """Say whether a change to `path` could land. A copy lacks the user's build folders."""
        base = self.base
        if base.is_shared(path):
            return False
        return not (base.must_not_overwrite(path) and os.path.lexists(self._repository.folder / path))

    def catch_up(self) -> list[str]:
        """Merge into the copy what the folder has gained, and name those files. Conflicts may be left."""
        with self._source.now(self.stop) as base:
            moved, merged = base.changed_since(self.base), self._merged(self._stored)
        self._rebase(base, self._stored, merged)
        return moved

    def land(self, *, only_if_unmoved: bool) -> list[Event] | None:
        """Give the events of the landing, or None if the copy has to catch up first."""
        with WRITE_LOCK, self._source.now() if only_if_unmoved else self._repository.locked() as base:
            if base and base.changed_since(self.base):
                return None
            if (merged := self._merged(self._stored)).conflicts:
                return None
            self._source.forget_last_look()
            return self._landings.land(self.held, merged.changes)

    def _note_writers(self) -> None:
        """A file stops being a file tool's work when a command changes it, since undo tells the two apart."""
        contents = self.directory.contents
        self._as_written = {path: was for path, was in self._as_written.items() if contents.get(path) == was}
        self._as_written |= {path: contents.get(path) for path in self._just_written}
        self._just_written.clear()

    def _moved_stand_ins(self) -> set[tuple[str, Entry]]:
        """Give the name and entry of each stand-in that has left its place, as with a folder that was moved.

        The shared file itself stays where it is, and its empty stand-in must not land in its name.
        """
        self._displaced |= {
            path for path in self.base.shared if not os.path.lexists(self.directory.path / path)
        }
        entries = self.base.entries
        return {(path.rpartition("/")[2], entries[path]) for path in self._displaced if path in entries}

    def _changes(self) -> list[Change]:
        """A conflict that is still open stands as the step's own change, so that no marker is ever held."""
        unresolved, base, changes = self._unresolved(), self.base, []
        presented = {path for each in unresolved for path in (each.change.path, each.beside)}
        moved, spared = self._moved_stand_ins(), self._spared.union(*map(parents, self._spared))
        self.left_out = self._colliding | self._displaced
        for change in differences(base.entries, self.directory.contents):
            path = change.path
            is_unseen = change.after is None and not self.directory.snapshot.covers(path)
            is_stand_in = not change.before and (path.rpartition("/")[2], change.after) in moved
            if (
                path in presented
                or path in spared
                or base.is_shared(path)
                or is_unseen
                or (is_stand_in and not change.only_folder)
            ):
                continue
            if not (change.before and path in base.ignored):
                changes.append(change)
            elif not change.only_folder:
                self.left_out.add(path)
        return sorted([*changes, *(each.change for each in unresolved)], key=lambda change: change.path)

    def _unresolved(self) -> list[OpenConflict]:
        contents, blobs = self.directory.contents, self.directory.blobs
        return [conflict for conflict in self.conflicts if not conflict.is_resolved(contents, blobs)]

    def _merged(self, changes: Sequence[Change]) -> Merged:
        if not self._repository.folder.is_dir():
            raise DagtuiError(f"The folder {self._repository.folder} is gone.", "Put it back.")
        return merge_into(self._repository.folder, changes, self._repository.blobs)

    def _rebase(self, base: Base, changes: Sequence[Change], merged: Merged) -> None:
        """The merge looked at the folder an instant after `base` did, so what it saw takes precedence."""
        if merged.changes:
            base = replace(base, entries=dict(base.entries))
        wanted = dict(base.entries)
        for path, before, after in merged.changes:
            for entries, entry in ((base.entries, before), (wanted, after)):
                if entry:
                    entries[path] = entry
                else:
                    entries.pop(path, None)
        self.base, self.directory.blobs.known, self.conflicts = base, base.blobs, []
        # A new large file is in no change, and must not go with a folder that someone else has deleted.
        holders = {parent for path in self.leftovers.large_files() for parent in parents(path)}
        if all(wanted[path].is_folder for path in holders & wanted.keys()):
            wanted |= {path: self.directory.contents[path] for path in holders - wanted.keys()}
        for change in (change for change in changes if change.path in merged.conflicts):
            if change.before is None and base.must_not_overwrite(change.path):
                self._colliding.add(change.path)
            else:
                is_shared = base.is_shared(change.path)
                self.conflicts.append(present(change, wanted, self.directory.blobs, is_shared=is_shared))
        self.left_out |= self._colliding
        self._colliding = set(self.left_out)  # Updating the copy wipes out the traces of these changes.
        self.directory.make(wanted, self.stop)
        self._just_written.update(self._as_written)  # A merge is no command's work.

    def _diffs_of(self, changes: Sequence[Change]) -> list[Diff]:
        describer, blobs = self._landings.describer, self.directory.blobs
        self._diffs = {
            change: self._diffs.get(change) or describer.diff_of(change, blobs)
            for change in changes[:MOST_EVENTS]
        }
        blobs.flush()
        return list(self._diffs.values())
