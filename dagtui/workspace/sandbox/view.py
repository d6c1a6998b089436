"""Show a command a private copy in place of the workspace. Everything here may block."""

import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from dagtui.errors import DagtuiError
from dagtui.text import one_line
from dagtui.workspace.sandbox.programs import find_program, writable_folders

_TIMEOUT = 20.0


class View(Struct, frozen=True):
    """The folder `copy` stands for `root`, except at the `shared` paths, which are the real ones, read-only.

    With no `bwrap` nothing can be mounted, and commands work at the copy's own path.
    """

    root: Path
    copy: Path
    shared: frozenset[Path]
    bwrap: str | None

    def source(self, path: Path) -> Path:
        """Say where the bytes of a path really are."""
        if not path.is_relative_to(self.root) or not self.shared.isdisjoint((path, *path.parents)):
            return path
        return self.copy / path.relative_to(self.root)

    def around(self, arguments: Sequence[str], directory: Path, needed: Sequence[Path] = ()) -> list[str]:
        """Give the arguments that run a program in this view, and confine it in no other way.

        `needed` are temporary folders of dagtui's, which the copy would hide in a workspace such as /tmp.
        """
        assert self.bwrap
        binds = {path: ("--ro-bind-try", path) for path in self.shared} | {self.root: ("--bind", self.copy)}
        binds |= {path: ("--bind", path) for path in needed if path.is_relative_to(self.root)}
        words = (str(word) for path in sorted(binds) for word in (*binds[path], path))
        return [self.bwrap, "--dev-bind", "/", "/", *words, "--chdir", str(directory), "--", *arguments]


def working_bwrap(workspace: Path) -> str:
    """Give bubblewrap's path, once it has been seen to put one folder at another's. Raises DagtuiError."""
    if not (writable := writable_folders(workspace)):
        raise DagtuiError("The workspace holds your home folder.", "Start dagtui in a project's folder.")
    if (bwrap := find_program("bwrap", writable)) is None:
        raise DagtuiError("bubblewrap is not installed.", "On Linux, install the package bubblewrap.")
    try:
        with tempfile.TemporaryDirectory() as name:
            root, copy = Path(name, "root"), Path(name, "copy")
            root.mkdir()
            (copy / "mark").mkdir(parents=True)
            trial = View(root, copy, frozenset(), bwrap).around(["/bin/sh", "-c", ":"], root / "mark")
            done = subprocess.run(trial, capture_output=True, timeout=_TIMEOUT, start_new_session=True)
        fault = done.returncode and (done.stderr.decode(errors="replace") or "a trial command failed")
    except (OSError, subprocess.TimeoutExpired) as error:
        fault = str(error)
    if fault:
        raise DagtuiError(
            f"bubblewrap does not work here: {one_line(fault, 200).rstrip('.')}.",
            "It needs the right to make namespaces.",
        )
    return bwrap
