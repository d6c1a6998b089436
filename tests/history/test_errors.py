import os
import sqlite3
import tempfile
import threading
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from dagtui import events as ev
from dagtui.errors import DagtuiError
from dagtui.history import database
from dagtui.settings.folders import Folders
from tests.support.stored import SPOILS, completed, files_in, finished, record, sql, started, store

NOBODY = 65534


def causes(history):
    history.flush()
    return [fault.cause for fault in history.faults]


@pytest.mark.parametrize("kind", SPOILS)
def test_a_file_that_is_not_understood_is_named_and_left_as_it_is(history, folders, kind):
    spoil, words = SPOILS[kind]
    store(history, "old")
    history.close()
    spoil(folders.history_file)
    before = files_in(folders.data)

    events = store(history, "new")
    [cause] = causes(history)
    assert words in cause
    assert str(folders.history_file) in cause
    assert history.events("new") == events
    uses = [
        history.search,
        history.check,
        lambda: history.delete("of-old"),
        lambda: history.rename("of-old", ""),
    ]
    for use in uses:
        with pytest.raises(DagtuiError, match=words):
            use()
    history.close()
    assert files_in(folders.data) == before


def test_the_log_of_a_newer_dagtui_that_died_is_left_too(history, open_history, folders, tmp_path):
    store(history, "old")
    history.flush()
    sql(folders.history_file, "PRAGMA user_version = 999")
    copy = Folders.at(tmp_path / "copy")
    copy.data.mkdir()
    before = {name: data for name, data in files_in(folders.data).items() if name.endswith(("db", "wal"))}
    for name, data in before.items():
        (copy.data / name).write_bytes(data)
    older = open_history(copy)
    store(older, "new")
    older.close()
    assert "newer dagtui" in causes(older)[0]
    assert len(before) == 2
    assert before.items() <= files_in(copy.data).items()


def test_a_newer_dagtui_that_migrates_in_mid_run_is_not_written_over(history, folders):
    record(history, "r", started("r"))
    history.flush()
    sql(folders.history_file, "PRAGMA user_version = 999")
    record(history, "r", finished(), first=2)
    assert "newer dagtui" in causes(history)[0]
    assert sql(folders.history_file, "SELECT status FROM runs") == [("running",)]


def test_moving_a_damaged_file_away_saves_the_runs_so_far(history, open_history, folders):
    folders.data.mkdir()
    folders.history_file.write_bytes(b"x" * 5000)
    events = record(history, "r", started("r"))
    assert len(causes(history)) == 1
    events += record(history, "r", finished(), first=2)
    assert len(causes(history)) == 1
    store(history, "next")
    history.close()
    assert len(causes(history)) == 2, "each run is warned once"
    folders.history_file.rename(folders.data / "damaged.db")
    history.close()
    store(history, "last")
    history.flush()
    assert open_history().events("r") == events


@pytest.mark.parametrize(
    ("packed", "lines"),
    [(1, b"not zlib"), (0, b'{"type": "run_sta'), (0, b'{"type": "run_started"}'), (0, b"{}")],
)
def test_a_damaged_run_is_named_and_the_others_open(history, folders, packed, lines):
    store(history, "bad")
    events = store(history, "good")
    history.flush()
    sql(folders.history_file, "UPDATE events SET packed = ?, lines = ? WHERE run = 1", packed, lines)
    with pytest.raises(DagtuiError, match="damaged"):
        history.load("bad")
    assert history.events("good") == events


def test_the_check_finds_damage_that_a_listing_does_not_reach(history, folders):
    store(history, "r")
    history.close()
    [(page,)] = sql(folders.history_file, "SELECT rootpage FROM sqlite_master WHERE name = 'events'")
    with folders.history_file.open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"\xff" * 4096)
    assert len(history.search()) == 1
    with pytest.raises(DagtuiError, match="is damaged"):
        history.check()


