"""The net change of a run or a step, as a patch. Everything here blocks."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from dagtui.errors import DagtuiError
from dagtui.workspace.paths import repository_of
from dagtui.workspace.recorded_changes import ConversationStore, Source
from dagtui.workspace.snapshots.blobs import Blobs
from dagtui.workspace.snapshots.changes import Change, blobs_of, by_path
from dagtui.workspace.snapshots.merge import merge_entries
from dagtui.workspace.snapshots.patch import patch_of


class FilePatch(Struct, frozen=True):
    """`steps` made the change, in order. None stands for commands that could not be told apart.

    `sources` are the `seq` numbers of the events that it comes from.
    """

    path: str
    steps: tuple[str | None, ...]
    patch: bytes
    sources: tuple[int, ...]


class NetDiff(Struct, frozen=True):
    """`left_out` says, by path, why a change is not in the patch."""

    files: list[FilePatch]
    left_out: dict[str, str]

    @property
    def patch(self) -> bytes:
        return b"".join(file.patch for file in self.files)


def net_diff(store: ConversationStore, sources: Sequence[Source]) -> NetDiff:
    """Give what `sources` changed in all, without what others did to the same files in between."""
    repository = store.repository
    with store.locked():
        made = store.load(sources)
        histories = by_path(change for _, change in made)
        nets = [_net(history, repository.blobs) for history in histories.values()]
        nets = [net for net in nets if net.before != net.after and not net.only_folder]
        missing = repository.blobs.missing(blobs_of(nets))
        left_out = {net.path: why for net in nets if (why := _why_left_out(net, missing))}
        shown = [net for net in nets if net.path not in left_out]
        patches = patch_of(shown, repository.blobs, _prefix(repository.folder)) if shown else {}
    behind: dict[str, list[Source]] = {}
    for source, change in made:
        behind.setdefault(change.path, []).append(source)
    files = [
        FilePatch(
            path,
            tuple(dict.fromkeys(source.step for source in behind[path])),
            patch,
            tuple(source.seq for source in behind[path]),
        )
        for path, patch in patches.items()
    ]
    return NetDiff(files, left_out)


def _net(history: Sequence[Change], blobs: Blobs) -> Change:
    entry = history[0].after
    for change in history[1:]:
        try:
            entry = merge_entries(change.before, entry, change.after, blobs)
        except DagtuiError:  # This change builds on someone else's, which therefore has to be shown with it.
            entry = change.after
    return Change(history[0].path, history[0].before, entry)


def _why_left_out(change: Change, missing: set[str]) -> str:
    if change.path.startswith("/"):
        return "it is outside the folder"
    return "the copy of its contents is missing" if blobs_of([change]) & missing else ""


def _prefix(folder: Path) -> str:
    """`git apply` reads paths from the top of the repository, and silently skips those outside its folder."""
    top = repository_of(folder)
    return "" if top in (None, folder) else f"{folder.relative_to(top or folder)}/"
