"""Events as the protocol's updates, the same for a live run and for one that is loaded."""

from collections.abc import Iterable, Iterator

from acp import schema

from dagtui import events as ev
from dagtui.acp.client import Update
from dagtui.acp.content import aside, code_block, message, plain, text_block, thought, warning
from dagtui.acp.plan import plan_of
from dagtui.acp.tool_calls import ToolCalls
from dagtui.drawing.ending import ending
from dagtui.figures import counted, duration
from dagtui.session.stored_runs import can_resume
from dagtui.state import RunState
from dagtui.state.changes import summarise


class Narrator:
    """It folds the events itself, because the session's own state may be ahead of what the editor has.

    In a `replay`, the user's messages are shown too, and live output is left out.
    """

    def __init__(self, *, replay: bool = False) -> None:
        self._replay = replay
        self.run: RunState | None = None
        self._answer_begun = False
        self._plan: schema.AgentPlanUpdate | None = None

    def follow(self, run: RunState) -> None:
        self.run, self.calls, self._answer_begun = run, ToolCalls(run), False

    def updates(self, events: Iterable[ev.Event]) -> Iterator[Update]:
        """The plan is sent whole each time, so it is sent once for all of these events."""
        for event in events:
            if isinstance(event, ev.RunStarted):
                self.follow(RunState.begin(event))
            elif self.run and event.seq:
                self.run.apply(event)
            if isinstance(event, ev.PlanMade | ev.RunFinished):
                yield from self._changed_plan()
            if self.run and not (self._replay and isinstance(event, ev.ToolOutput)):
                yield from self.calls.updates(event)
            if self._replay and (text := _users_words(event)):
                yield schema.UserMessageChunk(content=text_block(text))
            yield from self._thoughts(event)
            yield from self._messages(event)
        yield from self._changed_plan()

    def interrupted(self) -> Iterator[Update]:
        """End a stored run whose process died before it could."""
        if self.run and self.run.running:
            self.run.mark_interrupted()
            yield from self.calls.cut_off_all()
            yield from self._changed_plan()
            yield self._ending(self.run)

    def _changed_plan(self) -> Iterator[Update]:
        if self.run and self.run.last_round and (plan := plan_of(self.run.last_round)) != self._plan:
            is_news, self._plan = plan.entries or self._plan, plan
            if is_news:
                yield plan

    def _thoughts(self, event: ev.Event) -> Iterator[Update]:
        match event:
            case ev.MessageAdded(message=said) if said.role == "assistant" and said.text.strip():
                # Steps speak at the same time, so each is quoted in whole messages.
                step = self.run.step(event.round, event.step) if self.run else None
                yield thought(step.spec.label if step else event.step, said.text)
            case ev.Retrying():
                yield thought(f"Trying again in {duration(event.delay)}", plain(event.reason))
            case ev.Analysed():
                verdict = "achieved" if event.achieved else "not achieved"
                yield thought(f"Round {event.round} is {verdict}", event.reasoning)
            case ev.FollowUp() if not self._replay:
                yield thought("The next plan takes in your follow-up", plain(event.text))

    def _messages(self, event: ev.Event) -> Iterator[Update]:
        match event:
            case ev.Warned():
                yield warning(event.message)
            case ev.FollowUpRefused():
                yield warning(f"The follow-up is refused. {event.reason}")
            case ev.PlanMade():
                yield from (warning(fault.message) for fault in event.warnings)
            case ev.ChangesRecorded() if event.unlisted:
                yield aside(f"{counted(event.unlisted, 'more file')} changed. `dagtui diff` shows them all.")
            case ev.AnswerDelta():
                self._answer_begun = True
                yield message(event.text)
            case ev.AnswerReset() if self._answer_begun:
                self._answer_begun = False
                yield aside("That answer is withdrawn.")
            case ev.UndoEvent():
                yield message(f"\n\n{code_block(event.report)}\n\n")
            case ev.RunFinished() if self.run:
                yield from self._finish(self.run, event)

    def _finish(self, run: RunState, finished: ev.RunFinished) -> Iterator[Update]:
        if not self._answer_begun and finished.answer and finished.status is not ev.RunStatus.CANCELLED:
            yield message(finished.answer)
        self._answer_begun = False
        # A live run's failure is given as the error of its prompt.
        if finished.error and (self._replay or finished.status is not ev.RunStatus.FAILED):
            yield warning(finished.error)
        yield self._ending(run)

    def _ending(self, run: RunState) -> Update:
        parts = [plain(span.text) for span in ending(run)]
        if changed := summarise(run.standing()).count:
            parts.append(f"{counted(changed, 'file')} changed")
        if run.status not in (ev.RunStatus.ACHIEVED, ev.RunStatus.NOT_ACHIEVED) and can_resume(run):
            parts.append("`/resume` goes on with it")
        return aside(" · ".join(parts))


def _users_words(event: ev.Event) -> str:
    match event:
        case ev.RunStarted(goal=text) | ev.FollowUp(text=text) | ev.QuestionAnswered(text=text):
            return text
    return ""
