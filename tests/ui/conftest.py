from contextlib import asynccontextmanager

import pytest

from dagtui.ui import base_app
from dagtui.ui.dialogs import inbox
from dagtui.ui.screens import conversation
from tests.support.scripted import ScriptedModels
from tests.support.user import WIDE, User


@pytest.fixture(autouse=True)
def unhurried(monkeypatch):
    """On a busy machine, any time may pass between two keys."""
    monkeypatch.setattr(conversation, "_SECOND_PRESS", 3600)
    monkeypatch.setattr(base_app, "_DIALOG_WAIT", 3600)
    monkeypatch.setattr(inbox, "GUARD_SECONDS", 0)


@pytest.fixture
def workspace(tmp_path):
    (tmp_path / "work").mkdir(exist_ok=True)
    return tmp_path / "work"


@pytest.fixture
def home(tmp_path):
    (tmp_path / "home").mkdir(exist_ok=True)
    return tmp_path / "home"


@pytest.fixture
def app(workspace, home, caplog):
    """`async with app(script) as user` opens the app on a scripted model."""

    @asynccontextmanager
    async def open_app(script=None, *, size=WIDE, models=None, **options):
        async with User.of(workspace, home, models or ScriptedModels(script), **options).at_screen(
            size
        ) as user:
            yield user
        # The session logs what a listener raises, and goes on.
        assert not [record.exc_info for record in caplog.records if record.levelname == "ERROR"]

    return open_app
