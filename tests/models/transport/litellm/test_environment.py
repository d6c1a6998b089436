"""The variables that configure litellm reach no program that dagtui starts."""

import os

import pytest

from dagtui.models.transport.litellm.loading import load_litellm
from dagtui.plan.model import Plan, Step
from dagtui.settings.environment import user_environment
from dagtui.ui.flows import editor
from tests.support.scripted import make_session


@pytest.fixture(autouse=True)
async def loaded(monkeypatch):
    await load_litellm()
    monkeypatch.setenv("OF_THE_USER", "kept")
    assert "LITELLM_MODE" in os.environ


def assert_only_the_users(printed):
    lines = printed.splitlines()
    ours = {f"{name}={value}" for name, value in os.environ.items() - user_environment().items()}
    assert "OF_THE_USER=kept" in lines
    assert ours and ours.isdisjoint(lines)


async def test_a_command_gets_only_the_users_variables(connect, tmp_path):
    session = make_session(tmp_path, connect(), home=tmp_path / "home", stored=False)
    finished = await session.start("Print them", plan=Plan(steps=(Step(id="a", run="env"),)))
    await session.aclose()
    assert_only_the_users(finished.steps[0].result)


async def test_the_editor_gets_only_the_users_variables(tmp_path):
    await editor._run("env >", file := tmp_path / "printed")
    assert_only_the_users(file.read_text())
