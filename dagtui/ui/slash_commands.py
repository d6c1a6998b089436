"""Telling a `/` command from a goal."""

import re
from collections.abc import Collection

from dagtui.errors import UsageError
from dagtui.ui.actions import COMMANDS, Action

_COMMAND = re.compile(r"/([A-Za-z]+)(?:[ \t]+(.*))?")


def read_command(text: str, skills: Collection[str] = ()) -> tuple[Action, str] | None:
    """Give a command's action and argument.

    Give None for a goal, which may start with the name of one of the `skills`, or with a path such as /tmp.
    """
    if not (found := _COMMAND.fullmatch(text.strip())):
        return None
    name, argument = found[1].lower(), found[2] or ""
    if action := COMMANDS.get(name):
        if argument and not action.argument:
            raise UsageError(f"/{name} takes nothing after it.", "To send this as a goal, remove the slash.")
        return action, argument
    if argument or name in map(str.lower, skills):
        return None
    from difflib import get_close_matches

    if nearest := get_close_matches(name, [*COMMANDS, *skills], n=1, cutoff=0.7):
        raise UsageError(f"There is no command /{name}.", f"Did you mean /{nearest[0]}?")
    return None
