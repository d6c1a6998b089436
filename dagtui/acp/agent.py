"""The protocol's methods. Each of its sessions is one of dagtui's conversations."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from acp import PROTOCOL_VERSION, Client, RequestError, schema
from msgspec.structs import replace

from dagtui import __version__
from dagtui.acp.client import Editor
from dagtui.acp.conversation import Conversation
from dagtui.acp.prompts import Block
from dagtui.errors import DagtuiError, UsageError
from dagtui.redaction import redact
from dagtui.session.opening import create_session
from dagtui.session.session import Session
from dagtui.session.settings_sources import SettingsSources
from dagtui.session.stored_runs import StoredRuns
from dagtui.settings.schema import MODE_DESCRIPTIONS, Permissions, Settings

_Server = schema.McpServerStdio | schema.HttpMcpServer | schema.SseMcpServer | schema.AcpMcpServer
_INVALID_PARAMS, _INTERNAL_ERROR, _NOT_FOUND = -32602, -32603, -32002

_CAPABILITIES = schema.AgentCapabilities(
    load_session=True,
    prompt_capabilities=schema.PromptCapabilities(image=True, embedded_context=True),
    mcp_capabilities=schema.McpCapabilities(http=True, sse=True),
    session_capabilities=schema.SessionCapabilities(
        list=schema.SessionListCapabilities(),
        resume=schema.SessionResumeCapabilities(),
        close=schema.SessionCloseCapabilities(),
    ),
)


def _interactive_session(sources: SettingsSources, settings: Settings) -> Session:
    return create_session(sources, settings, interactive=True)


class Agent:
    """`sources` has the command's options. Each session names its own workspace.

    The SDK passes each method every field of its request, and those that dagtui has no use for go to `_`.
    """

    def __init__(
        self,
        sources: SettingsSources,
        make_session: Callable[[SettingsSources, Settings], Session] = _interactive_session,
    ) -> None:
        self._sources, self._make_session = sources, make_session
        self._conversations: dict[str, Conversation] = {}
        self._has_forms = False

    def on_connect(self, conn: Client) -> None:
        self._client = conn

    async def initialize(
        self, client_capabilities: schema.ClientCapabilities | None = None, **_: Any
    ) -> schema.InitializeResponse:
        elicitation = client_capabilities.elicitation if client_capabilities else None
        self._has_forms = elicitation is not None and elicitation.form is not None
        return schema.InitializeResponse(
            protocol_version=PROTOCOL_VERSION,
            agent_capabilities=_CAPABILITIES,
            auth_methods=[],
            agent_info=schema.Implementation(name="dagtui", version=__version__),
        )

    async def new_session(
        self, cwd: str, mcp_servers: Sequence[_Server] | None = None, **_: Any
    ) -> schema.NewSessionResponse:
        with _as_protocol_error():
            session = (await self._open(cwd, mcp_servers, None)).session
        return schema.NewSessionResponse(session_id=session.conversation, modes=_modes(session))

    async def load_session(
        self, cwd: str, session_id: str, mcp_servers: Sequence[_Server] | None = None, **_: Any
    ) -> schema.LoadSessionResponse:
        with _as_protocol_error():
            conversation = await self._open(cwd, mcp_servers, session_id)
            await conversation.replay()
        return schema.LoadSessionResponse(modes=_modes(conversation.session))

    async def resume_session(
        self, cwd: str, session_id: str, mcp_servers: Sequence[_Server] | None = None, **_: Any
    ) -> schema.ResumeSessionResponse:
        with _as_protocol_error():
            conversation = await self._open(cwd, mcp_servers, session_id)
        return schema.ResumeSessionResponse(modes=_modes(conversation.session))

    async def list_sessions(self, cwd: str | None = None, **_: Any) -> schema.ListSessionsResponse:
        with _as_protocol_error():
            stored = await asyncio.to_thread(
                self._stored().conversations, workspace=_folder(cwd) if cwd else None
            )
        sessions = [
            schema.SessionInfo(
                session_id=each.id,
                cwd=each.workspace,
                title=each.title,
                updated_at=datetime.fromtimestamp(each.time, UTC).isoformat(),
            )
            for each in stored
        ]
        return schema.ListSessionsResponse(sessions=sessions)

    async def set_session_mode(self, session_id: str, mode_id: str, **_: Any) -> None:
        session = self._conversation(session_id).session
        if mode_id not in MODE_DESCRIPTIONS:
            modes = ", ".join(MODE_DESCRIPTIONS)
            raise RequestError(_INVALID_PARAMS, f"There is no mode {mode_id!r}. The modes are {modes}.")
        tools = replace(session.settings.tools, permissions=Permissions(mode_id))
        session.configure(replace(session.settings, tools=tools))

    async def prompt(self, session_id: str, prompt: Sequence[Block], **_: Any) -> schema.PromptResponse:
        with _as_protocol_error():
            return schema.PromptResponse(stop_reason=await self._conversation(session_id).prompt(prompt))

    async def cancel(self, session_id: str, **_: Any) -> None:
        self._conversation(session_id).cancel()

    async def close_session(self, session_id: str, **_: Any) -> None:
        conversation = self._conversation(session_id)
        del self._conversations[session_id]
        await conversation.aclose()

    async def aclose(self) -> None:
        await asyncio.gather(*(each.aclose() for each in self._conversations.values()))

    def _conversation(self, session_id: str) -> Conversation:
        if session_id not in self._conversations:
            raise RequestError(_NOT_FOUND, f"The session {session_id!r} is not open.")
        return self._conversations[session_id]

    def _stored(self) -> StoredRuns:
        return StoredRuns.at(self._sources.folders)

    async def _open(self, cwd: str, servers: Sequence[_Server] | None, stored: str | None) -> Conversation:
        """Open a new conversation, or the `stored` one."""
        workspace = _folder(cwd)
        if stored in self._conversations:
            return self._conversations[stored]
        if stored is not None:
            runs = await asyncio.to_thread(self._stored().runs, stored)
            if not runs:
                raise RequestError(_NOT_FOUND, f"The history has no conversation {stored!r}.")
            if Path(runs[-1].workspace) != workspace:
                raise UsageError(f"That conversation belongs to {runs[-1].workspace}.", "Open that folder.")
        overrides = {f"mcp.{server.name}": _as_setting(server) for server in servers or ()}
        sources = replace(
            self._sources, workspace=workspace, overrides={**self._sources.overrides, **overrides}
        )
        session = self._make_session(sources, await asyncio.to_thread(sources.load))
        await session.open(stored)
        conversation = Conversation(session, Editor(self._client, session.conversation, self._has_forms))
        self._conversations[session.conversation] = conversation
        await conversation.begin()
        return conversation


@contextmanager
def _as_protocol_error() -> Iterator[None]:
    try:
        yield
    except DagtuiError as error:
        code = _INVALID_PARAMS if isinstance(error, UsageError) else _INTERNAL_ERROR
        raise RequestError(code, redact(str(error))) from None


def _folder(cwd: str) -> Path:
    if not (folder := Path(cwd)).is_absolute() or not folder.is_dir():
        raise UsageError(f"The cwd {cwd!r} is not the absolute path of a folder.")
    return folder.resolve()


def _as_setting(server: _Server) -> dict[str, object]:
    match server:
        case schema.McpServerStdio():
            variables = {each.name: each.value for each in server.env}
            return {"command": server.command, "args": server.args, "env": variables}
        case schema.HttpMcpServer() | schema.SseMcpServer():
            return {"url": server.url, "headers": {each.name: each.value for each in server.headers}}
    raise UsageError(f"The MCP server {server.name} cannot be reached.", "Give it a command or an address.")


def _modes(session: Session) -> schema.SessionModeState:
    modes = [
        schema.SessionMode(id=mode.value, name=mode.capitalize(), description=about[0].upper() + about[1:])
        for mode, about in MODE_DESCRIPTIONS.items()
    ]
    return schema.SessionModeState(
        current_mode_id=session.settings.tools.permissions.value, available_modes=modes
    )
