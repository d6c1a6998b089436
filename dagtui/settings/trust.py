"""A workspace's settings files can start programs, so they apply only while trusted and unchanged."""

import hashlib
from pathlib import Path

from dagtui.settings.folders import Folders
from dagtui.settings.kept_plans import WORKSPACE_PLANS, plan_files
from dagtui.settings.saved import edit_workspace, remembered
from dagtui.settings.skills import home_folder, skill_files

WORKSPACE_SETTINGS = ".dagtui.toml"
WORKSPACE_MCP = ".mcp.json"


def untrusted_files(workspace: Path, folders: Folders) -> list[Path]:
    present = _digests(workspace)
    trusted = remembered(folders, workspace).trusted if present else {}
    return [workspace / name for name, digest in present.items() if trusted.get(name) != digest]


def trust(workspace: Path, folders: Folders) -> None:
    with edit_workspace(folders, workspace) as entry:
        entry.trusted = _digests(workspace)


def _digests(workspace: Path) -> dict[str, str]:
    digests = {}
    skills = (
        str(path.relative_to(workspace)) for path in skill_files(workspace) if workspace != home_folder()
    )
    plans = (str(path.relative_to(workspace)) for path in plan_files(workspace / WORKSPACE_PLANS))
    for name in (WORKSPACE_SETTINGS, WORKSPACE_MCP, *skills, *plans):
        if (workspace / name).is_file():
            try:
                digests[name] = hashlib.sha256((workspace / name).read_bytes()).hexdigest()
            except OSError:
                digests[name] = "unreadable"
    return digests
