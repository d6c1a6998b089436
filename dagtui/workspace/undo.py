"""Takes back what the file tools changed. Everything here blocks."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from dagtui.errors import DagtuiError
from dagtui.events import FileChanged
from dagtui.figures import counted
from dagtui.text import one_line
from dagtui.workspace.backups import WRITE_LOCK, Backups, digest, replace_file
from dagtui.workspace.paths import real_path

_CHANGED_AFTERWARDS = "it was changed afterwards"


@dataclass(frozen=True)
class Undone:
    """`restored` includes new files that were removed. `refused` says why, by path."""

    restored: tuple[str, ...]
    refused: dict[str, str]

    @property
    def report(self) -> str:
        lines = [f"Left {one_line(path)} as it is: {why}." for path, why in self.refused.items()]
        if self.restored:
            paths = ", ".join(map(one_line, self.restored))
            lines.insert(0, f"Took back the changes to {counted(len(self.restored), 'file')}: {paths}")
        return "\n".join(
            [*(lines or ["Nothing to undo."]), "The effects of commands are not covered by undo."]
        )


def undo(changes: Sequence[FileChanged], workspace: Path, backups: Path) -> Undone:
    """Put each file back as it was before the first of `changes`, unless that would lose other work."""
    by_path: dict[str, list[FileChanged]] = {}
    for change in changes:
        by_path.setdefault(change.path, []).append(change)
    restored, refused = [], {}
    for name, history in by_path.items():
        try:
            with WRITE_LOCK:
                if _restore(real_path(workspace) / name, history, Backups(backups)):
                    restored.append(name)
        except DagtuiError as error:
            refused[name] = error.cause
        except OSError as error:
            refused[name] = (error.strerror or str(error)).lower()
    return Undone(tuple(restored), refused)


def _restore(path: Path, history: list[FileChanged], backups: Backups) -> bool:
    if real_path(path) != path or (path.exists() and not path.is_file()):
        raise DagtuiError(_CHANGED_AFTERWARDS)
    original = history[0].before
    state = digest(path.read_bytes()) if path.exists() else None
    if state == original:
        return False
    # Follow these changes back from the present contents. If they do not lead to the original contents,
    # someone else changed the file too, and restoring it would lose their work.
    for change in reversed(history):
        if state == change.after and state != original:
            state = change.before
    if state != original:
        raise DagtuiError(_CHANGED_AFTERWARDS)
    if original is None:
        path.unlink()
        backups.remove_folders_of(path)
    elif (data := backups.contents(original)) is None:
        raise DagtuiError("the copy of its earlier contents is missing or damaged")
    else:
        replace_file(path, data)
    return True
