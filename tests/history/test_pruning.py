import os
import time

import pytest

from dagtui import events as ev
from dagtui.cli.history import prune_history
from dagtui.plan.model import PlannedStep
from dagtui.workspace.backups import Backups
from dagtui.workspace.snapshots.repository import Repository
from tests.support.stored import record, started, store


@pytest.fixture
def stores(folders, tmp_path, monkeypatch):
    """Gives a conversation a backup, a snapshot and a private copy, and returns their folders."""
    monkeypatch.setenv("DAGTUI_HOME", str(folders.data))

    def fill(conversation):
        Backups(folders.backups(conversation)).keep(os.urandom(1000))
        repository = Repository(folders, tmp_path / conversation)
        with repository.locked():
            repository.keep(conversation, [])
        (copy := repository.copies / "0").mkdir(parents=True)
        return [folders.backups(conversation), repository.home, copy]

    return fill


def test_old_conversations_go_with_all_that_they_stored(history, folders, stores, capsys):
    store(history, "old")
    store(history, "new", time=time.time())
    store(history, "first", conversation="long")
    store(history, "second", conversation="long", time=time.time())
    record(history, "live", started("live"))
    history.flush()
    old, kept = stores("of-old"), stores("of-new") + stores("of-live")
    for name, used in (("unused", 1000), ("used", time.time())):
        (folders.sandbox / name).mkdir(parents=True)
        os.utime(folders.sandbox / name, (used, used))
    before = history.sizes()

    assert prune_history(30) == 0

    assert {run.run for run in history.search()} == {"new", "first", "second", "live"}
    assert not any(path.exists() for path in old) and all(path.exists() for path in kept)
    assert [path.name for path in folders.sandbox.iterdir()] == ["used"]
    assert history.sizes()["backups"] == before["backups"] * 2 // 3
    assert capsys.readouterr().err.startswith("Deleted 1 conversation idle for 30 days or more.")


def test_held_changes_are_named_before_they_go(history, stores, capsys):
    steps = (PlannedStep(id="fix", task="Do", stage=0, kept=False),)
    held = ev.ChangesHeld(1, "fix", "record", 2, ("cart.py", "tax.py"))
    failed = ev.StepCompleted(1, "fix", ev.StepStatus.FAILED)
    store(history, "old", "A goal", ev.PlanMade(1, steps), ev.StepStarted(1, "fix"), held, failed)
    history.flush()
    prune_history(0)
    assert capsys.readouterr().err.splitlines()[0] == (
        "Deleting the held changes of step fix in run old, to 2 files: cart.py, tax.py"
    )
    assert history.search() == []
