"""Random graphs, through random failures, commands, crashes and resumes.

DAGTUI_TEST_CASES sets the number of cases, and DAGTUI_TEST_SEED the first one's seed.
"""

import asyncio
import gc
import os
import random
from collections import Counter
from contextlib import closing, suppress

from dagtui import events as ev
from dagtui.errors import DagtuiError
from dagtui.history.store import History
from dagtui.plan.model import Plan
from dagtui.session.session import Session
from dagtui.settings.folders import Folders
from dagtui.settings.schema import SCHEDULERS, Agent, RunSettings, Settings
from dagtui.state import fold
from tests.engine.chaos import NoThreads, RandomModels, RandomTools, RandomUser, as_steps, random_steps
from tests.engine.referee import Referee

CASES = int(os.environ.get("DAGTUI_TEST_CASES", "100"))
FIRST_SEED = int(os.environ.get("DAGTUI_TEST_SEED", "0"))
RARE_SEEDS = (1943, 8927, 9621)  # Each once broke a rule that the first hundred cases keep.
MOST_TICKS = 100_000


class Case:
    def __init__(self, seed, workspace, history):
        rng = self.rng = random.Random(seed)
        self.workspace, self.user, self.broken = workspace, RandomUser(rng), []
        limits = RunSettings(
            max_concurrency=rng.randint(1, 5),
            review_plan=rng.random() < 0.2,
            max_tokens=rng.randint(100, 2000) if rng.random() < 0.2 else None,
            scheduler=rng.choice(SCHEDULERS),
        )
        self.settings = Settings(run=limits, agents=rng.choice([{}, {"ann": Agent(), "bo": Agent()}]))
        self.referee = Referee(limits.max_concurrency)
        self.kind = rng.choices(["goal", "file", "commands"], [6, 2, 1])[0]
        self.models = RandomModels(rng, self._see_call, configured=self.kind != "commands")
        self.session = self._session(history)

    async def play(self):
        rng, plan = self.rng, None
        if self.kind != "goal":
            steps = as_steps(random_steps(rng, commands=1.0 if self.kind == "commands" else 0.4))
            plan = Plan(steps=steps, goal=rng.choice([None, "A goal"]))
        self._arm()
        await self._attempt(self.session.start("A goal", plan=plan))
        for _ in range(rng.randint(0, 3)):
            if rng.random() < 0.3:
                self._crash()
            retry = self.user.retry(self.session.run) if rng.random() < 0.5 else None
            self._arm()
            with suppress(DagtuiError):
                await self._attempt(await self.session.resume(retry=retry, raised_budget=rng.random() < 0.8))

    def _session(self, history):
        session = Session(
            workspace=self.workspace,
            settings=self.settings,
            make_models=lambda: self.models,
            make_tools=lambda: RandomTools(self.rng),
            history=history,
        )
        session.listen(self._hear)
        return session

    def _arm(self):
        self.meddles_left = self.rng.randint(0, 6)

    def _maybe_meddle(self, chance):
        if self.meddles_left and self.rng.random() < chance:
            self.meddles_left -= 1
            self.user.meddle(self.session)

    def _hear(self, event):
        try:
            self.referee.see(event)
            self._maybe_meddle(0.02)
        except Exception as error:  # The session would only log it.
            self.broken.append(error)

    def _see_call(self, request):
        try:
            self.referee.see_call(request)
        except AssertionError as error:
            self.broken.append(error)

    async def _attempt(self, task):
        for _ in range(MOST_TICKS):
            if task.done() or self.broken:
                break
            self._maybe_meddle(0.03)
            if self.rng.random() < 0.1:
                self.user.let_it_go_on(self.session)
            if self.rng.random() < 0.0002 and not task.cancelling():
                task.cancel()
            await asyncio.sleep(0)
        if self.broken:
            raise self.broken[0]
        assert task.done(), "the run waits for ever"
        await asyncio.wait([task])
        self._check_end(task)

    def _check_end(self, task):
        session, events = self.session, self.referee.events
        assert not self.broken and not self.referee.attempt_open and not session.running
        assert task.cancelled() or task.result() == events[-1]
        assert asyncio.all_tasks() == {asyncio.current_task()}, "a task leaked"
        stored = session.history.events(session.run.id) if session.history else events
        assert fold(ev.from_json(ev.to_json(event)) for event in stored) == session.run
        assert sorted(event.text for event in events if isinstance(event, ev.FollowUp)) == sorted(
            text for text in self.user.follow_ups if not self._refused_late(text)
        )
        if events[-1].status in (ev.RunStatus.ACHIEVED, ev.RunStatus.NOT_ACHIEVED):
            assert all(each.text in self.models.last_plan_request for each in session.run.follow_ups)

    def _refused_late(self, text):
        """A listener's follow-up that came after its own cancel is refused in a warning."""
        return any(isinstance(event, ev.Warned) and text in event.message for event in self.referee.events)

    def _crash(self):
        """Forget all but the first events, and open the run in a new process."""
        kept = self.referee.events[: self.rng.randint(1, len(self.referee.events))]
        self.referee = Referee(self.referee.slots)
        for event in kept:
            if isinstance(event, ev.RunResumed):
                self.referee.see_crash()
            self.referee.see(event)
        self.referee.see_crash()
        state = fold(kept)
        if state.running:
            state.mark_interrupted()
        self.user.follow_ups = [event.text for event in kept if isinstance(event, ev.FollowUp)]
        self.models.last_plan_request = " ".join(self.user.follow_ups)
        self.session = self._session(None)
        self.session.runs = [state]


async def test_the_rules_hold_whatever_happens(tmp_path):
    loop, unheard, seen = asyncio.get_running_loop(), [], Counter()
    loop.set_default_executor(NoThreads())
    loop.set_exception_handler(lambda _, context: unheard.append(context))
    with closing(History(Folders.at(tmp_path / "home"))) as history:
        for seed in dict.fromkeys([*range(FIRST_SEED, FIRST_SEED + CASES), *RARE_SEEDS]):
            case = Case(seed, tmp_path, history)
            try:
                await case.play()
                assert not unheard
            except Exception as error:
                last = "\n".join(ev.to_json(event)[:180] for event in case.referee.events[-40:])
                error.add_note(f"DAGTUI_TEST_SEED={seed}, whose last events were:\n{last}")
                raise
            for event in case.referee.events:
                seen[
                    f"run {event.status}" if isinstance(event, ev.RunFinished) else type(event).__name__
                ] += 1
    gc.collect()
    assert not unheard
    print(f"{CASES:,} cases, {seen.total():,} events: {dict(seen.most_common())}")
    endings = {
        f"run {status}" for status in ("achieved", "not_achieved", "failed", "over_budget", "cancelled")
    }
    assert CASES < 100 or seen.keys() >= endings | {
        "FollowUp",
        "StepsReset",
        "FannedOut",
        "RunResumed",
        "Paused",
        "StepsAdded",
        "QuestionAnswered",
    }
