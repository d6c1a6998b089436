"""`dagtui run` and `dagtui resume`."""

import asyncio
import sys
import threading
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from dagtui.cli.console import say, tell, warn
from dagtui.cli.goal import Work, read_work
from dagtui.cli.headless import ready_models, settings_of, until_signal, without_review
from dagtui.cli.options import Invocation
from dagtui.cli.progress import Progress
from dagtui.commands import Steer
from dagtui.engine.reruns import can_resume
from dagtui.errors import DagtuiError, UsageError
from dagtui.events import RunFinished, RunStatus, to_json
from dagtui.history.store import History
from dagtui.plan.model import Plan
from dagtui.session.opening import Wired
from dagtui.session.session import Session
from dagtui.settings.record import recorded_models
from dagtui.text import one_line

Begin = Callable[[], Awaitable[asyncio.Task[RunFinished]]]


def run_goal(
    invocation: Invocation,
    words: Sequence[str],
    plan_file: Path | None,
    *,
    continuing: bool,
    json: bool,
    steer: bool,
) -> int:
    if steer and list(words) == ["-"]:
        raise UsageError(
            "stdin cannot hold both the goal and its follow-ups.", "Give the goal as an argument."
        )
    invocation = without_review(invocation)
    settings = settings_of(invocation)
    work = read_work(words, plan_file, settings)
    wired = Wired(invocation.workspace, invocation.folders, settings, invocation.overrides)

    async def begin() -> asyncio.Task[RunFinished]:
        if continuing:
            await continue_conversation(wired)
        return wired.session.start(work.goal, plan=work.plan)

    return _follow(wired, work, begin, json=json, steer=steer)


async def continue_conversation(wired: Wired) -> None:
    if conversation := wired.latest_conversation():
        await wired.session.open(conversation)
    else:
        warn("This folder has no conversation to continue, so a new one begins.")


def resume_run(invocation: Invocation, reference: str, *, json: bool, steer: bool) -> int:
    history = History(invocation.folders)
    summary = history.find(reference, invocation.workspace)
    state = history.load(summary.run)
    if not can_resume(state):
        tell(f"Run {state.id} has finished, and has no step left to run.")
        say(to_json(history.events(state.id)[-1]) + "\n" if json else state.answer.rstrip("\n") + "\n")
        return 0 if state.status is RunStatus.ACHIEVED else 1
    workspace = Path(summary.workspace)
    if not workspace.is_dir():
        raise UsageError(f"Run {state.id} worked in {workspace}, which is gone.", "Put that folder back.")
    if workspace != invocation.workspace:
        tell(f"Working in {workspace}, the run's own folder.", "dim")
    invocation = replace(without_review(invocation), workspace=workspace)
    settings = settings_of(invocation, recorded_models((state.resumed or state.start).settings))
    wired = Wired(workspace, invocation.folders, settings, invocation.overrides)

    async def begin() -> asyncio.Task[RunFinished]:
        await wired.session.open(summary.conversation)
        return await wired.session.resume(state.id)

    start = state.start
    work = Work(
        start.goal,
        Plan(steps=start.steps, goal=start.goal if start.judged else None) if start.from_file else None,
    )
    return _follow(wired, work, begin, json=json, steer=steer)


def _follow(wired: Wired, work: Work, begin: Begin, *, json: bool, steer: bool) -> int:
    session = wired.session

    async def main() -> int:
        # With no model the run is still begun: it fails at once, and keeps the goal for `dagtui resume`.
        no_model = (
            await ready_models(wired.models) if work.needs_model or (work.plan and work.plan.goal) else None
        )
        session.listen(Progress(session, json=json).hear)
        task = await begin()
        if steer:
            _steer_from_stdin(session)
        finished = await asyncio.shield(task)
        if finished.status is RunStatus.ACHIEVED:
            return 0
        return 2 if (no_model and work.needs_model) or isinstance(session.fault, UsageError) else 1

    return until_signal(main, wired.aclose)


def _steer_from_stdin(session: Session) -> None:
    loop = asyncio.get_running_loop()

    def send(line: str) -> None:
        try:
            session.send(Steer(line))
        except DagtuiError as error:
            warn(f"The follow-up {one_line(line, 80)!r} was not sent. {error.cause}")

    def read() -> None:
        stdin = open(sys.stdin.fileno(), encoding="utf-8-sig", errors="replace", closefd=False)  # noqa: SIM115
        with suppress(OSError, RuntimeError):  # The terminal went away, or the loop has closed.
            for line in filter(None, map(str.strip, stdin)):
                loop.call_soon_threadsafe(send, line)

    threading.Thread(target=read, name="steer", daemon=True).start()
