import asyncio
import socket

import pytest
from acp import connect_to_agent, run_agent

from dagtui.acp.agent import Agent
from dagtui.session.settings_sources import SettingsSources
from dagtui.settings.folders import Folders
from tests.support.editor import Editor
from tests.support.scripted import ScriptedModels, make_session


@pytest.fixture
def workspace(tmp_path):
    (tmp_path / "work").mkdir()
    return (tmp_path / "work").resolve()


@pytest.fixture
async def connect(workspace, tmp_path):
    """Give an editor that has opened a session with an agent of its own, over a pair of sockets."""
    started = []

    async def make(script=None, *, settings=None, fill_in=None, **model_options):
        editor, models = Editor(), ScriptedModels(script, **{"profile": "full", **model_options})
        editor.models, editor.fill_in = models, fill_in

        def session(sources, loaded):
            return make_session(sources.workspace, models, home=tmp_path / "home", settings=sources.overrides)

        agent = Agent(SettingsSources(tmp_path, Folders.locate(), settings or {}), session)
        (reader, writer), (theirs, to_them) = [
            await asyncio.open_connection(sock=s) for s in socket.socketpair()
        ]
        serving = asyncio.create_task(run_agent(agent, writer, reader))
        client = connect_to_agent(editor, to_them, theirs, use_unstable_protocol=True)
        started.append((agent, serving, client, writer, to_them))
        await editor.open(client, workspace)
        return editor

    yield make
    for agent, serving, client, *writers in started:
        await client.close()
        for writer in writers:
            writer.close()
        await serving
        await agent.aclose()
