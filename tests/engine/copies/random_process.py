"""One dagtui process with random agents and a meddling user. It may kill itself with SIGKILL."""

import asyncio
import os
import random
import signal
import sys
import threading
import traceback
from contextlib import suppress

from dagtui import commands as cmd
from dagtui import events as ev
from dagtui.errors import DagtuiError
from dagtui.workspace.backups import WRITE_LOCK
from tests.engine.copies.random_work import NAMES, TEXTS, Work
from tests.support.copies import sh
from tests.support.scripted import ScriptedModels, make_session, plan, prompt_of, tool, verdict

RESOLVE = f"sed -i '/^[<=>]/d' {' '.join(TEXTS)}; ! grep -q '^<' latest || echo {{}} > latest"


class Process:
    """`kill` says what to count, and at which count to die: "event", "write", or a write in the "folder"."""

    def __init__(self, seed, number, root, kill):
        self.rng, self.work, self.root = random.Random(f"{seed} {number}"), Work(seed, root), root
        self.counted, self.left = kill or (None, 0)
        self.agents, self.meddles, self.user_saving = {}, self.rng.randint(0, 4), threading.Lock()
        self.finished = asyncio.Event()
        chance = random.Random(seed)
        settings = {
            "tools.permissions": "sandbox" if chance.random() < 0.1 else "auto",
            "run.isolation": "copies",
            "run.max_concurrency": chance.randint(2, 4),
            "run.max_turns": 60,
        }
        script = {"plan": self._plan, "step:*": self._turn, "analysis": self._verdict}
        models = ScriptedModels(script, profile=chance.choice(["small", "full"]))
        self.session = make_session(
            self.work.folder, models, home=root / "home", settings=settings, interactive=False
        )
        self.session.listen(self._hear)
        sys.addaudithook(self._audit)

    async def play(self, command):
        try:
            if run := getattr(command, "run", None):
                await self.session.open(self.session.history.load(run).start.conversation)
            await self.session.submit(command)
            if self.session.running:
                await asyncio.wait_for(self.finished.wait(), 120)
        except DagtuiError:
            if not isinstance(command, cmd.LandChanges | cmd.ResumeRun):
                raise
        finally:
            await self.session.aclose()

    def _count(self, what):
        self.left -= what == self.counted
        if what == self.counted and self.left <= 0:
            with self.user_saving:  # The user's editor is not killed with dagtui.
                os.kill(os.getpid(), signal.SIGKILL)

    def _audit(self, name, arguments):
        if name in ("os.rename", "os.remove", "os.mkdir", "os.rmdir", "os.chmod") and not _is_on_loop():
            self._count("write")
            if str(arguments[0]).startswith(f"{self.work.folder}/"):
                self._count("folder")

    def _hear(self, event):
        self._count("event")
        if isinstance(event, ev.RunFinished):
            self.finished.set()
        if isinstance(event, ev.LandingStarted | ev.CheckStarted | ev.ToolStarted | ev.StepLanded):
            asyncio.get_running_loop().call_later(self.rng.random() / 100, self._look_and_meddle)

    def _look_and_meddle(self):
        """The lock only keeps this look from falling in the middle of a landing."""
        rng, name = self.rng, self.rng.choice(NAMES[: self.work.first_steps])
        with WRITE_LOCK:
            try:
                self.work.whole_steps()
                if rng.random() < 0.15:
                    with self.user_saving:
                        self.work.edit_as_user(rng)
            except Exception:
                (self.root / "fault").write_text(traceback.format_exc())
        if self.meddles and rng.random() < 0.1:
            self.meddles -= 1
            commands = {
                cmd.StopStep(name): 4,
                cmd.RetryStep(name): 3,
                cmd.MessageStep(name, "Mind this."): 2,
                cmd.Steer("Do one more thing."): 2,
                cmd.ReplanNow(): 1,
                cmd.Cancel(): 1,
            }
            with suppress(DagtuiError):
                self.session.send(*rng.choices(list(commands), list(commands.values())))

    def _plan(self, request):
        return plan(*self.work.steps[: self.work.first_steps + prompt_of(request).count("one more thing")])

    def _verdict(self, request):
        return verdict() if self.rng.random() < 0.7 else verdict(False, 0.1)

    def _turn(self, request):
        name = request.call.removeprefix("step:")
        if name not in self.agents or not any(each.role == "assistant" for each in request.messages):
            self.agents[name] = self._agent(name)
            return next(self.agents[name])
        if self.rng.random() < 0.02:
            return tool("fail_step", reason="It cannot be done.")
        return self.agents[name].send(_news(request))

    def _agent(self, name):
        """It makes its edits, and then answers what is sent back. It may be slow to resolve a conflict."""
        edits = self.work.edits[name]
        yield (
            sh(RESOLVE.format(name))
            if self.session.run.last_round.find(name).conflicts
            else tool("list_files")
        )
        for each in edits:
            if each.kind == "mend":
                yield from self._results(name, until="test -e")
            yield from each.turns()
        (self.root / f"{name} made all its edits").touch()
        yield from self._results(name, until=None)

    def _results(self, name, until):
        while True:
            objection = yield "Done."
            if "markers" in objection and self.rng.random() < 0.8:
                yield sh(RESOLVE.format(name))
            elif until and until in objection:
                return


def _is_on_loop():
    """dagtui writes files in other threads, and the test's user writes them in this one."""
    return threading.current_thread() is threading.main_thread()


def _news(request):
    """Give all that the agent was sent since its last turn."""
    last = max(place for place, each in enumerate(request.messages) if each.role == "assistant")
    return "\n".join(each.text for each in request.messages[last + 1 :])


def main(seed, number, root, command, kill):
    try:
        asyncio.run(Process(seed, number, root, kill).play(command))
    except BaseException:
        (root / "fault").write_text(traceback.format_exc())
