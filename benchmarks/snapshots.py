"""What it costs to record the changes of commands, in a repository of 20,000 source files."""

import json
import statistics
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.rows import Row
from dagtui.settings.folders import Folders
from dagtui.workspace.snapshots.coverage import Coverage
from dagtui.workspace.snapshots.repository import Repository
from dagtui.workspace.snapshots.watch import Watch
from tests.support.installed import Done, Installed
from tests.support.providers import Call, OpenAIServer, Tool

TURNS = 15
_OFF = "[tools]\nsnapshots = false\n"


def measure(files: int = 20_000, commands: int = 1_000) -> list[Row]:
    with TemporaryDirectory() as name:
        scratch = Path(name).resolve()
        large, small = make_project(scratch / "large", files), make_project(scratch / "small", files // 10)
        first, later, status = _snapshots(large, scratch / "home")
        first_small, later_small, _ = _snapshots(small, scratch / "home")
        size = f"{files:,} files"
        return [
            Row(f"a snapshot of {size}, with one changed", later, "ms", "git status", status, 4),
            Row(f"a snapshot of {size}", later, "ms", "a tenth", later_small, 12),
            Row(f"the first snapshot of {size}", first, "ms", "a tenth", first_small, 12),
            _beside_the_first(large, scratch / "reading"),
            _short_commands(large, scratch / "home", commands, "true", f"in {size}"),
            _short_commands(small, scratch / "home", commands, "date +%N > out-{}", "that each write a file"),
        ]


def make_project(folder: Path, files: int) -> Path:
    for number in range(files):
        path = folder / f"package{number // 1000}/module{number // 20}/file{number}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(f"def f{number}_{line}(): return {line * number}\n" for line in range(60)))
    (folder / ".gitignore").write_text("*.log\nbuild/\n.venv\n")
    git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "gc.auto=0"]
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "Begin"]):
        subprocess.run([*git, *arguments], cwd=folder, check=True)
    return folder


def milliseconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - started)


def _snapshots(folder: Path, home: Path) -> tuple[float, float, float]:
    """Time the first snapshot, and then later ones in turn with `git status`."""
    repository = Repository(Folders.at(home), folder)
    watch = Watch(repository, Coverage(folder, repository.git), "benchmark")
    first, found, ours, theirs = milliseconds(watch.begin), [], [], []
    for turn in range(TURNS):
        (folder / "package0/module0/file0.py").write_text(f"turn = {turn}\n")
        ours.append(milliseconds(lambda: watch.advance(lambda difference: found.extend(difference.changes))))
        status = ["git", "status", "--porcelain"]
        theirs.append(milliseconds(lambda: subprocess.check_output(status, cwd=folder)))  # noqa: B023
    watch.close()
    assert len(found) == TURNS
    return first, statistics.median(ours), statistics.median(theirs)


def _beside_the_first(folder: Path, home: Path) -> Row:
    """One step's command sets off the first snapshot, while the other reads ten files in turn."""

    def handler(call: Call) -> object:
        if call.purpose == "plan":
            return {"steps": [{"id": "run", "task": "Run it"}, {"id": "read", "task": "Read them"}]}
        if call.purpose == "analysis":
            return {"achieved": True, "confidence": 1, "reasoning": "Both are done."}
        if call.purpose == "step:run" and not call.results:
            return Tool("run_command", {"command": "true"})
        if call.purpose == "step:read" and len(call.results) < 10:
            time.sleep(0.1)
            return Tool("read_file", {"path": f"package0/module0/file{len(call.results)}.py"})
        return "Done."

    def until_read(settings: str) -> float:
        with OpenAIServer(handler) as server, Installed(folder, home) as dagtui:
            dagtui.configure(settings)
            done = dagtui("run", "Look around", "--permissions", "auto", "--json", server=server)
        assert done.status == 0, done.stderr
        assert len(done.of("step", event="iteration", step="read", failed=False)) == 10
        return done.of("step", event="completed", step="read")[0]["time"] - done.of("plan")[0]["time"]

    off = until_read(_OFF)
    return Row("ten reads, beside the first snapshot", until_read(""), "s", "snapshots off", off, 1.25)


def _short_commands(folder: Path, home: Path, count: int, command: str, what: str) -> Row:
    steps = [{"id": f"s{number}", "run": command.format(number)} for number in range(count)]

    def run(settings: str) -> tuple[float, Done]:
        with Installed(folder, home) as dagtui:
            dagtui.configure(settings)
            plan = dagtui.write(home / "plan.json", json.dumps({"steps": steps}))
            started = time.perf_counter()
            done = dagtui("run", "--plan", plan, "--json")
        assert done.status == 0, done.stderr
        return time.perf_counter() - started, done

    turns = [(run(_OFF), run("")) for _ in range(3)]
    recorded = sum(event["files"] for event in turns[-1][1][1].of("changes_recorded"))
    assert recorded >= count if ">" in command else recorded == 0
    off, on = (statistics.median(seconds for seconds, _ in each) for each in zip(*turns, strict=True))
    return Row(f"a plan of {count:,} short commands {what}", on, "s", "snapshots off", off, 1.5)
