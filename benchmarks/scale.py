"""Ten times the steps or the runs may take at most twelve times the time and the memory.

Each size runs in a process of its own, with the history on. Times are that process's CPU seconds, so the
server's share of the machine does not count. Memory is read from /proc, so this needs Linux.
"""

import re
import time
from collections.abc import Awaitable, Callable
from itertools import product
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.rows import Row
from benchmarks.scheduler import Graph, chain, fan, tangle
from benchmarks.waits import in_new_process, session_on
from dagtui.events import RunStatus, StepStatus
from dagtui.session.session import Session
from tests.support.providers import Call, OpenAIServer
from tests.support.scripted import ScriptedModels, make_session, plan, step, verdict, written

STEPS = 5000
RUNS = 500
TURNS = 5
GROWTH = 12
MEGABYTES = 450
RESULT = "Sales in the north rose by a tenth, and costs were flat. " * 8

Work = Callable[[Session, int], Awaitable[None]]


async def _run_graph(session: Session, graph: Graph) -> None:
    steps = (step(name, *dependencies) for name, dependencies in graph.items())
    end = await session.start("", plan=written(*steps, goal="Sum up the reports"))
    assert [each.status for each in end.steps] == [StepStatus.COMPLETED] * len(graph), end.answer
    assert end.status is RunStatus.ACHIEVED, end.answer


async def _random_graph(session: Session, size: int) -> None:
    await _run_graph(session, tangle(size, seed=0))


async def _chain(session: Session, size: int) -> None:
    await _run_graph(session, dict(reversed(chain(size).items())))


async def _fan(session: Session, size: int) -> None:
    await _run_graph(session, dict(reversed(fan(size).items())))


async def _conversation(session: Session, size: int) -> None:
    for number in range(size):
        end = await session.start(f"Sum up report {number}")
        assert end.answer == RESULT.strip(), end.answer


def _reply(call: Call) -> object:
    return {"plan": plan(step("a")), "analysis": verdict()}.get(call.purpose, RESULT)


def _megabytes(field: str) -> float:
    (kilobytes,) = re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())
    return int(kilobytes) * 1024 / 1e6


async def _cost(session: Session, work: Work, size: int) -> tuple[float, float, float]:
    """Give the seconds taken, the megabytes added, and the peak. What any first run loads is left out."""
    assert session.history
    await work(session, 5)
    session.history.flush()
    before, began = _megabytes("VmRSS"), time.process_time()
    await work(session, size)
    session.history.flush()
    return time.process_time() - began, _megabytes("VmHWM") - before, _megabytes("VmHWM")


async def _on_a_server(
    work: Work, size: int, model: str, api_base: str, transport: str
) -> tuple[float, float, float]:
    async with session_on(model, api_base, transport=transport) as session:
        return await _cost(session, work, size)


async def _engine_alone(work: Work, size: int) -> tuple[float, float, float]:
    with TemporaryDirectory() as folder:
        session = make_session(Path(folder), ScriptedModels({"step:*": RESULT}), home=Path(folder, "home"))
        try:
            return await _cost(session, work, size)
        finally:
            await session.aclose()
            session.history.close()


def measure() -> list[Row]:
    rows = []
    jobs = (
        (f"a random graph of {STEPS:,} steps", _random_graph, STEPS),
        (f"a conversation of {RUNS:,} runs", _conversation, RUNS),
    )
    for (job, work, size), transport in product(jobs, ("direct", "litellm")):
        what = f"{job}, {'through litellm' if transport == 'litellm' else transport}"
        with OpenAIServer(_reply) as server:
            (seconds, added, peak), (tenth_seconds, tenth_added, _) = (
                in_new_process(_on_a_server, work, each, server.model, server.api_base, transport)
                for each in (size, size // 10)
            )
        rows += [
            Row(f"{what}: time", seconds, "s", "a tenth", tenth_seconds, GROWTH),
            Row(f"{what}: memory added", added, "MB", "a tenth", tenth_added, GROWTH),
            Row(f"{what}: peak memory", peak, "MB", "allowed", MEGABYTES, 1),
        ]
    # litellm's work on a call would hide a cost of the engine's that grows with the square of the steps.
    for what, work in (("a chain", _chain), ("a fan", _fan)):
        turns = [
            [in_new_process(_engine_alone, work, each)[0] for each in (STEPS, STEPS // 10)]
            for _ in range(TURNS)
        ]
        whole, tenth = map(median, zip(*turns, strict=True))
        rows.append(
            Row(f"{what} of {STEPS:,} steps, scripted model: time", whole, "s", "a tenth", tenth, GROWTH)
        )
    return rows
