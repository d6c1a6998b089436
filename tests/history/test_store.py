import os
import sqlite3
import threading
from contextlib import closing
from pathlib import Path

import pytest

from dagtui import events as ev
from dagtui.errors import DagtuiError, UsageError
from dagtui.events import RunStatus
from dagtui.history import database, event_log
from dagtui.history.store import Turn
from tests.support.stored import WORKSPACE, completed, files_in, finished, record, sql, started, store


def test_reading_an_empty_history_makes_no_file(history, folders):
    assert history.search() == history.conversations() == history.turns("c") == history.events("r") == []
    with pytest.raises(UsageError, match="not in the history"):
        history.load("r")
    assert not folders.data.exists()


def test_an_event_is_committed_without_being_asked_for(history, open_history, monkeypatch):
    committed = threading.Event()
    save = history._writer._save
    monkeypatch.setattr(history._writer, "_save", lambda batch: (save(batch), committed.set()))
    events = record(history, "r", started("r"))
    assert committed.wait(30)
    assert open_history().events("r") == events


def test_recording_does_not_wait_for_the_disk(history, open_history, folders):
    store(history, "first")
    history.flush()
    with closing(sqlite3.connect(folders.history_file)) as other:
        other.execute("BEGIN IMMEDIATE")
        events = store(history, "second")
        assert [run.run for run in open_history().search()] == ["first"]
    history.catch_up()
    assert open_history().events("second") == events
    assert history.faults == []


def test_long_runs_side_by_side_come_back_in_order(history, open_history, folders):
    given = {run: record(history, run, started(run)) for run in "ab"}
    for seq in range(2, 2 * event_log.PACK_EVERY + 50):
        for run in "ab":
            given[run] += record(history, run, ev.AnswerDelta(f"{run}{seq} "), first=seq)
        if seq % 40 == 0:
            history.flush()
    history.flush()
    assert {run: open_history().events(run) for run in "ab"} == given
    assert sql(folders.history_file, "SELECT count(*) FROM events WHERE packed") == [(4,)]


def test_the_file_names_its_format(history, folders):
    store(history, "r")
    assert history.check().startswith("1 run in 1 conversation, ")
    assert sql(folders.history_file, "SELECT * FROM pragma_user_version, pragma_application_id") == [
        (1, 0x44414754)
    ]


def test_an_older_format_is_migrated_whole_or_not_at_all(history, open_history, folders, monkeypatch):
    events = store(history, "r")
    history.close()
    released, addition = database.MIGRATIONS, "ALTER TABLE runs ADD pinned"
    monkeypatch.setattr(database, "MIGRATIONS", (*released, (addition, "DROP TABLE nothing_at_all")))
    with pytest.raises(DagtuiError):
        open_history().search()
    assert sql(folders.history_file, "PRAGMA user_version") == [(len(released),)]
    monkeypatch.setattr(database, "MIGRATIONS", (*released, (addition,)))
    assert open_history().events("r") == events
    assert sql(folders.history_file, "PRAGMA user_version") == [(len(released) + 1,)]


def test_only_the_owner_can_read_it(history, folders):
    usual = os.umask(0)
    try:
        record(history, "r", started("r"))
        history.flush()
    finally:
        os.umask(usual)
    modes = {path.name: path.stat().st_mode & 0o077 for path in [folders.data, *folders.data.rglob("*")]}
    assert {"history.db", "history.db-wal", "history.db-shm"} <= modes.keys()
    assert not any(modes.values()), modes


def test_a_copy_that_others_can_read_is_made_private(history, folders):
    store(history, "r")
    history.close()
    folders.history_file.chmod(0o644)
    store(history, "s")
    history.flush()
    assert {path.stat().st_mode & 0o777 for path in folders.data.glob("history.db*")} == {0o600}


@pytest.fixture
def four_runs(history):
    for time, run in enumerate(["ab12", "ab", "ab34"]):
        store(history, run, time=time)
    store(history, "cd56", time=9, workspace="/elsewhere")
    return history


@pytest.mark.parametrize(
    ("reference", "run"),
    [("ab12", "ab12"), ("ab3", "ab34"), ("ab", "ab"), ("c", "cd56"), (" AB1\n", "ab12"), ("Last", "ab34")],
)
def test_a_run_is_found_by_id_prefix_or_last(four_runs, reference, run):
    assert four_runs.find(reference, Path(WORKSPACE)).run == run


@pytest.mark.parametrize(
    ("reference", "cause"),
    [
        ("a", "Several runs start with 'a', such as ab, ab12, ab34"),
        ("last", "No run has been stored for /new"),
        *((odd, "No stored run") for odd in ["12", "", "%", "c_", "' OR 1 --", "\udc80"]),
    ],
)
def test_a_reference_to_no_one_run_is_bad_usage(four_runs, reference, cause):
    with pytest.raises(UsageError, match=cause):
        four_runs.find(reference, Path("/new"))


