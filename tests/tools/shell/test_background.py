import asyncio
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from dagtui.events import ApprovalAsked, Choice
from dagtui.redaction import remember_secret
from dagtui.tools.shell import background
from tests.support.workbench import is_running

STUBBORN = "trap '' TERM; sleep 600 & echo $!; wait"


async def first_output(bench, id=1):
    async with asyncio.timeout(20):
        while (said := await bench.says("command_output", id=id, wait=0.02)).startswith("[No new"):
            pass
    return said.partition("\n")[0]


async def test_output_comes_once_and_then_the_status(full):
    os.mkfifo(full.workspace / "go")
    command = "echo up; read -r _ <go; echo down; exit 3"
    assert "with id 1." in await full.says("run_command", command=command, background=True)
    assert await first_output(full) == "up"
    idle = await full.call("command_output", id=1)
    assert idle.output == f"[No new output.]\n[Command 1 (`{command}`) is still running.]"
    assert (idle.waited, idle.failed, idle.exit_code) == (True, False, None)
    await full.says("run_command", command="echo >go")
    ended = await full.call("command_output", id="1", wait=300)
    assert ended.output.startswith("down\n") and (ended.failed, ended.exit_code) == (True, 3)
    again = await full.call("command_output", id=1)
    assert "down\n" not in again.output and not again.waited


async def test_a_timeout_and_a_failed_stage_are_reported_from_the_background(full):
    await full.says("run_command", command="sleep 600", timeout=0.05, background=True)
    await full.says("run_command", command="false | cat", background=True)
    assert "Timed out after 0.05 s" in await full.refuses("command_output", id=1, wait=20)
    assert "`false` failed with exit code 1" in await full.refuses("command_output", id=2, wait=20)


async def test_stopping_ends_one_command_and_the_steps_end_ends_the_rest(full):
    for _ in range(2):
        await full.says("run_command", command=STUBBORN, background=True)
    first, second = await first_output(full, 1), await first_output(full, 2)
    assert "was stopped" in await full.says("stop_command", id=1)
    assert (is_running(first), is_running(second)) == (False, True)
    await full.step("a").aclose()
    assert not is_running(second)


async def test_ids_belong_to_their_step_and_their_number_is_limited(full, monkeypatch):
    monkeypatch.setattr(background, "MOST_RUNNING", 1)
    await full.says("run_command", command="sleep 600", background=True)
    assert "the limit" in await full.refuses("run_command", command="true", background=True)
    assert "ids in use are: 1" in await full.refuses("stop_command", id=2)
    assert "No background command has the id 1" in await full.refuses("stop_command", step="b", id=1)
    assert "wait cannot be more than 300" in await full.refuses("command_output", id=1, wait=5000)


async def test_no_key_is_split_between_two_reports(full):
    remember_secret("sk-halves-0123456789")
    os.mkfifo(full.workspace / "go")
    full.put("print", "printf 'key: sk-halves-'; read -r _ <go; echo 0123456789")
    await full.says("run_command", command="sh print", background=True)
    assert await first_output(full) == "key:"
    await full.says("run_command", command="echo >go")
    assert (await full.says("command_output", id=1, wait=20)).startswith("[key hidden]\n")


def test_a_background_command_does_not_outlive_kill_9(tmp_path):
    os.mkfifo(tmp_path / "held")
    code = f"""
import asyncio, pathlib
from tests.support.workbench import Workbench
async def main():
    bench = Workbench(pathlib.Path({str(tmp_path)!r}), profile="full", allow=("write_file:../held",))
    await bench.says("run_command", command="(sleep 30 & echo up; wait; echo late) >../held", background=True)
    await asyncio.sleep(60)
asyncio.run(main())
"""
    with (
        subprocess.Popen([sys.executable, "-c", code], cwd=Path(__file__).parents[3]) as app,
        (tmp_path / "held").open() as held,
    ):
        assert held.readline() == "up\n"
        app.send_signal(signal.SIGKILL)
        assert held.read() == ""


async def test_a_command_runs_in_its_directory_and_is_judged_from_there(make):
    bench = make(profile="full", deny=("write_file:sub/locked",))
    bench.put("sub/f")
    assert await bench.says("run_command", command="ls", directory="sub") == "f"
    assert "Denied" in await bench.refuses("run_command", command="echo >locked", directory="sub")
    assert "outside the workspace" in await bench.refuses("run_command", command="ls", directory="..")
    for wrong in ("nowhere", "sub/f"):
        assert f"directory {wrong}" in await bench.refuses("run_command", command="ls", directory=wrong)


@pytest.mark.parametrize(("in_background", "action"), [(False, "run"), (True, "run in the background")])
async def test_the_question_shows_where_and_how_a_command_runs(make, in_background, action):
    bench = make("ask", profile="full", interactive=True)
    task, question = await bench.asking(
        "run_command", command="ls", directory="a b", background=in_background
    )
    assert (question.action, question.target) == (action, "cd 'a b'; ls")
    bench.answer(question, Choice.REFUSE)
    assert (await task).failed and len(bench.heard(ApprovalAsked)) == 1
