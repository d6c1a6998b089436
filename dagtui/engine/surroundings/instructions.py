"""Finding the AGENTS.md files that apply to a workspace. Everything here blocks."""

import io
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from dagtui.encoding import open_text
from dagtui.engine.prompts.truncation import TRUNCATED
from dagtui.workspace.paths import repository_of

# In a folder with no AGENTS.md, CLAUDE.md stands in. Letter case does not matter.
_NAMES = ("agents.md", "claude.md")
_MOST_CHARACTERS = 200_000


class Instructions(Struct, frozen=True):
    path: Path
    text: str


def from_config_to_workspace(config: Path, workspace: Path) -> list[Instructions]:
    """Give the user's own instructions, then those from the repository's root down to the workspace."""
    upward = [workspace, *workspace.parents]
    root = repository_of(workspace) or workspace
    downward = reversed(upward[: upward.index(root) + 1])
    found = [in_folder(config, None), *(in_folder(folder, root) for folder in downward)]
    return list(dict.fromkeys(filter(None, found)))


def above(workspace: Path, paths: Iterable[Path]) -> list[Instructions]:
    """Give the instructions of the workspace's subfolders on the way to these paths, outermost first."""
    on_the_way = {each for path in paths for each in (workspace / path, *(workspace / path).parents)}
    folders = sorted(each for each in on_the_way if workspace in each.parents and ".." not in each.parts)
    return list(filter(None, (in_folder(folder, workspace) for folder in folders)))


def in_folder(folder: Path, inside: Path | None, names: tuple[str, ...] = _NAMES) -> Instructions | None:
    """Read a folder's instructions. A link counts only if it leads to a Markdown file `inside` that folder.

    Otherwise a repository could carry a hidden file, or one from elsewhere, into every prompt.
    """
    with suppress(OSError):
        present = {name.lower(): name for name in sorted(os.listdir(folder), reverse=True)}  # noqa: PTH208
        for path in (folder / present[name] for name in names if name in present):
            real = path.resolve()
            safe = inside is None or (real.is_relative_to(inside.resolve()) and real.suffix.lower() == ".md")
            if safe and real.is_file():
                with real.open("rb") as stored, open_text(stored) or io.StringIO() as file:
                    text = file.read(_MOST_CHARACTERS).strip()
                    if file.read(1):
                        text += f"\n{TRUNCATED}"
                return Instructions(path, text) if text else None
    return None
