"""A node's face is the text that it shows: its status, its title, and what it does or waits for."""

import math

from msgspec import Struct

from dagtui import figures
from dagtui.drawing.glyphs import Glyphs
from dagtui.drawing.ink import Ink, Row
from dagtui.drawing.tool_calls import call_subject, call_verb
from dagtui.drawing.work_rows import last_lines
from dagtui.events import QuestionAsked, StepStatus
from dagtui.plan.model import Step
from dagtui.state import RoundState, RunState, Said, StepState, ToolUse
from dagtui.state.changes import list_paths, summarise
from dagtui.text import one_line

BAR_WIDTH = 6


INKS = {
    StepStatus.PENDING: Ink.MUTED,
    StepStatus.RUNNING: Ink.RUNNING,
    StepStatus.COMPLETED: Ink.COMPLETED,
    StepStatus.FAILED: Ink.FAILED,
    StepStatus.SKIPPED: Ink.MUTED,
    StepStatus.CANCELLED: Ink.WARNING,
}


class Face(Struct, frozen=True):
    """What one node shows. `time` is set while its step runs, and `draft` while its plan still streams.

    A node shows its `note` if it has one line for it. With more room it shows `rows`, if it was given any.
    """

    glyph: str
    title: str
    note: str
    ink: Ink = Ink.MUTED
    time: str = ""
    draft: bool = False
    checked: bool = False
    rows: tuple[Row, ...] = ()