def test_a_full_disk_is_named_and_nothing_is_lost_once_there_is_room(history, open_history, monkeypatch):
    store(history, "old")
    history.close()
    connect = database._connect

    def with_no_room(path, options):
        db = connect(path, options)
        db.execute("PRAGMA max_page_count = 1")  # SQLite raises this to the present size
        return db

    with monkeypatch.context() as patch:
        patch.setattr(database, "_connect", with_no_room)
        events = record(history, "r", started("r"))
        history.flush()
        events += record(history, "r", completed("long " * 10_000), ev.AnswerDelta("short"), first=2)
        [cause] = causes(history)
        assert "is full" in cause
        assert open_history().events("r") == events[:1], "a stored run may lag, but has no gap"
        assert history.events("r") == events
        assert len(history.search()) == 2
    events += record(history, "r", finished(), first=4)
    assert causes(history) == [cause]
    assert open_history().events("r") == events


@contextmanager
def folder_of_an_ordinary_user():
    """No permission stops root."""
    me = os.geteuid()
    os.seteuid(me or NOBODY)
    try:
        with tempfile.TemporaryDirectory(dir="/tmp") as folder:
            yield Path(folder)
    finally:
        os.seteuid(me)


@pytest.mark.parametrize("read_only", ["the folder above", "the folder", "the file"])
def test_a_read_only_history_is_named_and_can_still_be_read(open_history, read_only):
    with folder_of_an_ordinary_user() as above:
        folders = Folders.at(above / "home")
        history = open_history(folders)
        old = [] if read_only == "the folder above" else store(history, "old")
        history.close()
        before = files_in(above)
        place = {"the folder above": above, "the folder": folders.data, "the file": folders.history_file}
        place[read_only].chmod(0o500)

        store(history, "new")
        [cause] = causes(history)
        assert "read-only" in cause
        assert history.events("old") == old
        with pytest.raises(DagtuiError, match="read-only"):
            history.check()
        history.close()
        assert before.items() <= files_in(above).items()

        place[read_only].chmod(0o700)
        store(history, "later")
        history.close()
        assert {"new", "later"} <= {run.run for run in history.search()}


def test_the_empty_log_that_a_full_disk_leaves_does_not_stop_reading(open_history):
    with folder_of_an_ordinary_user() as home:
        history = open_history(Folders.at(home))
        events = store(history, "r")
        history.close()
        (home / "history.db-wal").touch()
        home.chmod(0o500)  # as on a full disk, the log's index cannot be made
        assert history.events("r") == events


def test_a_history_that_stays_locked_is_named_and_not_waited_for_again(history, folders, monkeypatch):
    monkeypatch.setattr(database, "BUSY_SECONDS", 0.01)
    store(history, "old")
    history.flush()
    with closing(sqlite3.connect(folders.history_file)) as other:
        other.execute("BEGIN IMMEDIATE")
        store(history, "new")
        assert "locked by another program" in causes(history)[0]
        with monkeypatch.context() as patch:
            patch.setattr(history._writer, "flush", lambda: pytest.fail("waited for the lock"))
            history.catch_up()
            assert len(history.search()) == 1
    history.flush()
    assert len(history.search()) == 2


def test_waiting_for_another_dagtui_is_no_fault(history, folders, monkeypatch):
    monkeypatch.setattr(database, "BUSY_SECONDS", 0.01)
    store(history, "old")
    history.flush()
    refusals, is_announced = threading.Semaphore(0), database._is_announced
    monkeypatch.setattr(database, "_is_announced", lambda path: (refusals.release(), is_announced(path))[1])
    path = folders.history_file
    with closing(database.open_to_write(path)) as other, database.transaction(other, path):
        store(history, "new")
        assert refusals.acquire(timeout=20) and refusals.acquire(timeout=20)
    history.flush()
    assert history.faults == [] and len(history.search()) == 2


def test_a_history_removed_in_mid_run_is_not_written_to_in_vain(history, open_history, folders):
    record(history, "r", started("r"))
    history.flush()
    folders.history_file.unlink()
    record(history, "r", finished(), first=2)
    assert causes(history) == ["Run r is no longer in the history."]
    events = store(history, "next")
    history.flush()
    assert open_history().events("next") == events
