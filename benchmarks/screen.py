"""The installed app in a real pseudo-terminal, timed from a byte typed to the bytes that answer it."""

import asyncio
import itertools
import json
import os
import random
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from statistics import median, quantiles

from benchmarks.rows import Row
from tests.support.installed import COMMAND, Installed
from tests.support.providers import Call, OpenAIServer, Reply
from tests.support.scripted import ScriptedModels, make_session, plan, step, verdict
from tests.support.terminal import ENTER, Terminal, control

EMPTY_APP = """
from textual.app import App
from textual.widgets import Static

class Empty(App):
    def compose(self):
        yield Static()

    def on_key(self, event):
        self.query_one(Static).update(event.character or "")

Empty().run()
"""
LAUNCHES, KEYS, KEY_GAP, IDLE_SECONDS = 7, 300, 0.025, 4
_TAKES_KEYS = b"\x1b[?2004h"
_PAGE_UP = "\x1b[5~"
_ANSWER = "## Findings\n\n" + "A paragraph with `code` and **bold** words, long enough to wrap.\n\n" * 4
_ANSWER += "```python\ndef total(lines):\n    return sum(lines)\n```\n\nEnd"
LARGE_ANSWER, _PIECE = 2_000_000, 4000
_SHAPES = {
    "sections": ("", _ANSWER + "\n\n"),
    "one table": (
        "| file | lines | note |\n| --- | --: | --- |\n",
        "| `cart.py` | 120 | It is **slow**. |\n",
    ),
    "one list": ("", "- An item with `code` and **bold** words.\n"),
    "one block of code": ("```python\n", "total = sum(line.price * line.count for line in lines)\n"),
    "one line": ("", "Words with `code` and **bold** ones. "),
}
_syllables = itertools.cycle(map(chr, range(0xAC00, 0xD7A4)))


def _until_written(terminal: Terminal, wanted: bytes, start: int = 0) -> None:
    terminal.until(lambda: terminal.output.find(wanted, start) >= 0)


def _wait(terminal: Terminal, seconds: float) -> None:
    end = time.perf_counter() + seconds
    while (left := end - time.perf_counter()) > 0:
        terminal.read(left)


def _answered_in(terminal: Terminal, typed: str, wanted: str) -> float:
    start, began = len(terminal.output), time.perf_counter()
    terminal.type(typed)
    _until_written(terminal, wanted.encode(), start)
    return (time.perf_counter() - began) * 1000


def _echo(terminal: Terminal) -> float:
    """Type a character that has not been on the screen, and time its first paint."""
    key = next(_syllables)
    return _answered_in(terminal, key, key)


def _type_on(terminal: Terminal, done: Callable[[list[float]], bool]) -> list[float]:
    times, rng = [], random.Random(1)
    while not done(times):
        times.append(_echo(terminal))
        if len(times) % 40 == 0:
            terminal.type(control("u"))
        _wait(terminal, rng.uniform(0, 2 * KEY_GAP))
    return times


def _key_rows(what: str, times: list[float]) -> list[Row]:
    p99 = quantiles(times, n=100, method="inclusive")[98]
    return [
        Row(f"key to paint, {what}: median", median(times), "ms", "33 ms", 33),
        Row(f"key to paint, {what}: p99", p99, "ms", "33 ms", 33, 1),
        Row(f"key to paint, {what}: worst", max(times), "ms", "100 ms", 100, 1),
    ]


def _open(dagtui: Installed, command: list[str], server: OpenAIServer) -> Terminal:
    """Open the app with a model that is reached through litellm, which is the heavier transport."""
    dagtui.use_model(server, transport="litellm")
    return Terminal(command, cwd=dagtui.workspace, env=dagtui.environment(), size=(160, 48))


