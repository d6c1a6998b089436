"""A history of every format that was ever released opens whole. Never change a sample to pass these."""

import json
from pathlib import Path

import pytest

from dagtui import events as ev
from dagtui.events import RunStatus
from dagtui.history.database import MIGRATIONS
from dagtui.history.event_log import LaterEvent
from dagtui.history.export import export
from tests.history.formats.snapshot import load, without_later_fields
from tests.support.scripted import ScriptedModels, make_session
from tests.support.stored import sql


@pytest.fixture(params=range(1, len(MIGRATIONS) + 1))
def sample(request, folders):
    source = Path(__file__).parent / "formats" / str(request.param)
    folders.data.mkdir()
    load((source / "history.sql").read_text(encoding="utf-8"), folders.history_file)
    assert sql(folders.history_file, "PRAGMA user_version") == [(request.param,)]
    return [json.loads(line) for line in (source / "events.jsonl").read_bytes().splitlines()]


def test_every_event_is_read_as_it_was_written(sample, history):
    events = [event for run in reversed(history.search()) for event in history.events(run.run)]
    assert not [event for event in events if isinstance(event, LaterEvent)]
    assert without_later_fields([json.loads(ev.to_json(event)) for event in events], sample) == sample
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
