"""A front end that has nothing but lines of JSON: commands go in, and events come out."""

import asyncio
import json
import typing

import pytest

from dagtui import commands as cmd
from dagtui import events as ev
from dagtui.errors import DagtuiError
from dagtui.plan.model import Plan, Step
from tests.support.scripted import Gate, ScriptedModels, make_session, plan, step, tool


class Wire:
    def __init__(self, session):
        self._session, self._lines = session, asyncio.Queue()
        session.listen(lambda event: self._lines.put_nowait(ev.to_json(event)))

    async def write(self, **fields):
        await self._session.submit(cmd.from_json(json.dumps(fields)))

    async def read(self, type):
        async with asyncio.timeout(30):
            while (event := json.loads(await self._lines.get()))["type"] != type:
                pass
        return event


@pytest.fixture
async def connect(tmp_path):
    sessions = []

    def make(script=None):
        (tmp_path / "work").mkdir()
        sessions.append(make_session(tmp_path / "work", ScriptedModels(script), home=tmp_path / "home"))
        return Wire(sessions[-1])

    yield make
    for session in sessions:
        await session.aclose()


async def test_a_run_is_started_approved_cancelled_resumed_and_undone(connect, tmp_path):
    gate, note = Gate(), tmp_path / "work/note.txt"
    wire = connect(
        {
            "plan": plan(step("write"), step("check", "write")),
            "step:write": [tool("write_file", path="note.txt", content="안녕"), "Written."],
            "step:check": [gate, "It is there."],
        }
    )
    await wire.write(type="start_run", goal="Write a note")
    run = (await wire.read("run_started"))["run"]
    asked = await wire.read("approval_asked")
    assert (asked["target"], note.exists()) == ("note.txt", False)
    await wire.write(type="approve", id=asked["id"], choice="once")
    change = await wire.read("file_changed")
    await gate.reached.wait()
    await wire.write(type="cancel")
    assert (await wire.read("run_finished"))["status"] == "cancelled"

    await wire.write(type="resume_run", run=run)
    assert (await wire.read("run_finished"))["status"] == "achieved"
    assert note.read_text() == "안녕"

    await wire.write(type="undo_changes")
    undone = await wire.read("changes_undone")
    assert (undone["changes"], undone["restored"], note.exists()) == ([change["seq"]], ["note.txt"], False)


async def test_a_plan_sent_as_json_runs(connect):
    wire = connect()
    await wire.write(type="start_run", goal="Greet", plan={"steps": [{"id": "a", "run": "echo hi"}]})
    assert (await wire.read("run_finished"))["steps"][0]["result"].strip() == "hi"


@pytest.mark.parametrize(
    ("steps", "cause"),
    [
        ([], "NO_STEPS"),
        ([{"id": "a"}], "MISSING_TASK"),
        ([{"id": "a", "run": "true", "dependencies": ["b"]}], "UNKNOWN_DEPENDENCY"),
        ([{"id": "a", "run": "true", "dependencies": ["a"]}], "CYCLE_DETECTED"),
        ([{"id": "a", "task": "Do it", "assignee": "nobody"}], "UNKNOWN_AGENT"),
    ],
)
async def test_a_plan_sent_as_json_is_checked_as_a_file_is(connect, steps, cause):
    with pytest.raises(DagtuiError, match=cause):
        await connect().write(type="start_run", goal="Go", plan={"steps": steps})


STEPS = (Step(id="a", task="할 일"),)
EXAMPLES = [
    cmd.Steer("한 줄\n두 줄", (ev.Attachment("a.txt", "text"),)),
    cmd.ReplanNow(),
    cmd.Cancel(),
    cmd.Pause(False),
    cmd.StopStep("a"),
    cmd.MessageStep("a", "Hurry"),
    cmd.RetryStep("a", "Another task", "fast"),
    cmd.Approve("1", ev.Choice.REFUSE, "No"),
    cmd.AddCheck("pytest"),
    cmd.AnswerQuestion("ask1", "Blue"),
    cmd.EditPlan(STEPS),
    cmd.StartPlan(STEPS),
    cmd.StartRun("Go", (), Plan(steps=STEPS)),
    cmd.ResumeRun("run", cmd.RetryStep("a"), True),
    cmd.UndoChanges("run", "a", 1),
    cmd.LandChanges("a", "run", 1),
    cmd.RedoChanges("run", "a", 1, partial=True),
]


def test_every_command_is_one_line_that_reads_back():
    assert {type(command) for command in EXAMPLES} == set(typing.get_args(cmd.Command))
    for command in EXAMPLES:
        line = cmd.to_json(command)
        assert "\n" not in line and cmd.from_json(line) == command


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("{", "truncated"),
        ('{"type":"later"}', "later"),
        ('{"type":"steer"}', "text"),
        ('{"type":"undo_changes","stpe":"a"}', "stpe"),
    ],
)
def test_what_is_no_command_raises_value_error_with_its_cause(line, cause):
    with pytest.raises(ValueError, match=cause):
        cmd.from_json(line)
