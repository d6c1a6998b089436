"""`dagtui undo`."""

from pathlib import Path

from dagtui.cli.console import warn, write_stdout
from dagtui.cli.headless import until_signal
from dagtui.cli.options import current_folder
from dagtui.commands import UndoChanges
from dagtui.events import ChangesUndone, Event, Warned
from dagtui.session.opening import create_session
from dagtui.session.settings_sources import SettingsSources
from dagtui.session.stored_runs import StoredRuns
from dagtui.settings.folders import Folders
from dagtui.settings.schema import Settings


def undo_changes(reference: str, step: str | None) -> int:
    """Give the exit status, which is 1 if any file had to be left as it is."""
    folders = Folders.locate()
    summary = StoredRuns.at(folders).find(reference, current_folder())
    # Undo depends on no setting, so a broken settings file does not stand in its way.
    sources = SettingsSources(Path(summary.workspace), folders)
    session = create_session(sources, Settings(), conversation=summary.conversation)
    refused: list[str] = []

    def report(event: Event) -> None:
        match event:
            case ChangesUndone():
                refused.extend(event.refused)
                write_stdout(event.report + "\n")
            case Warned():
                warn(event.message)

    async def main() -> int:
        session.listen(report)
        await session.submit(UndoChanges(summary.run, step))
        return 1 if refused else 0

    return until_signal(main, session.aclose)
