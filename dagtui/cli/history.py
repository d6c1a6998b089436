"""The commands that read the history: `history` and `export`."""

import sys
import time

import msgspec

from dagtui.cli.console import print_stderr, write_stdout
from dagtui.cli.options import current_folder
from dagtui.figures import counted
from dagtui.session.stored_runs import Format, RunSummary, StoredRuns
from dagtui.settings.folders import Folders
from dagtui.text import one_line

_JSON_FIELDS = ("run", "conversation", "goal", "status", "time")


def list_runs(query: str, limit: int | None, *, json: bool) -> int:
    runs = StoredRuns.at(Folders.locate()).search(query, limit=limit and min(limit, sys.maxsize))
    if json:
        rows = [{name: getattr(run, name) for name in _JSON_FIELDS} for run in runs]
        write_stdout(msgspec.json.encode(rows).decode() + "\n")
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
    history.delete(conversation)
    print_stderr(f"Deleted conversation {conversation}, with its {counted(count, 'run')}.")
    return 0


def export_run(reference: str, format: Format) -> int:
    history = StoredRuns.at(Folders.locate())
    summary = history.find(reference, current_folder())
    write_stdout(history.export(summary.run, summary.status, format))
    return 0
