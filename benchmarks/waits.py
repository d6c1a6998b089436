"""What a run waits for. Each saving is measured on a whole run, and again with that saving taken out.

The runs use the real client, tools and history, against a loopback server whose calls take 500 ms. They go
through litellm, as those of a hosted provider do.
"""

import asyncio
import json
import time
from collections.abc import AsyncIterator, Callable, Coroutine, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import AbstractContextManager, asynccontextmanager, nullcontext
from itertools import takewhile
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

from benchmarks.rows import Row
from dagtui import events as ev
from dagtui.commands import Steer
from dagtui.engine.agent.loop import Agent
from dagtui.engine.rounds import Rounds
from dagtui.messages import ToolCall
from dagtui.models.tokens import estimate
from dagtui.session.opening import create_session
from dagtui.session.session import Session
from dagtui.session.settings_sources import SettingsSources
from dagtui.settings.folders import Folders
from dagtui.settings.layer import from_keys, to_settings
from tests.support.providers import Call, OpenAIServer, Tool
from tests.support.scripted import plan, step, verdict

SECONDS = 0.5
HANDSHAKE = 0.1  # what a new connection to a distant provider is taken to cost
PAGES = 4
FILES = ("north.txt", "south.txt", "east.txt")
GOAL = "Compare the reports"


@asynccontextmanager
async def session_on(
    model: str, api_base: str, *, warm: bool = True, transport: str = "litellm"
) -> AsyncIterator[Session]:
    """Give a session in a new folder. A `warm` one has loaded what the app loads while the user types."""
    keys = {
        "models.smart": {
            "model": model,
            "api_base": api_base,
            "context_window": 128_000,
            "transport": transport,
        },
        "tools.allow": ["fetch_url:127.0.0.1"],
    }
    with TemporaryDirectory() as folder:
        (workspace := Path(folder, "work")).mkdir()
        sources = SettingsSources(workspace, Folders.at(Path(folder, "home")))
        session = create_session(sources, to_settings(from_keys(keys, "benchmark")))
        try:
            if warm:
                await session.warm_up()
                await session.model_setup.warm_up()
            yield session
        finally:
            await session.aclose()


def in_new_process(work: Callable[..., Coroutine[Any, Any, Any]], *arguments: object) -> Any:
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(_to_the_end, work, *arguments).result()


def _to_the_end(work: Callable[..., Coroutine[Any, Any, Any]], *arguments: object) -> Any:
    return asyncio.run(work(*arguments))


async def _timed(model: str, api_base: str, warm: bool = True, steered: bool = False) -> float:
    """Give the seconds from sending the goal to the run's end."""
    async with session_on(model, api_base, warm=warm) as session:
        for name in FILES:
            (session.workspace / name).write_text(f"Sales in {name} rose by a tenth this week.\n" * 40)

        def follow_up(event: ev.Event) -> None:
            if steered and isinstance(event, ev.StepStarted) and event.round == 1:
                session.send(Steer("Look at the south too"))

        session.listen(follow_up)
        began = time.perf_counter()
        end = await session.start(GOAL)
        seconds = time.perf_counter() - began
    assert session.run and end.status is ev.RunStatus.ACHIEVED, end.answer
    assert len([round_ for round_ in session.run.rounds if round_.analysis]) == 1 + steered
    steps = [each for round_ in session.run.rounds for each in round_.all_steps()]
    assert not [use.output for each in steps for use in each.tool_uses if use.failed]
    return seconds


def _run(server: OpenAIServer, *, steered: bool = False) -> float:
    return asyncio.run(_timed(server.model, server.api_base, steered=steered))


def _model(
    planned: Callable[[Call], object], turns: Callable[[Call], list[object]] = lambda _: []
) -> Callable[[Call], object]:
    """Make a handler whose steps take these turns of tool calls, and then give a result."""

    def reply(call: Call) -> object:
        time.sleep(SECONDS)
        if call.purpose.startswith("step:"):
            taken = sum(message["role"] == "assistant" for message in call.messages)
            return [*turns(call), "Sales rose."][taken]
        return planned(call) if call.purpose == "plan" else verdict() if call.purpose == "analysis" else "Up."

    return reply


