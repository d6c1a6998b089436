"""The history under the real engine."""

import asyncio
import json
import zlib
from typing import get_args

import pytest

from dagtui import events as ev
from dagtui.commands import Cancel
from dagtui.events import RunStatus
from dagtui.history.export import Format, export
from tests.support.scripted import Gate, ScriptedModels, make_session, plan, step, tool
from tests.support.stored import SPOILS, files_in, sql, store

TWO_STEPS = plan(step("a"), step("b", "a"))


@pytest.fixture
async def new_session(tmp_path, folders):
    sessions = []
    (tmp_path / "shop").mkdir()

    def new(script=None, **settings):
        models = ScriptedModels({"plan": TWO_STEPS} | (script or {}))
        sessions.append(make_session(tmp_path / "shop", models, home=folders.data, settings=settings))
        return sessions[-1]

    yield new
    for session in sessions:
        await session.aclose()
        session.history.close()


async def test_the_stored_run_is_the_live_one(new_session, history):
    session = new_session()
    await session.start("Go")
    await session.aclose()
    assert history.events(session.run.id) == session.events
    assert history.load(session.run.id) == session.run


@pytest.mark.parametrize("kind", SPOILS)
async def test_a_run_that_cannot_be_saved_goes_on_and_says_so(new_session, history, folders, kind):
    spoil, words = SPOILS[kind]
    store(history, "old")
    history.close()
    spoil(folders.history_file)
    before = folders.history_file.read_bytes()
    session = new_session()
    for goal in ("Go", "Go on"):
        heard = len(session.events)
        assert (await session.start(goal)).status is RunStatus.ACHIEVED
        await asyncio.to_thread(session.history.flush)  # a scripted run may end before the first write does
        [warning] = [event for event in session.events[heard:] if isinstance(event, ev.Warned)]
        assert warning.code == "NOT_SAVED"
        assert words in warning.message
    assert "Previous conversation: User: Go" in session.models.calls("plan")[1].messages[-1].text
    assert folders.history_file.read_bytes() == before


async def test_keys_are_never_stored(new_session, history, folders, tmp_path, monkeypatch):
    in_environment, in_settings = "sk-environment-4f9a1c77", "sk-settings-be02d513"
    monkeypatch.setenv("OPENAI_API_KEY", in_environment)
    (tmp_path / "shop/notes.txt").write_text(f"{in_environment} {in_settings}")
    script = {
        "step:a": [tool("read_file", path="notes.txt"), f"It has {in_settings}"],
        "answer": in_environment,
    }
    model = {"model": "openai/m", "params": {"api_key": in_settings}}
    session = new_session(script, **{"models.smart": model})
    await session.start(f"Is {in_environment} in the notes?")
    await session.aclose()
    events = history.events(session.run.id)
    packs = [zlib.decompress(lines) for (lines,) in sql(folders.history_file, "SELECT lines FROM events")]
    exports = [export(events, format).encode() for format in get_args(Format)]
    everything = b"".join([*files_in(folders.data).values(), *packs, *exports])
    assert "[key hidden] [key hidden]" in next(e.output for e in events if isinstance(e, ev.StepIterated))
    assert in_environment.encode() not in everything
    assert in_settings.encode() not in everything


async def test_types_and_fields_of_a_later_version_are_carried_along(new_session, history, folders):
    first = new_session({"step:b": (gate := Gate())})
    running = first.start("Go")
    await gate.reached.wait()
    first.send(Cancel())
    await running
    await first.aclose()
    run, written = first.run.id, [json.loads(ev.to_json(event)) for event in first.events[:-1]]
    later = [{"type": "weather", "sky": "맑음"}, {"type": "step", "event": "paused", "round": 1, "step": "b"}]
    later = [event | {"seq": seq, "time": 1.5} for seq, event in enumerate(later, len(written) + 1)]
    lines = "".join(json.dumps(event) + "\n" for event in [*(e | {"mood": [1]} for e in written), *later])
    sql(folders.history_file, "UPDATE events SET packed = 0, lines = ?", lines.encode())

    second = new_session()
    assert (await (await second.resume(run))).status is RunStatus.ACHIEVED
    await second.aclose()
    assert second.models.calls("step:a") == []
    exported = json.loads(export(history.events(run), "json"))
    assert exported[: len(written) + 2] == written + later
    assert [event["seq"] for event in exported] == list(range(1, len(exported) + 1))
