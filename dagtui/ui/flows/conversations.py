"""Leaving this conversation for a new one, or for a past one."""

from dagtui.errors import UsageError
from dagtui.ui.controller.controller import Controller
from dagtui.ui.dialogs.history import HistoryDialog


def _refuse_mid_run(controller: Controller) -> None:
    if controller.session.running:
        raise UsageError("A run is under way in this conversation.", "Let it finish, or cancel it, first.")


async def new(controller: Controller) -> None:
    _refuse_mid_run(controller)
    await controller.open(None)
    controller.screen.go_to(controller.prompt)


async def browse(controller: Controller, query: str = "") -> None:
    session = controller.session
    dialog = HistoryDialog(session.stored, session.workspace, controller.screen.clock(), query)
    await dialog.fetch()
    chosen = await dialog.ask()
    if chosen and chosen.id != session.conversation:
        _refuse_mid_run(controller)
        await controller.open(chosen.id)
    elif session.conversation in dialog.deleted:
        await controller.open(None)
