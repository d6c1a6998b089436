"""What an undo or a redo did and did not do, in words."""

from collections.abc import Iterator, Sequence

from dagtui.events import ChangesRecorded
from dagtui.figures import counted
from dagtui.state import RunState, StepState, ToolUse
from dagtui.state.changes import ChangeEvent, list_paths
from dagtui.state.run import INTERRUPTED
from dagtui.text import one_line
from dagtui.workspace.undo import Outcome

MOST_IN_EVENT = 100
_MOST_NAMED = 20


def report_of(run: RunState, changes: Sequence[ChangeEvent], outcome: Outcome, *, redo: bool) -> str:
    refused = list(outcome.refused.items())
    if outcome.called_off:
        lines = [f"Nothing was {'redone' if redo else 'undone'}, because that would leave half of a change."]
        lines += [f"{one_line(path)} is in the way: {why}." for path, why in refused[:_MOST_NAMED]]
    else:
        lines = [f"Left {one_line(path)} as it is: {why}." for path, why in refused[:_MOST_NAMED]]
    if len(refused) > _MOST_NAMED:
        lines.append(f"The same goes for {counted(len(refused) - _MOST_NAMED, 'other file')}.")
    if outcome.called_off:
        return "\n".join([*lines, f"--partial {'redoes' if redo else 'takes back'} the rest."])
    if written := outcome.written:
        did = "Redid" if redo else "Took back"
        named = list_paths(written, len(written), _MOST_NAMED)
        lines.insert(0, f"{did} the changes to {counted(len(written), 'file')}: {named}")
    lines = lines or [f"Nothing to {'redo' if redo else 'undo'}."]
    return "\n".join(lines if redo else [*lines, *_not_covered(run, changes)])


def commands_were_unrecorded(run: RunState) -> bool:
    was_off = not run.start.snapshots or any(warning.code == "SNAPSHOTS_OFF" for warning in run.warnings)
    return was_off and bool(_commands(run))


def _commands(run: RunState) -> list[tuple[StepState, ToolUse]]:
    attempts = (each for round_ in run.rounds for step in round_.steps.values() for each in step.attempts())
    return [(each, use) for each in attempts for use in each.tool_uses if use.tool == "run_command"]


def _not_covered(run: RunState, changes: Sequence[ChangeEvent]) -> Iterator[str]:
    if not (commands := _commands(run)):
        return
    if commands_were_unrecorded(run):
        yield "The effects of commands are not covered by undo, since snapshots were off in this run."
        return
    yield "Undo does not cover what commands did to ignored files, files over 20 MB, or other folders."
    if paths := {path: None for e in changes if isinstance(e, ChangesRecorded) for path in e.uncovered}:
        yield f"So these stay as commands left them: {list_paths(paths, len(paths), _MOST_NAMED)}"
    if any(not use.done and step.error == INTERRUPTED and not step.isolated for step, use in commands):
        yield "A command was running when dagtui died, and what it had changed was not recorded."
