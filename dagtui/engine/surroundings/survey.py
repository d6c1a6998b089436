"""A run's look at its surroundings. Each thing is looked up when a prompt first needs it, once a round."""

import asyncio
from collections.abc import Callable, Hashable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from msgspec import Struct

from dagtui.engine.journal import Journal
from dagtui.engine.surroundings import folder, git, instructions
from dagtui.engine.surroundings.instructions import Instructions
from dagtui.settings.folders import Folders
from dagtui.settings.skills import Skill, find_skills
from dagtui.settings.trust import untrusted_files

T = TypeVar("T")


class Location(Struct, frozen=True):
    """Where a run works. With `trust`, the user has vouched for all of the workspace's own settings."""

    workspace: Path
    folders: Folders
    trust: bool = False

    def skills(self) -> tuple[list[Skill], list[str]]:
        """Give the usable skills, and a sentence on each broken one. This blocks."""
        return find_skills(
            self.workspace, [] if self.trust else untrusted_files(self.workspace, self.folders)
        )


class Survey:
    def __init__(self, location: Location, journal: Journal) -> None:
        self.workspace = location.workspace
        self._location, self._journal = location, journal
        self._found: dict[Hashable, Any] = {}

    def forget(self) -> None:
        """Look again from now on, since a round's steps may have changed anything."""
        self._found.clear()

    async def top_level(self) -> str:
        return await self._once(folder.top_level, self.workspace)

    async def tree(self, tokens: int) -> str:
        return await self._once(folder.tree, self.workspace, tokens)

    async def git_status(self) -> str:
        return await self._once(git.status, self.workspace)

    async def own_instructions(self) -> Instructions | None:
        return await self._once(instructions.in_folder, self.workspace, self.workspace, ("agents.md",))

    async def instructions(self) -> list[Instructions]:
        config = self._location.folders.config
        return await self._once(instructions.from_config_to_workspace, config, self.workspace)

    async def instructions_above(self, paths: Sequence[Path]) -> list[Instructions]:
        return await asyncio.to_thread(instructions.above, self.workspace, paths)

    async def skills(self) -> list[Skill]:
        skills, faults = await self._once(self._location.skills)
        for fault in faults:
            self._journal.warn_once("SKILL_INVALID", fault)
        return skills

    async def _once(self, look: Callable[..., T], *arguments: Hashable) -> T:
        if (key := (look, arguments)) not in self._found:
            self._found[key] = await asyncio.to_thread(look, *arguments)
        found: T = self._found[key]
        return found
