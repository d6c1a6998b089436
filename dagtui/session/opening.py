"""The engine put together with the real models, tools and history."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from dagtui.history.store import History
from dagtui.session.session import Session
from dagtui.settings.folders import Folders
from dagtui.settings.load import load_settings, named_keys
from dagtui.settings.schema import Settings

if TYPE_CHECKING:
    from dagtui.models.client import ModelClient
    from dagtui.tools.toolbox import Toolbox


class Wired:
    """A session, and the parts of it that outlive its runs. `overrides` is what the user set for it."""

    def __init__(
        self,
        workspace: Path,
        folders: Folders,
        settings: Settings,
        overrides: Mapping[str, object],
        *,
        interactive: bool = False,
    ) -> None:
        def tools() -> "Toolbox":
            from dagtui.tools.toolbox import Toolbox

            return Toolbox(workspace, folders, settings, interactive=interactive)

        self._folders = folders
        self.history = History(folders)
        self.session = Session(
            workspace=workspace,
            settings=settings,
            make_models=lambda: self.models,
            make_tools=tools,
            history=self.history,
            named=named_keys(overrides),
        )

    @cached_property
    def models(self) -> "ModelClient":
        from dagtui.models.client import ModelClient

        return ModelClient(self.session.settings, self._folders)

    def latest_conversation(self) -> str | None:
        latest = self.history.conversations(workspace=self.session.workspace, limit=1)
        return latest[0].id if latest else None

    async def aclose(self) -> None:
        try:
            await self.session.aclose()
        finally:
            await self.models.aclose()
            await asyncio.to_thread(self.history.close)


@asynccontextmanager
async def open_session(
    workspace: str | PathLike[str] = ".", settings: Mapping[str, object] | None = None, *, trust: bool = False
) -> AsyncIterator[Session]:
    """Give a new conversation in `workspace`, as `dagtui run` has: stored in the history, and never asking.

    `settings` override the user's own, by dotted key, as in `{"models.smart": "local"}`.
    """
    from dagtui.models.protocol import NoModel

    overrides = {"run.review_plan": False, **(settings or {})}
    folder, folders = await asyncio.to_thread(Path(workspace).resolve, strict=True), Folders.locate()
    loaded = await asyncio.to_thread(load_settings, folder, folders, overrides, trust=trust)
    wired = Wired(folder, folders, loaded, overrides)
    try:
        with suppress(NoModel):  # a plan of commands needs none
            await wired.models.choose()
        await wired.models.prepare(lambda done, total: None)
        yield wired.session
    finally:
        await wired.aclose()
