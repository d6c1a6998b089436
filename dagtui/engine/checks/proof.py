"""What the checks prove about a run, and whether it touched the tests that they rest on."""

from typing import Literal

from dagtui.events import ChangeKind, ChangesRecorded, Checked, FileChanged, StepStatus, TreeChanged
from dagtui.state import RunState, StepState
from dagtui.state.changes import is_test, summarise
from dagtui.state.conditions import ended_well


def proof_of(state: RunState) -> Literal["checked", "judged"]:
    """Say what stands behind a run that was achieved: checks that passed, or only a judgement."""
    last = state.last_round
    if last and last.checks:
        fresh = last_disturbed(state) < last.checks[0].seq
        return "checked" if fresh and all(check.passed for check in last.checks) else "judged"
    if last and any(step.held and not ended_well(step) for step in last.all_steps()):
        return "judged"  # That step changed files too, and did not get them past a check.
    # A step that was kept, or that took over a failed one's task, stands for its earlier self.
    standing_for: dict[int, StepState] = {}
    for round_ in state.rounds:
        for step in round_.all_steps():
            # A fan-out comes before its children, so it is left with only the file that it saved.
            standing_for |= dict.fromkeys((change.seq for change in step.all_changes()), step)
    # A change that belongs to no step was seen by no step's check.
    changes = [change for change in state.standing() if not isinstance(change, ChangesRecorded)]
    checked = changes and all(
        change.seq in standing_for and _passed_its_check(standing_for[change.seq], state)
        for change in changes
    )
    return "checked" if checked else "judged"


def last_disturbed(state: RunState) -> int:
    """Give the `seq` of the last undo, redo, landing by hand or resume. Earlier checks saw another folder."""
    return max(state.last_undo, state.resumed.seq if state.resumed else 0)


def _passed_its_check(step: StepState, state: RunState) -> bool:
    if step.children:
        completed = [child for child in step.children if child.status is StepStatus.COMPLETED]
        return bool(completed) and all(_passed_its_check(child, state) for child in completed)
    last: Checked | None = step.checks[-1] if step.checks else None
    return (
        step.status is StepStatus.COMPLETED
        and last is not None
        and last.passed
        and state.last_undo < last.seq
    )


def changed_tests(state: RunState) -> list[str]:
    """Name the tests that were there before the run and that it changed or deleted.

    Those that only gained lines come last, and say so. They are named, since a new line can skip a test.
    """
    new: dict[str, bool] = {}
    for change in state.standing():
        if isinstance(change, FileChanged):
            new.setdefault(change.path, change.before is None)
        elif isinstance(change, TreeChanged) and change.kind is not ChangeKind.MODE:
            new.setdefault(change.path, change.kind not in (ChangeKind.EDITED, ChangeKind.DELETED))
    tests = [path for path, is_new in new.items() if not is_new and is_test(path)]
    lines = summarise(state.standing()).paths
    grown = [path for path in tests if lines[path].added and not (lines[path].removed or lines[path].note)]
    return [*(path for path in tests if path not in grown), *(f"{path} (lines only added)" for path in grown)]