def launch(dagtui: Installed, server: OpenAIServer) -> list[Row]:
    def first_echo(command: list[str]) -> float:
        began = time.perf_counter()
        with _open(dagtui, command, server) as terminal:
            _until_written(terminal, _TAKES_KEYS)
            _echo(terminal)
            return (time.perf_counter() - began) * 1000

    pairs = [(first_echo([COMMAND]), first_echo([sys.executable, "-c", EMPTY_APP])) for _ in range(LAUNCHES)]
    ours, empty = map(median, zip(*pairs, strict=True))
    return [Row("launch to first key echoed", ours, "ms", "an empty Textual app", empty, 1.25)]


def _idle_cpu(terminal: Terminal) -> float:
    """Give milliseconds of CPU a second, from Linux's scheduler."""

    def used() -> int:
        threads = Path(f"/proc/{terminal.process.pid}/task").glob("*/schedstat")
        return sum(int(thread.read_text().split()[0]) for thread in threads)

    _wait(terminal, 1)
    before = used()
    _wait(terminal, IDLE_SECONDS)
    return max(0, used() - before) / 1e6 / IDLE_SECONDS


def _megabytes(terminal: Terminal) -> float:
    return (
        int(Path(f"/proc/{terminal.process.pid}/statm").read_text().split()[1])
        * os.sysconf("SC_PAGESIZE")
        / 1e6
    )


def _model(call: Call) -> object:
    def words() -> Iterator[str]:
        while not call.closing.wait(0.02):
            yield "word "

    if call.purpose == "compact":
        return "A summary."
    return Reply(words()) if call.purpose.startswith("step:") else {"steps": [], "answer": "Hello."}


def loading_and_idle(dagtui: Installed, server: OpenAIServer) -> list[Row]:
    with _open(dagtui, [COMMAND], server) as terminal:
        _until_written(terminal, _TAKES_KEYS)
        _echo(terminal)
        calls = len(server.calls)
        terminal.type(ENTER)
        rows = _key_rows("while litellm loads", _type_on(terminal, lambda _: len(server.calls) > calls))
        terminal.see("Achieved")
        if sys.platform != "linux":
            return rows
        ours = _idle_cpu(terminal)
    with _open(dagtui, [sys.executable, "-c", EMPTY_APP], server) as terminal:
        _until_written(terminal, _TAKES_KEYS)
        return [*rows, Row("idle CPU", ours, "ms/s", "an empty Textual app", _idle_cpu(terminal), 1)]


def first_goal(dagtui: Installed, server: OpenAIServer) -> list[Row]:
    with _open(dagtui, [COMMAND], server) as terminal:
        _wait(terminal, 8)
        first = _answered_in(terminal, f"Hello{ENTER}", "Hello.")
        _wait(terminal, 0.5)
        second = _answered_in(terminal, f"{control('n')}Hello{ENTER}", "Hello.")
    return [Row("Enter to a direct reply, for a goal typed in 8 s", first, "ms", "the second goal", second)]


def streaming(dagtui: Installed, server: OpenAIServer) -> list[Row]:
    rng = random.Random(1)
    after = [rng.sample(range(max(0, n - 12), n), 2) if n >= 5 else [] for n in range(200)]
    steps = [step(f"s{n}", *(f"s{other}" for other in others)) for n, others in enumerate(after)]
    dagtui.write("plan.json", json.dumps(plan(*steps)))
    with _open(dagtui, [COMMAND, "--plan", "plan.json"], server) as terminal:
        terminal.until(lambda: sum(purpose.startswith("step:") for purpose in server.purposes) == 5)
        _wait(terminal, 1)
        rows = _key_rows("200 nodes, 5 streaming", _type_on(terminal, lambda times: len(times) == KEYS))
        if sys.platform == "linux":
            rows.append(Row("memory of that run", _megabytes(terminal), "MB", "450 MB", 450, 1))
        began = time.perf_counter()
        terminal.type(control("q"))
        assert terminal.finish() == 0
        return [*rows, Row("quit mid-run", (time.perf_counter() - began) * 1000, "ms", "300 ms", 300, 1)]


