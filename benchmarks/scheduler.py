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
TARGETS = {"direct": 1.02, "litellm": 1.05}
WIDE_STEPS, WIDE_SLOTS, WIDE_TARGET = 1000, 100, 1.15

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


# What is measured, its graphs, and whether it has targets. A random graph's bound may be out of reach.
CASES = (
    ("a chain of 20", [chain(20)], True),
    ("a fan of 100", [fan(100)], True),
    ("a chain of 20 among 40 lone steps", [fan(40) | chain(20)], True),
    ("three random graphs of 40", [tangle(40, seed) for seed in range(3)], False),
)


def measure() -> list[Row]:
    with PacedServer(SECONDS) as server:
        return [*(row for case in CASES for row in _compare(*case, server)), *_wide(server)]


def _compare(what: str, graphs: list[Graph], has_targets: bool, server: PacedServer) -> list[Row]:
    bound = sum(map(lower_bound, graphs))
    direct, litellm = (sum(_dagtui(graph, server, each) for graph in graphs) for each in TARGETS)
    langgraph, bare = (
        sum(asyncio.run(_peer(schedule, graph, server)) for graph in graphs)
        for schedule in (_langgraph, _bare)
    )
    targets = TARGETS | {"LangGraph": 1} if has_targets else {}
    return [
        Row(f"{what}: dagtui, direct", direct, "s", "lower bound", bound, targets.get("direct")),
        Row(f"{what}: dagtui, direct", direct, "s", "LangGraph", langgraph, targets.get("LangGraph")),
        Row(f"{what}: dagtui, through litellm", litellm, "s", "lower bound", bound, targets.get("litellm")),
        Row(f"{what}: LangGraph", langgraph, "s", "lower bound", bound),
        Row(f"{what}: asyncio with httpx", bare, "s", "lower bound", bound),
    ]


def _wide(server: PacedServer) -> list[Row]:
    graph, what = fan(WIDE_STEPS), f"{WIDE_STEPS:,} steps with {WIDE_SLOTS} slots"
    direct, litellm = (_dagtui(graph, server, each, WIDE_SLOTS) for each in TARGETS)
    bound = lower_bound(graph, WIDE_SLOTS)
    return [
        Row(f"{what}: dagtui, direct", direct, "s", "lower bound", bound, WIDE_TARGET),
        Row(f"{what}: dagtui, through litellm", litellm, "s", "lower bound", bound),
    ]


def lower_bound(graph: Graph, slots: int = SLOTS) -> float:
    """Give the longer of the critical path, and all the work shared evenly among the slots."""
    depth: dict[str, int] = {}
    for name, dependencies in graph.items():
        depth[name] = 1 + max((depth[each] for each in dependencies), default=0)
    return SECONDS * max(*depth.values(), len(graph) / slots)


def plan_file(graph: Graph) -> str:
    steps = [{"id": name, "task": f"Do {name}.", "dependencies": needs} for name, needs in graph.items()]
    return json.dumps({"steps": steps})


def span(done: Done, graph: Graph) -> float:
    """Give the seconds that a run's steps took, having checked that each has its whole result."""
    started, completed = (done.of("step", event=event) for event in ("started", "completed"))
    assert done.status == 0, done.stderr
    assert {event["step"]: event["result"] for event in completed} == dict.fromkeys(graph, "".join(PIECES))
    return completed[-1]["time"] - started[0]["time"]


def _dagtui(graph: Graph, server: PacedServer, transport: str, slots: int = SLOTS) -> float:
    with TemporaryDirectory() as folder, Installed(Path(folder, "work"), Path(folder, "home")) as dagtui:
        dagtui.write("plan.json", plan_file(graph))
        dagtui.use_model(server, transport=transport)
        done = dagtui("run", "--plan", "plan.json", "--json", "--max-concurrency", slots)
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
