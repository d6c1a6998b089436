"""The plan files that are known by name: a workspace's, and the user's own."""

import unicodedata
from collections.abc import Collection
from pathlib import Path

from dagtui.settings.folders import Folders

WORKSPACE_PLANS = ".dagtui/plans"


def plan_files(folder: Path) -> list[Path]:
    """List a folder's plans. Where two have one name, the TOML file comes first. A schema is no plan."""
    paths = [path for path in sorted(folder.glob("[!.]*")) if not path.stem.lower().endswith(".schema")]
    return [p for suffix in (".toml", ".json") for p in paths if p.suffix.lower() == suffix and p.is_file()]


def find_plans(workspace: Path, folders: Folders, untrusted: Collection[Path]) -> dict[str, Path]:
    """Give the usable plans by name. The workspace's win over the user's own."""
    plans: dict[str, Path] = {}
    for path in (*plan_files(workspace / WORKSPACE_PLANS), *plan_files(folders.plans)):
        if path not in untrusted:
            plans.setdefault(unicodedata.normalize("NFC", path.stem), path)
    return plans