def large_answer(dagtui: Installed, shapes: Sequence[str] = tuple(_SHAPES)) -> list[Row]:
    """Type while 2 MB arrive in a few seconds, first as a step's result and then as the answer."""

    def typed_during(text: str) -> list[float]:
        def pieces(call: Call) -> Iterator[str]:
            for start in range(0, len(text), _PIECE):
                call.closing.wait(0.004)
                yield text[start : start + _PIECE]

        def model(call: Call) -> object:
            replies = {"plan": plan(step("a"), step("b")), "analysis": verdict(True), "step:b": "Done."}
            return Reply(pieces(call)) if call.purpose in ("step:a", "answer") else replies[call.purpose]

        with OpenAIServer(model) as server, _open(dagtui, [COMMAND], server) as terminal:
            _wait(terminal, 3)
            terminal.type(f"Report{ENTER}")
            times = _type_on(terminal, lambda _: b"Achieved" in terminal.output)
            assert "answer" in server.purposes
            return times + _type_on(terminal, lambda more: len(more) == 20)

    rows = []
    for shape in shapes:
        opening, unit = _SHAPES[shape]
        times = typed_during(opening + unit * (LARGE_ANSWER // len(unit)))
        rows += _key_rows(f"a 2 MB answer, {shape}", times)[1:]
    return rows


async def _store_conversation(dagtui: Installed, runs: int) -> None:
    """One real run is stored many times over, each under a number of its own."""
    from msgspec.structs import replace

    models = ScriptedModels({"plan": plan(step("a"), step("b"), step("c", "a", "b")), "answer": _ANSWER})
    session = make_session(dagtui.workspace, models, home=dagtui.home)
    await session.start("Explain the code.")
    start, *rest = session.events
    for number in range(1, runs):
        for event in (replace(start, run=f"run{number}"), *rest):
            session.history.record(f"run{number}", event)
    await session.aclose()
    session.history.close()


def long_conversation(folder: Path, server: OpenAIServer) -> list[Row]:
    def open_and_scroll(dagtui: Installed) -> tuple[float, float]:
        began = time.perf_counter()
        with _open(dagtui, [COMMAND, "-c"], server) as terminal:
            _until_written(terminal, b"Findings")
            opened = (time.perf_counter() - began) * 1000
            return opened, median(page_up(terminal) for _ in range(2))

    def page_up(terminal: Terminal) -> float:
        _wait(terminal, 0.3)  # Otherwise the rest of the last frame could pass for the answer to this key.
        return _answered_in(terminal, _PAGE_UP, "Findings")

    def memory_after_a_goal(dagtui: Installed) -> float:
        with _open(dagtui, [COMMAND, "-c", "Hi"], server) as terminal:
            terminal.see("Hello.")
            return _megabytes(terminal)

    stores = {runs: Installed(folder / f"runs{runs}", folder / f"home{runs}") for runs in (500, 50, 5)}
    for runs, dagtui in stores.items():
        asyncio.run(_store_conversation(dagtui, runs))
    turns = [{runs: open_and_scroll(dagtui) for runs, dagtui in stores.items()} for _ in range(LAUNCHES)]
    rows = []
    for index, what in enumerate(("open", "page up")):
        took = {runs: median(turn[runs][index] for turn in turns) for runs in stores}
        name = f"a conversation of 500 runs: {what}"
        rows += [Row(name, took[500], "ms", "one of 50", took[50], 12)]
        rows += [Row(name, took[500], "ms", "one of 5", took[5], 1.1)]
    if sys.platform == "linux":
        long, short = memory_after_a_goal(stores[500]), memory_after_a_goal(stores[50])
        name = "a conversation of 500 runs: memory with litellm"
        rows += [Row(name, long, "MB", "one of 50", short, 12), Row(name, long, "MB", "450 MB", 450, 1)]
    return rows


def measure() -> list[Row]:
    with tempfile.TemporaryDirectory() as name, OpenAIServer(_model) as server:
        folder = Path(name).resolve()
        dagtui = Installed(folder / "workspace", folder / "home")
        rows = [
            row for part in (launch, loading_and_idle, first_goal, streaming) for row in part(dagtui, server)
        ]
        return rows + large_answer(dagtui) + long_conversation(folder, server)
