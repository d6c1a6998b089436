"""The chat's entries for what has ended: a step, a check, and the run with its files and its verdict."""

from collections.abc import Iterator

from dagtui.drawing.ending import changed_tests_warning, check_outcome, ending
from dagtui.drawing.face import Faces
from dagtui.drawing.ink import Ink
from dagtui.events import Checked, RunStatus, StepStatus
from dagtui.figures import counted, duration
from dagtui.state import RunState, StepState
from dagtui.state.changes import summarise
from dagtui.text import one_line
from dagtui.ui.chat.entries import Facts, Line, Span

_FILES_LISTED = 12
_TONES = {Ink.COMPLETED: "success", Ink.WARNING: "warning", Ink.FAILED: "error", Ink.MUTED: "muted"}
_STEP_MARKS = {StepStatus.COMPLETED: ("✓", "success"), StepStatus.FAILED: ("✗", "error")}
_MARKS = {RunStatus.ACHIEVED: "✓", RunStatus.NOT_ACHIEVED: "✗", RunStatus.FAILED: "✗"}


def step_line(step: StepState, opens: tuple[str, int, str]) -> Line:
    took = ("cached", "accent") if step.cached else (duration(step.worked(0)), "muted")
    details = []
    if step.status is StepStatus.FAILED:
        details.append(one_line(step.error or ""))
        if step.result and step.model:
            details.append(f"Its report: {one_line(step.result, 300)}")
    if step.status is not StepStatus.COMPLETED and (after := Faces.aftermath(step)):
        details.append(f"{', '.join(after).capitalize()}.")
    mark, aside = (
        _STEP_MARKS.get(step.status, ("■", "warning")),
        [("checked " * step.checked, "success"), took],
    )
    return Line(step.spec.label, mark=mark, aside=aside, detail="\n".join(details), step=opens)


def check_line(check: Checked) -> Line:
    mark, words = (("✓", "success"), "Check passed") if check.passed else (("✗", "error"), "Check failed")
    spans = [(f"{words}: ", mark[1]), (one_line(check.command), "")]
    return Line(spans, mark=mark, detail=check_outcome(check))


def changed_files(run: RunState, hint: list[Span]) -> Iterator[Line]:
    summary = summarise(run.standing())
    if summary.count:
        yield Line(f"Changed {counted(summary.count, 'file')}", aside=hint, diff=(run.id, ""), gap=True)
    listed = list(summary.paths.items())[:_FILES_LISTED]
    tests = changed_tests_warning(run).partition(": ")[2].removesuffix(".").split(", ")
    for path, each in listed:
        lines = [(f"+{each.added}", "success"), (f" −{each.removed}", "error")]
        words = [(path, "accent"), ("  existing test" if path in tests else "", "warning")]
        aside = [(each.note, "muted")] if each.note else lines
        yield Line(words, mark=("•", "muted"), aside=aside, diff=(run.id, path))
    if others := summary.count - len(listed):
        yield Line(f"{counted(others, 'more file')} changed", "muted", ("•", "muted"), diff=(run.id, ""))
    if held := sum(changes.files for changes in run.held):
        words = [(f"{counted(held, 'file')} did not land", "warning")]
        yield Line(words, aside=hint[:1], diff=(run.id, ""), gap=not summary.count)


def verdict(run: RunState) -> Facts:
    parts = [(span.text, _TONES.get(span.ink, "")) for span in ending(run)]
    return Facts(parts, mark=(_MARKS.get(run.status, "■"), parts[0][1]), run=run.id, gap=True)
