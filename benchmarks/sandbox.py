"""What confinement adds to a command, in a project of 20,000 files. bubblewrap must work."""

import asyncio
import statistics
import subprocess
import time
from contextlib import aclosing, nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.rows import Row
from dagtui.settings.folders import Folders
from dagtui.settings.schema import Permissions, Settings, ToolSettings
from dagtui.tools.protocol import RunTools, StepScope, StepTools
from dagtui.tools.toolbox import Toolbox

FOLDERS, FILES_IN_EACH = 1000, 20
REPEATS = 40
ALLOWED_MS = 20
SETTLING_SECONDS = 2.1  # The sandbox reads a folder again for each step until it has been still this long.


def measure() -> list[Row]:
    with TemporaryDirectory() as folder:
        workspace = Path(folder, "workspace")
        _plant(workspace)
        time.sleep(SETTLING_SECONDS)
        return asyncio.run(_compare(workspace, Folders.at(Path(folder, "home"))))


def _plant(workspace: Path) -> None:
    for number in range(FOLDERS):
        folder = workspace / f"package{number // 50}" / f"module{number}"
        folder.mkdir(parents=True)
        for index in range(FILES_IN_EACH):
            (folder / f"file{index}.py").touch()
    for name in (".env", ".mcp.json", "package0/module0/.env", "package1/server.key"):
        (workspace / name).touch()
    subprocess.run(["git", "init", "-q"], cwd=workspace, check=True)
    subprocess.run(["git", "add", "*.py"], cwd=workspace, check=True)


async def _compare(workspace: Path, folders: Folders) -> list[Row]:
    runs = {}
    for confined, mode in ((False, Permissions.AUTO), (True, Permissions.SANDBOX)):
        settings = Settings(tools=ToolSettings(permissions=mode))
        toolbox = Toolbox(workspace, folders, settings, interactive=False)
        runs[confined] = toolbox.for_run("-", settings.tools, lambda event: None)
    await _step(runs[False], confined=False)
    cold, _ = await _step(runs[True], confined=True)
    # The two kinds take turns, so that a change in the machine's load falls on both.
    turns = [[await _step(run, confined=confined) for confined, run in runs.items()] for _ in range(REPEATS)]
    first, later = (statistics.median(inside[n] - plain[n] for plain, inside in turns) for n in (0, 1))
    plain = statistics.median(plain[1] for plain, _ in turns)
    return [
        Row("time that confinement adds to a command", later, "ms", "allowed", ALLOWED_MS, target=1),
        Row("the same for a step's first command, with its set-up", first, "ms", "allowed", ALLOWED_MS, 1),
        Row("the very first command, with the trial and the survey", cold, "ms", "a plain command", plain),
    ]


async def _step(run: RunTools, *, confined: bool) -> tuple[float, float]:
    """Give the times of a step's first command and its second, in ms."""
    async with aclosing(run.for_step(StepScope(1, "step", nullcontext))) as step:
        return await _command(step, confined), await _command(step, confined)


async def _command(step: StepTools, confined: bool) -> float:
    start = time.perf_counter()
    result = await step.call("-", "run_command", {"command": "echo ran"})
    took = (time.perf_counter() - start) * 1000
    assert (result.output, result.confined) == ("ran", confined), result.output
    return took
