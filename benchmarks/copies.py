"""What private copies cost, in a repository of 20,000 source files. It takes about seven minutes."""

import asyncio
import statistics
import subprocess
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.rows import Row
from benchmarks.snapshots import make_project, milliseconds
from dagtui import events as ev
from dagtui.messages import Message
from dagtui.models.protocol import Request, Watcher
from dagtui.settings.folders import Folders
from dagtui.workspace.copies.checkout import Checkout
from dagtui.workspace.copies.landing import Landings
from dagtui.workspace.copies.run_copies import Mounting, RunCopies
from dagtui.workspace.snapshots.describe import Describer
from dagtui.workspace.snapshots.repository import Repository
from tests.support.scripted import ScriptedModels, make_session, step, tool, written

TURNS = 7
SLOTS = 5  # the default of run.max_concurrency


class _SlowModels(ScriptedModels):
    def __init__(self, call: Callable[[str], object], seconds: float) -> None:
        def turn(request: Request) -> object:
            return "Done." if request.messages[-1].role == "tool" else call(request.call[5:])

        super().__init__({"step:*": turn})
        self._seconds = seconds

    async def complete(self, request: Request, watcher: Watcher) -> Message:
        await asyncio.sleep(self._seconds)
        return await super().complete(request, watcher)


def measure(files: int = 20_000, steps: int = 200, seconds: float = 2.0) -> list[Row]:
    with TemporaryDirectory() as name:
        scratch = Path(name).resolve()
        folder = make_project(scratch / "project", files)
        return [
            *_against_worktrees(folder, scratch, f"{files:,} files"),
            _only_reading(folder, scratch, steps),
            *_each_writing(folder, scratch, steps, seconds),
        ]


def _against_worktrees(folder: Path, scratch: Path, size: str) -> list[Row]:
    """Between two turns the user edits a file, so each copy has to be brought up to date."""
    folders = Folders.at(scratch / "pooled")
    repository = Repository(folders, folder)
    landings = Landings(repository, "benchmark", Describer(repository, "benchmark", lambda path: True))
    pool = RunCopies(folders, landings, Mounting(folder), lambda event: None).pool()

    def take_and_land(turn: int) -> None:
        checkout = Checkout(landings, ev.CopyChanged(1, "step", f"turn{turn}", 0))
        checkout.open(pool)
        (checkout.directory.path / "landed.txt").write_text(f"{turn}\n")
        checkout.directory.needs_scan = True  # as after a command
        checkout.store()
        assert not checkout.obstacles()
        assert checkout.land(only_if_unmoved=True)
        checkout.close(clean=True)

    def git(*arguments: str) -> None:
        subprocess.run(["git", "worktree", *arguments], cwd=folder, check=True, capture_output=True)

    ours, theirs = [], []
    for turn in range(TURNS + 1):
        (folder / "package0/module0/file0.py").write_text(f"turn = {turn}\n")
        ours.append(milliseconds(partial(take_and_land, turn)))
        assert (folder / "landed.txt").read_text() == f"{turn}\n"
        theirs.append(milliseconds(partial(git, "add", "--detach", str(scratch / "worktree"))))
        git("remove", "--force", str(scratch / "worktree"))
    pool.close()
    pooled, worktree = statistics.median(ours[1:]), statistics.median(theirs)
    return [
        Row(
            f"taking a pooled copy of {size}, and landing it",
            pooled,
            "ms",
            "git worktree add",
            worktree,
            0.25,
        ),
        Row("the first time, with the first snapshot", ours[0], "ms", "git worktree add", worktree),
    ]


def _only_reading(folder: Path, scratch: Path, steps: int) -> Row:
    models = _SlowModels(lambda name: tool("read_file", path="package0/module0/file1.py"), 0.05)
    turns = [
        [_run(folder, scratch / "reading", models, steps, mode)[0] for mode in ("shared", "auto")]
        for _ in range(3)
    ]
    assert not Folders.at(scratch / "reading").snapshots.exists()
    shared, isolated = map(statistics.median, zip(*turns, strict=True))
    return Row(f"{steps} steps that only read, with 50 ms calls", isolated, "s", "shared", shared, 1.05)


def _each_writing(folder: Path, scratch: Path, steps: int, seconds: float) -> list[Row]:
    """The pool starts empty, so the time takes in the first snapshot and the making of every copy."""

    def run(mode: str) -> tuple[float, int]:
        models = _SlowModels(lambda name: tool("write_file", path=f"{mode}/{name}", content=name), seconds)
        measured = _run(folder, scratch / mode, models, steps, mode)
        assert len(list((folder / mode).iterdir())) == steps
        return measured

    (shared, _), (isolated, most) = run("shared"), run("auto")
    return [
        Row(
            f"{steps} steps that each write a file, with {seconds:g} s calls",
            isolated,
            "s",
            "shared",
            shared,
            1.25,
        ),
        Row("the most copies on the disk meanwhile", most, "copies", "slots", SLOTS, 1),
    ]


def _run(folder: Path, home: Path, models: ScriptedModels, steps: int, mode: str) -> tuple[float, int]:
    """Give the seconds that a plan of independent steps takes, and the most copies that there were."""
    copies, counts = Repository(Folders.at(home), folder).copies, [0]

    def count_copies(event: ev.Event) -> None:
        if isinstance(event, ev.StepLanded):
            counts.append(len(list(copies.glob("*/files"))))

    async def run() -> float:
        settings = {"tools.permissions": "edit", "run.isolation": mode, "run.max_concurrency": SLOTS}
        session = make_session(folder, models, home=home, settings=settings, interactive=False)
        session.listen(count_copies)
        await session.warm_up()
        started = time.perf_counter()
        finished = await session.start("Go", plan=written(*(step(f"s{number}") for number in range(steps))))
        took = time.perf_counter() - started
        await session.aclose()
        isolated = sum(isinstance(event, ev.StepStarted) and event.isolated for event in session.events)
        assert finished.status == "achieved", finished.error
        assert isolated >= steps - 1 if mode == "auto" else not isolated
        return took

    return asyncio.run(run()), max(counts)
