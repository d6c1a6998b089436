"""A run as it looks with no screen: its answer or its events on stdout, and its progress on stderr."""

import shlex
import sys
from collections.abc import Sequence

from dagtui import events as ev
from dagtui import figures
from dagtui.cli.console import print_error, print_stderr, warn, write_stdout
from dagtui.cli.step_ends import StepEnds
from dagtui.drawing.ending import check_outcome, ending
from dagtui.drawing.glyphs import glyphs
from dagtui.drawing.tool_calls import call_remark, call_subject
from dagtui.events import Phase, RunStatus, StepStatus
from dagtui.session.session import Session
from dagtui.session.stored_runs import can_resume
from dagtui.state import RunState, StepState
from dagtui.state.changes import landing_summary, list_paths, summarise
from dagtui.state.conditions import awaiting_yes, is_deferred, is_waiting
from dagtui.text import one_line

_PHASES = {Phase.PLANNING: "Planning", Phase.ANALYSING: "Judging the results"}

_STORED_FIRST = (ev.RunStarted, ev.PlanMade, ev.StepCompleted, ev.FollowUp, ev.RunFinished)


class Progress:
    def __init__(self, session: Session, *, json: bool, resume_options: Sequence[str] = ()) -> None:
        self._session = session
        self._resume_options = resume_options
        self._json = json
        self._streams = not json and sys.stdout.isatty()
        self._marks = glyphs(session.settings.ui.ascii)
        self._ends = StepEnds(self._marks, self._line)
        self._streamed = ""
        self._saved = True

    def on_event(self, event: ev.Event) -> None:
        run = self._session.run
        if self._json and event.seq:
            # A script may act on some lines, even by killing dagtui, and then expects them in the history.
            wait = self._session.stored.wait_until_saved if isinstance(event, _STORED_FIRST) else None
            write_stdout(ev.to_json(event) + "\n", wait, quoted=True)
        match event:
            case ev.Warned():
                self._saved &= event.code != "NOT_SAVED"
                self._end_line()
                warn(event.message)
            case ev.RunFinished() if run:
                self._finish(run, event)
            case ev.AnswerDelta() if self._streams:
                write_stdout(event.text if self._streamed else "\n" + event.text)
                self._streamed += event.text
            case ev.AnswerReset() if self._streamed:
                self._line("That answer is withdrawn.", "yellow")
                self._streamed = ""
            case _ if self._json or run is None:
                pass
            case ev.CheckStarted() | ev.Checked():
                self._check(run, event)
            case ev.StepEvent() if step := run.step(event.round, event.step):
                self._step(step, event)
            case _:
                self._round(run, event)

    def _round(self, run: RunState, event: ev.Event) -> None:
        match event:
            case ev.RunResumed():
                steps = run.last_round.all_steps() if run.last_round else ()
                done = sum(step.status is StepStatus.COMPLETED for step in steps)
                self._line(f"Resuming run {run.id}, with {figures.counted(done, 'step')} completed.")
            case ev.PhaseEntered() if event.phase is Phase.ANALYSING or (
                event.phase is Phase.PLANNING and not run.start.from_file
            ):
                self._line(_PHASES[event.phase] + "...", "dim")
            case ev.PlanMade():
                self._plan(event)
            case ev.Retrying():
                when = f"; trying again in {figures.duration(event.delay)}" if event.delay else ""
                self._line(f"  {event.reason}{when}", "yellow")
            case ev.Condensing() if event.done < event.batches:
                step = run.step(event.round, event.step)
                what = (
                    f"{figures.counted(event.results, 'result')}, batch {event.done + 1} of {event.batches}"
                )
                self._line(f"  Condensing for {step.spec.label if step else 'the answer'}: {what}", "dim")
            case ev.FollowUp():
                self._line(f"Follow-up: {one_line(event.text)}")
            case ev.FollowUpRefused():
                warn(f"The follow-up {one_line(event.text, 80)!r} is refused. {event.reason}")
            case ev.Analysed():
                verdict = "achieved" if event.achieved else "not achieved"
                verdict += " (cached)" * event.cached
                why = one_line(event.reasoning, 500)
                self._line(f"Round {event.round}: {verdict}, confidence {event.confidence:.2f}. {why}")
                if event.next:
                    self._line(f"Next: {one_line(event.next, 500)}")
            case ev.StepsReset() if event.retry and (step := run.step(event.round, event.steps[0])):
                self._line(f"      Trying again: retry {event.retry} of {step.spec.retries}.", "yellow")
            case ev.Replanning():
                self._line(f"Re-planning for round {event.round}.")

    def _check(self, run: RunState, event: ev.CheckStarted | ev.Checked) -> None:
        step, command = run.step(event.round, event.step), one_line(event.command, 160)
        opening = f"      {step.spec.label}: check" if step else "  Check"
        if isinstance(event, ev.CheckStarted):
            self._line(f"{opening}ing: {command}", "dim")
        else:
            verdict, colour = ("passed", "green") if event.passed else ("failed", "red")
            words = filter(None, [f"{opening} {verdict}: {command}", check_outcome(event)])
            self._line(self._marks.dot.join(words), colour)

    def _plan(self, plan: ev.PlanMade) -> None:
        kept = sum(step.kept for step in plan.steps)
        if new := len(plan.steps) - kept:
            self._line(
                f"Round {plan.round}: {figures.counted(new, 'step')}{f', and {kept} kept' if kept else ''}."
            )
        for warning in plan.warnings:
            warn(str(warning))

    def _step(self, step: StepState, event: ev.StepEvent) -> None:
        name = step.spec.label
        match event:
            # An agent whose result comes from the cache is given nothing, and does not really start.
            case ev.StepStarted() if event.given or not event.model:
                agent = f" ({event.assignee})" if event.assignee else ""
                how = ", in a private copy" * event.isolated + ", from its last turn" * event.continued
                self._line(f"  > {name}{agent}{how}", "dim")
            case ev.LandingConflict():
                paths = list_paths(event.paths, len(event.paths), 8)
                self._line(f"      {name}: resolving a conflict in {paths}", "yellow")
            case ev.StepLanded():
                self._line(f"      {name}: {landing_summary(event)}", "dim")
            case ev.StepsAdded():
                titles = one_line(", ".join(added.label for added in event.steps), 400)
                self._line(f"  + {name}: added {figures.counted(len(event.steps), 'step')} ({titles})")
            case ev.StepIterated() if step.spec.run is None:
                use = next(use for use in reversed(step.tool_uses) if use.call == event.call)
                call = one_line(f"{name}: {use.tool} {call_subject(step, use)}", 160)
                call += f" ({one_line(remark, 80)})" if (remark := call_remark(use)) else ""
                fault = (
                    f" - {one_line(event.output, 400)}" if event.failed and event.exit_code is None else ""
                )
                self._line(f"      {call}{fault}", "yellow" if fault else "dim")
            case ev.StepCompleted() if step.parent and is_deferred(step):
                pass  # The fan-out's own line counts these.
            case ev.StepCompleted():
                self._ends.show(step, event)
            case ev.CacheMissed():
                self._line(f"  {name} runs again, because {event.reason}", "dim")

    def _finish(self, run: RunState, finished: ev.RunFinished) -> None:
        self._ends.finish(finished)
        has_results = any(step.status is StepStatus.COMPLETED for step in finished.steps)
        if run.start.schema and finished.status is not RunStatus.ACHIEVED and not self._json:
            # Whatever reads stdout expects JSON that fits the schema, or nothing.
            self._line(finished.answer)
        elif self._streams:
            if not self._streamed and has_results:
                write_stdout("\n" + finished.answer.rstrip("\n") + "\n")
            self._end_line()
            print_stderr("")
        elif not self._json:
            write_stdout(finished.answer.rstrip("\n") + "\n")
        if finished.error:
            print_error(finished.error)
        if not self._json:
            self._line(self._totals(run), "green" if finished.status is RunStatus.ACHIEVED else "yellow")
        if self._saved and run.held:
            self._name_held(run)
        if self._saved and is_waiting(run):
            print_stderr(f"To go on: {self._resume_command(run)}")
        elif self._saved and finished.status is not RunStatus.NOT_ACHIEVED and can_resume(run):
            print_stderr(f"The run is kept. To go on with it: {self._resume_command(run)}")

    def _resume_command(self, run: RunState) -> str:
        yes = [word for step in awaiting_yes(run) for word in ("--yes", step.id)]
        return shlex.join(["dagtui", "resume", run.id, *yes, *self._resume_options])

    def _name_held(self, run: RunState) -> None:
        from dagtui.session.diff import held_arguments

        first, *others = run.held
        named, files = held_arguments(run, first), figures.counted(first.files, "file")
        print_stderr(f"Step {first.step} holds changes to {files} that did not land.")
        if others:
            print_stderr(
                f"Other steps hold some too: {list_paths((held.step for held in others), len(others), 8)}."
            )
        print_stderr(f"To see them: dagtui diff {named}\nTo merge them: dagtui land {named}")

    def _totals(self, run: RunState) -> str:
        parts = [span.text for span in ending(run)]
        if changed := summarise(run.standing()).count:
            parts.append(f"{figures.counted(changed, 'file')} changed")
        return self._marks.dot.join([*parts, f"run {run.id}"])

    def _line(self, text: str, colour: str | None = None) -> None:
        self._end_line()
        print_stderr(text, colour)

    def _end_line(self) -> None:
        if self._streamed and not self._streamed.endswith("\n"):
            write_stdout("\n")
            self._streamed += "\n"
