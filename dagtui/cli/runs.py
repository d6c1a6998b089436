"""`dagtui run` and `dagtui resume`."""

import asyncio
import sys
import threading
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from dagtui.cli.attachments import read_attachments, warn_if_stdin_has_data
from dagtui.cli.console import print_stderr, warn, write_stdout
from dagtui.cli.goal import read_work
from dagtui.cli.headless import (
    continue_conversation,
    headless_session,
    ready_models,
    until_signal,
    without_review,
)
from dagtui.cli.invocation import Invocation
from dagtui.cli.progress import Progress
from dagtui.commands import ResumeRun, StartRun, Steer
from dagtui.errors import DagtuiError, UsageError
from dagtui.events import Event, RunFinished, RunStatus, to_json
from dagtui.plan.model import Plan
from dagtui.session.goals import needs_model, steps_need_model, written_plan
from dagtui.session.run_options import answer_schema, check_options
from dagtui.session.session import Session
from dagtui.session.stored_runs import StoredRuns, can_resume
from dagtui.text import one_line


def run_goal(
    invocation: Invocation,
    words: Sequence[str],
    plan_file: Path | None,
    options: Mapping[str, Any],
    *,
    continuing: bool,
    json: bool,
    steer: bool,
    attach: Sequence[str] = (),
) -> int:
    uses = {"the goal": list(words) == ["-"], "the attachment": "-" in attach, "its follow-ups": steer}
    if len(on_stdin := [what for what, used in uses.items() if used]) > 1:
        cure = "Give the goal as an argument." if uses["the goal"] else "Attach a file by its path."
        raise UsageError(f"stdin cannot hold both {on_stdin[0]} and {on_stdin[1]}.", cure)
    session = headless_session(without_review(invocation))
    work = read_work(words, plan_file, session.sources, session.settings)
    check_options(work.plan, options)
    options = {**options, "schema": answer_schema(options["schema"], Path())}
    attachments = read_attachments(invocation.workspace, attach)
    if attachments and not (needs_model(work.plan) or options["schema"] or steer):
        raise UsageError(
            "Only models read attachments, and this plan has nothing but commands.",
            "Give a command the file's path with --input, or leave out --attach.",
        )
    if not on_stdin:
        warn_if_stdin_has_data(session)

    async def begin() -> None:
        if continuing:
            await continue_conversation(session)
        await session.submit(StartRun(work.goal, attachments, work.plan, **options))

    return _follow(invocation, session, work.plan, begin, json=json, steer=steer)


def resume_run(
    invocation: Invocation, reference: str, options: Mapping[str, Any], *, json: bool, steer: bool
) -> int:
    stored = StoredRuns.at(invocation.folders)
    summary = stored.find(reference, invocation.workspace)
    state = stored.load(summary.run)
    if not can_resume(state):
        print_stderr(f"Run {state.id} has finished, and has no step left to run.")
        if json:
            end = next(event for event in reversed(stored.events(state.id)) if isinstance(event, RunFinished))
            write_stdout(to_json(end) + "\n", quoted=True)
        else:
            write_stdout(state.answer.rstrip("\n") + "\n")
        return 0 if state.status is RunStatus.ACHIEVED else 1
    workspace = Path(summary.workspace)
    if not workspace.is_dir():
        raise UsageError(f"Run {state.id} worked in {workspace}, which is gone.", "Put that folder back.")
    if workspace != invocation.workspace:
        print_stderr(f"Working in {workspace}, the run's own folder.", "dim")
    session = headless_session(replace(without_review(invocation), workspace=workspace), state)

    async def begin() -> None:
        await session.open(summary.conversation)
        await session.submit(ResumeRun(state.id, **options))

    return _follow(invocation, session, written_plan(state), begin, json=json, steer=steer)


def _follow(
    invocation: Invocation,
    session: Session,
    plan: Plan | None,
    begin: Callable[[], Awaitable[None]],
    *,
    json: bool,
    steer: bool,
) -> int:
    """Begin a run, print its progress until it ends, and give the exit status."""
    ended = asyncio.Event()

    def notice_end(event: Event) -> None:
        if isinstance(event, RunFinished):
            ended.set()

    async def main() -> int:
        # With no model the run is still begun: it fails at once, and keeps the goal for `dagtui resume`.
        no_model = await ready_models(session) if needs_model(plan) else None
        session.listen(Progress(session, json=json, resume_options=invocation.permitting_options).on_event)
        session.listen(notice_end)
        await begin()
        if steer:
            _steer_from_stdin(session)
        await ended.wait()
        if session.run and session.run.status is RunStatus.ACHIEVED:
            return 0
        return 2 if (no_model and steps_need_model(plan)) or isinstance(session.fault, UsageError) else 1

    return until_signal(main, session.aclose)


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
