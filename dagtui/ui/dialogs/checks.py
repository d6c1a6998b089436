"""Editing a list of checks."""

from dagtui.text import one_line
from dagtui.ui.dialogs.dialog import Choice, Picker, TextDialog


async def edit_checks(checks: tuple[str, ...], about: str) -> tuple[str, ...] | None:
    """Let the user add, change or remove one check. Give the new list, or None if it is as it was."""
    index: int | None = len(checks)
    if checks:
        choices = [Choice(n, one_line(check), "change or remove") for n, check in enumerate(checks)]
        index = await Picker("Checks", [*choices, Choice(len(checks), "Add a check")], about=about).ask()
    if index is None:
        return None
    if index < len(checks):
        dialog = TextDialog("Change the check", "Clear the line to remove it.", checks[index])
    else:
        dialog = TextDialog("Add a check", about)
    if (command := await dialog.ask()) is None:
        return None
    edited = tuple(dict.fromkeys(filter(None, [*checks[:index], command, *checks[index + 1 :]])))
    return None if edited == checks else edited
