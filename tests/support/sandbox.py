"""A workbench in the sandbox mode, with a home folder of its own, as root or as an ordinary user."""

import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import pytest

from dagtui.settings.folders import Folders
from dagtui.workspace.sandbox.enclosure import SandboxUnavailable
from dagtui.workspace.sandbox.sandbox import Sandbox
from tests.support.workbench import Workbench

NOBODY = 65534


def need(available, what):
    """Skip a test for lack of something, except in CI, where that is a failure."""
    if not available:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"needs {what}")


def need_sandbox():
    need(not _fault(), f"a working bubblewrap: {_fault()}")


@cache
def _fault():
    if sys.platform != "linux":
        return "this is not Linux"
    with tempfile.TemporaryDirectory() as folder:
        try:
            Sandbox(Path(folder, "workspace"), Folders.at(Path(folder, "own"))).backend()
        except SandboxUnavailable as fault:
            return fault.cause
    return ""


class Machine:
    """`root` holds `workspace`, the user's `home`, `outside`, and dagtui's own folder."""

    def __init__(self, root, user):
        self.root, self._user = root, user
        self.workspace, self.home, self.outside = root / "workspace", root / "user", root / "outside"
        self._benches = []
        for folder in (self.workspace, self.home, self.outside):
            folder.mkdir()

    def put(self, files):
        """Write files, by their paths from the workspace."""
        for name, text in files.items():
            path = Path(os.path.normpath(self.workspace / name))
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)

    def git(self, *arguments):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
        subprocess.run(["git", *identity, *arguments], cwd=self.workspace, check=True, capture_output=True)

    def commit(self, *names):
        self.git("init", "-q")
        self.git("add", "--", *names)
        self.git("commit", "-qm", "First")

    def bench(self, mode="sandbox", **settings):
        self._benches.append(Workbench(self.root, mode, **settings))
        return self._benches[-1]

    async def run(self, command, step="a", **arguments):
        """Call run_command on the latest bench, as the user."""
        bench = self._benches[-1] if self._benches else self.bench()
        with self.as_user():
            return await bench.call("run_command", step, command=command, **arguments)

    async def says(self, command, step="a"):
        result = await self.run(command, step)
        assert result.confined and not result.failed, result.output
        return result.output

    async def succeeding(self, commands, step="a"):
        """Try each command in a child shell of one confined command, and give those that succeeded."""
        (self.workspace / ".attempts").write_text("".join(f"{command}\n" for command in commands))
        output = await self.says(
            'while IFS= read -r line; do bash -c "$line" </dev/null &>/dev/null && printf "%s\\n" "$line";'
            " done <.attempts; echo finished",
            step,
        )
        *succeeded, last = output.splitlines()
        assert last == "finished"
        return succeeded

    @contextmanager
    def as_user(self):
        """Root lends this process to the user `nobody`, who is first given all the files."""
        if self._user == os.getuid():
            yield
            return
        subprocess.run(["chown", "-hR", f"{NOBODY}:{NOBODY}", self.root], check=True)
        groups, group = os.getgroups(), os.getgid()
        os.setgroups([])
        os.setresgid(NOBODY, NOBODY, group)
        os.setresuid(NOBODY, NOBODY, 0)
        try:
            yield
        finally:
            os.setresuid(0, 0, 0)
            os.setresgid(group, group, group)
            os.setgroups(groups)

    async def end_steps(self):
        for bench in self._benches:
            await bench.end_steps()

    async def aclose(self):
        await self.end_steps()
        subprocess.run(["chmod", "-R", "u+rwX", self.root], check=False)
        shutil.rmtree(self.root)


def processes_with(mark):
    """Give the ids of the live processes that have `mark` in their command line."""
    listed = subprocess.run(["ps", "-eww", "-o", "pid=,args="], capture_output=True, text=True).stdout
    return [int(line.split()[0]) for line in listed.splitlines() if mark in line]
