"""Listing and searching 100,000 files, against ripgrep run by hand. It must be installed."""

import asyncio
import os
import subprocess
import time
from collections.abc import Awaitable
from contextlib import nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import mock

from benchmarks.rows import Row
from dagtui.settings.folders import Folders
from dagtui.settings.schema import Settings
from dagtui.tools.protocol import StepScope, ToolResult
from dagtui.tools.toolbox import Toolbox

FOLDERS, FILES_IN_EACH = 1000, 100
REPEATS = 5
FRAME_MS = 1000 / 60
# What is measured, the call, ripgrep's arguments for the same job, and what the result must hold.
CASES = [
    ("list", "list_files", {}, ["--files"], "100,001 files"),
    ("list by glob", "list_files", {"pattern": "**/*.py"}, ["--files", "--glob=*.py"], "100,000 files"),
    ("search", "search_files", {"pattern": r"needle_\d+"}, ["-n", r"needle_\d+"], "needle_900"),
]


def measure() -> list[Row]:
    with TemporaryDirectory() as folder:
        workspace = Path(folder, "workspace")
        _plant(workspace)
        return asyncio.run(_compare(workspace, Folders.at(Path(folder, "home"))))


def _plant(workspace: Path) -> None:
    for number in range(FOLDERS):
        folder = workspace / f"package{number // 50}" / f"module{number}"
        folder.mkdir(parents=True)
        for index in range(FILES_IN_EACH):
            name = f"needle_{number}" if index == 0 and number % 100 == 0 else "total"
            (folder / f"file{index}.py").write_text(f"def {name}(cart):\n" + "    cart.add(1)\n" * 30)
    (workspace / ".gitignore").write_text("*.log\nbuild/\n")


async def _compare(workspace: Path, folders: Folders) -> list[Row]:
    settings = Settings()
    run = Toolbox(workspace, folders, settings, interactive=False).for_run("-", settings.tools, print)
    step = run.for_step(StepScope(1, "search", nullcontext))
    rows, stalls = [], []
    for what, tool, arguments, by_hand, expected in CASES:
        ours, theirs = [], []
        for _ in range(REPEATS):
            result, took, stall = await _watched(step.call("-", tool, arguments))
            assert expected in result.output, result.output
            ours.append(took)
            stalls.append(stall)
            theirs.append(_ripgrep(workspace, by_hand))
        rows.append(Row(f"{what}, 100,000 files", min(ours), "ms", "ripgrep", min(theirs), target=3))
        with mock.patch.dict(os.environ, PATH=str(workspace)):
            result, took, stall = await _watched(step.call("-", tool, arguments))
        assert expected in result.output, result.output
        stalls.append(stall)
        rows.append(
            Row(f"{what}, 100,000 files, with no ripgrep installed", took, "ms", "ripgrep", min(theirs))
        )
    return [
        *rows,
        Row("longest stall of the event loop meanwhile", max(stalls), "ms", "a frame", FRAME_MS, 3),
    ]


async def _watched(call: Awaitable[ToolResult]) -> tuple[ToolResult, float, float]:
    """Give a call's result, its time, and the longest that the event loop was late, both in ms."""
    task, stall, start = asyncio.ensure_future(call), 0.0, time.perf_counter()
    while not task.done():
        before = time.perf_counter()
        await asyncio.wait([task], timeout=0.005)
        stall = max(stall, time.perf_counter() - before - 0.005)
    return task.result(), (time.perf_counter() - start) * 1000, stall * 1000


def _ripgrep(workspace: Path, arguments: list[str]) -> float:
    line = ["rg", "--hidden", "--no-require-git", *arguments]
    start = time.perf_counter()
    subprocess.run(line, cwd=workspace, stdin=subprocess.DEVNULL, capture_output=True, check=True)
    return (time.perf_counter() - start) * 1000
