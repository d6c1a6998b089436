"""Plans that are known by name, and the trust that a workspace's own need."""

from pathlib import Path

import pytest

from dagtui.errors import UsageError
from dagtui.session.plans import load_named
from dagtui.session.settings_sources import SettingsSources
from dagtui.settings.folders import Folders
from dagtui.settings.schema import Settings


@pytest.fixture
def sources(tmp_path):
    return SettingsSources(tmp_path / "work", Folders.at(tmp_path / "home"))


def keep(path, command):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f'id = "a"\nrun = "{command}"')


def command_of(name, sources):
    return load_named(Path(name), sources, Settings()).steps[0].run


def test_a_workspaces_plan_runs_by_name_only_while_it_is_trusted(sources):
    keep(plan := sources.workspace / ".dagtui/plans/weekly.toml", "first")
    with pytest.raises(UsageError, match="not trusted yet"):
        command_of("weekly", sources)
    assert sources.untrusted_names() == []
    sources.trust_workspace()
    assert command_of("Weekly", sources) == "first"
    keep(plan, "changed")
    with pytest.raises(UsageError, match="not trusted yet"):
        command_of("weekly", sources)
    assert command_of(".dagtui/plans/weekly.toml", sources) == "changed"


def test_a_file_wins_over_the_workspaces_plan_and_that_over_the_users_own(sources):
    keep(sources.folders.plans / "weekly.toml", "own")
    keep(sources.workspace / ".dagtui/plans/weekly.toml", "workspace")
    (sources.workspace / "weekly").mkdir()
    assert command_of("weekly", sources) == "own"
    sources.trust_workspace()
    assert command_of("weekly", sources) == "workspace"
    keep(sources.workspace / "weekly.toml", "file")
    assert command_of("weekly.toml", sources) == "file"
    with pytest.raises(UsageError, match='Did you mean "weekly"'):
        command_of("wekly", sources)


def test_a_file_that_is_named_without_its_suffix_is_suggested_and_not_run(sources):
    keep(sources.workspace / "weekly.toml", "file")
    with pytest.raises(UsageError, match=r'Did you mean "weekly\.toml"'):
        command_of("weekly", sources)
