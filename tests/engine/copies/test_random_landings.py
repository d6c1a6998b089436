"""Random graphs of isolated steps on a real disk, through conflicts, failures, stops and `kill -9`.

DAGTUI_TEST_CASES sets the number of cases, and DAGTUI_TEST_SEED the first one's seed. A seed fixes the graph,
the edits and the user's choices. The order in which threads and commands run still varies.
"""

import asyncio
import multiprocessing
import os
import random
import shutil
from collections import Counter
from contextlib import closing

from dagtui import commands as cmd
from dagtui import events as ev
from dagtui.history.store import History
from dagtui.settings.folders import Folders
from dagtui.workspace.snapshots.repository import Repository
from tests.engine.copies import random_process
from tests.engine.copies.random_work import HEADINGS, NAMES, Work, first_files
from tests.support.copies import put
from tests.support.project import git
from tests.support.scripted import ScriptedModels, make_session

CASES = int(os.environ.get("DAGTUI_TEST_CASES", "4"))
FIRST_SEED = int(os.environ.get("DAGTUI_TEST_SEED", "0"))
FORKS = multiprocessing.get_context("forkserver")
PRELOADED = ("engine.run", "session.model_setup", "session.undo", "tools.shell.pipelines")
LATEST_KILL = {"event": 150, "write": 200, "folder": 12}


class Case:
    def __init__(self, seed, root, seen):
        self.seed, self.root, self.seen, self.rng = seed, root, seen, random.Random(-seed - 1)
        self.work, self.folders = Work(seed, root), Folders.at(root / "home")
        self.processes, self.landed_by_user, self.run, self.events = 0, set(), None, []
        put(self.work.folder, first_files())
        self.work.diary.touch()
        if self.rng.random() < 0.3:
            git(self.work.folder, "init", "-q", "--template=")
            git(self.work.folder, "add", ".")

    def play(self):
        rng = self.rng
        while self.run is None:
            self._process(cmd.StartRun("Change the files"))
        for _ in range(rng.randint(0, 3)):
            whole = [
                held for held in self.run.held if (self.root / f"{held.step} made all its edits").exists()
            ]
            if whole and rng.random() < 0.3:
                self.landed_by_user.add(name := rng.choice(whole).step)
                self._process(cmd.LandChanges(name, self.run.id))
            else:
                retry = cmd.RetryStep(rng.choice(NAMES[: self.work.first_steps]))
                self._process(cmd.ResumeRun(self.run.id, retry if rng.random() < 0.4 else None))
        self._undo_all()
        self.seen.update(type(event).__name__ for event in self.events)
        self.seen.update(f"step {event.status}" for event in self._of(ev.StepCompleted))
        self.seen["failed checks"] += sum(not check.passed for check in self._of(ev.Checked))

    def _undo_all(self):
        """Undo step by step, or all at once if a step that landed twice may lie both under and over one."""
        landed = [event.step for event in self._of(ev.StepLanded) if event.files]
        is_complete = self.run.status is not ev.RunStatus.INTERRUPTED and not self.run.held
        if is_complete and len(self.run.rounds) == 1 and len(set(landed)) == len(landed):
            for name in reversed(landed):
                self._process(cmd.UndoChanges(self.run.id, name), may_kill=False)
        elif self._process(cmd.UndoChanges(self.run.id)):
            self._process(cmd.UndoChanges(self.run.id), may_kill=False)
        self._start_dagtui()
        self.work.require([])
        assert not (self.work.folder / "new").exists()

    def _process(self, command, *, may_kill=True):
        """Carry out a command in a process of its own, check what it left, and say whether it was killed."""
        rng, counted = self.rng, self.rng.choice(list(LATEST_KILL))
        kill = (counted, rng.randint(1, LATEST_KILL[counted])) if may_kill and rng.random() < 0.5 else None
        self.processes += 1
        child = FORKS.Process(
            target=random_process.main, args=(self.seed, self.processes, self.root, command, kill)
        )
        child.start()
        child.join()
        self._load()
        assert not (self.root / "fault").exists(), (self.root / "fault").read_text()
        if killed := child.exitcode != 0:
            self.seen["kills"] += 1
            self.seen["kills while the folder was written"] += Repository(
                self.folders, self.work.folder
            ).needs_mending
        if rng.random() < 0.3:
            # A killed undo may have taken out a line that is about to be put back.
            self.work.edit_as_user(rng, HEADINGS[-1:] if isinstance(command, cmd.UndoChanges) else HEADINGS)
        if killed and rng.random() < 0.5:
            self._start_dagtui()
            self.work.whole_steps()
        elif not killed and not isinstance(command, cmd.UndoChanges):
            self._start_dagtui()
            self._check_history()
        return killed

    def _check_history(self):
        landed = [event.step for event in self._of(ev.StepLanded)]
        self.work.require(landed)
        ends = self._of(ev.StepCompleted)
        completed = {event.step for event in ends if event.status is ev.StepStatus.COMPLETED}
        assert completed <= set(landed), "a completed step's changes are missing"
        assert not [event for event in ends if "fault in dagtui" in (event.error or "")]
        # A landing is followed by the step's completion, unless the user asked for it or a kill came between.
        has_landed = set()
        for event in self.events:
            if isinstance(event, ev.StepLanded) and event.step not in self.landed_by_user:
                has_landed.add(event.step)
            elif isinstance(event, ev.StepCompleted) and event.step in has_landed:
                assert event.status is ev.StepStatus.COMPLETED, f"{event.step} landed and did not complete"
                has_landed.remove(event.step)
            elif isinstance(event, ev.RunResumed):
                has_landed.clear()
        hopeless = {each["id"] for each in self.work.steps if each.get("check") == "false"}
        assert hopeless & set(landed) <= self.landed_by_user, "a step landed though its check failed"

    def _start_dagtui(self):
        async def start():
            session = make_session(self.work.folder, ScriptedModels(), home=self.root / "home", stored=False)
            await session.warm_up()
            await session.aclose()

        asyncio.run(start())

    def _load(self):
        with closing(History(self.folders)) as history:
            if history.search():
                self.run = history.load(history.find("last", self.work.folder).run)
                self.events = list(history.events(self.run.id))

    def _of(self, kind):
        return [event for event in self.events if isinstance(event, kind)]


def test_the_folder_holds_whole_steps_and_the_users_edits_whatever_happens(tmp_path):
    FORKS.set_forkserver_preload(
        [random_process.__name__, "networkx", *(f"dagtui.{name}" for name in PRELOADED)]
    )
    seen = Counter()
    for seed in range(FIRST_SEED, FIRST_SEED + CASES):
        case = Case(seed, tmp_path / str(seed), seen)
        try:
            case.play()
        except Exception as error:
            quiet = (ev.MessageAdded, ev.StepText, ev.Spent, ev.ToolOutput)
            last = [ev.to_json(event)[:200] for event in case.events if not isinstance(event, quiet)][-60:]
            error.add_note("\n".join([f"DAGTUI_TEST_SEED={seed}, whose last events were:", *last]))
            raise
        shutil.rmtree(case.root)
    print(f"{CASES:,} cases: {dict(seen.most_common())}")
    assert seen["StepLanded"] and seen["kills"]
    assert CASES < 50 or all(
        seen[each]
        for each in ("kills while the folder was written", "LandingConflict", "ChangesHeld", "FollowUp")
    )
