"""The commands that open the app: `dagtui`, `replay` and `demo`."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from dagtui.cli.invocation import Invocation
from dagtui.cli.log import start_log
from dagtui.errors import UsageError
from dagtui.events import Event
from dagtui.session.opening import create_session


def open_app(
    invocation: Invocation,
    words: Sequence[str],
    plan_file: Path | None,
    options: Mapping[str, Any],
    *,
    continuing: bool,
) -> int:
    if list(words) == ["-"]:
        raise UsageError("The app reads keys from stdin, and not a goal.", "Use `dagtui run -`.")
    sources = invocation.sources
    settings = sources.load()
    work = None
    if words or plan_file:
        from dagtui.cli.goal import read_work

        work = read_work(words, plan_file, sources, settings)
    if any(options.values()):
        from dagtui.session.run_options import check_options

        check_options(work.plan if work else None, options, ask=True)
    _require_terminal('Use `dagtui run "GOAL"` in a script or a pipe.')
    start_log(sources.folders)
    session = create_session(sources, settings, interactive=True)
    if continuing and (conversation := session.stored.latest_conversation(session.workspace)):
        session.conversation = conversation
    from dagtui.ui.launch import run_app

    return run_app(
        session, goal=work.goal if work else None, plan=work.plan if work else None, options=options
    )


def replay_run(reference: str) -> int:
    from dagtui.session.stored_runs import StoredRuns

    here = Invocation()
    stored = StoredRuns.at(here.folders)
    run = stored.find(reference, here.workspace).run
    return _replay(here, stored.events(run), f"Replay of run {run}")


def replay_demo() -> int:
    from dagtui.session.demo import DEMO_LABEL, demo_events, demo_waits

    events = demo_events()
    return _replay(Invocation(), events, DEMO_LABEL, demo_waits(events))


def _replay(here: Invocation, events: Sequence[Event], label: str, waits: Sequence[float] = ()) -> int:
    settings = here.sources.load()
    _require_terminal("`dagtui export RUN` prints a run instead.")
    start_log(here.folders)
    from dagtui.ui.launch import run_replay

    return run_replay(events, settings, here.folders, label=label, waits=waits)


def _require_terminal(cure: str) -> None:
    """Raise unless there is a terminal on stdin, where Textual reads, and on stderr, where it draws."""
    if not (sys.stdin.isatty() and sys.stderr.isatty()):
        raise UsageError("The app needs a terminal.", cure)
