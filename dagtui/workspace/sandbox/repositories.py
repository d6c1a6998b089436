"""What the sandbox needs to know of the user's git repositories. Everything here may block."""

import os
import subprocess
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from dagtui.workspace.paths import real_path, repository_of
from dagtui.workspace.sandbox.programs import find_program, program_environment

_TIMEOUT = 10.0
# A confined command may have written the repository's settings. Of the programs that those can name, listing
# files would run only a file system monitor, or a transport to fetch what a partial clone lacks.
_LIST_FILES = ("-c", "core.fsmonitor=false", "--literal-pathspecs", "ls-files", "-z", "--")
_NO_TRANSPORT = {"GIT_ALLOW_PROTOCOL": "none"}


class TrackedFiles:
    """Tells which of the files that look like secrets are a project's own, such as a key for its tests."""

    def __init__(self) -> None:
        self._answers: dict[Path, tuple[object, frozenset[Path]]] = {}
        # A confined command can make a repository where there was none, and list any file in its index. So a
        # file that was once seen in no repository, or in another one, is not believed to be tracked there.
        self._first_repository: dict[Path, Path | None] = {}

    def untracked(self, files: set[Path], writable: Sequence[Path]) -> set[Path]:
        by_repository = defaultdict(set)
        for file in files:
            repository = repository_of(file.parent)
            if self._first_repository.setdefault(file, repository) == repository and repository:
                by_repository[repository].add(file)
        return files.difference(*(self._tracked(*each, writable) for each in by_repository.items()))

    def _tracked(self, repository: Path, files: set[Path], writable: Sequence[Path]) -> frozenset[Path]:
        try:
            index = (git_folders(repository / ".git")[0] / "index").stat()
        except OSError:
            return frozenset()
        question = (index.st_ino, index.st_ctime_ns, files)
        asked, answer = self._answers.get(repository, (None, frozenset()))
        if asked != question:
            answer = _ask_git(repository, files, writable)
            self._answers[repository] = (question, answer)
        return answer


def git_folders(dot_git: Path) -> list[Path]:
    """Give the folder that a `.git` stands for, and then the one that a worktree shares with its origin."""
    folders = [real_path(dot_git)]
    with suppress(OSError, ValueError):
        if dot_git.is_file():
            folders = [real_path(dot_git.parent / _first_line(dot_git).removeprefix("gitdir: "))]
        if (common := folders[0] / "commondir").is_file():
            folders.append(real_path(folders[0] / _first_line(common)))
    return folders


def _first_line(path: Path) -> str:
    with path.open("rb") as file:
        return os.fsdecode(file.readline(4096).strip())


def _ask_git(repository: Path, files: set[Path], writable: Sequence[Path]) -> frozenset[Path]:
    """If git cannot say, no file counts as tracked, and so each stays hidden."""
    if not (git := find_program("git", writable)):
        return frozenset()
    inherited = program_environment(writable)
    environment = {name: value for name, value in inherited.items() if not name.startswith("GIT_")}
    try:
        listed = subprocess.run(
            [git, *_LIST_FILES, *(str(file.relative_to(repository)) for file in files)],
            cwd=repository,
            env=environment | _NO_TRANSPORT,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_TIMEOUT,
            check=True,
        )
    except (OSError, subprocess.SubprocessError):
        return frozenset()
    return frozenset(repository / os.fsdecode(name) for name in listed.stdout.split(b"\0") if name)
