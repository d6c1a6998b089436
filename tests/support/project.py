"""A folder in which scripted agents run real commands, with real snapshots, undo and redo."""

import os
import stat
import subprocess
from contextlib import asynccontextmanager
from pathlib import Path

from dagtui.commands import RedoChanges, UndoChanges
from dagtui.session.diff import diff_of
from dagtui.settings.folders import Folders
from tests.support.scripted import ScriptedModels, make_session, plan, step, tool

_GIT = ("git", "-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "gc.auto=0")


class Project:
    def __init__(self, root, settings=None, **options):
        self.folder = root / "project"
        self.folder.mkdir(parents=True, exist_ok=True)
        self.folders = Folders.at(root / "home")
        settings = {"tools.permissions": "auto", "run.isolation": "shared", **(settings or {})}
        self.session = make_session(
            self.folder, ScriptedModels(), home=root / "home", settings=settings, interactive=False, **options
        )

    def put(self, name, data=b"", mode=None):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data if isinstance(data, bytes) else data.encode())
        if mode is not None:
            path.chmod(mode)
        return path

    def text(self, name):
        return (self.folder / name).read_text()

    def git(self, *arguments, inside=""):
        return git(self.folder / inside, *arguments)

    def commit(self, inside=""):
        for arguments in (["init", "-q", "--template="], ["add", "."], ["commit", "-qm", "Begin"]):
            self.git(*arguments, inside=inside)

    def tree(self):
        return whole_tree(self.folder)

    def start(self, *, together=False, **steps):
        """Start agents, one after another unless `together`. Each has a list of turns.

        A turn is a command, a tool call, or a function that gives one. The function may act as the user.
        """
        names, models = list(steps), self.session.models
        needs = [() if together else names[max(index - 1, 0) : index] for index in range(len(names))]
        models.script["plan"] = plan(
            *(step(name, *before) for name, before in zip(names, needs, strict=True))
        )
        for name, turns in steps.items():
            models.script[f"step:{name}"] = _replies(iter(turns))
        return self.session.start("Change the files")

    async def run(self, **steps):
        finished = await self.start(**steps)
        assert finished.status == "achieved", finished.error
        return self.session.run

    async def undo(self, step=None, **options):
        await self.session.submit(UndoChanges(step=step, **options))
        return self.session.events[-1]

    async def redo(self, step=None, **options):
        await self.session.submit(RedoChanges(step=step, **options))
        return self.session.events[-1]

    def diff(self, step=None):
        return diff_of(self.session.run, step, self.folders)

    def heard(self, kind):
        return [event for event in self.session.events if isinstance(event, kind)]


@asynccontextmanager
async def project_in(root, settings=None, **options):
    project = Project(root, settings, **options)
    try:
        yield project
    finally:
        await project.session.aclose()


def _replies(turns):
    def reply(_):
        for turn in turns:
            made = turn() if callable(turn) else turn
            if isinstance(made, str):
                return tool("run_command", command=made)
            if made and not isinstance(made, Path):
                return made
        return "Done."

    return reply


def git(folder, *arguments, given=None):
    done = subprocess.run([*_GIT, *arguments], cwd=folder, input=given, capture_output=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def whole_tree(folder):
    """Give the whole mode and the bytes of everything, `.git` included. No link is followed."""
    found = {}
    for parent, folders, files in os.walk(folder):
        for path in (Path(parent, name) for name in (*folders, *files)):
            mode = path.lstat().st_mode
            data = (
                str(path.readlink())
                if stat.S_ISLNK(mode)
                else path.read_bytes()
                if stat.S_ISREG(mode)
                else None
            )
            found[str(path.relative_to(folder))] = (mode, data)
    return found
