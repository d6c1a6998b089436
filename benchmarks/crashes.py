"""Runs killed with SIGKILL at seeded random moments, then opened and resumed.

Every model call and command writes its step's id to a file, so what ran is known without asking dagtui.
Most runs are forked from a process that has dagtui imported, and have a scripted model. Every tenth is a
plan of commands, run and resumed by the installed command. Every fourth is killed again as it resumes.
"""

import asyncio
import json
import multiprocessing
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path

from benchmarks.rows import Row
from dagtui import events as ev
from dagtui.history.store import History
from dagtui.models.protocol import Request
from dagtui.plan.files import load_plan
from dagtui.settings.folders import Folders
from tests.support.scripted import ScriptedModels, make_session, plan, step, tool, verdict

RUNS = 200
LONGEST_DELAY = 0.004
FORKS = multiprocessing.get_context("forkserver")
FAULTS = {
    "unfinished": "killed runs that did not open, resume and achieve their goal",
    "paid twice": "steps stored as completed that were called again",
    "turn twice": "stored model turns that were asked for again",
    "silent repeat": "commands repeated with no warning",
    "unrecorded": "commands that ran before the run was stored",
}


def _command(name: str) -> str:
    return f'echo command:{name} >> "$CALLS"'


def _graph(chance: random.Random) -> dict[str, list[str]]:
    names = [f"s{number}" for number in range(5)]
    return {name: [n for n in names[:at] if chance.random() < 0.4] for at, name in enumerate(names)}


def _models(graph: dict[str, list[str]], calls: Path) -> ScriptedModels:
    """Two rounds: the graph, and then one more step. Each step runs two commands, a turn each.

    As a real model might, it asks again for a command that was cut off.
    """

    def work(request: Request) -> object:
        name = request.call.removeprefix("step:")
        turn = sum(message.role == "assistant" for message in request.messages)
        with calls.open("a") as file:
            file.write(f"model:{name}\nturn:{name}/{turn}\n")
        results = [message for message in request.messages if message.answers]
        done = sum(
            result.answers.name == "run_command" and "exit code 0" in result.text for result in results
        )
        if done < 2:
            return tool("list_files"), tool("run_command", command=_command(f"{name}/{done}"))
        return f"Result of {name}. " * 30

    def said(request: Request) -> str:
        return request.messages[-1].text

    first, second = plan(*(step(name, *after) for name, after in graph.items())), plan(step("last", "s4"))
    return ScriptedModels(
        {
            "plan": lambda request: second if "Result of" in said(request) else first,
            "analysis": lambda request: verdict("Result of last" in said(request), 0.5),
            "step:*": work,
        }
    )


def _in_fork(
    folder: Path, graph: dict[str, list[str]] | None, run: str | None, calls: Path, pipe: Connection
) -> None:
    async def attempt() -> None:
        settings = {
            "tools.permissions": "auto",
            "tools.allow": [f"write_file:{calls}"],
            "run.max_concurrency": 2,
        }
        session = make_session(folder, _models(graph or {}, calls), home=folder / "home", settings=settings)
        session.listen(lambda _: pipe.send(None))
        written = None if graph else load_plan(folder / "plan.json")
        await (await session.resume(run) if run else session.start("Do the work", plan=written))
        await session.aclose()

    os.environ["CALLS"] = str(calls)
    asyncio.run(attempt())


def _forked(
    folder: Path,
    graph: dict[str, list[str]] | None,
    run: str | None,
    calls: Path,
    moment: tuple[int, float] | None,
) -> None:
    """Make one attempt. A `moment` is a number of events, and the seconds after them, at which to kill it."""
    heard, told = FORKS.Pipe(duplex=False)
    child = FORKS.Process(target=_in_fork, args=(folder, graph, run, calls, told))
    child.start()
    told.close()
    if moment:
        _kill_at(moment, heard.recv, child.kill)
    child.join()


def _installed(folder: Path, run: str | None, calls: Path, moment: tuple[int, float] | None) -> None:
    arguments = ["resume", run] if run else ["run", "--plan", "plan.json"]
    with subprocess.Popen(
        [Path(sys.executable).with_name("dagtui"), *arguments, "--json", "--max-concurrency", "2"],
        cwd=folder,
        env={"PATH": os.environ["PATH"], "DAGTUI_HOME": str(folder / "home"), "CALLS": str(calls)},
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    ) as child:
        if moment:
            _kill_at(moment, child.stdout.readline, child.kill)
        child.communicate()


