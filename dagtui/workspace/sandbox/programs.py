"""Find the programs that dagtui itself runs, such as git, where no confined command can have put them.

An activated `.venv/bin` is first on the PATH and lies in the workspace. A `git` that a confined command left
there would run with the user's full rights. Everything here may block.
"""

import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from dagtui.settings.environment import user_environment
from dagtui.workspace.paths import MOST_LINKS, real_path

_distrusted: set[Path] = set()


def distrust(workspace: Path, writable: Iterable[str]) -> None:
    """Pass over the paths of `tools.writable` from now on, also for callers that do not know the settings."""
    _distrusted.update(absolute(path, workspace) for path in writable)


def writable_folders(workspace: Path, writable: Iterable[str] = ()) -> tuple[Path, ...]:
    """Give the workspace and the paths of `tools.writable`, with links resolved and none inside another.

    A path that leads through a link in one of the others is left out, because a confined command could point
    that link anywhere. No command is confined in a workspace that holds the home folder, so it gives nothing.
    """
    workspace = real_path(workspace)
    if real_path(Path.home()).is_relative_to(workspace):
        return ()
    named = [absolute(path, workspace) for path in writable]
    every = [workspace, *map(real_path, named)]
    kept = {workspace, *(real_path(path) for path in named if not _has_link_in(path, every))}
    return tuple(sorted(path for path in kept if kept.isdisjoint(path.parents)))


def find_program(name: str, writable: Sequence[Path]) -> str | None:
    """Give the absolute path of a program on the PATH, passing over any that lies in `writable`."""
    for folder in os.get_exec_path():
        if (found := shutil.which(name, path=folder or ".")) and _is_out_of_reach(found, writable):
            return found
    return None


def program_environment(writable: Sequence[Path]) -> dict[str, str]:
    """Give the environment for such a program, in which it finds no program or library in `writable`."""
    environment = user_environment()
    for name in ("PATH", "LD_LIBRARY_PATH", "PYTHONPATH"):
        folders = environment.pop(name, "").split(os.pathsep)
        if kept := [folder for folder in folders if _is_out_of_reach(folder, writable)]:
            environment[name] = os.pathsep.join(kept)
    return environment


def absolute(path: str, workspace: Path) -> Path:
    """Read a path from the settings, which may start with `~` or be relative to the workspace."""
    return workspace / os.path.expanduser(path)  # noqa: PTH111 (Path raises for an unknown user)


def is_within(path: Path, folders: Iterable[Path]) -> bool:
    return any(path.is_relative_to(folder) for folder in folders)


def _is_out_of_reach(written: str, writable: Sequence[Path]) -> bool:
    path, writable = Path(written), [*writable, *map(real_path, tuple(_distrusted))]
    return (
        path.is_absolute() and not is_within(real_path(path), writable) and not _has_link_in(path, writable)
    )


def _has_link_in(path: Path, folders: Sequence[Path]) -> bool:
    return any(is_within(link, folders) for link in _links_on_the_way(path))


def _links_on_the_way(path: Path) -> Iterator[Path]:
    """Give the place of each link that the system follows to reach `path`."""
    reached, ahead, followed = Path("/"), list(reversed(path.parts)), 0
    while ahead and followed < MOST_LINKS:
        step = Path(os.path.normpath(reached / ahead.pop()))
        if os.path.islink(step):  # noqa: PTH114 (Path raises for a folder that may not be entered)
            yield step
            followed += 1
            ahead += reversed(step.readlink().parts)
        else:
            reached = step
