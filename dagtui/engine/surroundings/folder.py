"""The workspace's files, listed for a prompt. Everything here blocks."""

import os
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from dagtui.engine.surroundings import git
from dagtui.figures import counted
from dagtui.models.tokens import estimate
from dagtui.text import encodable

NAMES_LISTED = 60
_MOST_FILES_WALKED = 20_000
_LARGE_FILE = 10_000  # bytes
_NOT_ENTERED = frozenset({"node_modules", "__pycache__", "venv", "site-packages"})


def top_level(workspace: Path) -> str:
    names: list[str] = []
    with suppress(OSError), os.scandir(workspace) as entries:
        names = sorted(each.name + "/" * each.is_dir() for each in entries if not each.name.startswith("."))
    return _listed(names) or "(none)"


def tree(workspace: Path, tokens: int) -> str:
    """Give a line for each folder, the shallowest first, for as many folders as fit."""
    entries: dict[str, dict[str, int]] = defaultdict(lambda: defaultdict(int))
    for path in git.files(workspace) or islice(_walk(workspace), _MOST_FILES_WALKED):
        *folders, name = path.rstrip("/").split("/")
        above = ""
        for folder in folders:
            entries[above][f"{folder}/"] += 1
            above += f"{folder}/"
        entries[above][name] = 0
    lines, waiting = {}, deque([""])
    while waiting:
        inside = entries[folder := waiting.popleft()]
        names = sorted(inside)
        names[:NAMES_LISTED] = [
            _described(workspace / folder, name, inside[name]) for name in names[:NAMES_LISTED]
        ]
        line = f"{folder or './'}: {_listed(names) or '(empty)'}"
        if (size := estimate(line) + 1) <= tokens:
            tokens -= size
            lines[folder] = line
            waiting += [folder + name for name in sorted(inside) if inside[name]]
    return "\n".join(line for _, line in sorted(lines.items()))


def _walk(workspace: Path) -> Iterator[str]:
    """Go through a folder that is no repository, breadth first, past hidden and dependency folders."""
    waiting = deque([""])
    while waiting:
        folder = waiting.popleft()
        with suppress(OSError), os.scandir(workspace / folder) as entries:
            for entry in entries:
                if entry.name.startswith(".") or entry.name in _NOT_ENTERED:
                    continue
                if entry.is_dir(follow_symlinks=False):
                    waiting.append(f"{folder}{entry.name}/")
                else:
                    yield folder + entry.name


def _listed(names: Iterable[str]) -> str:
    listed = list(names)
    if len(listed) > NAMES_LISTED:
        listed[NAMES_LISTED:] = [f"and {len(listed) - NAMES_LISTED} more"]
    return encodable(", ".join(listed))


def _described(folder: Path, name: str, files_inside: int) -> str:
    """A planner needs to know what is large, to tell whether work is worth splitting."""
    if files_inside:
        return f"{name} ({counted(files_inside, 'file')})"
    with suppress(OSError):
        if (size := (folder / name).lstat().st_size) >= _LARGE_FILE:
            return f"{name} ({size // 1000:,} kB)"
    return name