def _reports() -> Callable[[Call], object]:
    """A step for each file, which lists, reads and searches, and a step that compares them."""
    steps = plan(*map(step, FILES), step("compare", *FILES))

    def turns(call: Call) -> list[object]:
        if (name := call.purpose.removeprefix("step:")) not in FILES:
            return []
        search = Tool("search_files", {"pattern": "fell", "path": name})
        return [Tool("list_files"), Tool("read_file", {"path": name}), search]

    return _model(lambda _: steps, turns)


def warm_start() -> list[Row]:
    with OpenAIServer(_model(lambda _: plan(step("a"), step("b")))) as server:
        warm, cold = (in_new_process(_timed, server.model, server.api_base, each) for each in (True, False))
    return [Row("a first run, with litellm loaded while the goal is typed", warm, "s", "loaded after", cold)]


def analysis_beside_planning() -> list[Row]:
    plan_at_once = Rounds._plan

    async def plan_after_analysis(rounds: Rounds) -> object:
        await asyncio.gather(*rounds.analyses)
        return await plan_at_once(rounds)

    with OpenAIServer(_model(lambda call: plan(step("b" if "follow-up]" in call.prompt else "a")))) as server:
        beside = _run(server, steered=True)
        with patch.object(Rounds, "_plan", plan_after_analysis):
            before = _run(server, steered=True)
    return [Row("a run with a follow-up, analysed beside the re-plan", beside, "s", "before it", before)]


def reads_together() -> list[Row]:
    run_together = Agent._run_together

    async def run_in_turn(agent: Agent, calls: Sequence[ToolCall]) -> list[object]:
        return [result for call in calls for result in await run_together(agent, (call,))]

    def page(_: object) -> object:
        time.sleep(SECONDS)
        return {"sales": "rose"}

    def turns(_: Call) -> list[object]:
        return [[Tool("fetch_url", {"url": server.address + path}) for path in server.pages]]

    pages = {f"/report{number}": page for number in range(PAGES)}
    with OpenAIServer(_model(lambda _: plan(step("a")), turns), pages) as server:
        _run(server)  # The web tool loads its libraries on first use.
        together = _run(server)
        with patch.object(Agent, "_run_together", run_in_turn):
            in_turn = _run(server)
    return [
        Row(f"a run that fetches {PAGES} pages of 500 ms in one turn", together, "s", "one by one", in_turn)
    ]


def stable_prefix() -> list[Row]:
    """Count what a provider must read if it caches every prefix, with the tools before the messages."""
    with OpenAIServer(_reports()) as server:
        _run(server)
    prompts = [
        json.dumps([call.body.get("tools"), call.messages], ensure_ascii=False) for call in server.calls
    ]
    unseen = [
        prompt[max((_shared(prompt, earlier) for earlier in prompts[:place]), default=0) :]
        for place, prompt in enumerate(prompts)
    ]
    read, sent = (sum(map(estimate, texts)) for texts in (unseen, prompts))
    return [
        Row(f"a run of {len(prompts)} calls: prompt that a cache has not seen", read, "tokens", "all", sent)
    ]


def _shared(one: str, other: str) -> int:
    return sum(1 for _ in takewhile(bool, map(str.__eq__, one, other)))


def connections() -> list[Row]:
    def counted(reused: bool) -> tuple[float, int]:
        reply, ports = _reports(), set()

        def after_handshake(call: Call) -> object:
            time.sleep(HANDSHAKE * (call.port not in ports))
            ports.add(call.port)
            return reply(call)

        with OpenAIServer(after_handshake) as server, nullcontext() if reused else _closing_connections():
            return _run(server), len(ports)

    (seconds, opened), (seconds_without, opened_without) = counted(True), counted(False)
    return [
        Row("the same run: connections opened", opened, "", "with no reuse", opened_without),
        Row("the same run, at 100 ms a new connection", seconds, "s", "with no reuse", seconds_without),
    ]


def _closing_connections() -> AbstractContextManager[object]:
    from aiohttp import TCPConnector  # Not at the top: the cold run is to pay for this import.

    made_by_litellm = "litellm.llms.custom_httpx.http_handler.TCPConnector"
    return patch(made_by_litellm, lambda **_: TCPConnector(force_close=True))


def measure() -> list[Row]:
    parts = (warm_start, analysis_beside_planning, reads_together, stable_prefix, connections)
    return [row for part in parts for row in part()]
