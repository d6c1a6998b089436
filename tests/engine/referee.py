"""The rules that hold in any run, checked from its events alone, with none of the engine's state."""

from msgspec.structs import replace

from dagtui import events as ev
from dagtui.events import RunStatus, StepStatus

RUNNING, COMPLETED = StepStatus.RUNNING, StepStatus.COMPLETED


class Referee:
    """`status` has each step of the latest round that is not waiting. A broken rule raises."""

    def __init__(self, slots):
        self.slots = slots
        self.events, self.steps, self.status = [], {}, {}
        self.attempt_open = self.paused = False
        self.without_slot, self.unanswered = set(), set()
        self.passed, self.added_checks = {}, set()
        self.unheard_follow_ups, self.answer = 0, ""

    def see(self, event):
        self.events.append(event)
        assert event.seq == len(self.events)
        assert self.attempt_open != isinstance(event, ev.RunStarted | ev.RunResumed)
        assert "A fault in dagtui" not in (getattr(event, "error", None) or "")
        match event:
            case ev.RunStarted() | ev.RunResumed():
                self.attempt_open, self.paused, self.answer = True, False, ""
            case ev.PlanMade():
                assert RUNNING not in self.status.values()
                self.steps = {step.id: step for step in event.steps}
                self.status = {step.id: COMPLETED for step in event.steps if step.kept}
                self.unheard_follow_ups = 0
            case ev.StepEvent():
                self._see_step(event)
            case ev.StepsReset():
                assert RUNNING not in [self.status.pop(step, None) for step in event.steps]
                self._withdraw_steps_added_by(set(event.steps) - set(event.continued))
            case ev.FollowUp() | ev.FollowUpRefused():
                self.unheard_follow_ups += 1 if isinstance(event, ev.FollowUp) else -1
            case ev.Checked():
                self.passed[event.step or event.command] = event.passed
            case ev.CheckAdded():
                self.added_checks.add(event.command)
            case ev.Paused():
                self.paused = event.paused
            case ev.AnswerDelta() | ev.AnswerReset():
                self.answer = self.answer + event.text if isinstance(event, ev.AnswerDelta) else ""
            case ev.RunFinished():
                self._see_end(event)

    def see_crash(self):
        self.without_slot, self.unanswered = set(), set()
        self.attempt_open = False
        self.status = {id: StepStatus.CANCELLED if was is RUNNING else was for id, was in self.status.items()}

    def see_call(self, request):
        assert not self.paused
        if request.call.startswith("step:"):
            assert self.status.get(request.call.removeprefix("step:")) is RUNNING
            assert request.call.removeprefix("step:") not in self.unanswered
            called = [call for message in request.messages for call in message.tool_calls]
            assert called == [message.answers for message in request.messages if message.answers]

    def _see_step(self, event):
        status, parent = self.status.get(event.step), event.step.partition("[")[0]
        if isinstance(event, ev.StepIterated | ev.StepCompleted):
            self.without_slot.discard(event.step)
            self.unanswered.discard(event.step)
            assert isinstance(event, ev.StepCompleted) or self._slots_taken() <= self.slots
        match event:
            case ev.StepStarted():
                assert status is None, "a step started twice in one attempt"
                assert not self.paused and not self.unheard_follow_ups
                assert all(self.status.get(name) is COMPLETED for name in self.steps[parent].dependencies)
                assert parent == event.step or self.status.get(parent) is RUNNING
                self.status[event.step] = RUNNING
                assert self._slots_taken() <= self.slots
            case ev.StepCompleted():
                assert status in (None, RUNNING), "an attempt ended twice"
                assert status is RUNNING or event.status is not COMPLETED
                assert bool(event.error) == (event.status is not COMPLETED)
                assert not any(id.startswith(f"{event.step}[") for id in self._running())
                if event.blocked_by:
                    assert event.blocked_by in self.steps[parent].dependencies
                    assert self.status[event.blocked_by] not in (RUNNING, COMPLETED)
                self.status[event.step] = event.status
            case ev.FannedOut():
                for id in [id for id in self.status if id.startswith(f"{event.step}[")]:
                    assert self.status.pop(id) is not RUNNING
            case ev.QuestionAsked():
                assert status is RUNNING
                self.without_slot.add(event.step)
                self.unanswered.add(event.step)
            case ev.QuestionAnswered():
                self.unanswered.remove(event.step)
            case ev.StepsAdded():
                assert status is RUNNING
                self._see_added(event.step, {step.id: step for step in event.steps})
            case ev.StepMessaged():
                assert status in (None, RUNNING)
            case _:
                assert status is RUNNING

    def _see_added(self, caller, added):
        assert added.keys().isdisjoint(self.steps)
        assert all(id.startswith(f"{caller}.") and caller in step.dependencies for id, step in added.items())
        for id, step in self.steps.items():
            if caller in step.dependencies:
                assert self.status.get(id) not in (RUNNING, COMPLETED)
                self.steps[id] = replace(step, dependencies=(*step.dependencies, *added))
        self.steps |= added

    def _withdraw_steps_added_by(self, callers):
        gone = set()
        for id, step in self.steps.items():
            gone |= {id} if step.added_by in callers | gone else set()
        for id in [id for id in self.status if id.partition("[")[0] in gone]:
            assert self.status.pop(id) is not RUNNING
        self.steps = {
            id: replace(step, dependencies=tuple(name for name in step.dependencies if name not in gone))
            for id, step in self.steps.items()
            if id not in gone
        }

    def _slots_taken(self):
        return len(
            [id for id in self._running() if not self._may_fan_out(id) and id not in self.without_slot]
        )

    def _see_end(self, event):
        self.attempt_open = False
        assert not self._running() and self.status.keys() >= self.steps.keys()
        assert all(step.status not in (RUNNING, StepStatus.PENDING) for step in event.steps)
        assert len({step.id for step in event.steps}) == len(event.steps)
        assert event.answer.strip()
        if event.status is RunStatus.ACHIEVED:
            assert all(self.passed.get(check) for check in self.added_checks), "a check was overruled"
        for id, step in self.steps.items():
            if self.status[id] is COMPLETED:
                assert all(self.status[name] is COMPLETED for name in step.dependencies), "a stale result"
        if event.status in (RunStatus.ACHIEVED, RunStatus.NOT_ACHIEVED):
            assert not self.unheard_follow_ups, "a follow-up was lost"
            assert self.answer == event.answer

    def _running(self):
        return [id for id, status in self.status.items() if status is RUNNING]

    def _may_fan_out(self, id):
        """A fan-out holds no slot while its children run. A kept one may have lost its `for_each`."""
        return id in self.steps and (self.steps[id].for_each is not None or self.steps[id].kept)
