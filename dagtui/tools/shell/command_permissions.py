"""The permissions that a command line needs: one for each simple command, and one for each redirection."""

import re

from msgspec.structs import replace

from dagtui.errors import DagtuiError
from dagtui.tools.permissions.guards import Guard, guards_by_name
from dagtui.tools.permissions.paths import PathResolver
from dagtui.tools.permissions.policy import Access, Permission, exact_rule

_TOOL = "run_command"
_LONGEST_COMMAND = 100_000  # Linux allows 128 kB in one argument.
_FOLDERS_FOLLOWED = 16
# These commands do the same kind of thing whatever their arguments, so "always" allows them with any.
# For every other command, it allows only the exact text.
_SAME_WITH_ANY_ARGUMENTS = re.compile(
    r"""(?: (?:(?:uv|poetry)\ run\ )? (?:python[\d.]*\ -m\ )? (?:pytest|unittest|mypy|flake8|ruff\ check)
          | ls|cat|head|tail|wc|grep|diff|stat|du|echo|pwd|cd|which|mkdir|sleep|jq|cut|tr
          | tsc|eslint|jest|vitest|rspec
          | git\ (?:status|diff|log|show|blame|ls-files|add|commit)
          | (?:npm|pnpm|yarn)\ (?:test|run\ [\w:][\w:-]*)
          | cargo\ (?:test|build|check|clippy) | go\ (?:test|build|vet)
        )(?=\ |$)""",
    re.VERBOSE,
)


def command_permissions(command: str, paths: PathResolver, directory: str = "") -> tuple[Permission, ...]:
    """`directory` is where it starts, if not in the root. Loading the grammar makes this block."""
    from dagtui.tools.shell.bash_parser import parse_command

    command = command.strip()
    if not command:
        raise DagtuiError("The command is empty.")
    if "\0" in command:
        raise DagtuiError("A command cannot hold a NUL character.")
    if len(command.encode(errors="replace")) > _LONGEST_COMMAND:
        raise DagtuiError("The command is longer than 100 kB.", "Write it to a file, and run that.")
    script = parse_command(command)
    whole = Permission(_TOOL, Access.ACT, exact_rule(_TOOL, command), (command,))
    opaque = replace(whole, opaque=True)
    permissions, folders = [] if script.parts else [whole], [directory]
    if directory and (reading := paths.find(directory, "read_file", Access.READ).permission).guards:
        permissions.append(reading)
    for part in script.parts:
        wide = _SAME_WITH_ANY_ARGUMENTS.match(part.text)
        rule = f"{_TOOL}:{wide[0]} *" if wide else exact_rule(_TOOL, part.text)
        permission = opaque if script.opaque else replace(whole, rule=rule)
        permissions.append(replace(permission, subjects=(part.text,), deny_subjects=part.deny_subjects))
        if part.words[:1] in (("cd",), ("pushd",)) and len(folders) < _FOLDERS_FOLLOWED:
            folders.append(_join(folders[-1], part.words[-1] if part.words[1:] else "~"))
        permissions += _secrets_among(part.words[1:], folders[-1], paths)
    # A `cd` may fail, or end with its subshell, so a redirection is judged from every folder visited.
    for redirection in script.redirections:
        tool, access = ("write_file", Access.WRITE) if redirection.writes else ("read_file", Access.READ)
        for target in {_join(folder, redirection.target) for folder in folders}:
            path = paths.find(target, tool, access)
            permissions.append(replace(path.permission, rule=exact_rule(tool, path.name)))
            if redirection.writes and re.search(r"[$`*?]", target):
                permissions.append(replace(whole, subjects=()))  # The file is unknown, so no glob allows it.
    return tuple(replace(permission, command_line=command) for permission in dict.fromkeys(permissions))


def _secrets_among(words: tuple[str, ...], folder: str, paths: PathResolver) -> list[Permission]:
    named = [word for word in words if Guard.SECRET in guards_by_name(word, writing=False)]
    found = [paths.find(_join(folder, word), "read_file", Access.READ) for word in named if len(word) < 255]
    return [path.permission for path in found if paths.workspace.on_disk(path.path).is_file()]


def _join(folder: str, path: str) -> str:
    path = re.sub(r"^\$(HOME\b|\{HOME\})", "~", path)
    return path if not folder or path.startswith(("/", "~")) else f"{folder}/{path}"
