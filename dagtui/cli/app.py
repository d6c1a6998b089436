"""The commands that open the app: `dagtui`, `replay` and `demo`."""

import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from dagtui.cli.goal import read_work
from dagtui.cli.log import start_log
from dagtui.cli.options import Invocation
from dagtui.errors import UsageError
from dagtui.events import Event, from_json
from dagtui.history.store import History
from dagtui.session.opening import Wired
from dagtui.settings.load import load_settings


def open_app(
    invocation: Invocation, words: Sequence[str], plan_file: Path | None, *, continuing: bool
) -> int:
    workspace, folders, overrides = invocation.workspace, invocation.folders, invocation.overrides
    if list(words) == ["-"]:
        raise UsageError("The app reads keys from stdin, and not a goal.", "Use `dagtui run -`.")
    reload_settings = partial(load_settings, workspace, folders, overrides, trust=invocation.trust)
    settings = reload_settings()
    work = read_work(words, plan_file, settings) if words or plan_file else None
    _require_terminal('Use `dagtui run "GOAL"` in a script or a pipe.')
    start_log(folders)
    wired = Wired(workspace, folders, settings, overrides, interactive=True)
    if continuing and (conversation := wired.latest_conversation()):
        wired.session.conversation = conversation
    from dagtui.ui.launch import run_app

    try:
        return run_app(
            wired.session,
            folders,
            reload_settings=reload_settings,
            goal=work.goal if work else None,
            plan=work.plan if work else None,
            trusted=invocation.trust,
        )
    finally:
        wired.history.close()


def replay_run(reference: str) -> int:
    here = Invocation()
    history = History(here.folders)
    run = history.find(reference, here.workspace).run
    return _replay(here, history.events(run), f"Replay of run {run}")


def replay_demo() -> int:
    return _replay(Invocation(), demo_events(), "Recording of a real run")


def demo_events() -> list[Event]:
    return [from_json(line) for line in Path(__file__).with_name("demo.jsonl").read_bytes().splitlines()]


def _replay(here: Invocation, events: Sequence[Event], label: str) -> int:
    settings = load_settings(here.workspace, here.folders)
    _require_terminal("`dagtui export RUN` prints a run instead.")
    start_log(here.folders)
    from dagtui.ui.launch import run_replay

    return run_replay(events, settings, here.folders, label=label)


def _require_terminal(cure: str) -> None:
    """Textual reads stdin and draws on stderr."""
    if not (sys.stdin.isatty() and sys.stderr.isatty()):
        raise UsageError("The app needs a terminal.", cure)
