"""Turns a run's events into entries of the chat, for live runs, stored runs and replays alike."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from dagtui import events as ev
from dagtui.drawing.ending import check_outcome
from dagtui.events import Choice, Decision, RunStatus, StepStatus
from dagtui.figures import counted
from dagtui.state import RunState, StepState, ToolUse
from dagtui.state.changes import list_paths
from dagtui.state.conditions import sampled
from dagtui.text import one_line
from dagtui.ui.chat.conclusion import changed_files, check_line, step_line, verdict
from dagtui.ui.chat.entries import Entry, Line

if TYPE_CHECKING:
    from dagtui.ui.chat.markdown import Answer

LINES_OF_A_KIND, _PLAN_WARNINGS = 12, 3
_MESSAGE_LINES, _MESSAGE_CHARACTERS = 20, 2000

_ENDS = {StepStatus.COMPLETED: "done", StepStatus.FAILED: "failed", StepStatus.CANCELLED: "stopped"}
_UNDONE = {StepStatus.FAILED: "failed", StepStatus.CANCELLED: "stopped", StepStatus.SKIPPED: "skipped"}
_CHOICES = {
    Choice.ONCE: "Allowed once",
    Choice.RUN: "Allowed for this run",
    Choice.CONVERSATION: "Allowed for this conversation",
    Choice.ALWAYS: "Always allowed",
    Choice.SAMPLE: "Trying a few first",
    Choice.REFUSE: "Refused",
}


def warning(text: str) -> Line:
    return Line(text, "warning", ("!", "warning"))


def failure(message: str) -> Line:
    """Show an error: its first line is the cause, and the rest the cure."""
    cause, _, cure = message[:_MESSAGE_CHARACTERS].partition("\n")
    return Line(cause, "error", ("✗", "error"), detail=cure, gap=True)


def undo_report(event: ev.UndoEvent) -> Line:
    first, _, rest = event.report.partition("\n")
    return Line(first, mark=("!", "warning") if event.refused else ("✓", "success"), detail=rest, gap=True)


class Narrator:
    """Appends lines to `entries`.

    After a dozen lines of one kind in a round, a single line counts the rest.
    """

    def __init__(self, entries: list[Entry], *, replay: bool = False) -> None:
        self._entries = entries
        self._hints = [] if replay else [("/diff", "muted"), ("  /undo", "muted")]
        self._counts: Counter[str] = Counter()
        self._tallies: dict[str, Line] = {}
        self._questions: dict[str, ev.ApprovalAsked] = {}
        self._answer: Answer | None = None
        self._after_message = False

    def add_event(self, event: ev.Event, run: RunState) -> None:
        """Add the lines for an event, which must already have been folded into `run`."""
        match event:
            case ev.PlanMade() | ev.StepCompleted() if run.typed_command:
                pass  # Its output and its last line say all that these would.
            case ev.StepEvent():
                if step := run.step(event.round, event.step):
                    self._tell_of_step(event, step, run)
                else:
                    self._tell_of_approval(event)  # One of the run's checks asks.
            case ev.CheckAdded() | ev.Checked():
                self._tell_of_check(event, run)
            case ev.RunStarted():
                self._answer = None
                self._start_counting()
                self._quote(event.goal or "Run the plan", event.attachments, event.inputs)
            case ev.FollowUp():
                self._quote(event.text, event.attachments)
            case ev.FollowUpRefused():
                self._add(failure(event.reason))
            case ev.AnswerDelta():
                self._open_answer().text += event.text
            case ev.AnswerReset():
                self._withdraw_answer()
            case ev.UndoEvent():
                self._add(undo_report(event))
            case ev.RunFinished():
                self.conclude(run)
            case _:
                self._tell_of_round(event, run)

    def conclude(self, run: RunState) -> None:
        """Give the answer, the files changed and the verdict of a run that is over."""
        if self._answer is None or self._answer.text != run.answer or "]:" in run.answer:
            # Draw the answer again if it defines links, since their uses may have come first.
            self._withdraw_answer()
            if run.answer and self._worth_showing(run):
                self._open_answer().text = run.answer
        self._answer = None
        if run.error and run.status is not RunStatus.CANCELLED:
            self._add(failure(run.error))
        for step in sampled(run):  # The answer opens with this too, but the sample's results push it away.
            self._add(Line(step.spec.label, mark=("?", "warning"), detail=step.error or "", gap=True))
        for line in changed_files(run, self._hints):
            self._add(line)
        if not (run.status is RunStatus.FAILED and run.error and not run.usage.tokens):
            self._add(verdict(run))

    @staticmethod
    def _worth_showing(run: RunState) -> bool:
        """Say whether to show the answer.

        If no step gave a result, it only repeats the error or the verdict.
        """
        steps = (step for round_ in run.rounds for step in round_.steps.values())
        judged = run.status in (RunStatus.ACHIEVED, RunStatus.NOT_ACHIEVED)
        return judged or (run.status is not RunStatus.CANCELLED and any(step.result for step in steps))

    def _tell_of_round(self, event: ev.Event, run: RunState) -> None:
        match event:
            case ev.PlanDrafted(held=True):
                self._add(Line(f"A plan of {counted(len(event.steps), 'step')} waits for your review."))
            case ev.PlanMade() if not all(step.kept for step in event.steps):
                self._start_counting()
                kept = sum(step.kept for step in event.steps)
                planned = f"Planned {counted(len(event.steps) - kept, 'step')}"
                self._add(Line(f"{planned}, and kept {kept:,}." if kept else f"{planned}."))
                for fault in event.warnings:
                    self._limit("warning", "about the plan", warning(fault.message), _PLAN_WARNINGS)
            case ev.Replanning():
                self._add(Line("Re-planning.", detail=self._why_replan(event, run), gap=True))
            case ev.RunResumed():
                self._start_counting()
                self._add(Line("Resumed.", gap=True))
            case ev.StepsReset():
                self._tell_of_reset(event, run)
            case ev.Paused():
                self._add(Line("Paused." if event.paused else "Continued.", "muted"))
            case ev.Warned():
                self._limit("warning", "in this round", warning(event.message))

    def _tell_of_check(self, event: ev.CheckAdded | ev.Checked, run: RunState) -> None:
        """A step's check that passes is told with the step's end, and one that fails at once."""
        if isinstance(event, ev.CheckAdded):
            self._add(
                Line(f"Each round of this run is now checked with `{one_line(event.command)}`.", "muted")
            )
        elif (step := run.step(event.round, event.step)) is None:
            self._add(check_line(event))
        elif not event.passed and step.is_agent and step.parent is None:
            why, opens = f"Its check failed: {check_outcome(event)}", (run.id, event.round, step.id)
            line = Line(step.spec.label, mark=("↻", "warning"), detail=why, step=opens)
            self._limit("check", "failed", line)

    def _tell_of_reset(self, event: ev.StepsReset, run: RunState) -> None:
        """A step that goes on from its last turn is not run again. It gets its own line when it starts."""
        steps = [step for name in event.steps if (step := run.step(event.round, name))]
        if event.continued:
            steps = [step for step in steps if step.earlier and step.id not in event.continued]
        if steps and event.retry:
            self._note(
                "step",
                "tried again",
                f"{steps[0].spec.label}: retry {event.retry} of {steps[0].spec.retries}",
            )
        elif steps:
            others = f" and {counted(len(steps) - 1, 'other step')}" if steps[1:] else ""
            self._add(Line(f"Running {steps[0].spec.label}{others} again."))

    @staticmethod
    def _why_replan(event: ev.Replanning, run: RunState) -> str:
        last = run.last_round
        if last is None or last.decision is not Decision.REPLAN_FOR_USER:
            check_was_shown = last and not all(check.passed for check in last.checks)
            return "" if check_was_shown else one_line(event.reason, 300)
        ends = Counter(step.status for step in last.steps.values())
        others = "".join(f", {ends[status]:,} {word}" for status, word in _UNDONE.items() if ends[status])
        return f"{counted(ends[StepStatus.COMPLETED], 'step')} done{others}."

    def _tell_of_step(self, event: ev.StepEvent, step: StepState, run: RunState) -> None:
        match event:
            case ev.StepCompleted(status=StepStatus.SKIPPED):
                self._tell_of_skip(event, step, run)
            case ev.StepCompleted() if step.started is not None and event.status in _ENDS:
                if step.parent is None or event.status is StepStatus.FAILED:
                    self._limit("step", _ENDS[event.status], step_line(step, (run.id, event.round, step.id)))
            case ev.FannedOut():
                text = f"{step.spec.label}: {counted(len(event.items), 'item')}"
                self._note("step", "fanned out", text)
            case ev.LandingConflict():
                paths = list_paths(event.paths, len(event.paths), 3)
                self._note("step", "in conflict", f"{step.spec.label}: resolves a conflict in {paths}")
            case ev.StepLanded() if step.finished:
                landed = f"{step.spec.label}: landed {counted(event.files, 'file')}"
                self._add(Line(landed, mark=("✓", "success"), gap=True))
            case ev.CacheMissed():
                self._note(
                    "step", "not cached", f"{step.spec.label}: runs again, as {one_line(event.reason)}"
                )
            case ev.StepStarted(continued=True):
                self._note("step", "resumed", f"{step.spec.label}: goes on from its last turn")
            case ev.StepsAdded():
                added = f"{step.spec.label}: added {counted(len(event.steps), 'step')}"
                titles = one_line(", ".join(spec.label for spec in event.steps), 300)
                self._limit("step", "added others", Line(added, mark=("+", "primary"), detail=titles))
            case ev.StepIterated(failed=False):
                if (use := ToolUse(event.call, event.tool, event.arguments)).in_background:
                    text = f"{step.spec.label}: started `{one_line(use.target, 120)}` in the background"
                    self._note("command", "in the background", text)
            case _:
                self._tell_of_exchange(event, step, run)

    def _tell_of_skip(self, event: ev.StepCompleted, step: StepState, run: RunState) -> None:
        if event.cause:
            why = "" if step.parent else one_line((event.error or "").removeprefix("Skipped — "), 300)
        else:
            blocker = run.step(event.round, event.blocked_by)
            why = f"needs {blocker.spec.label if blocker else event.blocked_by}" if event.blocked_by else ""
        if why:
            self._limit("step", "skipped", Line(f"{step.spec.label}: {why}", "muted", ("⊘", "muted")))

    def _note(self, noun: str, what: str, text: str) -> None:
        self._limit(noun, what, Line(text, "muted", ("↳", "muted")))

    def _tell_of_exchange(self, event: ev.StepEvent, step: StepState, run: RunState) -> None:
        """Add the lines for what passes between a step and the user."""
        match event:
            case ev.QuestionAsked():
                spans = [(f"{step.spec.label} asks: ", "bold"), (event.question, "")]
                opens = (run.id, event.round, step.id)
                self._add(Line(spans, mark=("?", "warning"), step=opens, gap=True))
                for option in () if event.confirm else event.options:
                    self._add(Line(one_line(option), "muted", ("•", "muted"), indent=4))
            case ev.QuestionAnswered() | ev.StepMessaged():
                self._quote(f"To {step.spec.label}: {event.text or '(left to the agent)'}", ())
            case _:
                self._tell_of_approval(event)

    def _tell_of_approval(self, event: ev.StepEvent) -> None:
        match event:
            case ev.ApprovalAsked():
                self._questions[event.id] = event
            case ev.ApprovalAnswered() if (
                asked := self._questions.pop(event.id, None)
            ) and not event.withdrawn:
                text = f"{_CHOICES[event.choice]}: {asked.action} {one_line(asked.target, 120)}"
                self._limit("question", "answered", Line(text, "muted", ("?", "muted"), detail=event.reason))

    def _quote(
        self, text: str, attachments: Sequence[ev.Attachment], inputs: Mapping[str, str] | None = None
    ) -> None:
        shown = "\n".join(text[:_MESSAGE_CHARACTERS].split("\n")[:_MESSAGE_LINES])
        notes = [f"… {counted(len(text) - len(shown), 'more character')}"] if shown != text else []
        notes += [one_line(f"{name} = {value}") for name, value in (inputs or {}).items()]
        notes += [f"+ {attachment.path}" for attachment in attachments]
        self._add(
            Line(shown, "bold", ("›", "mark"), detail="\n".join(notes), indent=0, raised=True, gap=True)
        )
        self._after_message = True

    def _open_answer(self) -> "Answer":
        from dagtui.ui.chat.markdown import Answer

        if self._answer is None:
            self._answer = Answer()
            self._add(self._answer)
        return self._answer

    def _withdraw_answer(self) -> None:
        if self._answer is not None:
            self._entries.remove(self._answer)
            self._answer = None

    def _start_counting(self) -> None:
        self._counts.clear()
        self._tallies.clear()

    def _limit(self, noun: str, what: str, line: Line, most: int = LINES_OF_A_KIND) -> None:
        kind = f"{noun} {what}"
        self._counts[kind] += 1
        over = self._counts[kind] - most
        if over == 1:
            self._tallies[kind] = line = Line("", "muted", line.mark)
        if over <= 1:
            self._add(line)
        if over >= 1:
            self._tallies[kind].reword(f"{counted(over, f'more {noun}')} {what}")

    def _add(self, entry: Entry) -> None:
        entry.gap |= self._after_message
        self._after_message = False
        self._entries.append(entry)


def narrate(
    events: Sequence[ev.Event], *, over: bool, replay: bool = False
) -> tuple[list[Entry], RunState, Narrator]:
    """Give the entries for a stored run. A run that is `over` but has no end is shown as interrupted."""
    start = events[0]
    assert isinstance(start, ev.RunStarted)
    entries: list[Entry] = []
    run, narrator = RunState.begin(start), Narrator(entries, replay=replay)
    narrator.add_event(start, run)
    for event in events[1:]:
        run.apply(event)
        narrator.add_event(event, run)
    if over and run.running:
        run.mark_interrupted()
        narrator.conclude(run)
    return entries, run, narrator
