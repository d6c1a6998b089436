"""Whose a change is, and how it is told."""

import asyncio
import threading

import pytest

from dagtui import events as ev
from dagtui.commands import Cancel
from dagtui.errors import DagtuiError
from dagtui.history.export import export
from dagtui.state import fold
from dagtui.state.changes import summarise
from dagtui.workspace.snapshots import watch
from dagtui.workspace.snapshots.recorder import Allowance
from tests.support.scripted import Gate, command, prompt_of, tool, until, written


def wait_for(path):
    return f"until [ -e {path} ]; do sleep 0.01; done"


def owners(project):
    return {event.path: event.step for event in project.heard(ev.FileChanged | ev.TreeChanged)}


async def test_each_kind_of_change_is_an_event_of_its_step_and_reaches_the_analysis(project):
    for name in ("edited", "deleted", "mode"):
        project.put(name, "one\n")
    script = (
        "echo two > edited; rm deleted; chmod 700 mode; ln -s edited link; mkdir empty d; echo new > d/new"
    )
    run = await project.run(a=[script])
    files = [
        (e.step, e.path, e.by, bool(e.before), e.added, e.removed) for e in project.heard(ev.FileChanged)
    ]
    assert files == [("a", "d/new", "command", False, 1, 0), ("a", "edited", "command", True, 1, 1)]
    kinds = {(event.step, event.path): event.kind for event in project.heard(ev.TreeChanged)}
    assert kinds == {
        ("a", "deleted"): "deleted",
        ("a", "empty"): "folder",
        ("a", "link"): "link",
        ("a", "mode"): "mode",
    }
    evidence = prompt_of(project.session.models.calls("analysis")[0])
    assert "changed deleted (deleted)" in evidence and "Changed in edited:\n-one\n+two" in evidence
    assert "`deleted` deleted" in export(project.session.events, "markdown")
    assert project.session.history.load(run.id) == run == fold(project.session.events)


async def test_a_command_step_that_fails_has_its_changes(project):
    steps = command("a", "echo 1 > one"), command("b", "echo 2 > two; false", "a")
    await project.session.start("Go", plan=written(*steps))
    assert owners(project) == {"one": "a", "two": "b"}


async def test_a_cancelled_command_has_its_changes(project):
    running = project.start(a=["echo 1 > one; echo written; sleep 60"])
    await until(project.session, lambda: project.heard(ev.ToolOutput))
    project.session.send(Cancel())
    assert (await running).status == "cancelled"
    assert owners(project) == {"one": "a"}


async def test_what_overlapping_commands_change_is_the_runs(project, tmp_path):
    first = (
        f"touch {tmp_path}/a; {wait_for(tmp_path / 'b')}; echo 1 > one; touch {tmp_path}/c; {wait_for('two')}"
    )
    second = f"touch {tmp_path}/b; {wait_for(tmp_path / 'c')}; echo 2 > two"
    await project.run(together=True, a=[first], b=[second])
    assert owners(project) == {"one": None, "two": None}
    assert {record.candidates for record in project.heard(ev.ChangesRecorded)} == {("a", "b")}
    with pytest.raises(DagtuiError, match="together with those of b"):
        await project.undo("a")
    assert (await project.undo("a", partial=True)).restored == ()
    assert [file.steps for file in project.diff().files] == [(None,), (None,)]
    await project.undo()
    assert project.tree() == {}


async def test_what_the_items_of_a_fan_out_change_together_is_the_fan_outs(project, tmp_path):
    both = f"touch {tmp_path}/$ITEM; {wait_for(tmp_path / 'x')}; {wait_for(tmp_path / 'y')}; touch $ITEM"
    steps = command("list", "touch listed; echo x; echo y"), command("each", both, "list", for_each="list")
    await project.session.start("Go", plan=written(*steps))
    assert set((await project.undo("each")).restored) == {"x", "y"}
    assert list(project.tree()) == ["listed"]


async def test_neither_a_file_tools_write_nor_an_undo_is_taken_for_a_running_commands(project, tmp_path):
    project.put("both", "1\n2\n3\n4\n5\n")
    before = project.tree()
    edit = Gate(tool("edit_file", path="both", old="5", new="tool"))
    write = tool("write_file", path="made/by/tool", content="x")
    script = f"sed 1s/1/command/ both > t; mv t both; echo written; {wait_for(tmp_path / 'go')}; touch last"
    early = [tool("write_file", path="early", content="x")]
    running = project.start(together=True, a=[script], b=[edit, write], c=early)
    await until(project.session, lambda: project.heard(ev.ToolOutput))
    edit.open()
    await until(project.session, lambda: len(project.heard(ev.StepCompleted)) == 2)
    await project.undo("c")
    (tmp_path / "go").touch()
    await running
    made = [(e.step, e.path) for e in project.heard(ev.FileChanged | ev.TreeChanged) if e.step != "c"]
    assert made == [("a", "both"), ("b", "both"), ("b", "made/by/tool"), ("a", "last")]
    await project.undo()
    assert project.tree() == before


async def test_command_steps_too_fast_for_snapshots_change_the_runs_files(project, monkeypatch):
    monkeypatch.setattr(Allowance, "spent", True)
    monkeypatch.setattr("dagtui.workspace.snapshots.recorder._QUIET", 60)
    steps = command("a", "touch one"), command("b", "touch two", "a")
    await project.session.start("Go", plan=written(*steps))
    assert owners(project) == {"one": None, "two": None}
    await project.undo()
    assert project.tree() == {}


def test_snapshots_get_a_bounded_share_of_the_time_of_command_steps():
    now, taken = [0.0], 0
    allowance = Allowance(lambda: now[0])
    for _ in range(10_000):
        now[0] += 0.005
        if not allowance.spent:
            now[0] += 0.1
            allowance.charge(now[0] - 0.1)
            taken += 1
    assert 0.1 < taken * 0.1 / now[0] < 0.15


async def test_a_command_that_touches_very_many_files_floods_nothing(project):
    make = "mkdir -p many; cd many; for n in $(seq 400); do echo $n{} > $n; done"
    run = await project.run(a=[make.format(""), make.format("again"), "echo last > many/99"])
    assert len(project.heard(ev.FileChanged)) == 201
    assert summarise(run.standing()).count == 400
    evidence = prompt_of(project.session.models.calls("analysis")[0])
    assert "400 files changed" in evidence and "changed 370 other files" in evidence
    undone = await project.undo()
    assert "400 files" in undone.report and len(ev.to_json(undone)) < 4000
    assert project.tree() == {}
    assert len(project.diff().files) == 400


async def test_the_first_snapshot_holds_up_neither_reading_nor_cancelling(project, monkeypatch):
    began = threading.Event()

    def endless(coverage, blobs, earlier, stop):
        began.set()
        stop.wait(60)
        raise watch.Stopped

    monkeypatch.setattr(watch, "take_snapshot", endless)
    project.put("a.txt", "one")
    read = Gate(tool("read_file", path="a.txt"))
    running = project.start(together=True, a=["touch ran"], b=[read])
    assert await asyncio.to_thread(began.wait, 30)
    read.open()
    await until(project.session, lambda: project.heard(ev.StepCompleted))
    project.session.send(Cancel())
    await running
    assert (list(project.tree()), project.session.run.warnings) == (["a.txt"], [])


async def test_a_run_with_no_command_takes_no_snapshot(project):
    await project.run(a=[tool("write_file", path="a", content="x")])
    assert not project.folders.snapshots.exists()
