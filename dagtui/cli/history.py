"""The commands that read the history: `history` and `export`."""

import sys
import time
from contextlib import suppress

import msgspec

from dagtui.cli.console import print_stderr, write_stdout
from dagtui.cli.invocation import current_folder
from dagtui.errors import DagtuiError
from dagtui.figures import counted, megabytes
from dagtui.session.stored_runs import Format, RunSummary, StoredRuns
from dagtui.settings.folders import Folders
from dagtui.text import one_line

_SECONDS_IN_A_DAY = 86_400
_JSON_FIELDS = ("run", "conversation", "goal", "status", "time")


def list_runs(query: str, limit: int | None, *, json: bool) -> int:
    runs = StoredRuns.at(Folders.locate()).search(query, limit=limit and min(limit, sys.maxsize))
    if json:
        rows = [{name: getattr(run, name) for name in _JSON_FIELDS} for run in runs]
        write_stdout(msgspec.json.encode(rows).decode() + "\n", quoted=True)
    elif runs:
        write_stdout("".join(map(_row, runs)))
    else:
        print_stderr(f"No run holds {query!r}." if query else "No run is stored yet.")
    return 0


def _row(run: RunSummary) -> str:
    when = time.strftime("%Y-%m-%d %H:%M", time.localtime(run.time))
    return f"{run.run}  {when}  {run.status:<12}  {one_line(run.goal, 100)}\n"


def delete_conversation(reference: str) -> int:
    history = StoredRuns.at(Folders.locate())
    conversation = history.find(reference, current_folder()).conversation
    count = len(history.runs(conversation))
    held = _held_changes(history, conversation)
    history.delete(conversation)
    for line in held:
        print_stderr(line)
    print_stderr(f"Deleted conversation {conversation}, with its {counted(count, 'run')}.")
    return 0


def prune_history(days: int) -> int:
    history = StoredRuns.at(Folders.locate())

    def announce(conversation: str) -> None:
        for line in _held_changes(history, conversation):
            print_stderr(line)

    size = sum(history.sizes().values())
    deleted = history.prune(time.time() - days * _SECONDS_IN_A_DAY, announce)
    left = sum(history.sizes().values())
    print_stderr(
        f"Deleted {counted(deleted, 'conversation')} idle for {counted(days, 'day')} or more. "
        f"Freed {megabytes(max(size - left, 0))}, and {megabytes(left)} is still stored."
    )
    return 0


def _held_changes(history: StoredRuns, conversation: str) -> list[str]:
    """Name the changes that never landed, since they exist nowhere else."""
    lines = []
    for summary in history.runs(conversation):
        with suppress(DagtuiError):  # A run that cannot be read can still be deleted.
            lines += [
                f"Deleting the held changes of step {held.step} in run {summary.run}, "
                f"to {counted(held.files, 'file')}: {one_line(', '.join(held.paths))}"
                for held in history.load(summary.run).held
            ]
    return lines


def export_run(reference: str, format: Format) -> int:
    history = StoredRuns.at(Folders.locate())
    summary = history.find(reference, current_folder())
    write_stdout(history.export(summary.run, summary.status, format), quoted=format in ("json", "plan"))
    return 0
