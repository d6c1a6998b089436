"""The CPU and memory of one small headless job, from the command's start to its exit.

The job is to read two files and compare them. The server answers at once, and is not counted. The wait for
the first request is also timed with an MCP server that is slow to start, as one is under npx.
"""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory, TemporaryFile, mkdtemp

import tomli_w

from benchmarks.rows import Row
from tests.support.installed import Installed
from tests.support.providers import Call, OpenAIServer, Tool
from tests.support.providers.server import ProviderServer
from tests.support.scripted import plan, step, verdict

TURNS = 7
GOAL = "Read north.txt and south.txt, and say where sales were higher."
FILES = {"north.txt": "Sales in the north: 1200", "south.txt": "Sales in the south: 3400"}
ANSWER = "Sales were higher in the south."
BARE_PYTHON = "import asyncio, sqlite3, click, httpx; httpx.AsyncClient()"
MCP_SECONDS = 2
NOTES_SERVER = Path(__file__).parents[1] / "tests" / "support" / "notes_server.py"
SLOW_MCP = {
    "command": "sh",
    "args": ["-c", f'sleep {MCP_SECONDS}; exec "$@"', "sh", sys.executable, str(NOTES_SERVER)],
}


@dataclass(frozen=True)
class Footprint:
    """CPU seconds are those of a process and its children, and `megabytes` is the peak of the largest."""

    seconds: float
    megabytes: float
    kilobytes_sent: float = 0
    first_request: float = 0  # seconds after the start


def make_workspace(folder: Path) -> Path:
    (workspace := folder / "work").mkdir()
    for name, text in FILES.items():
        (workspace / name).write_text(text)
    return workspace


def run(
    command: Sequence[str], workspace: Path, environment: Mapping[str, str], server: ProviderServer | None
) -> Footprint:
    """Run a command to its end. With a `server`, check that it read both files and gave the answer."""
    if server:
        server.calls.clear()
    began = time.monotonic()
    with TemporaryFile() as output:
        streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
        process = subprocess.Popen(command, cwd=workspace, env=environment, **streams)
        _, status, used = os.wait4(process.pid, 0)
        process.returncode = status
        output.seek(0)
        printed = output.read().decode(errors="replace")
    assert status == 0, printed
    seconds = used.ru_utime + used.ru_stime
    megabytes = used.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    if not server:
        return Footprint(seconds, megabytes)
    sent = str([call.body for call in server.calls])
    assert ANSWER in printed and all(text in sent for text in FILES.values()), printed
    kilobytes = sum(int(call.headers["content-length"]) for call in server.calls) / 1000
    return Footprint(seconds, megabytes, kilobytes, server.calls[0].time - began)


def medians(*runners: Callable[[], Footprint]) -> list[Footprint]:
    """Run each in turn, so that a change in the machine's speed reaches all. The first turn fills caches."""
    _, *turns = [[runner() for runner in runners] for _ in range(TURNS + 1)]
    columns = ([vars(one).values() for one in runs] for runs in zip(*turns, strict=True))
    return [Footprint(*map(median, zip(*runs, strict=True))) for runs in columns]


def reply_to_dagtui(call: Call) -> object:
    if name := call.purpose.partition("step:")[2]:
        return call.results[0] if call.results else Tool("read_file", {"path": f"{name}.txt"})
    return {"plan": plan(step("north"), step("south")), "analysis": verdict()}.get(call.purpose, ANSWER)


def dagtui_runner(
    workspace: Path, server: OpenAIServer, transport: str, *, mcp: bool = False
) -> Callable[[], Footprint]:
    dagtui = Installed(workspace, Path(mkdtemp(dir=workspace.parent)))
    settings = dagtui.use_model(server, transport=transport, context_window=128_000)
    if mcp:
        dagtui.configure(settings.read_text() + tomli_w.dumps({"mcp": {"notes": SLOW_MCP}}))
    return lambda: run([dagtui.command, "run", GOAL], workspace, dagtui.environment(), server)


def measure() -> list[Row]:
    with TemporaryDirectory() as folder, OpenAIServer(reply_to_dagtui) as server:
        workspace = make_workspace(Path(folder))
        bare, direct, litellm, direct_mcp, litellm_mcp, imported = medians(
            lambda: run([sys.executable, "-c", BARE_PYTHON], workspace, os.environ, None),
            dagtui_runner(workspace, server, "direct"),
            dagtui_runner(workspace, server, "litellm"),
            dagtui_runner(workspace, server, "direct", mcp=True),
            dagtui_runner(workspace, server, "litellm", mcp=True),
            lambda: run(
                [sys.executable, "-c", "import litellm, os; os._exit(0)"],
                workspace,
                os.environ | {"LITELLM_LOCAL_MODEL_COST_MAP": "true", "LITELLM_OFFLINE_MODE": "true"},
                None,
            ),
        )
    job, python = "a headless run of two steps", "a Python that makes an httpx client"
    return [
        Row(f"{job}, direct: CPU", direct.seconds, "s", python, bare.seconds, 2),
        Row(f"{job}, direct: peak memory", direct.megabytes, "MB", "allowed", 100, 1),
        Row(f"{job}, through litellm: CPU", litellm.seconds, "s", python, bare.seconds),
        Row(f"{job}, through litellm: peak memory", litellm.megabytes, "MB", "direct", direct.megabytes),
        Row(
            "its first request, through litellm",
            litellm.first_request,
            "s",
            "CPU of `import litellm`",
            imported.seconds,
        ),
        Row("its first request, direct", direct.first_request, "s", "through litellm", litellm.first_request),
        Row(
            "its first request, through litellm and with a slow MCP server",
            litellm_mcp.first_request,
            "s",
            "one wait after the other",
            litellm.first_request + direct_mcp.first_request - direct.first_request,
        ),
    ]
