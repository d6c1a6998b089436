"""Resolving paths. Everything here blocks."""

import os
from pathlib import Path


def real_path(path: Path) -> Path:
    """Resolve symbolic links. Unlike `Path.resolve` in some versions of Python, it never raises on a loop."""
    return Path(os.path.realpath(path))


def display_name(path: Path, root: Path) -> str:
    """Give a path as events and models know it: relative to the workspace, or absolute if outside it."""
    return str(path.relative_to(root) if path.is_relative_to(root) else path)
