"""Merge a step's changes into the real folder, whole or not at all.

The record of a landing is the journal of its writes, renamed after the last. So it exists exactly if the
changes landed, and a process that was killed before it could say so leaves that for the next one to find.
"""

from collections.abc import Sequence

from msgspec import Struct

from dagtui.errors import DagtuiError
from dagtui.events import CopyChanged, Event, StepLanded
from dagtui.text import one_line
from dagtui.workspace.backups import WRITE_LOCK
from dagtui.workspace.copies.conflicts import adds_marker
from dagtui.workspace.snapshots.changes import Change, without_implied_folders
from dagtui.workspace.snapshots.describe import MOST_EVENTS, Describer
from dagtui.workspace.snapshots.merge import merge_into
from dagtui.workspace.snapshots.repository import Repository, landed_name

_MOST_NAMED = 20


class Landings(Struct, frozen=True):
    """The landings of one conversation. Each gives the events that report it."""

    repository: Repository
    conversation: str
    describer: Describer

    def has_landed(self, record: str) -> bool:
        return self.repository.has_record(self.conversation, landed_name(record))

    def land(self, held: CopyChanged, merged: Sequence[Change]) -> list[Event]:
        """Write what `merge_into` made of the changes. Call it under both locks."""
        name = landed_name(held.record)
        while self.repository.has_record(self.conversation, name):  # The user landed an earlier part.
            name = landed_name(name)
        self.repository.apply(merged, record=(self.conversation, name))
        return self._report(held, name, merged)

    def land_held(self, held: CopyChanged) -> list[Event]:
        """Land the changes of a step that has ended. With no agent to resolve it, a conflict is refused."""
        repository = self.repository
        with WRITE_LOCK, repository.locked():
            changes = repository.record(self.conversation, held.record)
            merged = merge_into(repository.folder, changes, repository.blobs)
            marked = (change.path for change in changes if adds_marker(change, repository.blobs))
            if blocking := merged.conflicts | dict.fromkeys(marked, "it holds conflict markers"):
                lines = [f"{one_line(path)} is in the way: {why}." for path, why in blocking.items()]
                more = [f"So are {len(lines) - _MOST_NAMED:,} others."] if len(lines) > _MOST_NAMED else []
                raise DagtuiError(
                    "\n".join(
                        ["Nothing has landed, and the changes stay held.", *lines[:_MOST_NAMED], *more]
                    ),
                    "Retry the step in the app, where its agent can merge. Or copy from its diff.",
                )
            return self.land(held, merged.changes)

    def unreported(self, held: CopyChanged, recorded: set[str]) -> list[Event]:
        """Give the missing events of a landing that a kill cut off. Some records are `recorded` already."""
        if not self.has_landed(held.record):
            return []
        with self.repository.locked():
            name = landed_name(held.record)
            events = self._report(held, name, self.repository.record(self.conversation, name))
        return events[-1:] if name in recorded else events

    def _report(self, held: CopyChanged, name: str, merged: Sequence[Change]) -> list[Event]:
        paths = [change.path for change in without_implied_folders(merged)]
        landed = StepLanded(held.round, held.step, tuple(paths[:MOST_EVENTS]), len(paths), held.record)
        return [*(self.describer.landed(name, merged, held) if merged else ()), landed]
