"""Resolving paths. Everything here blocks."""

import os
from pathlib import Path


def real_path(path: Path) -> Path:
    """Resolve symbolic links. Unlike `Path.resolve` in some versions of Python, it never raises on a loop."""
    return Path(os.path.realpath(path))
