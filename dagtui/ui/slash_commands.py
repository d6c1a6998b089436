"""What a message in the prompt means: a `/` command, or text with the files that it mentions."""

import re
from pathlib import Path

from dagtui.errors import UsageError
from dagtui.events import Attachment
from dagtui.ui.actions import COMMANDS, Action

_COMMAND = re.compile(r"/([A-Za-z]+)(?:[ \t]+(.*))?")
_MENTION = re.compile(r'(?<![^\s(])@(?:"([^"\n]{1,1024})"|(\S{1,1024}))')
# Korean writes its particles straight after a name: @cart.py를.
_AFTER_A_NAME = re.compile(r"(?<=[A-Za-z0-9])[가-힣]*[.,;:!?)]*$")


def read_command(text: str) -> tuple[Action, str] | None:
    """Give the action and its argument, or None for a goal, which may well start with a path."""
    if not (found := _COMMAND.fullmatch(text.strip())):
        return None
    name, argument = found[1].lower(), found[2] or ""
    if action := COMMANDS.get(name):
        if argument and not action.argument:
            raise UsageError(f"/{name} takes nothing after it.", "To send this as a goal, remove the slash.")
        return action, argument
    if argument:
        return None
    from difflib import get_close_matches

    if nearest := get_close_matches(name, COMMANDS, n=1, cutoff=0.7):
        raise UsageError(f"There is no command /{name}.", f"Did you mean /{nearest[0]}?")
    return None


def read_mentions(text: str, workspace: Path) -> tuple[Attachment, ...]:
    """Read each file named after an @. A word that names no file, such as @override, is only text."""
    from dagtui.session.attachments import read_attachment

    paths = []
    for quoted, bare in dict.fromkeys(_MENTION.findall(text)):
        spellings = [quoted] if quoted else [bare, _AFTER_A_NAME.sub("", bare)]
        paths += [path for path in spellings if _is_file(workspace / path)][:1]
    return tuple(read_attachment(workspace, path) for path in dict.fromkeys(paths))


def _is_file(path: Path) -> bool:
    try:
        return path.is_file()
    except OSError:
        return False
