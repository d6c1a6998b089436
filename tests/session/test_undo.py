"""Undo as an event of its run: what the history, the summary and a retried agent make of it."""

import asyncio
import json

import pytest

from dagtui import events as ev
from dagtui.cli.commands import invoke
from dagtui.commands import RetryStep, UndoChanges
from dagtui.errors import DagtuiError
from dagtui.history.store import History
from dagtui.session.session import RUNS_LOADED
from dagtui.settings.folders import Folders
from dagtui.state import fold
from tests.support.scripted import Gate, ScriptedModels, make_session, plan, prompt_of, step, tool, written

GONE = "the user has since undone its change to a.txt"


def writes(name):
    return [tool("write_file", path=name, content="one\n"), "Written."]


@pytest.fixture
def workspace(tmp_path):
    (tmp_path / "work").mkdir()
    return tmp_path / "work"


@pytest.fixture
async def session_of(tmp_path, workspace):
    sessions = []

    def make(script, **options):
        models, settings = ScriptedModels(script), {"tools.permissions": "edit"}
        sessions.append(make_session(workspace, models, home=tmp_path / "home", settings=settings, **options))
        return sessions[-1]

    yield make
    for session in sessions:
        await session.aclose()


async def test_a_retried_agent_is_told_of_the_undo_and_the_change_is_counted_once(session_of):
    session = session_of({"plan": plan(step("a"), step("b", "a")), "step:a": writes("a.txt") * 2})
    await session.start("Write")
    await session.submit(UndoChanges(step="a"))
    await (await session.resume(retry=RetryStep("a")))
    briefing = prompt_of(session.models.calls("step:a")[2])
    assert GONE in briefing and "changed a.txt" not in briefing
    assert [(change.path, change.added) for change in session.run.changes] == [("a.txt", 1)]
    assert prompt_of(session.models.calls("analysis")[-1]).count("Changed in a.txt") == 1
    assert session.history.load(session.run.id) == session.run == fold(session.events)


async def test_the_run_keeps_its_status_and_duration_and_is_not_left_locked(session_of, tmp_path):
    now = [100.0]
    session = session_of({"plan": plan(step("a")), "step:a": writes("a.txt")}, clock=lambda: now[0])
    await session.start("Write")
    now[0] += 3600
    await session.submit(UndoChanges())
    other = History(Folders.at(tmp_path / "home"))
    stored = other.load(session.run.id)
    assert (stored.status, stored.elapsed(now[0]), stored.changes) == ("achieved", 0, [])
    assert [run.status for run in other.search()] == ["achieved"]
    other.claim(stored.id)
    other.close()


async def test_an_interrupted_run_stays_interrupted_and_resumes_after_an_undo(session_of, tmp_path):
    first = session_of({"plan": plan(step("a")), "step:a": writes("a.txt")}, stored=False)
    await first.start("Write")
    history, run = History(Folders.at(tmp_path / "home")), first.run.id
    written = next(event.seq for event in first.events if isinstance(event, ev.FileChanged))
    for event in first.events[:written]:
        history.record(run, event)
    history.close()

    second = session_of({"step:a": writes("a.txt")}, conversation=first.conversation)
    await second.submit(UndoChanges(run))
    assert [summary.status for summary in history.search()] == ["interrupted"]
    assert (await (await second.resume(run))).status == "achieved"
    assert "undid your changes to: a.txt" in prompt_of(second.models.calls("step:a")[0])
    seqs = [event.seq for event in second.history.events(run)]
    assert seqs == list(range(1, len(seqs) + 1))


async def test_mid_run_only_a_step_that_has_ended_can_be_undone(session_of, workspace):
    gate = Gate()
    session = session_of({"plan": plan(step("a"), step("b", "a")), "step:a": writes("a.txt"), "step:b": gate})
    running = session.start("Write")
    await gate.reached.wait()
    for command in (UndoChanges(), UndoChanges(step="b")):
        with pytest.raises(DagtuiError, match="may still change files"):
            await session.submit(command)
    await session.submit(UndoChanges(step="a"))
    gate.open()
    await running
    assert (list(workspace.iterdir()), session.run.changes) == ([], [])
    assert GONE in prompt_of(session.models.calls("analysis")[0])


async def test_a_change_that_could_not_be_undone_still_stands(session_of, workspace):
    session = session_of(
        {"plan": plan(step("a"), step("b")), "step:a": writes("a.txt"), "step:b": writes("b")}
    )
    await session.start("Write")
    (workspace / "b").write_text("the user's own")
    await session.submit(UndoChanges())
    assert [change.path for change in session.run.changes] == ["b"]
    assert list(session.events[-1].refused) == ["b"]


def test_the_command_records_its_undo_and_resume_still_prints_the_end(tmp_path, workspace, capfd):
    models = ScriptedModels({"plan": plan(step("a")), "step:a": writes("a.txt")})
    session = make_session(workspace, models, home=tmp_path / "home", settings={"tools.permissions": "edit"})

    async def write():
        await session.start("Write")
        await session.aclose()

    asyncio.run(write())
    run = session.run.id
    assert invoke(["undo", run]) == 0
    assert capfd.readouterr().out.startswith("Took back the changes to 1 file: a.txt\n")
    assert session.history.load(run).changes == []
    assert invoke(["resume", run, "--json"]) == 0
    assert json.loads(capfd.readouterr().out)["type"] == "run_finished"


async def test_a_run_that_is_no_longer_loaded_is_undone_from_the_history(session_of, workspace):
    session = session_of({"step:a": writes("a.txt")}, stored=True)
    await session.start("Go", plan=written(step("a")))
    first = session.run.id
    for _ in range(2 * RUNS_LOADED):
        await session.start("Go", plan=written(step("b", run="true")))
    assert len(session.runs) == RUNS_LOADED
    assert (workspace / "a.txt").exists()
    await session.submit(UndoChanges(run=first))
    assert not (workspace / "a.txt").exists()


async def test_a_long_row_of_runs_that_changed_nothing_hides_no_earlier_one(session_of):
    session = session_of({"step:a": writes("a.txt"), "step:b": "Nothing to do."}, stored=True)
    await session.start("Write", plan=written(step("a")))
    for _ in range(25):
        await session.start("Look", plan=written(step("b")))
    session.history.flush()
    assert session.stored.latest_where(session.conversation, lambda run: run.can_undo).goal == "Write"


async def test_a_wrong_step_is_answered_with_the_runs_steps(session_of):
    session = session_of({}, stored=True)
    await session.start("Go", plan=written(step("a", run="touch a"), step("b", run="touch b")))
    with pytest.raises(DagtuiError, match="Its steps are: a, b"):
        await session.submit(UndoChanges(step="nope"))
