"""The tools work through any `Workspace`, and never reach the folder behind its back."""

import shutil
from pathlib import Path

import pytest
from msgspec import field
from msgspec.structs import replace

from dagtui.tools import toolbox
from dagtui.workspace.real_folder import RealFolder
from tests.support.workbench import tree


class CopyOnWrite(RealFolder, kw_only=True):
    """Moves to a copy of the folder at its first write or command."""

    log: list = field(default_factory=list)
    notes: list = field(default_factory=list)

    @property
    def copy(self):
        return self.root.with_name("copy")

    def on_disk(self, path):
        moved = self.copy.exists() and path.is_relative_to(self.root)
        return self.copy / path.relative_to(self.root) if moved else path

    def take_copy(self):
        if not self.copy.exists():
            shutil.copytree(self.root, self.copy)
            self.notes.append("You are in a copy.")
        return RealFolder(
            **{name: getattr(self, name) for name in RealFolder.__annotations__} | {"root": self.copy}
        )

    async def change_file(self, path, revise):
        return await self.take_copy().change_file(self.on_disk(path), revise)

    async def run(self, command, on_output):
        inner = self.take_copy()
        return await inner.run(
            replace(command, directory=self.on_disk(command.directory or self.root)), on_output
        )

    def record_read(self, path, digest):
        self.log.append(Path(path).name)

    def take_notes(self):
        return [self.notes.pop()] if self.notes else []

    async def aclose(self):
        self.log.append("closed")


@pytest.fixture(autouse=True)
def copy_on_write(monkeypatch):
    monkeypatch.setattr(toolbox, "RealFolder", CopyOnWrite)


async def test_every_tool_follows_the_workspace_into_a_copy(bench):
    bench.put("src/a.txt", "one\n")
    before = tree(bench.workspace)
    assert await bench.says("read_file", path="src/a.txt") == "one\n"
    assert (await bench.says("write_file", path="src/a.txt", content="two\n")).endswith(
        "[You are in a copy.]"
    )
    assert await bench.says("run_command", command="cp src/a.txt src/new.txt; cat src/a.txt") == "two"
    await bench.says("edit_file", path=str(bench.workspace / "src/new.txt"), old="two", new="three")
    assert await bench.says("read_file", path="src/new.txt") == "three\n"
    assert await bench.says("list_files") == "src/a.txt\nsrc/new.txt"
    assert await bench.says("search_files", pattern="three", path="src") == "src/new.txt:1:three"
    assert (await bench.refuses("read_file", path="src/news.txt")).endswith("Nearest: src/new.txt")
    assert tree(bench.workspace) == before
    await bench.step("a").aclose()
    workspace = bench.step("a").workspace
    assert workspace.log == ["a.txt", "new.txt", "closed"]
    assert [change.path for change in workspace.changes] == ["src/a.txt", "src/new.txt"]
