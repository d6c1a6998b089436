"""Short ways to script agents that work in private copies."""

from dagtui import events as ev
from tests.support.scripted import tool

AUTO = {"tools.permissions": "auto"}
COPIES = AUTO | {"run.isolation": "copies"}
LINES = "".join(f"line {number}\n" for number in range(1, 11))


def sh(command, **arguments):
    return tool("run_command", command=command, **arguments)


def write(path, content):
    return tool("write_file", path=path, content=content)


def edit(path, old, new):
    return tool("edit_file", path=path, old=old, new=new)


def put(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data if isinstance(data, bytes) else data.encode())


def meanwhile(folder, files, then="Done."):
    """Give a reply during which the user saves these files."""
    return lambda _: put(folder, files) or then


def outputs(trial, step):
    return [event.output for event in trial.of(ev.StepIterated) if event.step == step]


def files_in(folder):
    found = (path for path in folder.rglob("*") if path.is_file() and ".git" not in path.parts)
    return {str(path.relative_to(folder)): path.read_text() for path in found}
