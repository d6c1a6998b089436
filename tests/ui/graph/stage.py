"""The plan's pane alone on a screen, fed with events by hand. What it asks for is collected in `asked`."""

from contextlib import asynccontextmanager

from msgspec.structs import replace
from textual.screen import Screen

from dagtui import events as ev
from dagtui.events import StepStatus, Usage
from dagtui.plan.graph import placed
from dagtui.plan.model import Step
from dagtui.settings.folders import Folders
from dagtui.settings.layer import from_keys, to_settings
from dagtui.state import RunState
from dagtui.ui.app import DagtuiApp
from dagtui.ui.plan_pane import PlanPane
from tests.support.user import Clock, User

WIDE, SMALL = (110, 30), (80, 24)


def step(id, *dependencies, title="", **fields):
    return Step(id=id, title=title or id, dependencies=dependencies, **{"task": f"Do {id}", **fields})


DIAMOND = (step("top"), step("left", "top"), step("right", "top"), step("end", "left", "right"))


class _Screen(Screen):
    stale = False

    def __init__(self, stage, ascii):
        super().__init__()
        self.plan, self._asked = PlanPane(stage.clock, ascii), stage.asked
        self.plan.set_roster(["smart", "fast"], ["writer", "reviewer"])

    def compose(self):
        yield self.plan

    def echo(self):
        pass

    def on_send(self, message):
        self._asked.append(message.command)

    def on_undo(self, message):
        self._asked.append(("undo", message.step.id))

    def on_copy(self, message):
        self._asked.append(("copy", message.text))

    def on_zoom(self):
        self._asked.append("zoom")


class Stage(User):
    chat = ""

    def __init__(self, home, settings=None):
        self.clock, self.asked, self.state = Clock(), [], None
        loaded = to_settings(from_keys(settings or {}, "test"))
        super().__init__(DagtuiApp(lambda: _Screen(self, loaded.ui.ascii), loaded, Folders.at(home)))

    @asynccontextmanager
    async def showing(self, size=WIDE):
        async with self.at_screen(size):
            await self.show()
            yield self

    @property
    def pane(self):
        return self.main.plan

    @property
    def selected(self):
        return self.pane.selected.id

    async def show(self):
        self.pane.show(self.state)
        await self.until(lambda: not self.pane.laying_out)

    def emit(self, event, after=0.0):
        self.clock.now += after
        self.state = self.state or RunState.begin(ev.RunStarted("run", "talk", "Goal", time=self.clock()))
        self.state.apply(replace(event, time=self.clock(), seq=self.state.seq + 1))
        return self

    @property
    def round(self):
        return len(self.state.planned_rounds) if self.state else 0

    def plan(self, steps, kept=()):
        return self.emit(ev.PlanMade(self.round + 1, placed(steps, {name: name for name in kept})))

    def draft(self, steps, kept=(), held=False):
        return self.emit(ev.PlanDrafted(self.round + 1, placed(steps, {name: name for name in kept}), held))

    def start(self, *names, after=0.0, model="sonnet", **fields):
        self.clock.now += after
        for name in names:
            self.emit(ev.StepStarted(self.round, name, model, **fields))
        return self

    def end(self, name, after=0.0, *, status=StepStatus.COMPLETED, **fields):
        if status is StepStatus.COMPLETED:
            fields = {"result": f"Result of {name}.", "usage": Usage(1200, 140, 0.006), **fields}
        return self.emit(ev.StepCompleted(self.round, name, status, **fields), after)

    def fail(self, name, error, after=0.0):
        return self.end(name, after, status=StepStatus.FAILED, error=error)

    def do(self, name, seconds=1.0):
        return self.start(name).end(name, seconds)

    def call(self, name, tool, output=None, *, exit_code=None, **arguments):
        """With no `output`, the call is still going on."""
        self.emit(ev.ToolStarted(self.round, name, tool, tool, arguments))
        if output is not None:
            self.emit(ev.StepIterated(self.round, name, tool, arguments, output, tool, exit_code=exit_code))
        return self

    def change(self, name, path, diff):
        signs = [line[:1] for line in diff.split("\n")[2:]]
        return self.emit(
            ev.FileChanged(self.round, name, path, diff, signs.count("+"), signs.count("-"), "a", "b")
        )

    def fan_out(self, name, items):
        return self.start(name, model=None).emit(ev.FannedOut(self.round, name, tuple(items)))

    def finish(self, status=ev.RunStatus.ACHIEVED):
        return self.emit(ev.RunFinished(status, "Done.", self.round, Usage(), ()))
