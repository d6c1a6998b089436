"""Runs that are asked for too much at once, or that lose their folder."""

import asyncio
import shutil

import pytest

from dagtui import events as ev
from dagtui.engine.agent.loop import CALLS_AT_ONCE
from dagtui.workspace.listing import scan
from tests.support.scripted import Gate, command, step, tool, written

AUTO = {"tools.permissions": "auto"}


@pytest.mark.parametrize("steps", [1, 4])
async def test_searches_run_a_few_at_a_time(trial, monkeypatch, steps):
    running, counts, started = [], [], []

    async def counted(*_):
        running.append(None)
        counts.append(len(running))
        await asyncio.sleep(0.01)
        started.append(len(run.of(ev.ToolStarted)))
        running.pop()
        return scan.ScanOutput(b"", complete=True, too_slow=False, error="")

    monkeypatch.setattr(scan, "_run_scan", counted)
    calls = tuple(tool("search_files", pattern=f"word{number}") for number in range(20))
    run = trial({"step:*": [calls, "Done."]})
    await run.run(plan=written(*(step(f"s{number}") for number in range(steps))))
    assert len(counts) >= 20 * steps and 1 < max(counts) <= scan.SCANS_AT_ONCE
    assert started[0] <= CALLS_AT_ONCE * steps


@pytest.mark.parametrize("isolated", [False, True])
async def test_a_run_stops_when_its_workspace_is_renamed_and_resumes_once_it_is_back(
    trial, workspace, isolated
):
    (workspace / "kept").write_text("x")
    write = tool("write_file", path="notes/new.txt", content="x")
    gate = Gate(write)
    run = trial({"step:a": [gate, write, "Done."]}, AUTO, stored=True)
    run.start(plan=written(step("a", isolated=isolated), command("b", "true", "a")))
    await run.reach(gate)
    moved = shutil.move(workspace, workspace.with_name("moved"))
    gate.open()
    await run.end()
    [end] = run.of(ev.RunFinished)
    assert end.status == ev.RunStatus.FAILED and f"{workspace} no longer exists" in end.error
    assert not workspace.exists()

    shutil.move(moved, workspace)
    await run.resume()
    assert run.statuses == {"a": "completed", "b": "completed"}
    assert (workspace / "notes/new.txt").read_text() == "x"