class Faces(Struct, frozen=True):
    """Makes the faces of a round's steps. With no `run`, the round is shown as ended."""

    round_: RoundState
    run: RunState | None
    glyphs: Glyphs

    def of(self, step: StepState, now: float) -> Face:
        title = step.spec.label
        if self.round_.draft and not step.spec.kept:
            task = one_line(step.spec.task, 80)
            note = self.glyphs.dot.join(traits(step.spec) + ([] if task in ("", title) else [task]))
            return Face(self.glyphs.drafted, title, note, draft=not self.round_.held)
        glyph, ink, time = self.glyphs.status[step.status], INKS[step.status], ""
        match step.status:
            case StepStatus.PENDING if busy := step.condensing:
                glyph, ink = self.glyphs.spinner(now), Ink.RUNNING
                notes = [
                    f"condensing {figures.counted(busy.results, 'result')}",
                    f"{busy.done}/{busy.batches}",
                ]
            case StepStatus.PENDING if step.questions:  # A plan's `confirm` is asked before its step starts.
                glyph, ink, doing = self._doing(step, now)
                notes = [doing]
            case StepStatus.PENDING:
                notes = [self._why_waiting(step)]
            case StepStatus.RUNNING:
                glyph, ink, doing = self._doing(step, now)
                notes, seconds = [doing], int(step.worked(now))
                time = f"{seconds} s" if seconds < 60 else f"{seconds // 60}:{seconds % 60:02}"
            case _:
                notes = self._outcome(step, now)
        if step.finished and step.status is not StepStatus.COMPLETED:
            notes += self.aftermath(step)
            ink = Ink.WARNING if step.spec.optional and step.status is StepStatus.FAILED else ink
        if step.earlier and not step.spec.kept:
            notes.insert(0, "resumed" if step.continued else f"attempt {step.attempt_number}")
        return Face(glyph, title, self.glyphs.dot.join(notes), ink, time, checked=step.checked)

    @staticmethod
    def aftermath(step: StepState) -> list[str]:
        """Say what follows from a step's not having completed."""
        notes = []
        if held := sum(each.held.files for each in (step, *step.children) if each.held):
            notes.append(f"holding {figures.counted(held, 'file')}")
        elif step.landed:
            notes.append(f"landed {figures.counted(step.landed.files, 'file')}")
        if step.spec.optional and step.status is StepStatus.FAILED:
            notes.append("optional")
        return notes

    def _why_waiting(self, step: StepState) -> str:
        if not (self.run and self.run.running):
            return "not started"
        needed = (self.round_.find(name) for name in step.spec.dependencies)
        unmet = [other for other in needed if other and other.status is not StepStatus.COMPLETED]
        if unmet:
            return f"waits for {unmet[0].spec.label if len(unmet) == 1 else f'{len(unmet):,} steps'}"
        if step.parent and (parent := self.round_.find(step.parent)) and parent.questions:
            return "waits for approval"
        return "paused" if self.run.paused else "waits for a slot"

    def _doing(self, step: StepState, now: float) -> tuple[str, Ink, str]:
        spinner = self.glyphs.spinner(now)
        if asked := next((q for each in (step, *step.children) for q in each.questions.values()), None):
            note = (
                f"asks: {one_line(asked.question, 80)}"
                if isinstance(asked, QuestionAsked)
                else "needs approval"
            )
            return self.glyphs.asking, Ink.WARNING, note
        if retry := step.retrying:
            left = math.ceil(retry.time + retry.delay - now)
            when = f"retry in {left} s" if left > 0 else "retrying"
            return self.glyphs.retrying, Ink.WARNING, f"{when}: {one_line(retry.reason, 80)}"
        paused = bool(self.run and self.run.paused)
        if step.children:
            if paused and all(child.status is not StepStatus.RUNNING for child in step.children):
                return self.glyphs.paused, Ink.WARNING, self._progress(step)
            return spinner, Ink.RUNNING, self._progress(step)
        if check := step.checking:
            return spinner, Ink.RUNNING, f"checking: {one_line(check.command, 80)}"
        if step.landing:
            return spinner, Ink.RUNNING, "landing"
        if step.conflicts:
            return (
                spinner,
                Ink.RUNNING,
                f"resolving a conflict in {list_paths(step.conflicts, len(step.conflicts), 1)}",
            )
        if step.spec.run is not None:
            return spinner, Ink.RUNNING, _latest_output(step) or f"$ {one_line(step.spec.run, 80)}"
        for entry in reversed(step.log):
            if isinstance(entry, ToolUse) and not entry.done:
                return spinner, Ink.RUNNING, one_line(f"{call_verb(entry)} {call_subject(step, entry)}", 80)
        if step.log and isinstance(step.log[-1], Said):
            return spinner, Ink.RUNNING, "writing"
        if paused:
            return self.glyphs.paused, Ink.WARNING, "paused"
        return spinner, Ink.RUNNING, "thinking"

    def _progress(self, step: StepState) -> str:
        statuses = [child.status for child in step.children]
        done, failed = statuses.count(StepStatus.COMPLETED), statuses.count(StepStatus.FAILED)
        bar = self.glyphs.bar((done + failed) / len(statuses), BAR_WIDTH)
        count = f"{done:,}/{len(statuses):,}"
        return f"{count} {bar}" + (f" {self.glyphs.status[StepStatus.FAILED]}{failed}" if failed else "")

    def _outcome(self, step: StepState, now: float) -> list[str]:
        if step.blocked_by:
            blocker = self.round_.find(step.blocked_by)
            return [f"blocked by {blocker.spec.label if blocker else one_line(step.blocked_by, 80)}"]
        if step.status is not StepStatus.COMPLETED:
            if step.children and step.started is not None:
                failed = sum(child.status is StepStatus.FAILED for child in step.children)
                if failed and step.status is StepStatus.FAILED:
                    return [f"{failed:,} of {len(step.children):,} failed"]
                return [self._progress(step)]
            if step.spec.run is not None and (uses := step.tool_uses) and uses[-1].exit_code:
                # Show the status and the last output, since the error's first words would fill the node.
                return [": ".join(filter(None, [f"exit {uses[-1].exit_code}", _latest_output(step)]))]
            if step.status is StepStatus.FAILED and step.checks and not step.checks[-1].passed:
                return [": ".join(["check failed", *last_lines(step.checks[-1].output, 1)])]
            return [one_line(step.error or "", 300) or step.status.value]
        notes = ["checked"] * step.checked + ["kept"] * step.spec.kept + ["cached"] * step.cached
        if step.children:
            notes.append(figures.counted(len(step.children), "item"))
            if not step.cached and (cached := sum(child.cached for child in step.children)):
                notes.append(f"{cached:,} cached")
        if step.steps_added:
            notes.append(f"added {figures.counted(step.steps_added, 'step')}")
        if hit := step.cache_hit:
            notes.append(f"saved {figures.duration(hit.seconds)}")
        else:
            notes.append(figures.duration(step.worked(now)))
        if (step.changes or step.other_changes) and (changed := summarise(step.standing())).count:
            has_all_lines = changed.count == len(changed.paths) and (changed.added or changed.removed)
            lines = f"+{changed.added} {self.glyphs.minus}{changed.removed}"
            amount = lines if has_all_lines else figures.counted(changed.count, "file")
            notes.insert(-1, f"landed {amount}" if step.landed else amount)
        elif step.usage.tokens and not (step.spec.kept or step.children or step.steps_added):
            notes.append(figures.tokens(step.usage.tokens))
        return notes


def _latest_output(step: StepState) -> str:
    return "".join(line for use in step.tool_uses[-1:] for line in last_lines(use.output, 1))


def traits(step: Step) -> list[str]:
    """List what there is to say of a step before it runs, such as its agent and its model."""
    words = [
        "unconfined" if step.unconfined else None,
        step.for_each and f"for each of {step.for_each}",
        step.assignee and f"@{step.assignee}",
        step.model_hint,
        step.type,
        step.run and step.title and f"$ {step.run}",
        step.check and f"check: {step.check}",
    ]
    return [one_line(word, 80) for word in words if word]
