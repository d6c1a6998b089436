"""Where a session's settings come from, and the changes that a front end may make to those files.

Everything here reads or writes files, so on the event loop it is called through a thread.
"""

from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct

from dagtui.settings import trust
from dagtui.settings.folders import Folders
from dagtui.settings.kept_plans import WORKSPACE_PLANS, find_plans
from dagtui.settings.load import load_settings
from dagtui.settings.record import recorded_models
from dagtui.settings.saved import remember_sandbox, save_choice
from dagtui.settings.schema import Settings
from dagtui.settings.skills import Skill, find_skills
from dagtui.state import RunState

__all__ = ["SettingsSources", "Skill", "save_choice"]


class SettingsSources(Struct, frozen=True):
    """`overrides` are the options, by dotted key. `trusted` accepts the workspace's own files this once."""

    workspace: Path
    folders: Folders
    overrides: Mapping[str, object] = {}
    trusted: bool = False

    def load(self, resuming: RunState | None = None) -> Settings:
        """Read the settings. A run that is being resumed keeps its own models, unless an option names one."""
        own = recorded_models(resuming.stored_settings) if resuming else None
        return load_settings(self.workspace, self.folders, self.overrides, trust=self.trusted, resumed=own)

    def untrusted_files(self) -> list[Path]:
        """List the workspace's settings files, skills and plans that are ignored until they are trusted."""
        return [] if self.trusted else trust.untrusted_files(self.workspace, self.folders)

    def remember_sandbox(self, chosen: bool) -> bool:
        """Have this workspace start in the sandbox mode, or no longer. Say whether that is a change."""
        return remember_sandbox(self.folders, self.workspace, chosen)

    def untrusted_names(self) -> list[str]:
        """Name what is ignored, for a warning about each. Several skills share one entry.

        Plans are left out: one matters only when it is named, and is refused then.
        """
        paths = [
            path.relative_to(self.workspace) for path in self.untrusted_files() if not self.is_plan(path)
        ]
        skills = [str(path) for path in paths if path.parent.name]
        settings = [str(path) for path in paths if not path.parent.name]
        return settings + ([f"Each of this folder's {len(skills):,} skills"] if skills[1:] else skills)

    def skills(self) -> tuple[list[Skill], list[str]]:
        """Give the skills that can be used, and a sentence on each one that is broken."""
        return find_skills(self.workspace, self.untrusted_files())

    def plans(self) -> dict[str, Path]:
        """Give the plan files that can be run by name."""
        return find_plans(self.workspace, self.folders, self.untrusted_files())

    def is_plan(self, path: Path) -> bool:
        """Say whether a file is one of the workspace's own plans."""
        return path.parent == self.workspace / WORKSPACE_PLANS

    def describe_plan(self, path: Path) -> str:
        return "this folder's plan" if self.is_plan(path) else "your own plan"

    def trust_workspace(self) -> None:
        """Trust the workspace's settings files for as long as they stay as they are now."""
        trust.trust(self.workspace, self.folders)
