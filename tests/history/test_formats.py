"""A history of every format that was ever released opens whole. Never change a sample to pass these."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from dagtui import events as ev
from dagtui.events import RunStatus
from dagtui.history.database import MIGRATIONS
from dagtui.history.event_log import LaterEvent
from dagtui.history.export import export
from tests.support.scripted import ScriptedModels, make_session


@pytest.fixture(params=range(1, len(MIGRATIONS) + 1))
def sample(request, folders):
    source = Path(__file__).parent / "formats" / str(request.param)
    folders.data.mkdir()
    with closing(sqlite3.connect(folders.history_file)) as db:
        db.executescript((source / "history.sql").read_text(encoding="utf-8"))
        assert db.execute("PRAGMA user_version").fetchone() == (request.param,)
    return [json.loads(line) for line in (source / "events.jsonl").read_bytes().splitlines()]


def cut_down(read, written):
    """Leave out of what was `read` the fields that were added after it was `written`."""
    match read, written:
        case dict(), dict():
            return {key: cut_down(value, written[key]) for key, value in read.items() if key in written}
        case list(), list():
            return [cut_down(*pair) for pair in zip(read, written, strict=True)]
    return read


def test_every_event_is_read_as_it_was_written(sample, history):
    events = [event for run in reversed(history.search()) for event in history.events(run.run)]
    assert not [event for event in events if isinstance(event, LaterEvent)]
    assert cut_down([json.loads(ev.to_json(event)) for event in events], sample) == sample
    assert history.check().startswith("4 runs in 3 conversations")


def test_it_is_listed_searched_exported_and_deleted(sample, history):
    runs = history.search()[::-1]
    statuses = [RunStatus.ACHIEVED, RunStatus.ACHIEVED, RunStatus.NOT_ACHIEVED, RunStatus.INTERRUPTED]
    assert [run.status for run in runs] == [history.load(run.run).status for run in runs] == statuses
    assert [turn.follow_ups for turn in history.turns(runs[0].conversation)] == [("한국어로도 정리해줘",), ()]
    assert [c.title for c in history.conversations("바구니")] == ["장바구니 반올림"]
    assert history.search("합계 cart.py") == [runs[0]]
    assert history.search("fees") == [runs[3]]
    assert "`cart.py` +1 −1" in export(history.events(runs[0].run), "markdown")
    for format in ("markdown", "plan", "mermaid", "svg"):
        assert "변경 사항 정리" in export(history.events(runs[0].run), format)
    history.delete(runs[0].conversation)
    assert history.search("합계") == []
    assert history.check().startswith("2 runs")


async def test_its_interrupted_run_resumes(sample, history, folders, tmp_path):
    [cut] = history.search("payment")
    session = make_session(tmp_path, ScriptedModels(), home=folders.data)
    finished = await (await session.resume(cut.run))
    await session.aclose()
    session.history.close()
    assert [request.call for request in session.models.requests] == ["step:c", "analysis", "answer"]
    assert finished.status is history.load(cut.run).status is RunStatus.ACHIEVED
