"""The commands that an editor offers after a `/`. Everything here blocks."""

import shlex
from pathlib import Path

from acp import schema

from dagtui import commands as cmd
from dagtui.errors import UsageError
from dagtui.session.plans import load_named
from dagtui.session.run_options import read_assignments
from dagtui.session.session import Session

# The description of each, and a hint of what may follow it.
_COMMANDS = {
    "resume": ("Go on with the latest run", ""),
    "undo": ("Take back the changes of the latest run, or of one step", "a step's id"),
    "redo": ("Make again the changes that were undone", "a step's id"),
    "land": ("Merge the changes that a step of the latest run holds", "a step's id"),
    "run": ("Run a plan file", "a plan's name or path, then NAME=VALUE for each input"),
}


def available(session: Session) -> schema.AvailableCommandsUpdate:
    skills = {skill.name: (skill.description, "what to do") for skill in session.sources.skills()[0]}
    commands = [
        schema.AvailableCommand(
            name=name,
            description=description,
            input=schema.AvailableCommandInput(schema.UnstructuredCommandInput(hint=hint)) if hint else None,
        )
        for name, (description, hint) in (skills | _COMMANDS).items()
    ]
    return schema.AvailableCommandsUpdate(available_commands=commands)


def read_command(text: str, session: Session) -> cmd.Command | None:
    """Give None for a goal, which may start with the name of a skill, or with a path such as /tmp/a."""
    word, _, argument = " ".join(text.split()).partition(" ")
    if not (word.startswith("/") and word[1:].isascii() and word[1:].isalpha()):
        return None
    match word[1:].lower():
        case "resume":
            return cmd.ResumeRun()
        case "undo":
            return cmd.UndoChanges(step=argument or None)
        case "redo":
            return cmd.RedoChanges(step=argument or None)
        case "land" if argument:
            return cmd.LandChanges(argument)
        case "run" if argument:
            return _run_plan(argument, session)
        case name if name in _COMMANDS:
            raise UsageError(f"/{name} needs {_COMMANDS[name][1]}.")
        case name if any(skill.name.lower() == name for skill in session.sources.skills()[0]):
            return None
    commands = ", ".join(f"/{name}" for name in _COMMANDS)
    raise UsageError(f"There is no command {word}.", f"The commands are {commands}.")


def _run_plan(argument: str, session: Session) -> cmd.StartRun:
    try:
        name, *assignments = shlex.split(argument)
    except ValueError as error:
        raise UsageError(f"What follows /run cannot be read: {error}.") from None
    plan = load_named(Path(name), session.sources, session.settings)
    return cmd.StartRun(f"Run {name}", plan=plan, inputs=read_assignments(assignments))
