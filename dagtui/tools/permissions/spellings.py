"""The names by which a rule may mean a file."""

import os
from functools import lru_cache
from pathlib import Path

from dagtui.workspace.paths import name_below, real_path


def spellings(path: str, root: Path) -> tuple[str, ...]:
    """Spell an absolute path from the workspace, from the top of the disk, and from the home folder.

    It works on strings because a search calls it for each file, and pathlib is many times slower.
    """
    if (name := name_below(path, root)) is not None:
        names = [name, path, f"./{name}"]
    else:
        names = [path, os.path.relpath(path, root)]
        if f"{path}/".startswith(("/private/tmp/", "/private/var/", "/private/etc/")):
            names.append(path.removeprefix("/private"))  # Users of macOS know them by this name.
    if from_home := name_below(path, _real_home(os.path.expanduser("~"))):  # noqa: PTH111
        names.append(f"~/{from_home}")
    return tuple(names)


@lru_cache(maxsize=1)
def _real_home(home: str) -> Path:
    return real_path(Path(home))
