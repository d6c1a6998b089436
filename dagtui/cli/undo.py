"""`dagtui undo`, `dagtui redo`, `dagtui land` and `dagtui diff`."""

from collections.abc import Callable
from pathlib import Path

from dagtui.cli.console import print_stderr, warn, write_stdout, write_stdout_bytes
from dagtui.cli.headless import until_signal
from dagtui.cli.invocation import current_folder
from dagtui.commands import Command, LandChanges, RedoChanges, UndoChanges
from dagtui.errors import UsageError
from dagtui.events import Event, StepLanded, UndoEvent, Warned
from dagtui.session.diff import diff_notes, diff_of
from dagtui.session.opening import create_session
from dagtui.session.settings_sources import SettingsSources
from dagtui.session.stored_runs import StoredRuns
from dagtui.settings.folders import Folders
from dagtui.settings.schema import Settings
from dagtui.state.changes import landing_summary


def undo_changes(
    reference: str, step: str | None, round_number: int | None, *, partial: bool, redo: bool = False
) -> int:
    """Give the exit status, which is 1 if any file had to be left as it is."""
    _require_step(step, round_number)
    kind = RedoChanges if redo else UndoChanges
    return _change_files(reference, lambda run: kind(run, step, round_number, partial=partial))


def land_changes(reference: str, step: str, round_number: int | None) -> int:
    return _change_files(reference, lambda run: LandChanges(step, run, round_number))


def _change_files(reference: str, command_for: Callable[[str], Command]) -> int:
    folders = Folders.locate()
    summary = StoredRuns.at(folders).find(reference, current_folder())
    # This depends on no setting, so a broken settings file does not stand in its way.
    sources = SettingsSources(Path(summary.workspace), folders)
    session = create_session(sources, Settings(), conversation=summary.conversation)
    refused: list[str] = []

    def report(event: Event) -> None:
        match event:
            case UndoEvent():
                refused.extend(event.refused)
                write_stdout(event.report + "\n")
            case StepLanded():
                write_stdout(f"Step {event.step}: {landing_summary(event)}\n")
            case Warned():
                warn(event.message)

    async def main() -> int:
        session.listen(report)
        await session.submit(command_for(summary.run))
        return 1 if refused else 0

    return until_signal(main, session.aclose)


def print_diff(reference: str, step: str | None, round_number: int | None) -> int:
    """Print the patch, and on stderr what it lacks."""
    _require_step(step, round_number)
    folders = Folders.locate()
    stored = StoredRuns.at(folders)
    run = stored.load(stored.find(reference, current_folder()).run)
    diff = diff_of(run, step, folders, round_number)
    write_stdout_bytes(diff.patch)
    for note in diff_notes(run, step, diff, round_number):
        print_stderr(note)
    return 0


def _require_step(step: str | None, round_number: int | None) -> None:
    """Otherwise the whole run would be undone, where the user meant only a part of it."""
    if round_number and step is None:
        raise UsageError("--round says which step is meant, and no step is named.", "Name one after the run.")
