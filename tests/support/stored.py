"""Runs written straight into a history, and ways to spoil its file."""

import sqlite3
from contextlib import closing

from msgspec import structs

from dagtui import events as ev

WORKSPACE = "/home/demo/shop"


def started(run, goal="A goal", conversation=None, workspace=WORKSPACE):
    return ev.RunStarted(run, conversation or f"of-{run}", goal, workspace)


def completed(result, step="a"):
    return ev.StepCompleted(1, step, ev.StepStatus.COMPLETED, result)


def finished(answer="An answer", status=ev.RunStatus.ACHIEVED):
    return ev.RunFinished(status, answer, 1, ev.Usage(), ())


def numbered(events, first=1, time=1000.0):
    return [structs.replace(event, seq=seq, time=time + seq) for seq, event in enumerate(events, first)]


def record(history, run, *events, first=1, time=1000.0):
    """Number and record the events, and give them."""
    events = numbered(events, first, time)
    for event in events:
        history.record(run, event)
    return events


def store(history, run, goal="A goal", *middle, answer="An answer", time=1000.0, **where):
    """Record a whole run."""
    return record(history, run, started(run, goal, **where), *middle, finished(answer), time=time)


def sql(file, statement, *parameters):
    with closing(sqlite3.connect(file)) as db, db:
        return db.execute(statement, parameters).fetchall()


def files_in(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def _another_programs(file):
    file.unlink()
    sql(file, "CREATE TABLE recipes (name)")


# How to spoil a closed history, and the words that must name the fault.
SPOILS = {
    "not a database": (lambda file: file.write_bytes(b"Dear diary, " * 500), "is damaged"),
    "cut short": (lambda file: file.write_bytes(file.read_bytes()[:10_000]), "is damaged"),
    "newer": (lambda file: sql(file, "PRAGMA user_version = 999"), "written by a newer dagtui"),
    "another program's": (_another_programs, "is not a dagtui history"),
}
