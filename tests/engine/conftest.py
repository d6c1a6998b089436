import asyncio
import logging
import os
from types import SimpleNamespace

import pytest

from dagtui import events as ev
from dagtui.redaction import HIDDEN
from dagtui.state import fold
from tests.support.scripted import ScriptedModels, make_session, prompt_of, until


class Trial:
    """A session with a scripted model and the real tools, and short ways to ask what happened."""

    def __init__(self, session):
        self.session, self.models, self.events = session, session.models, session.events
        self.send = session.send

    def start(self, goal="Find out", **options):
        self.task = self.session.start(goal, **options)

    async def end(self):
        async with asyncio.timeout(30):
            return await self.task

    async def run(self, goal="Find out", **options):
        self.start(goal, **options)
        return await self.end()

    async def resume(self, **options):
        self.task = await self.session.resume(**options)
        return await self.end()

    async def until(self, happened):
        await until(self.session, happened)

    async def reach(self, *gates):
        async with asyncio.timeout(30):
            for gate in gates:
                await gate.reached.wait()

    def of(self, kind):
        return [event for event in self.events if isinstance(event, kind)]

    def step(self, id):
        return self.session.run.last_round.find(id)

    def prompt(self, call, number=-1):
        return prompt_of(self.models.calls(call)[number])

    @property
    def calls(self):
        return [request.call for request in self.models.requests]

    @property
    def started(self):
        return [event.step for event in self.of(ev.StepStarted)]

    @property
    def statuses(self):
        return {step.id: str(step.status) for step in self.session.run.last_round.all_steps()}

    @property
    def decisions(self):
        return [round_.decision for round_ in self.session.run.rounds]

    @property
    def warnings(self):
        of_plans = [fault for plan in self.of(ev.PlanMade) for fault in plan.warnings]
        return [each.code for each in (*of_plans, *self.of(ev.Warned))]


@pytest.fixture
def workspace(tmp_path):
    (tmp_path / "workspace").mkdir()
    return tmp_path / "workspace"


@pytest.fixture
def held_command(tmp_path):
    """A command whose `text` waits on a pipe until `release()`."""
    os.mkfifo(path := tmp_path / "pipe")
    with path.open("r+b", buffering=0) as pipe:
        yield SimpleNamespace(text=f"read line < '{path}'", release=lambda: pipe.write(b"\n"))


@pytest.fixture
async def trial(tmp_path, workspace, caplog):
    """Makes trials. Afterwards each run's events must fold to its live state, and nothing may be left."""
    made = []

    def make(script=None, settings=None, *, models=None, stored=False, interactive=True, named=(), **model):
        models = models or ScriptedModels(script, **model)
        options = {"settings": settings, "stored": stored, "interactive": interactive, "named": named}
        made.append(Trial(make_session(workspace, models, home=tmp_path / "home", **options)))
        return made[-1]

    yield make
    for each in made:
        await each.session.aclose()
        if each.session.history:
            each.session.history.close()
        if len(starts := each.of(ev.RunStarted)) == 1 and each.events[0] is starts[0]:
            if HIDDEN in "".join(lines := list(map(ev.to_json, each.events))):
                continue  # Listeners get events with their keys hidden, and the state keeps them.
            assert fold(map(ev.from_json, lines)) == each.session.run
    assert asyncio.all_tasks() == {asyncio.current_task()}
    assert not [record for record in caplog.get_records("call") if record.levelno >= logging.ERROR]
