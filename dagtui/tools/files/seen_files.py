"""Which files the model has seen in this attempt. `write_file` may overwrite only those."""

from pathlib import Path

from msgspec import Struct

from dagtui.errors import DagtuiError
from dagtui.events import FileChanged
from dagtui.tools.context import Attempt
from dagtui.tools.permissions.paths import ResolvedPath
from dagtui.workspace.files import changed_since_read


class _Reads(Struct):
    """The digest of each file as it was read, and whether the size limit cut that read short."""

    digests: dict[Path, str | None]
    cut_short: dict[Path, bool]


class SeenFiles:
    """A read counts from the next turn on, because only then is the model shown its text."""

    def __init__(self, attempt: Attempt) -> None:
        self._attempt = attempt
        self._turn = attempt.turn
        self._seen = _Reads({}, {})
        self._this_turn = _Reads({}, {})

    def record_read(self, path: Path, digest: str | None, *, cut_short: bool | None) -> None:
        """`cut_short` is None if the model asked for only some lines, and so knows that there are more."""
        self._catch_up()
        self._this_turn.digests[path] = digest
        if cut_short is not None:
            self._this_turn.cut_short[path] = cut_short

    def record_change(self, path: Path, change: FileChanged) -> None:
        """The model knows the outcome of its own change if it knew the file before, or made it."""
        self._catch_up()
        for digests in (self._seen.digests, self._this_turn.digests):
            if change.before is None or digests.get(path) == change.before:
                digests[path] = change.after

    def take_cut_short(self, path: Path) -> bool:
        """Say whether the model has seen only the start of a file. It says yes only once for each read."""
        self._catch_up()
        return self._seen.cut_short.pop(path, False)

    def require_seen(self, file: ResolvedPath, digest: str) -> None:
        """Raise unless the model has seen the contents that have this digest."""
        self._catch_up()
        if self._seen.digests.get(file.path) == digest:
            return
        if self._this_turn.digests.get(file.path) == digest:
            raise DagtuiError(
                f"Not written: you made this call before you had seen what {file.name} holds.",
                "Call again now that you have.",
            )
        if file.path in self._seen.digests or file.path in self._this_turn.digests:
            raise changed_since_read(file.name)
        raise DagtuiError(
            f"{file.name} exists, and you have not read it.",
            "Read it first, even if you did before an interruption.",
        )

    def _catch_up(self) -> None:
        if self._turn != self._attempt.turn:
            self._seen.digests |= self._this_turn.digests
            self._seen.cut_short |= self._this_turn.cut_short
            self._turn, self._this_turn = self._attempt.turn, _Reads({}, {})