def test_a_conversation_keeps_its_turns_in_order(history):
    said = ev.FollowUp('더 "짧게"'), ev.FollowUp("null")
    store(history, "z", "First", *said, answer="One", conversation="c", time=10)
    store(history, "x", "Other", conversation="d", time=20, workspace="/elsewhere")
    record(history, "y", started("y", "Second", "c"), time=30)
    assert history.turns("c") == [
        Turn("z", "First", ('더 "짧게"', "null"), "One", RunStatus.ACHIEVED),
        Turn("y", "Second", (), "", RunStatus.RUNNING),
    ]
    assert [run.run for run in history.runs("c")] == ["z", "y"]
    assert [run.run for run in history.search(limit=2)] == ["y", "x"]
    assert [(c.id, c.title, c.runs) for c in history.conversations()] == [
        ("c", "First", 2),
        ("d", "Other", 1),
    ]
    assert [c.id for c in history.conversations(workspace=Path("/elsewhere"))] == ["d"]


def test_a_resume_replaces_the_outcome(history):
    record(history, "r", started("r"), finished("Stopped", RunStatus.CANCELLED))
    record(history, "r", ev.RunResumed("r"), first=3)
    assert [(t.status, t.answer) for t in history.turns("of-r")] == [(RunStatus.RUNNING, "")]
    record(history, "r", finished("Done"), first=4)
    assert [(t.status, t.answer) for t in history.turns("of-r")] == [(RunStatus.ACHIEVED, "Done")]


def test_a_name_is_one_safe_line_and_an_empty_one_brings_back_the_goal(history):
    store(history, "r", "Fix the\ncart")
    history.rename("of-r", "장바구니\x1b]0;x\x07\n'notes'")
    assert [c.title for c in history.conversations("바구")] == ["장바구니 'notes'"]
    assert [run.run for run in history.search("바구 cart")] == ["r"]
    history.rename("of-r", " ")
    assert [c.title for c in history.conversations()] == ["Fix the cart"]
    assert history.search("바구") == []
    with pytest.raises(UsageError, match="not in the history"):
        history.rename("nobody", "Name")


def test_nuls_and_odd_line_ends_are_kept(history, open_history):
    text = "before\0after\r\n\u2028\x85\x1c😀"
    events = store(history, "r", text, ev.FollowUp(text), completed(text), answer=text)
    history.close()
    again = open_history()
    assert again.events("r") == events
    assert again.turns("of-r") == [Turn("r", text, (text,), text, RunStatus.ACHIEVED)]
    assert [run.goal for run in again.search("after")] == [text]


def test_a_lone_surrogate_costs_only_itself(history):
    name = "caf\udce9"
    store(
        history, "r", f"Read {name}", ev.ToolStarted(1, "a", "1", "t", {name: [name]}), workspace=f"/{name}"
    )
    assert history.find("last", Path(f"/{name}")).goal == "Read caf?"
    assert history.events("r")[1].arguments == {"caf?": ["caf?"]}
    assert len(history.search(name)) == 1
    assert history.faults == []


def indexed_pieces(file):
    with closing(sqlite3.connect(file)) as db:
        db.execute("CREATE VIRTUAL TABLE temp.terms USING fts5vocab(main, pieces, row)")
        return [bytes.fromhex(term) for (term,) in db.execute("SELECT term FROM terms")]


def test_deleting_leaves_no_trace_in_any_file(history, open_history, folders):
    secret = "zqxj비밀jxqz"
    kept = store(history, "kept", "A plain goal")
    store(history, "ended", secret, ev.FollowUp(secret), completed(f"{secret} " * 3000), conversation="c")
    history.rename("c", secret)
    record(history, "cut", started("cut", secret, "c"), completed(secret))
    history.release("cut")
    for conversation in ("c", "of-kept"):
        folders.backups(conversation).mkdir(parents=True)
        (folders.backups(conversation) / "digest").write_text(secret if conversation == "c" else "plain")
    [(index_page,)] = sql(folders.history_file, "SELECT block FROM pieces_data ORDER BY id DESC LIMIT 1")
    traces = [secret.encode(), index_page]
    assert b"zqx" in indexed_pieces(folders.history_file)
    assert all(trace in files_in(folders.data)["history.db-wal"] for trace in traces)

    open_history().delete("c")  # while the first still has the file open

    left = files_in(folders.data)
    assert not [(name, trace) for name, data in left.items() for trace in traces if trace in data]
    assert not any(b"q" in piece for piece in indexed_pieces(folders.history_file))
    assert left["backups/of-kept/digest"] == b"plain"
    assert not folders.backups("c").exists()
    assert sql(folders.history_file, "SELECT count(*) FROM events UNION SELECT count(*) FROM turns") == [(1,)]
    assert history.events("kept") == kept
    assert [run.run for run in history.search("plain")] == [run.run for run in history.search()] == ["kept"]


def test_deleting_says_so_when_a_reader_keeps_the_text_on_disk(history, folders, monkeypatch):
    monkeypatch.setattr(database, "BUSY_SECONDS", 0.01)
    store(history, "r")
    history.flush()
    with closing(sqlite3.connect(folders.history_file)) as reader:
        reader.executescript("BEGIN; SELECT * FROM runs")
        with pytest.raises(DagtuiError, match="deleted, but its text may remain"):
            history.delete("of-r")
    assert history.search() == []
