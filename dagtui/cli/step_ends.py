"""What `dagtui run` prints when a step ends."""

from collections import Counter
from collections.abc import Callable

from dagtui import figures
from dagtui.drawing.glyphs import Glyphs
from dagtui.events import RunFinished, StepCompleted, StepStatus
from dagtui.state import StepState
from dagtui.text import one_line

OUTPUT_LINES = 40
OUTPUTS_OF_A_FAN_OUT = 10
_LONGEST_LINE = 1000
_COLOURS = {StepStatus.COMPLETED: "green", StepStatus.FAILED: "red"}


class StepEnds:
    """`line` prints a line in a colour."""

    def __init__(self, marks: Glyphs, line: Callable[[str, str | None], None]) -> None:
        self._marks, self._line = marks, line
        self._failed_items: Counter[str] = Counter()
        self._cancelled: list[tuple[StepState, str]] = []

    def show(self, step: StepState, event: StepCompleted) -> None:
        if event.status is StepStatus.CANCELLED:  # The run is ending, perhaps for one reason that all share.
            self._cancelled.append((step, event.error or ""))
            return
        took = "cached" if event.cached else figures.duration(step.worked(event.time))
        took = f"checked{self._marks.dot}{took}" if step.checked else took
        self._end_line(step, event.status, event.error or took)
        if event.status is StepStatus.FAILED:
            if event.result and step.model:
                self._line(f"      Its report: {one_line(event.result, 1000)}", None)
            self._show_output(step)

    def finish(self, finished: RunFinished) -> None:
        """Show the cancelled steps. Those that the run's own error ended are only counted."""
        count = 0
        for step, why in self._cancelled:
            if finished.error and why.partition(":")[0] == finished.error.partition(":")[0]:
                count += not step.children
            else:
                self._end_line(step, StepStatus.CANCELLED, why)
        if count:
            mark = self._marks.status[StepStatus.CANCELLED]
            self._line(f"  {mark} {figures.counted(count, 'step')} left undone", "yellow")
        self._cancelled.clear()

    def _end_line(self, step: StepState, status: StepStatus, note: str) -> None:
        line = f"  {self._marks.status[status]} {step.spec.label}{self._marks.dot}{one_line(note, 800)}"
        self._line(line, _COLOURS.get(status, "yellow"))

    def _show_output(self, step: StepState) -> None:
        """Print the end of what the command or the check that failed the step had written."""
        if step.checks and not step.checks[-1].passed:
            output = step.checks[-1].output
        else:
            output = step.tool_uses[-1].output if step.spec.run is not None and step.tool_uses else ""
        lines = output.rstrip().splitlines()
        if not lines or (len(lines) == 1 and lines[0].strip() in (step.error or "")):
            return
        if step.parent:
            self._failed_items[step.parent] += 1
            if (number := self._failed_items[step.parent]) > OUTPUTS_OF_A_FAN_OUT:
                if number == OUTPUTS_OF_A_FAN_OUT + 1:
                    self._line(
                        "      For the output of this and later items, see `dagtui export last`.", "dim"
                    )
                return
        if len(lines) > OUTPUT_LINES:
            self._line(f"      The last {OUTPUT_LINES} lines of its output:", "dim")
        for line in lines[-OUTPUT_LINES:]:
            self._line(f"      {line[:_LONGEST_LINE]}{'…' * (len(line) > _LONGEST_LINE)}", None)
