"""Telling a `/` command from a goal. A space before the slash makes any text a goal."""

import re

from dagtui.errors import UsageError
from dagtui.ui.actions import COMMANDS, Action

# A path such as /etc/hosts has a second slash in its first word, and so is no command.
_COMMAND = re.compile(r"/([^\s/]*)(?:\s+(.*))?", re.DOTALL)
AS_A_GOAL = "To send this as a goal, put a space before the slash."


def looks_like_command(text: str) -> bool:
    return bool(_COMMAND.fullmatch(text))


def read_command(text: str) -> tuple[Action, str] | None:
    """Give a built-in command's action and argument, or None for any other text."""
    found = _COMMAND.fullmatch(text.rstrip())
    if not (found and (action := COMMANDS.get(name := found[1].lower()))):
        return None
    if found[2] and not action.argument:
        raise UsageError(f"/{name} takes nothing after it.", AS_A_GOAL)
    return action, found[2] or ""
