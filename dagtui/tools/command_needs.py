"""What a command line needs leave for: each of its parts, and each file that it redirects."""

import re
from dataclasses import replace

from dagtui.errors import DagtuiError
from dagtui.tools.guards import Guard, guards_by_name
from dagtui.tools.permissions import Access, Need, exact_rule
from dagtui.tools.places import Places

_TOOL = "run_command"
_LONGEST_COMMAND = 100_000  # Linux takes 128 kB in one argument
_FOLDERS_FOLLOWED = 16
# Commands that do the same kind of thing whatever follows. A lasting yes to any other is for it alone.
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


def command_needs(command: str, places: Places) -> tuple[Need, ...]:
    """Blocks: it loads the grammar and resolves links."""
    from dagtui.tools.shell import take_apart

    command = command.strip()
    if not command:
        raise DagtuiError("The command is empty.")
    if "\0" in command:
        raise DagtuiError("A command cannot hold a NUL character.")
    if len(command.encode(errors="replace")) > _LONGEST_COMMAND:
        raise DagtuiError("The command is longer than 100 kB.", "Write it to a file, and run that.")
    script = take_apart(command)
    whole = Need(_TOOL, Access.ACT, exact_rule(_TOOL, command), (command,))
    unclear = replace(whole, unclear=True)
    needs, folders = [] if script.parts else [whole], [""]
    for part in script.parts:
        wide = _SAME_WITH_ANY_ARGUMENTS.match(part.text)
        rule = f"{_TOOL}:{wide[0]} *" if wide else exact_rule(_TOOL, part.text)
        need = unclear if script.unclear else replace(whole, rule=rule)
        needs.append(replace(need, spellings=(part.text,), disguises=part.disguises))
        if part.words[:1] in (("cd",), ("pushd",)) and len(folders) < _FOLDERS_FOLLOWED:
            folders.append(_join(folders[-1], part.words[-1] if part.words[1:] else "~"))
        needs += _secrets_among(part.words[1:], folders[-1], places)
    # A `cd` may fail, or end with its subshell, so a redirection is judged from every folder visited.
    for redirection in script.redirections:
        tool, access = ("write_file", Access.WRITE) if redirection.writes else ("read_file", Access.READ)
        for target in {_join(folder, redirection.target) for folder in folders}:
            place = places.find(target, tool, access)
            needs.append(replace(place.need, rule=exact_rule(tool, place.name)))
            if redirection.writes and re.search(r"[$`*?]", target):
                needs.append(replace(whole, spellings=()))  # no glob can vouch for an unknown file
    return tuple(replace(need, whole=command) for need in dict.fromkeys(needs))


def _secrets_among(words: tuple[str, ...], folder: str, places: Places) -> list[Need]:
    named = [word for word in words if Guard.SECRET in guards_by_name(word, writing=False)]
    found = [places.find(_join(folder, word), "read_file", Access.READ) for word in named if len(word) < 255]
    return [place.need for place in found if place.path.is_file()]


def _join(folder: str, path: str) -> str:
    path = re.sub(r"^\$(HOME\b|\{HOME\})", "~", path)
    return path if not folder or path.startswith(("/", "~")) else f"{folder}/{path}"
