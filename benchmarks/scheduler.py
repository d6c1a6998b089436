"""From the first step's start to the last step's end, when each step is one model call of 500 ms.

dagtui is the installed command, history and all. Its peers make the same streamed call with httpx.
"""

import asyncio
import json
import operator
import random
import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, TypedDict

import httpx

from benchmarks.rows import Row
from tests.support.installed import Done, Installed
from tests.support.providers.paced import PIECES, PacedServer

SECONDS = 0.5
SLOTS = 5
TARGET = 1.05

Graph = dict[str, list[str]]
"""Each step's dependencies, which come before it."""
Work = Callable[[str], Awaitable[None]]


def chain(length: int) -> Graph:
    return {f"link{n}": [f"link{n - 1}"] if n else [] for n in range(length)}


def fan(width: int) -> Graph:
    return {f"leaf{n}": [] for n in range(width)}


def tangle(size: int, seed: int) -> Graph:
    draw, names = random.Random(seed), [f"knot{n}" for n in range(size)]
    return {name: draw.sample(names[:n], min(n, draw.randrange(4))) for n, name in enumerate(names)}


# What is measured, its graphs, and the target. No schedule need reach the bound of a random graph.
CASES = (
    ("a chain of 20", [chain(20)], TARGET),
    ("a fan of 100", [fan(100)], TARGET),
    ("a chain of 20 among 40 lone steps", [fan(40) | chain(20)], TARGET),
    ("three random graphs of 40", [tangle(40, seed) for seed in range(3)], None),
)


def measure() -> list[Row]:
    rows = []
    with PacedServer(SECONDS) as server:
        for what, graphs, target in CASES:
            bound = sum(map(lower_bound, graphs))
            ours = sum(_dagtui(graph, server) for graph in graphs)
            rows.append(Row(f"{what}: dagtui", ours, "s", "lower bound", bound, target))
            for name, schedule in (("LangGraph", _langgraph), ("asyncio with httpx", _bare)):
                theirs = sum(asyncio.run(_peer(schedule, graph, server)) for graph in graphs)
                rows.append(Row(f"{what}: {name}", theirs, "s", "lower bound", bound))
    return rows


def lower_bound(graph: Graph) -> float:
    """Give the longer of the critical path, and all the work shared evenly among the slots."""
    depth: dict[str, int] = {}
    for name, dependencies in graph.items():
        depth[name] = 1 + max((depth[each] for each in dependencies), default=0)
    return SECONDS * max(*depth.values(), len(graph) / SLOTS)


def plan_file(graph: Graph) -> str:
    steps = [{"id": name, "task": f"Do {name}.", "dependencies": needs} for name, needs in graph.items()]
    return json.dumps({"steps": steps})


def span(done: Done, graph: Graph) -> float:
    """Give the seconds that a run's steps took, having checked that each has its whole result."""
    started, completed = (done.of("step", event=event) for event in ("started", "completed"))
    assert done.status == 0, done.stderr
    assert {event["step"]: event["result"] for event in completed} == dict.fromkeys(graph, "".join(PIECES))
    return completed[-1]["time"] - started[0]["time"]


def _dagtui(graph: Graph, server: PacedServer) -> float:
    with TemporaryDirectory() as folder, Installed(Path(folder, "work"), Path(folder, "home")) as dagtui:
        dagtui.write("plan.json", plan_file(graph))
        done = dagtui("run", "--plan", "plan.json", "--json", "--max-concurrency", SLOTS, server=server)
    return span(done, graph)


async def _peer(
    schedule: Callable[[Graph, Work], Awaitable[None]], graph: Graph, server: PacedServer
) -> float:
    starts, ends = [], []

    async def work(name: str) -> None:
        starts.append(time.perf_counter())
        body = {"model": "m", "messages": [{"role": "user", "content": f"Do {name}."}], "stream": True}
        async with client.stream("POST", f"{server.api_base}/chat/completions", json=body) as response:
            chunks = [json.loads(line[6:]) async for line in response.aiter_lines() if "{" in line]
        deltas = (choice["delta"] for chunk in chunks for choice in chunk["choices"])
        assert "".join(delta.get("content", "") for delta in deltas) == "".join(PIECES)
        ends.append(time.perf_counter())

    async with httpx.AsyncClient(trust_env=False) as client:
        await client.get(server.api_base)  # httpx imports its transport on first use
        await schedule(graph, work)
    assert len(ends) == len(graph)
    return ends[-1] - starts[0]


async def _bare(graph: Graph, work: Work) -> None:
    """A task for each step, and a semaphore: first come, first served."""
    slots, tasks = asyncio.Semaphore(SLOTS), {}

    async def step(name: str) -> None:
        for dependency in graph[name]:
            await tasks[dependency]
        async with slots:
            await work(name)

    tasks.update((name, asyncio.create_task(step(name))) for name in graph)
    await asyncio.gather(*tasks.values())


class _Progress(TypedDict):
    done: Annotated[list[str], operator.add]


async def _langgraph(graph: Graph, work: Work) -> None:
    from langgraph.graph import START, StateGraph

    def node(name: str) -> Callable[[_Progress], Awaitable[_Progress]]:
        async def run(_: _Progress) -> _Progress:
            await work(name)
            return {"done": [name]}

        return run

    builder = StateGraph(_Progress)
    for name, dependencies in graph.items():
        builder.add_node(name, node(name))
        builder.add_edge(dependencies or START, name)  # a list waits for all of its members
    limits = {"max_concurrency": SLOTS, "recursion_limit": len(graph) + 1}
    await builder.compile().ainvoke({"done": []}, limits)
