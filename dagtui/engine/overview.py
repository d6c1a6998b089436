"""What the planner and the steps are told of the workspace."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

LISTED_NAMES = 60
INSTRUCTIONS_LIMIT = 40_000


@dataclass(frozen=True)
class Overview:
    """The top-level `files`, and the `instructions` in AGENTS.md."""

    files: str = ""
    instructions: str = ""


def look_around(workspace: Path) -> Overview:
    names: list[str] = []
    with suppress(OSError), os.scandir(workspace) as entries:
        names = sorted(e.name + "/" * e.is_dir() for e in entries if not e.name.startswith("."))
    more = [f"and {len(names) - LISTED_NAMES} more"] if len(names) > LISTED_NAMES else []
    files = ", ".join(names[:LISTED_NAMES] + more).encode(errors="replace").decode()
    name = next((name for name in names if name.lower() == "agents.md"), None)
    return Overview(files or "(none)", _instructions(workspace, name) if name else "")


def _instructions(workspace: Path, name: str) -> str:
    path = (workspace / name).resolve()
    # A link must not carry a hidden file, or one from outside the workspace, into every prompt.
    if not path.is_file() or not path.is_relative_to(workspace.resolve()) or path.suffix.lower() != ".md":
        return ""
    with suppress(OSError), path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.read(INSTRUCTIONS_LIMIT).strip()
    return ""
