"""Leaving this conversation for a new one, or for a past one."""

from dagtui.errors import UsageError
from dagtui.ui.dialogs.history import HistoryDialog
from dagtui.ui.screens.conversation import ConversationScreen


def _refuse_mid_run(screen: ConversationScreen) -> None:
    if screen.live:
        raise UsageError("A run is under way in this conversation.", "Let it finish, or cancel it, first.")


async def new(screen: ConversationScreen) -> None:
    _refuse_mid_run(screen)
    await screen.desk.open(None)
    screen.go_to(screen.prompt)


async def browse(screen: ConversationScreen, query: str = "") -> None:
    session = screen.session
    if session.history is None:
        raise UsageError("No history is being kept.")
    dialog = HistoryDialog(session.history, session.workspace, screen.clock(), query)
    await dialog.fetch()
    chosen = await dialog.ask()
    if chosen and chosen.id != session.conversation:
        _refuse_mid_run(screen)
        await screen.desk.open(chosen.id)
    elif session.conversation in dialog.deleted:
        await screen.desk.open(None)