def _kill_at(moment: tuple[int, float], next_event: Callable[[], object], kill: Callable[[], None]) -> None:
    events, delay = moment
    try:
        for _ in range(events):
            next_event()
    except EOFError:
        return
    time.sleep(delay)
    kill()


def _stored_turns(events: list[ev.Event]) -> set[str]:
    replies = Counter(
        e.step for e in events if isinstance(e, ev.MessageAdded) and e.message.role == "assistant"
    )
    return {f"turn:{name}/{turn}" for name, count in replies.items() for turn in range(count)}


def trial(seed: int, folder: Path) -> Counter[str]:
    """Kill one run and see it to its end. Gives its faults, and whether it was `interrupted`."""
    chance = random.Random(seed)
    graph = _graph(chance)
    steps = [{"id": name, "run": _command(name), "dependencies": after} for name, after in graph.items()]
    (folder / "plan.json").write_text(json.dumps({"steps": steps}))
    scripted = seed % 10 > 2
    attempt = (
        partial(_forked, folder, graph if scripted else None) if seed % 10 else partial(_installed, folder)
    )
    history = History(Folders.at(folder / "home"))
    most_events = [170 if scripted else 30, *[30 if scripted else 12] * (seed % 4 == 0)]
    moments = [(chance.randint(1, most), chance.uniform(0, LONGEST_DELAY)) for most in most_events]

    found, called, done, run = Counter[str](), Counter[str](), set[str](), None
    turns = set[str]()
    for number, moment in enumerate([*moments, None]):
        # The log is outside the workspace, so that steps in private copies all write to the same one.
        (calls := folder.with_name(f"{folder.name}-calls-{number}")).touch()
        attempt(run, calls, moment)
        names = calls.read_text().split()
        called.update(names)
        found["paid twice"] += len(done & {name.partition(":")[2] for name in names})
        found["turn twice"] += len(turns & set(names))
        history.check()
        if not history.search():
            return Counter({"not begun": 1, "unrecorded": sum(name.startswith("command") for name in names)})
        state = history.load(run := history.find("last", folder).run)
        done |= {s.id for r in state.rounds for s in r.all_steps() if s.status is ev.StepStatus.COMPLETED}
        turns = _stored_turns(history.events(run))
        if state.status is not ev.RunStatus.INTERRUPTED:
            break
        steps = state.last_round.all_steps() if state.last_round else ()
        found["mid-step"] |= any(step.error == "Interrupted" and step.progress.turns > 0 for step in steps)
        found["interrupted"] = 1
        found["kills"] += 1

    whole = [event.seq for event in history.events(run)] == list(range(1, state.seq + 1))
    found["unfinished"] = not (whole and state.status is ev.RunStatus.ACHIEVED and done >= graph.keys())
    warnings = [warning.message for warning in state.warnings if warning.code == "COMMAND_REPEATED"]
    for name in [each.removeprefix("command:") for each in called if each.startswith("command:")]:
        warned = sum(_command(name) in message for message in warnings)
        found["silent repeat"] += max(0, called[f"command:{name}"] - 1 - warned)
    return found


def tally(runs: int) -> Counter[str]:
    """Go on until so many runs were killed in the middle of an agent's step. Other kills are checked too."""
    FORKS.set_forkserver_preload([__name__, "dagtui.engine.run", "networkx"])
    total = Counter[str]()
    while total["mid-step"] < runs and total["tried"] < 5 * runs:
        with tempfile.TemporaryDirectory() as folder:
            (workspace := Path(folder, "work").resolve()).mkdir()
            found = trial(total["tried"], workspace)
        if faults := [fault for fault in FAULTS if found[fault]]:
            print(f"seed {total['tried']}: {', '.join(faults)}", file=sys.stderr)
        total.update(found, tried=1)
    return total


def measure() -> list[Row]:
    total = tally(RUNS)
    return [
        Row("runs that kill -9 interrupted", total["interrupted"], "runs", "runs tried", total["tried"]),
        Row(
            "of those, in the middle of an agent's step",
            total["mid-step"],
            "runs",
            "all",
            total["interrupted"],
        ),
        *(Row(what, total[key], "times", "kills", total["kills"], 0) for key, what in FAULTS.items()),
    ]
