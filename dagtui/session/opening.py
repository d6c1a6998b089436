"""Opening a session. This is the one place where the real models, tools and history are put together."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from dagtui.history.store import History
from dagtui.session.session import Session
from dagtui.session.settings_sources import SettingsSources
from dagtui.settings.folders import Folders
from dagtui.settings.load import named_keys
from dagtui.settings.schema import Settings
from dagtui.temporary import clear_abandoned

if TYPE_CHECKING:
    from dagtui.models.client import ModelClient
    from dagtui.tools.toolbox import Toolbox


def create_session(
    sources: SettingsSources,
    settings: Settings,
    *,
    interactive: bool = False,
    conversation: str | None = None,
) -> Session:
    """Make a session without importing models or tools yet. The caller must `aclose` it.

    An `interactive` session puts questions to its front end. Any other refuses what it would have to ask.
    """

    def make_models() -> "ModelClient":
        from dagtui.models.client import ModelClient

        return ModelClient(session.settings, sources.folders)

    def make_tools() -> "Toolbox":
        from dagtui.tools.toolbox import Toolbox

        return Toolbox(sources.workspace, sources.folders, session.settings, interactive=interactive)

    clear_abandoned()
    session: Session = Session(
        workspace=sources.workspace,
        settings=settings,
        make_models=make_models,
        make_tools=make_tools,
        sources=sources,
        history=History(sources.folders),
        conversation=conversation,
        named=named_keys(sources.overrides),
    )
    return session


@asynccontextmanager
async def open_session(
    workspace: str | PathLike[str] = ".",
    settings: Mapping[str, object] | None = None,
    *,
    trust: bool = False,
    interactive: bool = False,
) -> AsyncIterator[Session]:
    """Give a session on a new conversation in `workspace`, stored in the history and ready to run.

    `settings` override the user's own, by dotted key, as in `{"models.smart": "local"}`. If the session is
    `interactive`, the caller must answer each question and each request for approval.
    """
    folder = await asyncio.to_thread(Path(workspace).resolve, strict=True)
    sources = SettingsSources(folder, Folders.locate(), {"run.review_plan": False, **(settings or {})}, trust)
    session = create_session(sources, await asyncio.to_thread(sources.load), interactive=interactive)
    try:
        await session.model_setup.ensure_chosen()  # Having none is no error: a plan of commands needs none.
        await session.model_setup.prepare(lambda done, total: None)
        yield session
    finally:
        await session.aclose()
